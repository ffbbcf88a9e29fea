"""Goals follow git projects, and can be listed, renamed and removed."""

import json
import subprocess

import pytest

from support import BINARY, Fake, until


def git(folder, *arguments):
    identity = ["-c", "user.name=t", "-c", "user.email=t@example.invalid"]
    local = ["-c", "protocol.file.allow=always"]
    subprocess.run(
        ["git", "-C", folder, *identity, *local, *arguments], check=True, capture_output=True
    )


def repository(folder):
    (folder / "src").mkdir(parents=True)
    git(folder, "init", "-b", "main")
    git(folder, "commit", "--allow-empty", "-m", "first")
    return folder


def enrol(peerage, pty, name, folder):
    """Runs a command that ends at once under a new name, and returns what `run` said."""
    window = pty.open(["env", "-C", folder, BINARY, "run", "--register", name, "--", "true"])
    window.shows(f"{name} is on the")
    assert window.process.wait() == 0
    return window.output.decode()


def members(peerage):
    goals = [goal["goal_id"] for goal in peerage("goals")["goals"]]
    return {it: [row["agent_id"] for row in peerage("ls", "--goal-id", it)["rows"]] for it in goals}


def test_a_repository_with_its_worktrees_and_submodules_is_one_goal(peerage, pty):
    web, other = (repository(peerage.folder / it) for it in ("web", "elsewhere/web"))
    git(web, "worktree", "add", "../web-fix")
    git(web, "submodule", "add", other, "vendor")
    assert "a is on the new goal web" in enrol(peerage, pty, "a", peerage.folder / "web-fix")
    assert "b is on the goal web" in enrol(peerage, pty, "b", web / "src")
    enrol(peerage, pty, "c", web / "vendor")
    assert "a is on the new goal web-2" in enrol(peerage, pty, "a", other)
    # Outside git, the goal that was made in the folder or above it counts.
    enrol(peerage, pty, "d", peerage.folder / "elsewhere")
    assert members(peerage) == {
        "shop": ["api", "d", "docs", "tests"],
        "web": ["a", "b", "c"],
        "web-2": ["a"],
    }
    git(web, "worktree", "remove", "../web-fix")
    git(web, "worktree", "add", "../web-next")
    assert peerage("send", "a", "x", cwd=peerage.folder / "web-next")["goal_id"] == "web"
    assert peerage("send", "b", "x", cwd=other)["goal_id"] == "web"
    listed = {it["goal_id"]: it for it in peerage("goals", cwd=other)["goals"]}
    assert [it["current"] for it in listed.values()] == [False, False, True]
    assert (listed["web"]["folder"], listed["web"]["waiting"]) == (str(web), 2)


def test_run_says_when_a_name_is_another_projects(peerage):
    web = repository(peerage.folder / "web")
    assert "api is on the goal shop, which" in peerage.run("run", "api", "true", cwd=web).stderr
    assert "goal shop" not in peerage.run("run", "shop/api", "true", cwd=web).stderr
    peerage("init", "api", cwd=web)
    assert "is on the goal" not in peerage.run("run", "api", "true", cwd=web).stderr


def test_a_repository_of_dotfiles_makes_no_project(peerage, pty):
    repository(peerage.folder)
    assert "a is on the goal shop" in enrol(peerage, pty, "a", peerage.folder / "src")


def test_goals_of_the_first_release_follow_their_repository_and_are_not_merged(peerage, pty):
    web = repository(peerage.folder / "web")
    git(web, "worktree", "add", "../web-fix")
    git(web, "worktree", "add", "../web-next")
    for goal in ("web", "web-fix"):
        peerage("init", "--goal-id", goal, cwd=peerage.folder / goal)
        origin = {"version": 1, "goal": goal, "folder": str(peerage.folder / goal)}
        (peerage.home / f"origins/{goal}.json").write_text(json.dumps(origin))
    places = ("web", "web-fix", "web-next")
    goals = [peerage("ls", cwd=peerage.folder / it)["goal_id"] for it in places]
    assert goals == ["web", "web-fix", "web"]


def test_outside_a_project_ls_and_watch_show_every_goal(peerage):
    peerage("init", "--goal-id", "bank", "audit")
    lines = peerage.run("ls").stdout.splitlines()
    assert [it for it in lines if ":" in it] == ["bank: 1 agent", "shop: 3 agents"]
    assert peerage.refusal("ls") == "goal_ambiguous"
    agents = [(it["goal_id"], it["agent_id"]) for it in peerage("watch")["agents"]]
    assert agents == [("bank", "audit"), ("shop", "api"), ("shop", "docs"), ("shop", "tests")]
    assert peerage("unregister", "audit")["goal_id"] == "bank"


@pytest.mark.parametrize(
    ("command", "goal", "name"),
    [
        (["rename", "api", "core"], "shop", "core"),
        (["goals", "rename", "shop", "store"], "store", "api"),
    ],
)
def test_a_running_agent_and_its_messages_follow_a_new_name(peerage, tmux, command, goal, name):
    api = Fake(peerage, "api", turn="long").start(tmux)
    asked = peerage.reaches(peerage("ask", "api", "first", "--no-wait"), "active")
    waiting = peerage("send", "api", "second")
    with peerage.start("collect", asked["message_id"]) as collecting:
        assert peerage(*command)["messages_moved"] == 2
        reply = api.calls(f"reply {asked['message_id']} done")
        assert (reply["from_goal_id"], reply["from"]) == (goal, name)
        assert collecting.stdout.read() == "done\n"
    peerage("daemon", "stop")
    api.set(shows="idle", turn="instant")
    assert peerage.reaches(waiting, "active")["to"] == name
    assert api.bodies() == ["first", "second"]
    assert [it["body"] for it in peerage("log", name)["messages"]] == ["first", "second", "done"]
    assert [it.name for it in (peerage.home / "origins").iterdir()] == [f"{goal}.json"]
    launches = peerage.home / "last-launch"
    assert list(launches.glob("*/*")) == [launches / goal / f"{name}.json"]
    api.order(exit=True)
    until(lambda: peerage("events")["events"][-1].get("exit_code") == 0)


def test_a_long_past_follows_in_pages_and_a_rename_by_hand_can_be_finished(peerage):
    peerage.limits(rate_refill_ms=0, max_pending_per_target=1000)
    for number in range(100):
        peerage("send", "api,docs,tests", number)
    for name in ("api", "docs", "tests"):
        peerage("messages", "clear", name)
    registry = peerage.home / "goals/shop.json"
    assert peerage.refusal("goals", "rename", "shop", "store", "--resume") == "invalid_argument"
    registry.write_text(registry.read_text().replace("shop", "store"))
    assert peerage("goals", "rename", "shop", "store", "--resume")["messages_moved"] == 300
    assert len(peerage("log", "--limit", 1000)["messages"]) == 300


def test_names_that_are_taken_or_followed_are_refused_and_nothing_changes(peerage):
    outside = peerage.folder / "team.json"
    outside.write_text('{"version": 1, "goal": "team", "agents": ["lead"]}')
    peerage("init", "--registry", outside)
    before = members(peerage)
    assert peerage.refusal("goals", "rename", "shop", "team") == "name_taken"
    assert peerage.refusal("goals", "rename", "team", "other") == "registry_not_ours"
    assert peerage.refusal("goals", "rename", "shpo", "other") == "goal_not_registered"
    assert peerage.refusal("rename", "api", "docs") == "name_taken"
    assert peerage.refusal("rename", "lead", "boss") == "registry_not_ours"
    assert peerage.refusal("rename", "shop/nobody", "boss") == "agent_not_registered"
    assert members(peerage) == before
    (moved := peerage.folder / "moved.json").write_text(outside.read_text())
    assert f"no longer follows {outside}" in peerage.run("init", "--registry", moved).stderr
    peerage("goals", "remove", "team")
    assert list(members(peerage)) == ["shop"] and outside.exists()


def test_a_removed_goal_accounts_for_its_messages_and_leaves_nothing_to_a_namesake(peerage, tmux):
    docs = Fake(peerage, "docs").start(tmux)
    peerage("init", "--goal-id", "bank", "audit")
    peerage("register", "shop/docs", "--steward-of", "bank")
    sent = peerage("send", "api", "for later")
    for command in ("goals remove shop --force", "goals rename shop x", "rename docs x"):
        assert docs.calls(command)["error_code"] == "operator_only"
    assert peerage.refusal("goals", "remove", "shop", "--force") == "goal_in_use"
    docs.order(exit=True)
    peerage.sees("docs", None)
    assert peerage.refusal("goals", "remove", "shop") == "messages_waiting"
    removed = peerage("goals", "remove", "shop", "--force")
    assert [it["message_id"] for it in removed["cleared"]] == [sent["message_id"]]
    assert peerage("receipt", sent["message_id"])["state"] == "cleared"
    assert "docs" in (peerage.home / "goals/shop.json.removed").read_text()
    assert "shop" not in (peerage.home / "goals/bank.json").read_text()

    peerage("init", "--goal-id", "shop", "api", "docs")
    assert peerage("log", "--goal-id", "shop")["messages"] == []
    assert peerage("events", "--goal-id", "shop")["events"] == []
    assert all("stopped" not in row for row in peerage("ls", "--goal-id", "shop")["rows"])
