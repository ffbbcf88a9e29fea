"""A daemon that is crowded, suspended, out of room or idle, and what it and `doctor` say of it."""

import contextlib
import json
import os
import resource
import shutil
import signal
import socket
import sqlite3
from pathlib import Path

import pytest

from support import Fake, until

# Far more than a command needs, and far less than a hang.
SOON = 30


def findings(peerage, check, status):
    return [it for it in peerage("doctor", status=status)["findings"] if it["check"] == check]


def log(peerage):
    return (peerage.home / "daemon.log").read_text()


def test_a_crowded_daemon_can_be_stopped(peerage):
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (4096, most))
    path = peerage("daemon", "status")["socket"]
    with contextlib.ExitStack() as lines:
        for _ in range(1100):
            lines.enter_context(socket.socket(socket.AF_UNIX)).connect(path)
        assert peerage("ls", status=1)["limit"] == 1024
        assert peerage("daemon", "stop")["stopped"]


@pytest.mark.parametrize("backlog", [0, 5000])
def test_a_suspended_daemon_is_named(peerage, backlog):
    status = peerage("daemon", "status")
    os.kill(status["pid"], signal.SIGSTOP)
    try:
        for _ in range(backlog):
            with socket.socket(socket.AF_UNIX) as line:
                line.setblocking(False)
                line.connect_ex(status["socket"])
        for command in ["summary", "ls", "send api hi", "daemon status", "daemon stop", "doctor"]:
            done = peerage.run(*command.split(), timeout=SOON)
            assert done.returncode == 1
            assert f"kill -CONT {status['pid']}" in done.stdout + done.stderr
        assert peerage.run("hook", "turn_ended", timeout=SOON).returncode == 0
    finally:
        os.kill(status["pid"], signal.SIGCONT)
    until(lambda: peerage("log", status=None).get("messages") == [])


def test_doctor_finds_a_disk_with_no_room(peerage):
    pid, unlimited = peerage.daemon_pid(), resource.RLIM_INFINITY
    room = (peerage.home / "messages.db-wal").stat().st_size
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (room, unlimited))
    assert "free space" in findings(peerage, "store", status=1)[0]["remedy"]
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (unlimited, unlimited))
    assert findings(peerage, "store", status=0)[0]["level"] == "ok"


def test_doctor_names_a_damaged_record(peerage):
    peerage.limits(rate_refill_ms=0)
    for body in ["first", "second"]:
        peerage("send", "api", body)
    peerage("messages", "clear", "api")
    peerage("daemon", "stop")
    with contextlib.closing(sqlite3.connect(peerage.home / "messages.db")) as store, store:
        store.execute("UPDATE records SET value = '1 {' WHERE key = 'message/000000000002'")
    (finding,) = findings(peerage, "store", status=1)
    assert "message/000000000002" in finding["detail"]


def test_the_log_is_small_and_holds_no_message(peerage, pty):
    Fake(peerage, "api").start(pty)
    peerage("send", "api", "a private matter", "--wait")
    with socket.socket(socket.AF_UNIX) as line, line.makefile() as answers:
        line.connect(peerage("daemon", "status")["socket"])
        line.sendall(b'{"errand": "a private matter"}\n')
        assert "request_invalid" in answers.read()
    peerage.limits(rate_brust=1)
    assert str(peerage.home / "daemon.log") in findings(peerage, "log", status=1)[0]["detail"]
    assert "started" in log(peerage) and "rate_brust" in log(peerage)
    assert "private" not in log(peerage)

    with open(peerage.home / "daemon.log", "a") as file:
        file.write("x" * (128 << 10))
    peerage("daemon", "stop")
    assert log(peerage).endswith(" stopped\n") and len(log(peerage)) < 100
    assert "started" in (peerage.home / "daemon.log.1").read_text()


def tasks(pid):
    return list(Path(f"/proc/{pid}/task").iterdir())


def test_a_wait_ends_with_its_caller(peerage, pty):
    Fake(peerage, "api", shows="working").start(pty)
    pid = peerage.daemon_pid()

    def sockets():
        with contextlib.suppress(FileNotFoundError):
            return {
                it for it in map(os.readlink, Path(f"/proc/{pid}/fd").iterdir()) if "sock" in it
            }

    before = until(sockets)
    with socket.socket(socket.AF_UNIX) as line, line.makefile() as answers:
        line.connect(str(peerage.home / "run/daemon.sock"))
        answers.readline()
        wait = {"wait": {"agent": "api", "until": [], "timeout_ms": 3_600_000}}
        line.sendall(json.dumps({"errand": {"call": wait}}).encode() + b"\n")
        line.shutdown(socket.SHUT_WR)
        line.settimeout(SOON)
        assert json.loads(answers.read())["answer"]["Ok"]["waited"]["end"] == "timed_out"
    until(lambda: (now := sockets()) and now <= before)


def test_with_nothing_pending_no_thread_has_a_timer(peerage, pty):
    peerage.limits(rate_refill_ms=0)
    Fake(peerage, "api").start(pty)
    for number in range(4):
        peerage("send", "api", number, "--wait")
    pid = peerage.daemon_pid()

    def switches():
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            lines = [line for it in tasks(pid) for line in (it / "status").read_text().split("\n")]
            return [line for line in lines if "ctxt_switches" in line]

    seen = [None]

    def slept_since_the_last_look():
        seen.append(switches())
        return seen[-1] and seen[-1] == seen[-2]

    until(slept_since_the_last_look, pause=2.5, seconds=SOON)


def test_a_stop_lets_a_write_finish(peerage, pty):
    api = Fake(peerage, "api").start(pty)
    profile = peerage.home / "profiles/fake.toml"
    profile.write_text(profile.read_text().replace("settle_ms = 0", "settle_ms = 1000"))
    for number, stop in enumerate(
        [lambda: peerage("daemon", "stop"), lambda: os.kill(peerage.daemon_pid(), signal.SIGTERM)]
    ):
        sent = peerage("send", "api", f"number {number}")
        until(lambda number=number: f"number {number}" in api.received())
        stop()
        until(lambda number=number: f"number {number}" in api.bodies())
        until(lambda sent=sent: peerage("receipt", sent["message_id"])["state"] != "not_submitted")
        assert peerage("receipt", sent["message_id"])["state"] in ("submitted", "active")


def test_calls_that_meet_a_daemon_as_it_ends_go_to_the_next(peerage):
    for number in range(10):
        peerage("send", "api", f"something to write back {number}", status=None)
        pid = peerage.daemon_pid()
        clients = [peerage.start("messages", "status") for _ in range(4)]
        os.kill(pid, signal.SIGTERM)
        clients += [peerage.start("messages", "status") for _ in range(4)]
        assert [client.wait() for client in clients] == [0] * 8
        until(lambda pid=pid: peerage.daemon_pid() != pid)


def test_a_damaged_cache_is_named_and_made_anew(peerage):
    hashed = peerage("daemon", "status")["version"].split("+")[1]
    peerage("daemon", "stop")
    cache = shutil.copytree(
        Path(peerage.env["XDG_CACHE_HOME"], "peerage"),
        peerage.folder / "cache/peerage",
        ignore=lambda _, names: [it for it in names if not it.startswith(hashed)],
    )
    peerage.env["XDG_CACHE_HOME"] = str(cache.parent)
    for path in cache.iterdir():
        with open(path, "r+b") as file:
            file.seek(path.stat().st_size // 8)
            file.write(bytes(4096))
    assert peerage("send", "api", "hello")["state"] == "queued"
    (note,) = findings(peerage, "cache", status=0)
    assert str(cache) in note["detail"] and "damaged" in note["detail"]
    assert note["detail"] in log(peerage)
    peerage("daemon", "stop")
    assert findings(peerage, "cache", status=0) == []
