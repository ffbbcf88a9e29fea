"""Sends and asks from every machine through one fault after another, and then counts what arrived."""

import collections
import contextlib
import itertools
import random
import sys
import threading
import time

from faults import Fleet

from support.network import Network

SEND_PAUSE = 1.5
SETTLING_SECONDS = 300
# A daemon that is killed while it types leaves a message so, and never types it again.
UNCONFIRMED = ("in_doubt", "stalled")


def load(machine, names, chance, accepted, is_over):
    for number in itertools.count():
        if is_over.wait(chance.uniform(0, 2 * SEND_PAUSE)):
            return
        body, target = f"{machine.name} {number}", chance.choice(names)
        verb = chance.choice([["send"], ["ask", "--no-wait"]])
        receipt = machine(*verb, target, body, "--key", body, status=None)
        if receipt["ok"]:
            accepted.append((machine, receipt["message_id"], body, verb[0] == "ask"))


def receipts_of(machine):
    receipts, before = {}, []
    while True:
        page = machine("log", "--limit", 1000, *before)
        receipts |= {it["message_id"]: it for it in page["messages"]}
        if not page["more"]:
            return receipts
        before = ["--before", page["messages"][0]["message_id"]]


def settled_receipts(fleet, accepted):
    """Each machine's, once every sender knows how its messages ended or the time is up."""

    def is_open(machine, message_id, _body, is_request):
        receipt = receipts[machine][message_id]
        is_waiting = receipt["state"] in ("queued", "not_submitted", "submitted")
        is_unended = is_request and not receipt["ending"] and receipt["state"] not in UNCONFIRMED
        return is_waiting or is_unended

    deadline = time.monotonic() + SETTLING_SECONDS
    while True:
        receipts = {machine: receipts_of(machine) for machine in fleet.machines}
        if not any(is_open(*it) for it in accepted) or time.monotonic() > deadline:
            return receipts
        time.sleep(2)


def judge(fleet, accepted):
    receipts = settled_receipts(fleet, accepted)
    typed = collections.Counter(body for agent in fleet.agents for body in agent.bodies())
    counts, wrong = collections.Counter(), []
    for machine, message_id, body, is_request in accepted:
        receipt = receipts[machine][message_id]
        state, ending = receipt["state"], receipt.get("ending")
        counts[f"ending {ending}" if is_request else "plain messages"] += 1
        counts["unconfirmed, and said so"] += state in UNCONFIRMED
        faults = {
            "typed twice": typed[body] > 1,
            "lost": typed[body] == 0 and state not in UNCONFIRMED,
            "with no ending": is_request and not ending and state not in UNCONFIRMED,
            "with a stale receipt": typed[body] > 0 and state == "queued",
        }
        for fault, is_so in faults.items():
            counts[fault] += is_so
            wrong += [f"{fault}: {machine.name} {receipt}"] * is_so
    return counts, wrong


def main(count=200, seed=None):
    seed = random.randrange(1 << 32) if seed is None else seed
    print(f"seed {seed}", flush=True)
    chance, accepted, is_over = random.Random(seed), [], threading.Event()
    with contextlib.closing(Network()) as network:
        fleet = Fleet(network, chance)
        senders = [
            threading.Thread(
                target=load,
                args=(it, fleet.names, random.Random(chance.random()), accepted, is_over),
            )
            for it in fleet.machines
        ]
        for sender in senders:
            sender.start()
        try:
            for number, fault in enumerate(chance.choices(fleet.faults, k=count), 1):
                print(f"{number} {fault.__name__}, after {len(accepted)} messages", flush=True)
                fault()
                time.sleep(chance.uniform(0, 2))
            assert all(it.is_alive() for it in senders), "the load has failed"
        finally:
            is_over.set()
            for sender in senders:
                sender.join()
        counts, wrong = judge(fleet, accepted)
        print(*wrong, f"{count} faults, {len(accepted)} acknowledged messages", sep="\n")
        print(*(f"{number:6} {name}" for name, number in sorted(counts.items())), sep="\n")
        if wrong:
            print(*(it.describe_link() for it in fleet.machines), sep="\n", file=sys.stderr)
    return bool(wrong)


sys.exit(main(*map(int, sys.argv[1:])))
