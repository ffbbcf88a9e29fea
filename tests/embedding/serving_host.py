"""A host on `Gateway` that obeys the tests. Its terminals are only a text for each agent."""

import asyncio
import dataclasses
import json
import sys
from collections import defaultdict

from python_team import OPERATOR, Peerage, Prompts


def say(answer):
    print(json.dumps(answer), flush=True)


async def obey(gateway, order):
    if "join" in order:
        return (await gateway.join(**order["join"]))["goal"]
    if "leave" in order:
        return await gateway.leave(order["leave"])
    if "ended" in order:
        return await gateway.ended(order["ended"])
    agent = {"goal": "shop", "agent": order["agent"]}
    if "register" in order:
        await gateway.register(agent)
        return "registered"
    if "launch" in order:
        launch = await gateway.launch(agent, order["launch"], environment={"GIVEN": "yes"})
        return dataclasses.asdict(launch)
    if "ask" in order:
        request = await gateway.driver.ask(OPERATOR, order["agent"], order["ask"], 90_000)
        return [request["ending"], request["answer"]]
    place = {"provider": "api", "location": str(order["bind"]), "session_ref": "", "folder": ""}
    binding = {"agent": agent, "kind": "test", "process": await gateway.process(order["bind"])}
    await gateway.driver.call(OPERATOR, "bind", binding | place)
    return "bound"


async def main(folder, store, program, registry, profile):
    from peerage import Gateway, ProblemError
    from peerage.sqlite import SqliteStore

    peerage, terminals = Peerage(), Prompts()
    if registry:
        peerage.load("team", registry)
    peerage.add_profile(profile)
    terminals.shown = defaultdict(lambda: "> ")
    gateway = Gateway(peerage, SqliteStore(store), terminals, folder=folder, program=program)
    try:
        async with gateway:
            say("ready")
            while line := await asyncio.to_thread(sys.stdin.readline):
                try:
                    say(await obey(gateway, json.loads(line)))
                except ProblemError as error:
                    say(error.problem)
    except ProblemError as error:
        say(error.problem)


asyncio.run(main(*sys.argv[1:]))
