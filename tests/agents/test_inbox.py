"""A real client cuts a long result, so an inbox must reach its model in pages."""

import json

from support import until
from support.rig import Agent

TOOLS_ONLY = """export default (pi) => void pi.registerMcpServer("peerage", {
  command: "@PEERAGE@", args: ["mcp", "--agents-only"], exposure: "direct",
});"""


def test_pi_gets_each_of_three_long_messages_whole(peerage, tmux):
    # A profile that knows no screen, and whose plugin has no channel, leaves messages in the inbox.
    (peerage.home / "profiles").mkdir(exist_ok=True)
    (peerage.home / "profiles/pi.toml").write_text(
        "version = 1\nkind = 'pi'\ninput.prompt = 'none'\nintegration.plugin = 'tools.js'"
    )
    (peerage.home / "profiles/tools.js").write_text(TOOLS_ONLY)
    agent = Agent(peerage, "pi", "pi")
    bodies = [f"start-{name} {name * 9_000} end-{name}" for name in "abc"]
    sent = [peerage("send", "pi", "-", input=body) for body in bodies]
    agent.start(tmux.open()).terminal.shows("mock-model")

    def results():
        return json.dumps([turn["results"] for turn in agent.model.turns])

    def states():
        return [peerage("receipt", it["message_id"])["state"] for it in sent]

    def call_inbox(until_seen):
        def press_enter_until_taken():
            # pi declines a prompt while it starts, and leaves it in the input.
            agent.terminal.press("\r")
            return until_seen in results()

        agent.terminal.press("\x1b[200~CALL inbox {}\x1b[201~")
        until(press_enter_until_taken, agent.screen, pause=1)

    call_inbox("end-a")
    peerage.reaches(sent[0], "read")
    assert "call inbox again" in results() and states()[2] == "queued"
    while "queued" in (now := states()):
        waiting = now.index("queued")
        call_inbox(f"end-{'abc'[waiting]}")
        peerage.reaches(sent[waiting], "read")
    assert all(body in results() for body in bodies)
