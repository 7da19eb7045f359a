"""Timing two rivals side by side, and what a measure reports."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from typing import NamedTuple

TRAJRULES = [sys.executable, "-m", "trajrules"]


class Row(NamedTuple):
    measure: str
    ours: str
    other: str
    result: str


def best_times(
    *rivals: Callable[[], object], rounds: int, clock: Callable[[], float] = time.perf_counter
) -> list[float]:
    """Each rival's best time. They take turns, so that a slow spell falls on all of them."""
    best = [float("inf")] * len(rivals)
    for _ in range(rounds):
        for number, rival in enumerate(rivals):
            start = clock()
            rival()
            best[number] = min(best[number], clock() - start)
    return best


def run_process(command: list[object], given: bytes | None = None) -> None:
    """Run a command that may fail runs, but not break."""
    # An installed package has its bytecode, so a checkout may keep its own too.
    environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": ""}
    done = subprocess.run(
        list(map(str, command)), input=given, capture_output=True, env=environment, check=False
    )
    if done.returncode not in (0, 1):
        raise SystemExit(done.stderr.decode())


_PEAK_OF_CHILD = (
    "import resource, subprocess, sys; "
    "subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL); "
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def peak_bytes(command: list[object]) -> int:
    """A child's peak starts from its parent's size, so a small parent stands between."""
    printed = subprocess.check_output([sys.executable, "-c", _PEAK_OF_CHILD, *map(str, command)])
    return int(printed) * (1 if sys.platform == "darwin" else 1024)


def require(agreed: bool, what: str) -> None:
    """A comparison of speed means nothing unless both sides give the same answers."""
    if not agreed:
        raise SystemExit(f"the two sides disagree on {what}")
