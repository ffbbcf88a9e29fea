"""Tries the real agents under their users' settings, and prints a table."""

import argparse
import json
import sys
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatch

from matrix import cells, trial
from support.peerage import ROOT

SCREENS = ROOT / "tests/data/settings"
# At most one setting in so many may hold a message for an agent that is idle.
HELD_ONE_IN = 20


def record(result: trial.Result):
    """Replaces the screens that are kept of this cell."""
    path = SCREENS / f"{result.name.split('/')[0]}.jsonl"
    kept = map(json.loads, path.read_text().splitlines()) if path.exists() else []
    screens = [it for it in kept if it["name"] != result.name] + result.screens
    screens.sort(key=lambda it: it["name"])
    lines = (json.dumps(it, ensure_ascii=False, separators=(",", ":")) + "\n" for it in screens)
    path.write_text("".join(lines))


def main() -> int:
    parser = argparse.ArgumentParser(prog="tests/matrix/run", description=__doc__)
    parser.add_argument("cells", nargs="*", default=["*"], help="such as 'claude/*' or '*/vim'")
    parser.add_argument("--jobs", type=int, default=2, help="how many agents run at once")
    parser.add_argument("--equipped", action="store_true", help="with hooks and channels")
    parser.add_argument("--record", action="store_true", help="keep the screens in tests/data")
    options = parser.parse_args()
    chosen = [it for it in cells.load().values() if any(fnmatch(str(it), p) for p in options.cells)]
    if not chosen:
        parser.error("no cell has such a name; see tests/matrix/settings")

    results, lock = [], threading.Lock()

    def attempt(cell: cells.Cell):
        for result in trial.run(cell, [] if options.equipped else ["--bare"]):
            with lock:
                results.append(result)
                print(f"{result.name:42}{result.verdict:15}{result.note}".rstrip(), flush=True)
                if result.verdict in trial.FAULTS:
                    print(f"--- {result.name}\n{result.last_screen}", file=sys.stderr, flush=True)
                elif options.record and result.verdict == "delivered":
                    record(result)

    with ThreadPoolExecutor(options.jobs) as pool:
        list(pool.map(attempt, chosen))
    counts = Counter(result.verdict for result in results)
    print(f"\n{len(results)} settings:", ", ".join(f"{n} {it}" for it, n in counts.most_common()))
    too_many_held = counts["held"] > max(1, len(results) / HELD_ONE_IN)
    return int(too_many_held or any(counts[fault] for fault in trial.FAULTS))


if __name__ == "__main__":
    sys.exit(main())
