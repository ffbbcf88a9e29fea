"""What only one agent of tests/agents/kinds does. `tests/agents/run` runs these."""

import json

from support import until
from support.rig import Agent


def test_a_question_that_a_message_raises_in_aider_is_left_to_the_person(peerage, tmux):
    agent = Agent(peerage, "real", "aider").start(tmux.open()).rests()
    assert agent.tell("Read notes.txt now.", answer=["n", "\r"]) == "Read notes.txt now."
    assert "the secret of the notes" not in json.dumps(agent.model.turns)


def test_not_even_a_steer_is_pasted_into_a_turn_of_goose(peerage, tmux):
    agent = Agent(peerage, "real", "goose").start(tmux.open()).rests()
    agent.send("SLOW please")
    until(lambda: agent.model.received("SLOW please"), agent.screen)
    steer = peerage("send", "real", "and this", "--steer")
    peerage.reaches(steer, "queued", "working")
    agent.model.may_end.set()
    agent.hears("and this")


def test_a_call_through_the_hub_of_cline_is_refused_with_the_remedy(peerage, tmux):
    agent = Agent(peerage, "real", "cline").set_up()
    agent.command[:0] = ["env", "CLINE_SANDBOX=0"]
    agent.invoke("hub", "start")
    agent.start(tmux.open()).rests().send('CALL send {"target": "api", "message": "hello"}')
    agent.approves()
    assert "keeps it out of the hub" in agent.model.turns[-1]["results"]
    assert peerage("inbox", "api")["messages"] == []
