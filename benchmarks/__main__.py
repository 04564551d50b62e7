"""Runs the product and its peers side by side. Linux only; leave the machine idle meanwhile."""

import argparse
import sys
import tempfile
from pathlib import Path

from benchmarks import commands, replaying, scoring, streaming
from benchmarks.measuring import Bench, row

SIDE_BY_SIDE = [
    scoring.fast,
    scoring.lexicon,
    scoring.best,
    replaying.replay,
    replaying.ten_million,
    replaying.two_cores,
    replaying.redis_memory,
    streaming.kafka,
    streaming.latency,
]
BENCHMARKS = {each.__name__: each for each in (*SIDE_BY_SIDE, commands.commands, streaming.soak)}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("names", nargs="*", help=f"any of: {' '.join(BENCHMARKS)}")
parser.add_argument("--peer-python", default=sys.executable, help="has peers/requirements.txt")
options = parser.parse_args()
with tempfile.TemporaryDirectory() as folder:
    bench = Bench(Path(folder), str(Path(options.peer_python).absolute()))
    row("Work", "tickertone", "Against", "Ratio")
    row(*["---"] * 4)
    for benchmark in [BENCHMARKS[name] for name in options.names] or SIDE_BY_SIDE:
        benchmark(bench)
