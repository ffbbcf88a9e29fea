"""Crashes of the daemon, with nobody to tidy up after them."""

import os
import random
import signal

from support import Fake, until

KILLS = 30


def test_no_crash_leaves_a_queue_behind_its_own_text(peerage, tmux, pty):
    peerage.limits(rate_refill_ms=0, max_pending_per_target=KILLS)
    agents = {"api": Fake(peerage, "api").start(tmux), "docs": Fake(peerage, "docs").start(pty)}
    # A longer wait between paste and Enter, for the kills to fall into.
    profile = peerage.home / "profiles/fake.toml"
    profile.write_text(profile.read_text().replace("settle_ms = 0", "settle_ms = 100"))
    dice, sent = random.Random(1), []
    for number in range(KILLS):
        name = dice.choice(sorted(agents))
        sent.append(peerage("send", name, f"message {number}"))
        pid = peerage.daemon_pid()
        until(lambda name=name, number=number: f"message {number}" in agents[name].received())
        os.kill(pid, signal.SIGKILL)
        until(lambda pid=pid: peerage.daemon_pid() != pid)

    for receipt in sent:
        peerage.reaches(receipt, "active")
    for name, agent in agents.items():
        assert agent.bodies() == [it["body"] for it in sent if it["to"] == name]
