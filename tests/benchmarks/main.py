"""Prints one Markdown row for each measurement. docs/performance.md gives the method."""

import contextlib
import sys
import tempfile
from pathlib import Path

import asking
import daemon
import delivery
import machines
import peers
import scale

from support import Peerage

BENCHMARKS = [
    peers.directory,
    peers.commands,
    peers.builder,
    scale.agents,
    scale.receipts,
    scale.panes,
    daemon.hook,
    daemon.goals,
    daemon.summary,
    daemon.waits,
    daemon.first_command,
    delivery.output,
    delivery.tmux_clients,
    delivery.keystroke,
    delivery.race,
    delivery.latency,
    asking.answer,
    machines.hop,
    machines.fleet,
]

for benchmark in BENCHMARKS:
    if benchmark.__name__ in (sys.argv[1:] or [benchmark.__name__]):
        scratch = tempfile.TemporaryDirectory(prefix="peerage-", ignore_cleanup_errors=True)
        with scratch as folder, contextlib.closing(Peerage(Path(folder))) as peerage:
            for work, result in benchmark(peerage):
                print(f"| {work} | {result} |", flush=True)
