"""`run` among floods of output, missing files and namespaces."""

import os

import pytest

from support import Fake

NAMESPACE = ["unshare", *["--map-root-user"] * (os.getuid() != 0), "--pid", "--fork"]


@pytest.mark.parametrize("opening", [r"\033]0;", r"\033P", r"\033_"])
def test_an_endless_string_takes_no_memory(peerage, opening):
    flood = f"printf '{opening}'; head -c 24000000 /dev/zero | tr '\\0' x"
    peak = "grep VmHWM /proc/$(cut -d' ' -f4 /proc/$PPID/stat)/status >>peaks"
    done = peerage.run("run", "api", "--", "sh", "-c", f"{peak}; {flood}; {peak}")
    before, after = map(int, (peerage.folder / "peaks").read_text().split()[1::3])
    assert done.stdout.count("x") == 24_000_000 and after - before < 8000


def test_the_socket_comes_back_after_it_is_removed(peerage, api):
    next((peerage.home / "run").glob("pty-*.sock")).unlink()
    peerage("send", "api", "hello", "--wait")
    assert api.bodies() == ["hello"]


def test_a_rare_letter_is_delivered(peerage, api):
    peerage("send", "api", "x \U00031350 y", "--wait")
    assert api.bodies() == ["x \U00031350 y"]


def test_output_to_a_file_does_not_pass_through_a_terminal_in_tmux(peerage, tmux):
    shell = tmux.open()
    shell.press("peerage run api -- echo hello >out; echo $((6 * 7))th\r")
    shell.shows("42th")
    assert (peerage.folder / "out").read_bytes() == b"hello\n"


@pytest.mark.parametrize("flags", [[], ["--mount-proc"]])
def test_an_agent_in_a_namespace_of_its_own_sends_and_receives(peerage, pty, flags):
    api = Fake(peerage, "api").under(*NAMESPACE, *flags).start(pty)
    peerage("send", "api", "hello", "--wait")
    assert api.bodies() == ["hello"] and api.calls("send docs hi")["from"] == "api"


@pytest.mark.parametrize("flags", [[], ["--mount-proc"]])
def test_a_run_in_another_namespace_starts_its_agent_and_says_why_it_is_out_of_reach(
    peerage, pty, flags
):
    api = Fake(peerage, "api")
    api.terminal = pty.open([*NAMESPACE, *flags, *api.command])
    api.terminal.shows("PID namespace")
    api.ready(bound=False)
    assert "PID namespace" in peerage("explain", "api")["hold_explanation"]
    assert peerage("send", "docs", "hello")["from"] == "operator"
    assert api.calls("send docs hi")["error_code"] == "audience_not_authorized"
    api.order(exit=True)
    peerage.sees("api", None)


def test_an_agent_starts_and_can_call_where_no_terminal_can_be_made(peerage, pty):
    api = Fake(peerage, "api")
    no_terminals = 'mount --bind /dev/null "$(realpath /dev/ptmx)" && exec "$@"'
    private = [*NAMESPACE[:-2], "--mount", "sh", "-c", no_terminals, "sh"]
    api.terminal = pty.open([*private, *api.command])
    api.terminal.shows("the embedded terminal could not be made")
    assert api.ready(bound=False).calls("send docs hi")["from"] == "api"
    sent = peerage.reaches(peerage("send", "api", "hello"), "queued", "provider_unreachable")
    assert "could not be made" in sent["explanation"]
    assert [it["body"] for it in api.calls("inbox")["messages"]] == ["hello"]


def test_bind_finds_the_agent_behind_a_run(peerage, tmux):
    api = Fake(peerage, "api").start_in_shell(tmux.open())
    assert peerage("bind", "api", api.terminal.location, "--kind", "fake")["pid"] == api.pid
    peerage("send", "api", "hello", "--wait")
    assert api.bodies() == ["hello"]


def test_an_agent_that_a_shell_gives_a_group_of_its_own_gets_messages(peerage, place):
    api = Fake(peerage, "api").under("bash", "--norc", "-ic", "agent() { {}; }; agent; exit")
    api.start(place)
    peerage("send", "api", "hello", "--wait")
    assert api.bodies() == ["hello"] and api.calls("send docs hi")["from"] == "api"
