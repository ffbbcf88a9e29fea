"""`start` brings each real agent back into its conversation."""

import pytest

from support import Seat, recipes
from support.profiles import Profile
from support.rig import KINDS, Agent


@pytest.mark.parametrize("kind", KINDS + [it for it in recipes.CHOSEN if Profile(it).resumes])
def test_a_stopped_agent_resumes_its_conversation_and_still_reports_its_turns(peerage, tmux, kind):
    agent, seat = Agent(peerage, kind, kind), Seat(peerage).sit(tmux, columns=240)
    if kind in recipes.KINDS:
        agent.equipped()
    seat("start", kind, "--", *agent.program, cwd=agent.project, env=agent.variables)
    agent.rests()
    assert peerage.run("ask", kind, "SAY The word is quince.").stdout == "The word is quince.\n"
    peerage("stop", kind)

    assert seat("start", kind, env=agent.variables)["conversation"]
    agent.rests()
    assert peerage.run("ask", kind, "SAY Back again.").stdout == "Back again.\n"
    assert agent.model.remembers("quince")


def test_fresh_begins_a_new_conversation_and_only_that_repeats_the_first_prompt(peerage, tmux):
    agent, seat = Agent(peerage, "api", "pi"), Seat(peerage).sit(tmux, columns=240)
    seat("start", "api", "--", *agent.program, "Begin.", cwd=agent.project, env=agent.variables)
    agent.hears("Begin.")
    for flags, prompts, remembers in [([], 1, True), (["--fresh"], 2, False)]:
        agent.tell(f"The word is quince, {prompts}.")
        peerage("stop", "api")
        assert bool(seat("start", "api", *flags, env=agent.variables)["conversation"]) == remembers
        agent.tell(f"Which word, {prompts}?")
        assert len(agent.model.received("Begin.")) == prompts
        assert agent.model.remembers("quince") == remembers
