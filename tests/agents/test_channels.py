"""Delivery with no typing, beside the user's own hooks and settings."""

import json

import pytest

from support import until
from support.mock_model import QUOTE
from support.rig import Agent

DRAFT = "my own words"


def with_settings(agent, **settings):
    path = agent.home / ".claude/settings.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | settings))
    return agent


@pytest.mark.parametrize("kind", ["codex", "gemini"])
def test_a_hook_goes_on_with_the_messages_that_wait_and_leaves_a_draft(peerage, tmux, kind):
    agent = Agent(peerage, "real", kind).set_up()
    agent.command += ["--dangerously-bypass-hook-trust"] * (kind == "codex")
    first = agent.start(tmux.open()).rests().send("SLOW, then QUOTE")
    peerage.reaches(first, "active")
    agent.terminal.press(DRAFT)
    agent.terminal.shows(DRAFT)
    second, third = agent.send("CALL list_agents {}"), agent.send("the third")
    agent.model.may_end.set()
    assert agent.turn_of(first)["text"].endswith(QUOTE)
    for sent in (second, third):
        assert agent.turn_of(sent)["text"] == "Mock reply."
        assert len(agent.model.received(f"[peerage message {sent['message_id']}")) == 1
    assert DRAFT in agent.terminal.screen() and not agent.model.received(DRAFT)


def test_codex_still_runs_its_users_own_notify(peerage, tmux):
    agent, told = Agent(peerage, "real", "codex"), peerage.folder / "told"
    settings = agent.home / ".codex/config.toml"
    own = json.dumps(["sh", "-c", f'echo "$0" >>{told}'])
    settings.write_text(f"notify = {own}\n{settings.read_text()}")
    assert agent.turn_of(agent.start(tmux.open()).send("hello"))["text"] == "Mock reply."
    until(lambda: told.exists() and '"last-assistant-message":"Mock reply."' in told.read_text())


@pytest.mark.parametrize("flags", [[], ["--bare"]], ids=["equipped", "bare"])
def test_claude_codes_refusal_of_other_sessions_stands(peerage, tmux, flags):
    agent = with_settings(Agent(peerage, "real", "claude", flags), crossSessionInbound="refuse")
    early = agent.send("before its start")
    agent.start(tmux.open()).rests()
    for sent in (early, (agent if flags else agent.opens_channel()).send("after it")):
        peerage.reaches(sent, "cleared", "refused_by_agent")
    agent.enter("a person's prompt")
    assert not agent.model.received("[peerage") and "[peerage" not in agent.terminal.screen()


def test_claude_code_takes_messages_while_it_bypasses_permissions_and_after_clear(peerage, tmux):
    decline = {"type": "command", "command": "! grep -q DECLINE || exit 2"}
    agent = Agent(peerage, "real", "claude").set_up()
    hooks = json.loads((agent.home / ".claude/settings.json").read_text())["hooks"]
    hooks["UserPromptSubmit"].append({"hooks": [decline]})
    with_settings(agent, skipDangerousModePermissionPrompt=True, hooks=hooks)
    agent.command = ["env", "IS_SANDBOX=1", *agent.command, "--dangerously-skip-permissions"]
    agent.start(tmux.open()).rests().opens_channel()
    first = agent.turn_of(agent.send("one"))
    agent.terminal.press("/clear\r")
    until(lambda: "Mock reply." not in agent.terminal.screen(), agent.terminal.screen)
    second = agent.turn_of(agent.send("two"))
    assert first["conversation"] != second["conversation"] and second["text"] == "Mock reply."
    assert len(agent.model.received("Another Claude session sent a message")) == 2

    declined = agent.send("DECLINE this")
    assert agent.turn_of(declined)["ending"] == "declined"
    assert peerage("receipt", declined["message_id"])["state"] != "active"
    assert len(peerage("transcript", "real")["turns"]) == 3


def test_opencode_takes_a_message_as_the_agent_that_its_user_has_chosen(peerage, tmux):
    agent = Agent(peerage, "real", "opencode").start(tmux.open()).rests().opens_channel()
    agent.terminal.press("\t")
    agent.terminal.shows("Plan ·")
    agent.turn_of(agent.send("hello"))
    assert agent.model.received("Plan mode")
