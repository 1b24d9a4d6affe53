"""What the side-by-side benchmarks share: interleaved timing and one table format."""

import os
import statistics
import subprocess
import time
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
THREADS = len(os.sched_getaffinity(0))


def timed(work: Callable[[], object]) -> Callable[[], float]:
    """Makes a contender of a Python call."""

    def contender() -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return contender


def median_call(predict: Callable[[Any], object], rows: object, budget: float) -> Callable[[], float]:
    """Makes a contender that times calls on `rows` for `budget` seconds, and at least one."""

    def contender() -> float:
        # The last contender's spinning threads go to sleep meanwhile.
        time.sleep(0.1)
        seconds: list[float] = []
        end = time.perf_counter() + budget
        while (start := time.perf_counter()) < end or not seconds:
            predict(rows)
            seconds.append(time.perf_counter() - start)
        return statistics.median(seconds)

    return contender


def output_of(*command: object) -> str:
    return subprocess.run(
        [str(part) for part in command], stdout=subprocess.PIPE, text=True, check=True
    ).stdout


def race(contenders: Mapping[str, Callable[[], float]], rounds: int = 5) -> dict[str, float]:
    """Median seconds of each contender, which times itself. They take turns, so noise falls on all alike."""
    seconds: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, contender in contenders.items():
            seconds[name].append(contender())
    return {name: statistics.median(times) for name, times in seconds.items()}


def duration(seconds: float) -> str:
    return f"{seconds * 1e6:.1f} us" if seconds < 1e-3 else f"{seconds * 1e3:.1f} ms"


def report(work: str, seconds: Mapping[str, float], peers: Iterable[str]) -> None:
    """Prints a Markdown row for each of `peers`, with the ratio of its time to modelkeep's."""
    ours = seconds["modelkeep"]
    for peer in peers:
        cells = [work, duration(ours), peer, duration(seconds[peer]), f"{seconds[peer] / ours:.2f}x"]
        print("| " + " | ".join(cells) + " |", flush=True)
