"""The blocking Python driver, with its terminals on other threads."""

import threading

from python_team import AGENTS, OPERATOR, MemoryStore, Prompts, binding, team


def test_a_terminal_that_hangs_makes_only_its_agent_unreachable():
    from peerage import Driver

    class OneHangs(Prompts):
        def look(self, binding):
            if binding["location"] == "api":
                may_answer.wait()
            return super().look(binding)

    may_answer, terminals = threading.Event(), OneHangs()
    driver = Driver(team(), MemoryStore(), terminals, threads=True)
    for name in AGENTS:
        driver.call(OPERATOR, "bind", binding(name))
    assert driver.call(OPERATOR, "observe", "api", None)["presence"]["liveness"] == "unreachable"

    def state(name):
        return driver.settle(OPERATOR, driver.send(OPERATOR, name, "hi")["message_id"], 90_000)

    assert state("docs")["state"] == "active"
    may_answer.set()
    assert state("api")["state"] == "active"
    assert terminals.writes == ["paste docs", "enter docs", "paste api", "enter api"]
