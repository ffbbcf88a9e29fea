"""What an agent leaves behind is never the operator, and is never ended."""

import contextlib
import json
import os
import signal
from pathlib import Path

import pytest

from support import BINARY, Fake, until


def parent(pid):
    return int(Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[1])


def has_ended(pid):
    return not os.path.exists(f"/proc/{pid}/exe")


def descriptors(pid):
    with contextlib.suppress(FileNotFoundError):
        return [os.readlink(it).split(":")[0] for it in Path(f"/proc/{pid}/fd").iterdir()]


@pytest.mark.parametrize("then", ["nothing", "bind again", "restart", "unregister", "kill run"])
def test_an_orphan_that_outlives_run_is_unproven(peerage, pty, then):
    api = Fake(peerage, "api").start(pty)
    keeper = parent(api.pid)
    send = f"{BINARY} --format json send docs late >answer.new; mv answer.new answer"
    late = f"until [ -e go ]; do sleep 0.05; done; {send}"
    api.shell(f"setsid env -i PEERAGE_HOME={peerage.home} sh -c '{late}' >/dev/null 2>&1 &")
    api.terminal.process.kill() if then == "kill run" else api.order(exit=True)
    assert api.terminal.process.wait() == (-signal.SIGKILL if then == "kill run" else 0)
    until(lambda: has_ended(api.pid))
    if then == "bind again":
        Fake(peerage, "api").start(pty)
    elif then == "restart":
        peerage("daemon", "stop")
    elif then == "unregister":
        peerage("unregister", "api")
    # Whenever a child ends, it has /proc or the daemon's socket open for a moment.
    until(lambda: descriptors(keeper) == ["pipe"], lambda: descriptors(keeper))
    (peerage.folder / "go").touch()
    until((peerage.folder / "answer").exists)
    answer = json.loads((peerage.folder / "answer").read_text())
    assert answer["error_code"] == "audience_not_authorized"
    # In one case the orphan has started the daemon, which the keeper does not wait for.
    until(lambda: has_ended(keeper))


def test_run_returns_at_once_and_leaves_a_background_job_alone(peerage):
    job = "(until [ -e go ]; do sleep 0.05; done; touch lived) >/dev/null 2>&1 & exit 7"
    assert peerage.run("run", "api", "--", "sh", "-c", job).returncode == 7
    (peerage.folder / "go").touch()
    until((peerage.folder / "lived").exists)


def test_the_status_is_still_the_agents_if_its_keeper_is_killed(peerage, pty):
    script = "trap '' HUP; kill -KILL $PPID; while kill -0 $PPID; do sleep 0.05; done; exit 7"
    assert pty.open([BINARY, "run", "api", "--", "sh", "-c", script]).process.wait() == 7
