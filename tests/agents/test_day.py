"""A team's whole day, with real agents in real tmux."""

import json
import os
import re
import signal
import subprocess

from support import BINARY, Seat, Tmux, until
from support.mock_model import Model
from support.rig import PROGRAMS, settings
from support.terminals import Pane

TEAM = {"lead": "claude", "api": "codex", "docs": "pi"}
TALK = ["message", "ending"]


def new_project(folder):
    git = ["git", "-C", folder, "-c", "user.name=A", "-c", "user.email=a@example.org"]
    folder.mkdir()
    for words in (["init"], ["commit", "--allow-empty", "-m", "Begin"]):
        subprocess.run([*git, *words], check=True, capture_output=True)
    return folder


def install_agents(peerage, model, trusted):
    """Points the agents at the model, in the one home and environment of a person. Gives commands."""
    commands = {}
    for kind in TEAM.values():
        files, variables, arguments = settings(kind, model.url, trusted)
        for name, content in files.items():
            (path := peerage.folder / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_text(content if isinstance(content, str) else json.dumps(content))
        peerage.env |= variables
        commands[kind] = [kind, *arguments]
    peerage.env["PATH"] += f":{PROGRAMS}"
    return commands


def attach(peerage, tmux, pty):
    """A person at a tmux that is large enough for the team."""
    seat = Seat(peerage).sit(tmux, columns=200, rows=50)
    seat.keyboard = pty.open(["tmux", "-S", tmux.socket, "attach"], columns=200, rows=50)
    until(lambda: tmux("list-clients"))
    return seat


def test_a_day(peerage, tmux, pty):
    shop, blog = (new_project(peerage.folder / name) for name in ("store", "blog"))
    model = Model()
    commands = install_agents(peerage, model, trusted=shop)
    seat = attach(peerage, tmux, pty)

    def ask(name, prompt):
        return peerage.run("ask", name, prompt, cwd=shop).stdout.strip()

    def all_rest():
        for name in TEAM:
            peerage.sees(f"store/{name}", "idle", draft=False)

    # Two projects, each with a lead of its own, and a team in worktrees.
    assert seat("start", "lead", "--", *commands["pi"], cwd=blog)["goal_id"] == "blog"
    for name, kind in TEAM.items():
        assert seat("start", name, "--worktree", "--", *commands[kind], cwd=shop)["kind"] == kind
    all_rest()
    docs_folder = peerage.folder / "store.worktrees/docs"
    branches = {it["agent_id"]: it["branch"] for it in peerage("ls", cwd=docs_folder)["rows"]}
    assert branches == {name: f"peerage/{name}" for name in TEAM}
    assert [it["agent_id"] for it in peerage("ls", cwd=blog)["rows"]] == ["lead"]

    # The lead asks a worker.
    question = {"target": "api", "message": "Which fruit?\nSAY It is quince."}
    ask("lead", f"CALL ask {json.dumps(question)}")
    assert [it for it in model.turns if re.search("finished.*It is quince", it["results"])]

    # A dialog shows in `watch`, Enter goes there, and the person answers it.
    window = ["new-window", "-c", shop, "-PF", "#{pane_id}", BINARY, "watch"]
    board = Pane(tmux, tmux(*window).strip())
    board.shows("docs")
    peerage("send", "docs", "TOOL for the plum", cwd=shop)
    board.shows("Allow this command?")
    seat.keyboard.press("g")
    board.shows("›! docs")
    seat.keyboard.press("\r")
    docs_pane = peerage.row("store/docs")["presence"]["provider_session_ref"].removeprefix("tmux:")
    until(lambda: tmux("list-clients", "-F", "#{pane_id}").strip() == docs_pane, board.screen)
    assert not (docs_folder / "probe.txt").exists()
    seat.keyboard.press("\r")
    until((docs_folder / "probe.txt").exists, Pane(tmux, docs_pane).screen)
    all_rest()

    # A crash is noticed, and the agent goes on where it was.
    os.killpg(peerage("explain", "store/api")["pid"], signal.SIGKILL)
    board.shows("crashed")
    assert seat("start", "api", cwd=shop)["conversation"]
    assert (ask("api", "SAY Back."), model.remembers("quince")) == ("Back.", True)

    # The server is killed, and one command in a new one brings the team back.
    tmux("kill-server")
    for name in [*(f"store/{it}" for it in TEAM), "blog/lead"]:
        peerage.sees(name, None)
    server = Tmux(peerage, name="next.sock")
    try:
        back = attach(peerage, server, pty)("start", "lead,api,docs", cwd=shop)["agents"]
        assert [it["folder"] for it in back] == [str(docs_folder.with_name(it)) for it in TEAM]
        for name, memory in zip(TEAM, ["quince", "quince", "plum"], strict=True):
            assert (ask(name, "SAY Here."), model.remembers(memory)) == ("Here.", True)
        assert peerage.row("blog/lead")["liveness"] is None
        events = peerage("events", cwd=shop)["events"]
    finally:
        server.close()

    def story_of(name):
        own = [it for it in events if it["agent_id"] == name and it["kind"] not in TALK]
        return ["crashed" if it.get("crashed") else it["kind"] for it in own]

    assert {it["goal_id"] for it in events} == {"store"}
    assert story_of("lead") == ["started", "exited", "started"]
    assert story_of("api") == ["started", "crashed", "started", "exited", "started"]
    assert story_of("docs") == ["started", "blocked", "unblocked", "exited", "started"]
    (asked,) = (it for it in events if it["kind"] == "message" and it["from"] == "lead")
    endings = {it["message_id"]: it["ending"] for it in events if it["kind"] == "ending"}
    assert (asked["to"], endings[asked["message_id"]]) == ("api", "finished")
