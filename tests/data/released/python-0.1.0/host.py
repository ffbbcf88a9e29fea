"""The line protocol on host/python."""

import json
import sys

from peerage import Peerage, ProblemError

EVENTS_WITHOUT_A_TICKET = {f"exchange.{name}" for name in ("tick", "complete", "changed", "cancel")}


def perform(peerage, method, args):
    if method == "exchange.open":
        return peerage.open(**args[0])
    result = peerage.call(method, *args)
    has_ticket = args and isinstance(args[0], dict) and "ticket" in args[0]
    return (
        peerage.call("exchange.poll") if has_ticket or method in EVENTS_WITHOUT_A_TICKET else result
    )


def main():
    peerage = Peerage()
    for request in map(json.loads, sys.stdin.buffer):
        try:
            if request["method"] == "reset":
                peerage, answer = Peerage(), {"ok": None}
            else:
                answer = {"ok": perform(peerage, **request)}
        except ProblemError as error:
            answer = {"problem": error.problem}
        line = json.dumps(answer, ensure_ascii=False, separators=(",", ":"))
        sys.stdout.buffer.write(line.encode() + b"\n")
        sys.stdout.buffer.flush()


main()
