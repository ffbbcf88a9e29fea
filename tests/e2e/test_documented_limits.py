"""Each figure in docs/settings.md is read from there, and tried at its value and just past it."""

import json
import re
import socket

import pytest

from support import ROOT

MANUAL = (ROOT / "docs/settings.md").read_text()
SETTINGS = re.findall(r"^\| `(\w+)` \| (\d+) \| (\d+) to (\d+) \|", MANUAL, re.MULTILINE)
PROFILE = (ROOT / "tests/support/fake.toml").read_text()
UNITS = {"KiB": 1 << 10, "MiB": 1 << 20}


def documented(row, pattern):
    (cell,) = re.findall(rf"^\| {row} \| (.*) \|$", MANUAL, re.MULTILINE)
    (figure,) = re.findall(pattern.replace("N", r"(\d[\d,]*(?: [KM]iB)?)"), cell)
    number, *unit = figure.replace(",", "").split()
    return int(number) * UNITS.get("".join(unit), 1)


def test_the_settings_are_these_with_these_defaults(peerage):
    defaults = {name: int(default) for name, default, *_ in SETTINGS}
    assert peerage("messages", "status")["limits"] == defaults


def test_each_setting_has_its_range(peerage):
    for name, _, least, most in SETTINGS:
        for value in [int(least), int(most)]:
            peerage.limits(**{name: value})
            assert peerage("messages", "status")["limits"][name] == value
        peerage.limits(**{name: int(most) + 1})
        assert f"from {least} to {most}" in peerage.run("ls").stderr


def snapshot(members):
    return ["directory", "--registry", "-"], f'{{"version": 1, "goal": "g", {members}}}'


def padded(size):
    command, text = snapshot('"agents": []')
    return command, text.ljust(size)


def screen(**members):
    capture = {"cols": 80, "rows": 24, "text": "", **members}
    return ["classify", "-", "--kind", "pi"], json.dumps(capture)


def profile(text):
    return ["classify", "capture.json", "--profile", "-"], text


def cues(count):
    cue = '[[cue]]\nname = "c"\nstate = "working"\nin = "below"\ntext = "x"\n'
    return profile(PROFILE + cue * (count - PROFILE.count("[[cue]]")))


def ghosts(count):
    return profile(PROFILE.replace('{ style = "dim" }', '{ style = "dim" },' * count))


LIMITS = {
    ("a snapshot", "^N"): padded,
    ("a snapshot", "nested N"): lambda n: snapshot(f'"_": {"[" * (n - 1)}{"]" * (n - 1)}'),
    ("a snapshot", "N entries"): lambda n: snapshot(f'"_": {[0] * n}'),
    ("a snapshot", "N agents"): lambda n: snapshot(
        f'"agents": {json.dumps([f"a{it}" for it in range(n)])}'
    ),
    ("a page of the directory", "N rows"): lambda n: (["ls", "--limit", n], ""),
    ("a page of the log", "N messages"): lambda n: (["log", "--limit", n], ""),
    ("a screen", "N columns"): lambda n: screen(cols=n),
    ("a screen", "N rows"): lambda n: screen(rows=n),
    ("a screen", "N of text"): lambda n: screen(text="\x1b[" + "0" * (n - 3) + "m"),
    ("a profile", "^N"): lambda n: profile(PROFILE + "#" * (n - len(PROFILE.encode()))),
    ("a profile", "N cues"): cues,
    ("a profile", "N kinds"): ghosts,
    ("a profile", "N bytes"): lambda n: profile(PROFILE.replace("^working", "w" * n)),
    ("a profile", "N ms"): lambda n: profile(PROFILE.replace("ms = 0", f"ms = {n}")),
    ("a key", "N characters"): lambda n: (["send", "api", "hello", "--key", "k" * n], ""),
}


@pytest.mark.parametrize("limit", LIMITS, ids=" ".join)
def test_a_fixed_limit(peerage, limit):
    (peerage.folder / "capture.json").write_text(screen()[1])
    most = documented(*limit)
    command, text = LIMITS[limit](most)
    peerage(*command, input=text)
    command, text = LIMITS[limit](most + 1)
    reason = peerage(*command, input=text, status=1)["reason"].replace(",", "")
    assert str(most) in reason or f"{most >> 20} MiB" in reason


def test_the_longest_message_fits_on_standard_input_in_any_script(peerage):
    longest = next(int(most) for name, *_, most in SETTINGS if name == "max_message_chars")
    peerage.limits(max_message_chars=longest)
    body = "\U0001f600" * longest
    assert peerage("send", "api", "-", input=f"\ufeff{body}\r\n")["body"] == body
    most = documented("a message on standard input", "N")
    assert str(most) in peerage("send", "api", "-", input="x" * (most + 1), status=1)["reason"]


def test_the_limit_of_a_request(peerage):
    most = documented("a request to the daemon", "^N")
    for size, outcome in [(most, "Ok"), (most + 1, "Err")]:
        with socket.socket(socket.AF_UNIX) as line, line.makefile() as answers:
            line.connect(peerage("daemon", "status")["socket"])
            answers.readline()
            line.sendall(b'{"errand": "standing"}'.ljust(size - 1) + b"\n")
            assert list(json.loads(answers.readline())["answer"]) == [outcome]
