"""Timing and tables, for every part of the benchmarks."""

import math
import time
from collections.abc import Callable

Job = Callable[[], object]

_LEAST_TURN = 0.2  # Seconds. A quick job repeats within its turn, so that its caches are warm.


def race(*jobs: Job, repeats: int) -> list[float]:
    """Return each job's best time in seconds. They take turns, so a busy spell slows them all."""
    best = [math.inf] * len(jobs)
    for _ in range(repeats):
        for number, job in enumerate(jobs):
            end = time.perf_counter() + _LEAST_TURN
            while (start := time.perf_counter()) < end:
                job()
                best[number] = min(best[number], time.perf_counter() - start)
    return best


def duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 0.9995 else f"{1000 * seconds:.3g} ms"


def verdict(met: bool) -> str:
    return "met" if met else "missed"


def print_row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def print_header(*titles: str) -> None:
    print_row(*titles)
    print_row(*["---"] * len(titles))
