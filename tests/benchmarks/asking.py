"""The time from the end of a real agent's turn to the return of `peerage ask`."""

import contextlib
import statistics
import time
from datetime import datetime

from support import Tmux, until
from support.rig import KINDS, Agent

ROUNDS = 11


def one_round(agent, number):
    """Milliseconds from the agent's report of the end, and from its model's last word."""
    agent.model.may_end.clear()
    asking = agent.peerage.start("ask", agent.name, f"SLOW\nSAY answer {number}.")
    until(lambda: agent.model.received(f"answer {number}."), agent.screen)
    agent.peerage.sees(agent.name, "working")
    last_word = time.time()
    agent.model.may_end.set()
    output, _ = asking.communicate()
    returned = time.time()
    assert output.endswith(f"answer {number}.\n"), output
    (turn,) = agent.peerage("transcript", agent.name, "--turns", 1)["turns"]
    agent.rests()
    reported = datetime.fromisoformat(turn["ended_at"]).timestamp()
    return (returned - reported) * 1000, (returned - last_word) * 1000


def answer(peerage):
    peerage("init", "--goal-id", "shop")
    for kind in KINDS:
        with contextlib.closing(Tmux(peerage, name=f"{kind}.sock")) as tmux:
            agent = Agent(peerage, kind, kind).start(tmux.open()).rests()
            rounds = [one_round(agent, number) for number in range(ROUNDS + 1)][1:]
        ours, whole = zip(*rounds, strict=True)
        yield (
            f"the end of a turn of {kind}, to the return of `ask`",
            f"{statistics.median(ours):.0f} ms, at worst {max(ours):.0f}; "
            f"from the model's last word {statistics.median(whole):.0f} ms, at worst {max(whole):.0f}",
        )
