"""The daemon, killed, starved, damaged, raced and kept waiting."""

import collections
import contextlib
import itertools
import json
import os
import random
import resource
import signal
import socket
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from support import Fake, Peerage, until

KILLS = 200


def whole_log(peerage):
    messages, before = [], []
    while True:
        page = peerage("log", "--limit", 1000, *before)
        messages = page["messages"] + messages
        if not page["more"]:
            return messages
        before = ["--before", messages[0]["message_id"]]


def connect(peerage):
    line = socket.socket(socket.AF_UNIX)
    line.connect(peerage("daemon", "status")["socket"])
    return line


@pytest.mark.timeout(1200)
def test_two_hundred_kills_lose_nothing_and_repeat_nothing(peerage, tmux, pty):
    peerage.limits(rate_refill_ms=0, max_pending_per_target=3, activity_window_seconds=1)
    agents = {"api": Fake(peerage, "api").start(tmux), "docs": Fake(peerage, "docs").start(pty)}
    acknowledged, over, numbers = {}, threading.Event(), itertools.count()
    progress, dice = threading.Semaphore(0), random.Random(1)

    def keep_sending(target):
        while not over.is_set():
            body = f"message {next(numbers)}"
            sent = peerage("send", target, body, status=None)
            if sent["ok"]:
                acknowledged[sent["message_id"]] = body
            progress.release()

    def tidy():
        # A kill between paste and Enter leaves text in an input, which only a person may remove.
        for agent in agents.values():
            agent.set(input="")

    with ThreadPoolExecutor() as pool:
        senders = [pool.submit(keep_sending, target) for target in [*agents, *agents]]
        try:
            for _ in range(KILLS):
                pid = until(peerage.daemon_pid)
                tidy()
                while progress.acquire(blocking=False):
                    pass
                for _ in range(dice.randint(1, 30)):
                    assert progress.acquire(timeout=60)
                os.kill(pid, signal.SIGKILL)
                until(lambda pid=pid: peerage.daemon_pid() != pid)
        finally:
            over.set()
        [sender.result() for sender in senders]

    def at_rest():
        if any(it["reason"] == "draft" for it in peerage("messages", "status")["pending"]):
            tidy()
        states = {it["state"] for it in peerage("log")["messages"]}
        return not states & {"queued", "not_submitted", "submitted"}

    until(at_rest, seconds=120)
    log = {it["message_id"]: it for it in whole_log(peerage)}
    assert {key: log[key]["body"] for key in acknowledged} == acknowledged
    assert len(acknowledged) > KILLS
    for name, agent in agents.items():
        received, bodies = agent.received(), agent.bodies()
        for message in (it for it in log.values() if it["to"] == name):
            assert received.count(f"message {message['message_id']}") <= 1
            assert message["state"] in ("active", "stalled", "in_doubt")
            assert message["state"] != "active" or bodies.count(message["body"]) == 1
        order = [it["body"] for it in log.values() if it["body"] in set(bodies)]
        assert [body for body in bodies if body] == order
    states = collections.Counter(it["state"] for it in log.values())
    print(f"\n{KILLS} kills: {len(acknowledged)} acknowledged, {len(log)} stored, {dict(states)}")


def test_a_running_agent_outlives_the_daemon_and_restarts_it_unless_it_was_stopped(peerage, api):
    killed = peerage.daemon_pid()
    os.kill(killed, signal.SIGKILL)
    until(lambda: peerage.daemon_pid() not in (None, killed))
    peerage("send", "api", "hello", "--wait")
    assert peerage("daemon", "stop")["stopped"]
    api.terminal.press("still here\r")
    until(lambda: api.bodies() == ["hello", "still here"])
    assert api.calls("send docs hi")["from"] == "api"


def test_a_full_disk_gives_a_refusal_and_never_a_false_receipt(peerage):
    peerage.limits(rate_refill_ms=0, max_pending_per_target=1000)
    kept = [peerage("send", "api", "first")["message_id"]]
    room = (peerage.home / "messages.db-wal").stat().st_size + 100_000
    unlimited = resource.RLIM_INFINITY
    resource.prlimit(pid := peerage.daemon_pid(), resource.RLIMIT_FSIZE, (room, unlimited))
    while (sent := peerage("send", "api", f"{len(kept)} {'x' * 9000}", status=None))["ok"]:
        kept.append(sent["message_id"])
    assert (sent["status"], sent["error_code"]) == (1, "store_failed")
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (unlimited, unlimited))
    kept.append(peerage("send", "api", "room again")["message_id"])
    os.kill(pid, signal.SIGKILL)
    assert [it["message_id"] for it in whole_log(peerage)] == kept


@pytest.mark.parametrize("damage", ["header", "cut", "record"])
def test_a_damaged_store_is_named_and_kept(peerage, damage):
    peerage("send", "api", "hello")
    peerage("daemon", "stop")
    store = peerage.home / "messages.db"
    if damage == "record":
        with contextlib.closing(sqlite3.connect(store, isolation_level=None)) as database:
            database.execute("UPDATE records SET value = '1 {' WHERE key = 'head'")
    else:
        whole = store.read_bytes()
        store.write_bytes(b"?" * 100 + whole[100:] if damage == "header" else whole[:4200])
    damaged = store.read_bytes()
    refused = peerage("send", "api", "more", status=1)
    assert refused["error_code"] in ("store_damaged", "store_failed")
    assert str(store) in refused["reason"] and "move it aside" in refused["reason"]
    assert peerage("doctor", status=1)["findings"][0]["check"] == "store"
    assert store.read_bytes() == damaged


def test_twenty_clients_that_race_start_one_daemon(peerage):
    peerage.limits(rate_refill_ms=0)
    peerage("daemon", "stop")
    clients = [peerage.start("send", "api", f"number {number}") for number in range(20)]
    assert [client.wait() for client in clients] == [0] * 20
    assert len(peerage("log")["messages"]) == 20

    def daemons():
        marker = f"PEERAGE_HOME={peerage.home}\0".encode()
        for environment in Path("/proc").glob("[0-9]*/environ"):
            with contextlib.suppress(OSError):
                if environment.read_bytes() == marker:
                    yield int(environment.parent.name)

    until(lambda: list(daemons()) == [peerage.daemon_pid()])


def test_clients_that_hang_or_babble_delay_nobody(peerage):
    hung = [connect(peerage) for _ in range(30)]
    for line in hung:
        line.sendall(b'{"errand": {"ca')
    for request, code in [(b"\xff\n", "request_invalid"), (b"[" * (4 << 20), "request_too_large")]:
        with connect(peerage) as line, line.makefile() as answers:
            line.sendall(request)
            answers.readline()
            assert json.loads(answers.readline())["answer"]["Err"]["code"] == code
    assert peerage("send", "api", "hello", timeout=8)["ok"]


def test_connections_past_the_limit_are_refused_at_once(peerage):
    resource.setrlimit(
        resource.RLIMIT_NOFILE, (4096, resource.getrlimit(resource.RLIMIT_NOFILE)[1])
    )
    path, lines = peerage("daemon", "status")["socket"], []
    for _ in range(1024):
        lines.append(socket.socket(socket.AF_UNIX))
        lines[-1].connect(path)
    assert peerage.refusal("ls") == "too_many_connections"
    lines.clear()
    until(lambda: peerage("ls", status=None)["ok"])


def test_the_daemon_inherits_nothing(bare):
    reader, writer = os.pipe()
    bare("init", "--goal-id", "shop", env={**bare.env, "SECRET": "1"}, pass_fds=[writer])
    os.close(writer)
    assert os.read(reader, 1) == b""
    pid = bare.daemon_pid()
    assert Path(f"/proc/{pid}/environ").read_text() == f"PEERAGE_HOME={bare.home}\0"
    assert os.readlink(f"/proc/{pid}/cwd") == "/" and os.getsid(pid) != os.getsid(0)
    assert (bare.home / "run").stat().st_mode & 0o777 == 0o700


def test_a_home_with_a_long_path_works(bare, pty):
    deep = Peerage(bare.folder, bare.folder / ("long " * 40))
    deep("init", "--goal-id", "shop", "api")
    pty.peerage = deep
    try:
        Fake(deep, "api").start(pty)
        assert deep("send", "api", "hello", "--wait")["state"] == "active"
    finally:
        deep.close()


def test_a_daemon_of_another_version_is_named(bare):
    (bare.home / "run").mkdir(parents=True)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(bare.home / "run/daemon.sock"))
        listener.listen()
        client = bare.start("ls", "--format", "json")
        with listener.accept()[0] as line:
            line.sendall(b'{"release": "0.0.1+old", "pid": 1}\n')
            refused = json.load(client.stdout)
    assert refused["error_code"] == "version_mismatch" and "0.0.1+old" in refused["reason"]


def test_old_receipts_are_removed(peerage):
    peerage.limits(retention_seconds=1, rate_refill_ms=0)
    old = peerage("send", "api", "old")["message_id"]
    waiting = peerage("send", "docs", "still waiting")["message_id"]
    peerage("messages", "clear", "api")

    def swept():
        peerage("send", "tests", "another", "--again")
        peerage("messages", "clear", "tests")
        return not peerage("receipt", old, status=None)["ok"]

    until(swept, pause=0.2)
    assert peerage("receipt", waiting)["state"] == "queued"
