"""The commands of a link, and the everyday ones across it."""

import contextlib
import itertools
import json
import os
import signal
import socket
import subprocess
import threading
from pathlib import Path

import pytest

from support import until
from support.fake import ECHO
from support.machines import Machine, linked, receives
from support.nats import PORT, Server, Tap
from support.peerage import PATIENCE


@pytest.fixture
def server(network):
    return Server(network)


@pytest.fixture
def pair(network, server):
    return linked(network, server.url, "laptop", "build")


def test_agents_on_two_machines_list_observe_wait_send_and_ask(pair):
    laptop, build = pair
    lead, api = laptop.agent("lead"), build.agent("api", on_prompt=ECHO, printed="14 tests pass")
    laptop.sees("api", "idle", machine="build")
    build.sees("lead", "idle", machine="laptop")
    for machine in pair:
        rows = machine("ls")["rows"]
        assert {it["agent_id"]: it["machine"] for it in rows} == {"lead": "laptop", "api": "build"}
    assert "MACHINE" in laptop.run("ls").stdout
    assert "14 tests pass" in laptop("observe", "api", "--lines", 20)["excerpt"]["text"]

    assert lead.shell("peerage ask api 'Ready?'") == "re: Ready?\n"
    sent = build("send", "lead", "Rebase.", "--wait")
    receives(lead, "Rebase.")
    assert "another machine's operator, on build" in lead.received()
    assert build("receipt", sent["message_id"])["machine"] == "laptop"
    assert laptop("receipt", sent["message_id"])["from_machine"] == "build"
    assert "laptop" in build.run("receipt", sent["message_id"]).stdout

    waiting = laptop.start("wait", "api", "--until", "working")
    states = itertools.cycle(["working", "idle"])

    def has_seen_a_change():
        api.set(shows=next(states))
        return waiting.poll() is not None

    until(has_seen_a_change, pause=1)
    assert waiting.returncode == 0 and "working" in waiting.communicate()[0]

    dashboard = laptop.open([laptop.binary, "watch"])
    dashboard.shows("MACHINE")
    dashboard.shows("build")
    assert laptop.link()["bad_frames"] == build.link()["bad_frames"] == 0


def test_a_crash_on_another_machine_is_announced_and_kept(pair):
    laptop, build = pair
    told = laptop.folder / "told"
    with (laptop.home / "settings.toml").open("a") as settings:
        settings.write(f"\n[watch]\nnotify = 'echo \"$PEERAGE_NOTICE\" >>{told}'\n")
    laptop.finds(build)
    api = build.agent("api")
    laptop.sees("api", "idle", machine="build")
    os.kill(api.pid, signal.SIGKILL)
    until(lambda: told.exists() and "api, on build, crashed on signal 9;" in told.read_text())

    laptop.kill_daemon()
    started, exited = laptop("events")["events"]
    assert (started["kind"], started["agent_id"], started["machine"]) == ("started", "api", "build")
    assert (exited["signal"], exited["crashed"], exited["machine"]) == (9, True, "build")
    assert told.read_text().count("crashed") == 1


def test_a_message_and_an_answer_larger_than_a_frame_arrive_whole(network, server):
    laptop, build = (Machine(network, name) for name in ("laptop", "build"))
    for machine in (laptop, build):
        machine.limits(max_message_chars=262_144)
    build.join(laptop.share(server.url))
    api, text = build.agent("api", shows="strange"), "🦀" * 262_144
    asked = laptop("ask", "api", "-", "--no-wait", input=text)
    until(lambda: build("inbox", "api")["messages"])
    assert build("receipt", asked["message_id"])["body"] == text
    (build.folder / "answer").write_text(text[1:] + "!")
    api.shell(f"peerage reply {asked['message_id']} - <answer")
    assert laptop.run("collect", asked["message_id"]).stdout == text[1:] + "!\n"


def test_the_registry_is_the_owners_and_others_only_ask_for_names(pair):
    laptop, build = pair
    assert build("register", "api")["new"] and not build("register", "api")["new"]
    assert build("init", "docs")["goal_id"] == "shop"
    registry = laptop.home / "goals/shop.json"
    before = registry.read_text()
    assert '"api"' in before and '"docs"' in before and not (build.home / "goals").exists()

    for words in (["unregister", "api"], ["rename", "api", "b"], ["register", "c", "--about", "d"]):
        refused = build(*words, status=1)
        assert refused["error_code"] == "registry_not_ours" and "laptop" in refused["reason"]
    for machine in pair:
        assert machine.refusal("goals", "rename", "shop", "mall") == "goal_linked"
        assert machine.refusal("goals", "remove", "shop", "--force") == "goal_linked"
    assert build.refusal("link", "invite", "third") == "not_link_owner"
    assert build.refusal("link", "create", "nats://localhost", "--machine", "b") == "not_link_owner"

    build.agent("api")
    laptop.sees("api", "idle")
    for words in (["stop", "api"], ["focus", "api"], ["rename", "api", "b"]):
        assert laptop.refusal(*words) == "agent_on_other_machine"
    assert registry.read_text() == before and build.row("api")["liveness"] == "idle"


def test_a_followed_registry_takes_no_name_and_its_path_stays_at_home(network, server, peerage):
    laptop, build = (Machine(network, name) for name in ("laptop", "build"))
    laptop("init", "--registry", peerage.home / "goals/shop.json")
    build.join(laptop.share(server.url))
    assert [it["agent_id"] for it in build("ls")["rows"]] == ["api", "docs", "tests"]
    refused = build("register", "new", status=1)
    assert refused["error_code"] == "registry_not_ours" and "/" not in refused["reason"]


def test_the_folder_of_the_join_is_the_goals_until_the_machine_leaves(network, server):
    laptop, build = Machine(network, "laptop").share(server.url), Machine(network, "build")
    for name in ("own", "joined"):
        (build.folder / name).mkdir()
    build("init", "--goal-id", "private", "spy", cwd=build.folder / "own")
    token = laptop.run("link", "invite", "build").stdout
    build("link", "join", "-", input=token, cwd=build.folder / "joined")
    assert build("register", "api", cwd=build.folder / "joined")["goal_id"] == "shop"
    assert [it["goal_id"] for it in laptop("goals")["goals"]] == ["shop"]
    assert laptop.refusal("send", "private/spy", "Hello.") == "goal_not_registered"

    assert build("link", "leave", cwd=build.folder / "joined")["untold"] == []
    assert [it["goal_id"] for it in build("goals")["goals"]] == ["private"]
    assert laptop.standings() == {"laptop": "this"} and not any(build.home.glob("links/*"))
    laptop("link", "leave")
    assert Tap(server).streams() == [] and laptop("link", "status")["links"] == []
    assert [it["agent_id"] for it in laptop("ls")["rows"]] == ["api"]


def test_a_link_with_only_a_guest_is_shown_revoked_and_left(peerage):
    with socket.socket(socket.AF_UNIX) as connection, connection.makefile("rw") as lines:
        connection.connect(peerage("daemon", "status")["socket"])
        guest = {"member": {"id": "0123456789ab", "name": "editor", "key": ""}, "own_name": "desk"}
        print(json.dumps({"errand": {"call": {"admit_guest": guest}}}), file=lines, flush=True)
        assert "editor" in lines.read()
    (link,) = peerage("link", "status")["links"]
    assert (link["url"], link["faults"]) == (None, [])
    assert [(it["name"], it["guest_of"]) for it in link["machines"]] == [
        ("desk", None),
        ("editor", "desk"),
    ]
    assert peerage.refusal("link", "invite", "build") == "not_linked"
    peerage("link", "revoke", "editor")
    assert "revoked" in peerage.run("link", "status").stdout
    peerage("link", "leave")
    assert peerage("link", "status")["links"] == []


def internet_sockets(pid):
    tables = (Path(f"/proc/{pid}/net/{name}").read_text() for name in ("tcp", "udp"))
    return [line for table in tables for line in table.splitlines()[1:] if line.split()[9] != "0"]


def test_a_machine_has_a_connection_only_while_it_has_a_link(network, server):
    laptop = Machine(network, "laptop")
    laptop.agent("lead")
    pid = laptop.daemon_pid()
    assert laptop("link", "status")["links"] == [] and internet_sockets(pid) == []
    assert laptop.refusal("link", "invite", "build") == "not_linked"
    laptop("link", "create", server.url, "--machine", "laptop")
    assert len(internet_sockets(pid)) == 1
    laptop("link", "leave")
    until(lambda: internet_sockets(pid) == [])


def test_what_cannot_work_is_refused_and_leaves_nothing(network, server):
    laptop, plain = Machine(network, "laptop"), Server(network, jetstream=False)

    def refusal(url, *flags, name="laptop"):
        return laptop.refusal("link", "create", url, "--machine", name, *flags)

    assert refusal("http://localhost") == "url_invalid"
    assert refusal("nats://127.0.0.1:1") == "server_unreachable"
    assert refusal(plain.url) == "jetstream_unavailable"
    assert refusal(server.url, name="my laptop") == "invalid_name"
    assert refusal(server.url, "--creds", "missing.creds") == "file_unreadable"
    assert laptop.refusal("link", "join", "hello") == "token_invalid"
    assert laptop("goals")["goals"] == [] and not (laptop.home / "links").exists()

    build, token = Machine(network, "build"), laptop.share(server.url).invite("build")
    build("init", "--goal-id", "shop")
    assert build.refusal("link", "join", token) == "goal_conflict"
    build("goals", "rename", "shop", "old")
    build("link", "join", token)
    assert build.refusal("link", "join", token) == "already_linked"
    assert laptop.refusal("link", "invite", "build") == "name_taken"


def test_doctor_names_a_server_that_is_down_and_a_key_that_others_can_read(network, server):
    laptop = Machine(network, "laptop").share(server.url)

    def findings(level):
        found = laptop("doctor", status=None)["findings"]
        return json.dumps([it for it in found if (it["check"], it["level"]) == ("link", level)])

    assert server.url in findings("ok")
    (laptop.home / "links/shop.json").chmod(0o644)
    assert "chmod 600" in findings("fault")
    (laptop.home / "links/shop.json").chmod(0o600)
    until(lambda: server.url in findings("ok"))
    server.kill()
    until(lambda: "no connection" in findings("fault"))


def forward(listener, target):
    """What `ssh -L` does."""

    def pump(source, sink):
        with contextlib.suppress(OSError), source, sink:
            while chunk := source.recv(1 << 16):
                sink.sendall(chunk)

    with contextlib.suppress(OSError), listener:
        while True:
            near = listener.accept()[0]
            with target.entered():
                far = socket.create_connection(("127.0.0.1", PORT))
            for ends in ((near, far.dup()), (far, near.dup())):
                threading.Thread(target=pump, args=ends, daemon=True).start()


def test_a_machine_behind_a_tunnel_joins_with_its_own_url(network):
    laptop, build = Machine(network, "laptop"), Machine(network, "build")
    Server(network, "--addr", "127.0.0.1", host=laptop.host)
    token = laptop.share("localhost").invite("build")
    assert build.refusal("link", "join", token) == "server_unreachable"
    with build.host.entered():
        listener = socket.create_server(("127.0.0.1", 14222))
    threading.Thread(target=forward, args=(listener, laptop.host), daemon=True).start()
    build("link", "join", token, "--url", "nats://127.0.0.1:14222")
    api = build.agent("api")
    laptop("send", "api", "Through the tunnel.")
    receives(api, "Through the tunnel.")


def test_tls_with_a_private_authority_and_a_certificate_for_each_machine(network):
    host, laptop, build = network.host(), Machine(network, "laptop"), Machine(network, "build")

    def certificate(name, *flags):
        files = [network.folder / f"{name}.{kind}" for kind in ("pem", "key")]
        command = [
            "openssl",
            "req",
            "-x509",
            "-newkey",
            "ed25519",
            "-nodes",
            "-subj",
            f"/CN={name}",
        ]
        command += ["-out", files[0], "-keyout", files[1], *flags]
        subprocess.run(command, check=True, capture_output=True, timeout=PATIENCE)
        return files

    authority, authoritys_key = certificate("authority")

    def flags_of(name):
        signed = [
            "-CA",
            authority,
            "-CAkey",
            authoritys_key,
            "-addext",
            "basicConstraints=CA:FALSE",
        ]
        public, key = certificate(name, *signed, "-addext", f"subjectAltName=IP:{host.address}")
        return ["--tlscert", public, "--tlskey", key]

    Server(network, "--tlsverify", "--tlscacert", authority, *flags_of("server"), host=host)
    url = f"tls://{host.address}"
    assert laptop.refusal("link", "create", url, "--machine", "laptop") == "server_refused"
    # The daemon runs in another folder.
    laptop.share(url, "--tlsca", "../authority.pem", *flags_of("laptop"))
    build.join(laptop, "--tlsca", authority, *flags_of("build"))
    laptop.finds(build)
