"""The line protocol on host/python."""

import json
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[3] / "host/python/src"))
from peerage import Peerage, ProblemError


def perform(peerage, method, args):
    if method == "exchange.open":
        return peerage.open(**args[0])
    result = peerage.call(method, *args)
    # An event begins with a `call` or with `now`.
    is_event = args and isinstance(args[0], dict) and {"ticket", "monotonic_ms"} & args[0].keys()
    return peerage.call("exchange.poll") if is_event else result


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
