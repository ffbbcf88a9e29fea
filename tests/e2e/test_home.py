"""The home's files are moved, removed, damaged and replaced, with and without a daemon on them."""

import contextlib
import fcntl
import json
import os
import shutil
import signal
import socket
import sqlite3
import subprocess
from pathlib import Path

import pytest

from support import Fake, until

# Far more than a command needs, and far less than a hang.
SOON = 30
AS_A_STRANGER = "env -i PEERAGE_HOME=$PEERAGE_HOME $(command -v peerage) --format json"


def bodies(peerage):
    return [it["body"] for it in peerage("log")["messages"]]


def crash(peerage):
    pid = peerage.daemon_pid()
    os.kill(pid, signal.SIGKILL)
    until(lambda: peerage.daemon_pid() != pid)


def has_ended(pid):
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        return Path(f"/proc/{pid}/stat").read_text().rsplit(") ", 1)[1][0] == "Z"
    return True


def findings(peerage, check, status=None):
    return [it for it in peerage("doctor", status=status)["findings"] if it["check"] == check]


def stored_text(path):
    with contextlib.closing(sqlite3.connect(path)) as store:
        return str(store.execute("SELECT * FROM records").fetchall())


def remove(home, pattern):
    for path in home.glob(pattern):
        path.unlink()


def swap_for_a_copy(home):
    copy = shutil.copytree(home, home.with_name("copy"), ignore=shutil.ignore_patterns("*.sock"))
    home.rename(home.with_name("aside"))
    copy.rename(home)


def copy_back(home):
    shutil.copy(home / "backup", home / "messages.db")
    remove(home, "messages.db-*")


# What is done to the home, and whether the message from before is still in its store.
DISTURBANCES = {
    "moved": (lambda home: (home / "messages.db").rename(home / "aside.db"), False),
    "removed": (lambda home: remove(home, "messages.db"), True),
    "all removed": (lambda home: remove(home, "messages.db*"), True),
    "log removed": (lambda home: remove(home, "messages.db-wal"), True),
    "index removed": (lambda home: remove(home, "messages.db-shm"), True),
    "log emptied": (lambda home: os.truncate(home / "messages.db-wal", 0), False),
    "emptied": (lambda home: os.truncate(home / "messages.db", 0), False),
    "touched": (lambda home: os.utime(home / "messages.db", (1, 1)), True),
    "backup moved in": (lambda home: (home / "backup").replace(home / "messages.db"), False),
    "backup copied in": (copy_back, False),
    "lock removed": (lambda home: remove(home, "daemon.lock"), True),
    "sockets removed": (lambda home: shutil.rmtree(home / "run"), True),
    "home swapped": (swap_for_a_copy, True),
}


@pytest.mark.parametrize("name", DISTURBANCES)
def test_later_messages_and_running_agents_outlast(peerage, tmux, name):
    disturb, keeps_history = DISTURBANCES[name]
    peerage("send", "docs", "in the backup")
    peerage("daemon", "stop")
    shutil.copy(peerage.home / "messages.db", peerage.home / "backup")
    api = Fake(peerage, "api").start(tmux)
    peerage("send", "docs", "before")

    disturb(peerage.home)
    peerage("send", "docs", "after", timeout=SOON)
    assert json.loads(api.shell(f"{AS_A_STRANGER} send tests hi"))["from"] == "api"
    crash(peerage)
    assert "after" in bodies(peerage)
    assert ("before" in bodies(peerage)) == keeps_history
    assert peerage("send", "api", "hello", "--wait")["state"] == "active"
    assert findings(peerage, "store")[0]["level"] == "ok"
    for aside in [*peerage.home.glob("aside.db"), *peerage.home.glob("*.replaced")]:
        assert "before" in stored_text(aside)


def test_agents_outlast_the_cure_for_a_damaged_store(peerage, pty):
    api = Fake(peerage, "api").start(pty)
    peerage("daemon", "stop")
    (peerage.home / "messages.db").write_bytes(b"?" * 4096)
    assert peerage.refusal("ls") == "store_damaged"
    (peerage.home / "messages.db").rename(peerage.home / "damaged.db")
    assert json.loads(api.shell(f"{AS_A_STRANGER} send docs hi"))["from"] == "api"
    assert peerage("send", "api", "hello", "--wait")["state"] == "active"


def test_the_log_of_a_store_that_is_moved_after_a_crash_is_kept(peerage):
    peerage("send", "api", "only in the log")
    crash(peerage)
    (peerage.home / "messages.db").rename(peerage.home / "aside.db")
    assert bodies(peerage) == []
    (peerage.home / "messages.db-wal.old").rename(peerage.home / "aside.db-wal")
    assert "only in the log" in stored_text(peerage.home / "aside.db")


def test_a_removed_home_ends_its_daemon_and_a_new_one_gets_the_agents(peerage, tmux):
    api, pid = Fake(peerage, "api").start(tmux), peerage.daemon_pid()
    shutil.rmtree(peerage.home)
    until(lambda: has_ended(pid), seconds=SOON)
    assert not peerage.home.exists()
    peerage("init", "--goal-id", "shop", "api")
    Fake(peerage, "docs")
    peerage.sees("api", "idle")
    peerage("send", "api", "hello", "--wait")
    assert api.bodies() == ["hello"]


def test_with_no_lock_and_no_socket_there_is_still_one_daemon(peerage, pty):
    api, pid = Fake(peerage, "api").start(pty), peerage.daemon_pid()
    (peerage.home / "daemon.lock").unlink()
    shutil.rmtree(peerage.home / "run")
    assert peerage("send", "api", "hello", "--wait", timeout=SOON)["state"] == "active"
    assert peerage.daemon_pid() == pid and api.bodies() == ["hello"]
    assert peerage("daemon", "stop")["stopped"]


def limit(peerage, name):
    return peerage("messages", "status")["limits"][name]


def loop(path):
    path.symlink_to(path)


def huge(path):
    with open(path, "wb") as file:
        file.truncate(1 << 40)


@pytest.mark.parametrize("fault", ["rate_brust = 5", "rate_burst = 0", "[", loop, os.mkfifo])
def test_the_last_good_settings_outlast_a_restart(peerage, fault):
    settings = peerage.home / "settings.toml"
    peerage.limits(expiry_seconds=604800)
    assert limit(peerage, "expiry_seconds") == 604800
    if callable(fault):
        settings.unlink()
        fault(settings)
    else:
        settings.write_text(f"{settings.read_text()}\n{fault}")
    peerage("daemon", "stop")
    assert limit(peerage, "expiry_seconds") == 604800
    assert str(settings) in peerage.run("ls").stderr
    settings.unlink()
    assert limit(peerage, "expiry_seconds") == 86400


def test_watch_notifies_by_the_last_good_settings(peerage):
    settings, told = peerage.home / "settings.toml", peerage.folder / "told"
    settings.write_text(f"watch.notify = 'touch {told}'")
    peerage("send", "operator", "hello", "--from", "api")
    settings.write_text("[")
    with peerage.start("watch", "--notices") as watch:
        try:
            until(told.exists)
        finally:
            watch.terminate()


def test_with_no_good_settings_known_nothing_expires(peerage):
    waiting, finished = peerage("send", "api", "waits"), peerage("send", "docs", "is over")
    peerage("messages", "clear", "docs")
    peerage("daemon", "stop")
    with contextlib.closing(sqlite3.connect(peerage.home / "messages.db")) as store, store:
        # Both are now decades old.
        store.execute("""UPDATE records SET value = replace(value, '"wall_ms":1', '"wall_ms":')""")
    peerage.limits(expiry_secnods=10**9)
    assert "nothing expires" in peerage.run("ls").stderr
    assert peerage("receipt", waiting["message_id"])["state"] == "queued"
    assert peerage("receipt", finished["message_id"])["state"] == "cleared"
    peerage.limits(retention_seconds=10**9 * 3)
    peerage.reaches(waiting, "expired")


def test_a_profile_outlasts_a_fault_and_not_its_deletion(peerage, pty):
    Fake(peerage, "api").start(pty)
    profile = peerage.home / "profiles/fake.toml"
    profile.write_text("version = 1\nkind =")
    peerage("daemon", "stop")
    assert peerage("send", "api", "hello", "--wait")["state"] == "active"
    assert "line 2" in peerage.run("ls").stderr
    profile.unlink()
    assert "no_profile" in peerage.row("api")["observation_limits"]
    profile.write_text("version = 1\nkind =")
    assert "no_profile" in peerage.row("api")["observation_limits"]


def test_a_followed_goal_outlasts_a_fault_in_its_origin(bare):
    (bare.folder / "team.json").write_text('{"version": 1, "goal": "team", "agents": ["ada"]}')
    bare("init", "--registry", "team.json")
    (bare.home / "origins/team.json").write_text("{")
    bare("daemon", "stop")
    assert [row["agent_id"] for row in bare("ls")["rows"]] == ["ada"]
    assert "origins/team.json" in bare.run("ls").stderr


def test_the_folder_for_profiles_exists_and_a_file_in_its_place_is_named(peerage):
    (peerage.home / "profiles").rmdir()
    (peerage.home / "profiles").write_text("version = 1")
    assert "profiles: it should be a folder" in peerage.run("ls").stderr


def test_a_change_behind_a_link_or_among_many_files_counts_at_once(peerage):
    for number in range(60):
        goal = {"version": 1, "goal": f"g{number}"}
        (peerage.home / f"goals/g{number}.json").write_text(json.dumps(goal))
    dotfile = peerage.folder / "dotfile.toml"
    dotfile.touch()
    (peerage.home / "settings.toml").symlink_to(dotfile)
    for number in range(1, 6):
        goal = {"version": 1, "goal": "g7", "agents": [f"a{number}"]}
        (peerage.home / "goals/g7.json").write_text(json.dumps(goal))
        assert peerage("ls", "--goal-id", "g7")["rows"][0]["agent_id"] == f"a{number}"
        draft = peerage.folder / "draft"
        draft.write_text(f"limits.rate_burst = {number}")
        os.utime(draft, (1, 1))
        draft.replace(dotfile)
        assert limit(peerage, "rate_burst") == number


def test_a_wait_notices_new_settings_with_no_command(peerage):
    sent = peerage("send", "api", "hello")
    with socket.socket(socket.AF_UNIX) as line, line.makefile() as answers:
        line.connect(str(peerage.home / "run/daemon.sock"))
        answers.readline()
        settle = {"settle": {"message_id": sent["message_id"], "timeout_ms": SOON * 1000}}
        line.sendall(json.dumps({"errand": {"call": settle}}).encode() + b"\n")
        peerage("ls")
        peerage.limits(expiry_seconds=1)
        assert json.load(answers)["answer"]["Ok"]["settlement"]["verdict"] == "dropped"


@pytest.fixture
def device():
    """One that blocks a read."""
    master, slave = os.openpty()
    yield os.ttyname(slave)
    os.close(master)
    os.close(slave)


# Each path, and whether commands can do without it.
PATHS = {
    "settings.toml": True,
    "profiles": True,
    "profiles/x.toml": True,
    "origins/x.json": True,
    "goals/x.json": True,
    "copies": True,
    "copies/shop.json": True,
    "copies/origins/shop.json": True,
    "daemon.log": True,
    "daemon.log.1": True,
    "run/agents.json": True,
    "launch/pi-extension.js": False,
    "origins": False,
    "origins/shop.json": False,
    "goals": False,
    "goals/shop.json": False,
    "edit.lock": False,
    "daemon.lock": False,
    "run": False,
    "run/daemon.sock": False,
    "messages.db": False,
    "messages.db-wal": False,
    "messages.db-shm": False,
    "messages.db-journal": False,
}


@pytest.mark.parametrize("name", PATHS)
def test_nothing_in_a_files_place_holds_up_a_command(peerage, device, name):
    path = peerage.home / name
    path.parent.mkdir(parents=True, exist_ok=True)
    commands = [["ls"], ["register", "shop/new"], ["run", "api", "--kind", "pi", "--", "true"]]
    if name.startswith("launch"):
        (peerage.folder / "pi").symlink_to("/bin/true")
        commands[-1][-1] = "./pi"
    peerage("daemon", "stop")
    if os.path.lexists(path):
        path.rename(peerage.folder / "original")
    for make in [os.mkfifo, os.mkdir, loop, lambda path: path.symlink_to(device), huge]:
        # An empty folder of goals is no fault.
        if (name, make) == ("goals", os.mkdir):
            continue
        make(path)
        for command in commands:
            done = peerage.run(*command, timeout=SOON)
            is_named = name.removesuffix("/shop.json") in done.stdout + done.stderr
            assert done.returncode == 0 or (is_named and not PATHS[name]), (make, done)
        peerage.run("daemon", "stop", timeout=SOON)
        shutil.rmtree(path, ignore_errors=True) if path.is_dir() else path.unlink(missing_ok=True)
    with contextlib.suppress(FileNotFoundError):
        (peerage.folder / "original").rename(path)
    assert peerage("send", "api", "hello")["state"] == "queued"


def test_a_held_edit_lock_is_named(peerage):
    with open(peerage.home / "edit.lock") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        refused = peerage("register", "new", status=1, timeout=SOON)
    assert refused["error_code"] == "edit_locked" and "edit.lock" in refused["reason"]


def test_a_lock_held_by_a_stranger_is_named(peerage):
    peerage("daemon", "stop")
    with open(peerage.home / "daemon.lock") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        commands = [["ls"], ["daemon", "status"], ["daemon", "stop"]]
        for command in [peerage.start(*it, stderr=subprocess.PIPE) for it in commands]:
            assert "daemon.lock" in command.communicate(timeout=SOON)[1]


def test_unregister_leaves_no_grant_behind(peerage):
    peerage("init", "--goal-id", "bank", "audit")
    peerage("register", "shop/api", "--steward-of", "bank")
    bank = peerage.home / "goals/bank.json"
    good = bank.read_text()
    bank.write_text(good + "}")
    for _ in range(2):
        assert str(bank) in peerage("unregister", "shop/api", status=1)["reason"]
        peerage("daemon", "stop")
        shutil.rmtree(peerage.home / "copies")
    assert '"api"' in (peerage.home / "goals/shop.json").read_text()

    bank.write_text(good)
    outside = {"version": 1, "goal": "mint", "agents": ["coin"], "stewards": ["shop/api"]}
    (peerage.folder / "mint.json").write_text(json.dumps(outside))
    peerage("init", "--registry", "mint.json")
    assert peerage("unregister", "shop/api")["still_granted_by"] == ["mint"]
    peerage("register", "shop/api")
    assert not peerage("send", "bank/audit", "hi", "--from", "shop/api", status=1)["ok"]
