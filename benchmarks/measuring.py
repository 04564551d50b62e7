"""Times whole processes, start-up included, and prints the rows of a Markdown table."""

import os
import subprocess
import sys
import time
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

from benchmarks.posts import BANKS, write_posts

PEERS = Path(__file__).with_name("peers")
# The kernel would report our own peak as the child's, so a small go-between starts it.
_REPORT_PEAK = """
import os, sys
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
open(sys.argv[1], "w").write(str(usage.ru_maxrss))
sys.exit(os.waitstatus_to_exitcode(status))
"""


class Run(NamedTuple):
    seconds: float
    megabytes: float
    output: str


@dataclass(frozen=True)
class Bench:
    folder: Path
    peer_python: str

    def peer(self, name: str, *arguments: object) -> list[str]:
        return [self.peer_python, str(PEERS / f"{name}.py"), *map(str, arguments)]

    @cache  # noqa: B019
    def bank_posts(self, size: int) -> Path:
        return write_posts(self.folder / f"banks-{size}.jsonl", size, [f"@{b}" for b in BANKS])

    def run(self, command: list[str], cores: int = 2, env: dict[str, str] | None = None) -> Run:
        peak, output = self.folder / "peak", self.folder / "output"
        allowed = sorted(os.sched_getaffinity(0))[:cores]
        started = time.perf_counter()
        with output.open("wb") as file:
            done = subprocess.run(
                [sys.executable, "-S", "-c", _REPORT_PEAK, peak, *command],
                stdout=file,
                stderr=subprocess.PIPE,
                cwd=self.folder,
                env=env,
                preexec_fn=lambda: os.sched_setaffinity(0, allowed),
            )
        seconds = time.perf_counter() - started
        if done.returncode:
            raise SystemExit(f"{command} failed:\n{done.stderr.decode()[-2000:]}")
        with output.open(errors="replace") as file:
            return Run(seconds, int(peak.read_text()) / 1024, file.read(2000))


def rate(posts: int, run: Run) -> str:
    return f"{posts / run.seconds:,.0f}/s, {run.megabytes:,.0f} MB"


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def compare(work: str, ours: tuple[int, Run], peer: str, theirs: tuple[int, Run]) -> None:
    ratio = (ours[0] / ours[1].seconds) / (theirs[0] / theirs[1].seconds)
    row(work, rate(*ours), f"{peer}: {rate(*theirs)}", f"{ratio:.2f}")
