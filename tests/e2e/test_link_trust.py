"""Who can get onto a link, and what the server can and cannot do."""

import base64
import stat

from support import until
from support.machines import Machine, linked, receives
from support.nats import Server, Tap
from support.nkeys import Account, Key


def test_a_token_works_once_and_not_after_its_time_or_its_withdrawal(network):
    laptop = Machine(network, "laptop").share(Server(network).url)
    build, other = Machine(network, "build"), Machine(network, "other")
    token = laptop.invite("build")
    assert other.refusal("link", "join", token[:-9]) == "token_invalid"
    build("link", "join", token)
    assert other.refusal("link", "join", token) == "token_used"

    token = laptop.invite("other")
    assert [it["machine"] for it in laptop.link()["invitations"]] == ["other"]
    assert laptop("link", "revoke", "other")["tokens_withdrawn"] == 1
    assert other.refusal("link", "join", token) == "token_invalid"

    token = laptop.invite("other", "--expires", "5m")
    laptop.set_clock(301)
    assert other.refusal("link", "join", token) == "token_expired"
    assert other("link", "status")["links"] == other("goals")["goals"] == []
    assert list(laptop.standings()) == ["laptop", "build"]


def test_each_machine_has_its_own_credentials_and_they_stay_in_its_own_file(network):
    host, laptop, build = network.host(), Machine(network, "laptop"), Machine(network, "build")
    key = Key("user")
    users = f'{{user: ann, password: "s3cret@"}}, {{nkey: {key.public}}}'
    (host.folder / "nats.conf").write_text(f"authorization {{ users = [{users}] }}")
    server = Server(network, "-c", host.folder / "nats.conf", host=host)
    assert laptop.refusal("link", "create", server.url, "--machine", "a") == "server_refused"
    token = laptop.share(server.url.replace("//", "//ann:s3cret%40@")).invite("build")

    assert build.refusal("link", "join", token) == "server_refused"
    (build.folder / "build.nk").write_text(key.seed + "\n")
    build("link", "join", token, env=build.env | {"NATS_NKEY": "build.nk"})
    content = base64.urlsafe_b64decode(token.split("_", 1)[1] + "==")
    assert host.address.encode() in content and b"s3cret" not in content
    assert "s3cret" not in laptop.describe_link() + laptop.run("doctor").stdout
    for machine in (laptop, build):
        assert stat.S_IMODE((machine.home / "links/shop.json").stat().st_mode) == 0o600


def test_a_credentials_file_that_allows_only_the_documented_subjects_is_enough(network):
    host, laptop, build = network.host(), Machine(network, "laptop"), Machine(network, "build")
    account = Account()
    (host.folder / "nats.conf").write_text(account.settings)
    server = Server(network, "-c", host.folder / "nats.conf", host=host)
    for machine in (laptop, build):
        credentials = account.credentials(["peerage.>", "_INBOX.>", "$JS.API.>"])
        (machine.folder / "user.creds").write_text(credentials)
    assert laptop.refusal("link", "create", server.url, "--machine", "a") == "server_refused"
    build.join(laptop.share(server.url, "--creds", "user.creds"), "--creds", "user.creds")
    api = build.agent("api")
    laptop.sees("api", "idle")
    laptop.reaches(laptop("send", "api", "With a JWT."), "active")

    receives(api, "With a JWT.")
    assert laptop.link()["faults"] == build.link()["faults"] == []
    assert "Violation" not in server.log.read_text()


def test_an_agent_cannot_use_any_link_command(network):
    server = Server(network)
    laptop = Machine(network, "laptop").share(server.url)
    lead, token = laptop.agent("lead"), laptop.invite("build")
    orders = [f"create {server.url} --machine x", "invite x", f"join {token}", "revoke build"]
    for order in [*orders, "status", "leave"]:
        assert lead.calls(f"link {order}")["error_code"] == "operator_only"


def test_the_server_can_neither_read_nor_change_nor_replay(network):
    server = Server(network)
    tap = Tap(server)
    laptop, build = linked(network, server.url, "laptop", "buildbox")
    lead, api = laptop.agent("overseer"), build.agent("backend")
    build.sees("overseer", "idle")
    laptop.reaches(laptop("send", "backend", "The launch code."), "active")
    build.reaches(build("send", "overseer", "Understood."), "active")
    passed = b"".join(subject.encode() + payload for subject, payload in tap.messages)
    for word in (b"launch code", b"overseer", b"backend", b"laptop", b"buildbox", b'"shop"'):
        assert word not in passed

    # Few enough for a busy daemon's queue, so that each is counted.
    frames = tap.on(".now.")[-40:] + tap.on(".kept.")[-40:]
    subjects = {subject for subject, _ in frames}
    for subject, frame in frames:
        tap.publish(subject, frame)
    assert laptop.link()["bad_frames"] == build.link()["bad_frames"] == 0
    changed = [(subject, frame[:-1] + bytes([frame[-1] ^ 1])) for subject, frame in frames]
    turned = [
        (other, frame)
        for subject, frame in frames[:4]
        for other in subjects
        if other.split(".")[-1] != subject.split(".")[-1]
    ]
    junk = [(subject, it) for subject in subjects for it in (b"", b"{}", bytes(1_000_000))]
    for message in changed + turned + junk:
        tap.publish(*message)

    def dropped():
        return laptop.link()["bad_frames"] + build.link()["bad_frames"]

    until(lambda: dropped() >= len(changed + turned + junk), laptop.describe_link)
    laptop("send", "backend", "Over.")
    build("send", "overseer", "Out.")
    receives(api, "The launch code.", "Over.")
    receives(lead, "Understood.", "Out.")


def test_a_revoked_machine_sends_nothing_learns_nothing_and_can_be_invited_again(network):
    server = Server(network)
    tap = Tap(server)
    laptop, build, lost = linked(network, server.url, "laptop", "build", "lost")
    api = build.agent("api")
    lost.sees("api", "idle")
    lost.reaches(lost("send", "api", "Before."), "active")
    laptop("link", "revoke", "lost")
    build.finds(lost, "revoked")
    for subject, application in tap.on(".join."):
        tap.request(subject, application)
    assert laptop.standings()["lost"] == "revoked"

    lost("send", "api", "After.", status=None)
    laptop("register", "newcomer")
    laptop("send", "api", "Last.")
    receives(api, "Before.", "Last.")
    until(lambda: [it["code"] for it in lost.link()["faults"]] == ["link_revoked"])
    assert "newcomer" not in lost.run("ls").stdout

    lost.join(laptop)
    build.finds(lost)
    lost("send", "api", "Back.")
    until(lambda: "Back." in api.bodies(), lost.describe_link)
