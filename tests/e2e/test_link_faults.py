"""One fault at a time between machines. tests/machines/run mixes 200 of them under load."""

import os
import signal

from support import until
from support.fake import ECHO
from support.machines import Machine, linked, receives
from support.nats import Server, Tap, cluster
from support.peerage import PATIENCE


def test_a_cut_network_holds_messages_with_its_reason_and_no_local_one(network):
    server, laptop, build = Server(network), Machine(network, "laptop"), Machine(network, "build")
    build.host.delay(20, 5)
    build.join(laptop.share(server.url))
    lead, api = laptop.agent("lead"), build.agent("api", on_prompt=ECHO)
    laptop.sees("api", "idle")
    laptop.host.cut()
    asking = laptop.start("ask", "api", "Still there?")
    laptop.reaches(laptop("send", "lead", "At home."), "active")
    laptop.sees("api", "unreachable")
    assert "presence_coverage_partial" in laptop("ls")["limitations"]
    held = laptop("send", "api", "Later.")
    assert held["state"] == "queued" and "build" in held["explanation"]

    laptop.host.heal()
    assert asking.communicate(timeout=PATIENCE)[0] == "re: Still there?\n"
    receives(api, "Still there?", "Later.")
    receives(lead, "At home.")


def test_a_message_waits_on_the_server_while_neither_machine_is_there(network):
    server = Server(network)
    (laptop, build), tap = linked(network, server.url, "laptop", "build"), Tap(server)
    api = build.agent("api")
    laptop.sees("api", "idle")
    build("daemon", "stop")
    before = len(tap.on(".kept."))
    sent = laptop("send", "api", "For the morning.")
    until(lambda: len(tap.on(".kept.")) > before and tap.kept())
    laptop("daemon", "stop")

    build("ls")
    receives(api, "For the morning.")
    laptop.reaches(sent, "active")
    until(lambda: tap.kept() == 0, tap.streams)


def test_a_killed_and_then_a_wiped_server_lose_nothing(network):
    server = Server(network)
    laptop, build = linked(network, server.url, "laptop", "build")
    api = build.agent("api")
    laptop.sees("api", "idle")
    server.kill()
    laptop("send", "api", "One.")
    server.start()
    receives(api, "One.")

    # The server has this one, and the target does not.
    build("daemon", "stop")
    tap = Tap(server)
    laptop("send", "api", "Two.")
    until(lambda: tap.on(".kept.") and tap.kept())
    server.wipe()
    laptop("send", "api", "Three.")
    server.start()
    until(Tap(server).streams)
    build("ls")
    receives(api, "One.", "Two.", "Three.")


def test_machines_that_knew_one_server_of_three_go_on_when_it_is_killed(network):
    first, second, _ = cluster(network)
    laptop, build = linked(network, first.url, "laptop", "build")
    api = build.agent("api", on_prompt=ECHO)
    streams = [it["config"] for it in Tap(second).streams()]
    assert [it["num_replicas"] for it in streams if it["name"].startswith("peerage_")] == [3]
    first.kill()
    assert laptop.run("ask", "api", "Two left?", timeout=PATIENCE).stdout == "re: Two left?\n"
    receives(api, "Two left?")


def test_a_request_ends_once_through_kills_of_both_daemons(network):
    laptop, build = linked(network, Server(network).url, "laptop", "build")
    api = build.agent("api", shows="working", on_prompt=ECHO)
    laptop.host.cut()
    asked = laptop("ask", "api", "Alive?", "--no-wait")
    laptop.kill_daemon()
    laptop.host.heal()
    until(lambda: laptop("ls") and build("inbox", "api")["messages"])
    build.kill_daemon()
    laptop.kill_daemon()
    api.set(shows="idle")
    assert laptop.run("collect", asked["message_id"], timeout=PATIENCE).stdout == "re: Alive?\n"
    receives(api, "Alive?")


def test_clocks_ten_minutes_apart_and_an_hour_of_sleep(network):
    server, build, laptop = Server(network), Machine(network, "build"), Machine(network, "laptop")
    build.set_clock(0)
    laptop.set_clock(600)
    laptop.join(build.share(server.url))
    lead, api = laptop.agent("lead", on_prompt=ECHO), build.agent("api", on_prompt=ECHO)
    build.sees("lead", "idle")
    laptop.sees("api", "idle")

    laptop.host.cut()
    os.kill(laptop.served.pid, signal.SIGSTOP)
    try:
        asked = build("ask", "lead", "Awake?", "--no-wait")
        build.set_clock(3600)
        # The server forgets a connection that sleeps so long.
        server.kill()
        server.start()
        laptop.write_clock(4200)
    finally:
        os.kill(laptop.served.pid, signal.SIGCONT)
    laptop.host.heal()
    assert build.run("collect", asked["message_id"], timeout=PATIENCE).stdout == "re: Awake?\n"
    assert laptop.run("ask", "api", "And you?", timeout=PATIENCE).stdout == "re: And you?\n"
    receives(lead, "Awake?")
    receives(api, "And you?")


def test_waiting_messages_follow_an_agent_that_moves(network):
    laptop, build, spare = linked(network, Server(network).url, "laptop", "build", "spare")
    before = build.agent("api", shows="working")
    laptop.sees("api", "working")
    sent = [laptop("send", "api", body) for body in ("One.", "Two.")]
    until(lambda: len(build("inbox", "api")["messages"]) == 2)
    before.order(exit=True)
    laptop.sees("api", None)
    spare.sees("api", None)
    laptop("send", "api", "Three.")

    receives(spare.agent("api"), "One.", "Two.", "Three.")
    assert laptop.reaches(sent[1], "active")["machine"] == "spare"
    assert before.bodies() == []
