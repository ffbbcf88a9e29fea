"""Real agents on two machines."""

import json

from support import rig, until
from support.machines import linked
from support.mock_model import Model
from support.nats import Server
from support.terminals import SHELL, Tmux


def test_claude_code_asks_codex_on_another_machine_across_a_partition(network, monkeypatch):
    def started(machine, name, kind):
        def model_on_its_loopback():
            with machine.host.entered():
                return Model()

        monkeypatch.setattr(rig, "Model", model_on_its_loopback)
        agent, tmux = rig.Agent(machine, name, kind), network.closing(Tmux(machine))
        with machine.host.entered():
            return agent.start(tmux.open(SHELL))

    laptop, build = linked(network, Server(network).url, "laptop", "build")
    lead, api = started(laptop, "lead", "claude"), started(build, "api", "codex")
    lead.rests()
    api.rests()
    laptop.sees("api", "idle", machine="build")

    build.host.cut()
    question = {"target": "api", "message": "SAY Fourteen tests pass."}
    lead.send(f"CALL ask {json.dumps(question)}")
    until(lambda: any(it.get("request") for it in laptop("log")["messages"]), lead.screen)
    assert not api.model.received("Fourteen")
    build.host.heal()

    def answers():
        given = ("".join(it["texts"][-1:]) + it["results"] for it in lead.model.turns)
        return [it for it in given if "finished" in it and "Fourteen tests pass." in it]

    until(answers, lambda: lead.screen() + laptop.run("log").stdout + laptop.describe("api"))
    assert "from peer lead on laptop" in api.hears("SAY Fourteen tests pass.")
