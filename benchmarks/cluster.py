"""Time SRM on a scheduler and two workers beside -j 2, and project that to a large cluster."""

import argparse
import filecmp
import os
import subprocess
import time
from functools import partial
from pathlib import Path
from typing import NamedTuple

import psutil

from .commands import Figure, in_scratch, print_figure, save_photo
from .loopback import Loopback
from .measure import print_header, print_row

COMMAND = ["steg-features", "-m", "srm", "--stream"]
IMAGES, CORES = 80_000, 100
LINKS = {"1 Gbit/s": 1e9 / 8, "10 Gbit/s": 1e10 / 8}  # Bytes a second, each way.


class Usage(NamedTuple):
    """Seconds: on the clock, and of processor time in the command and in the scheduler."""

    wall: float
    command: float
    scheduler: float


def measure(*command: str, scheduler: psutil.Process | None = None) -> Usage:
    def now() -> Usage:
        own, theirs = os.times(), scheduler.cpu_times()[:2] if scheduler else ()
        return Usage(time.perf_counter(), own.children_user + own.children_system, sum(theirs))

    before = now()
    subprocess.run(command, check=True)
    return Usage(*(end - start for start, end in zip(before, now(), strict=True)))


def report(count: int, repeats: int) -> None:
    image = save_photo("image.png", (512, 512), grey=True)
    os.mkdir("covers")
    for number in range(count):
        os.link(image, f"covers/{number}.png")
    # Before the cluster starts, which takes processor time even when it is idle.
    here = min(measure(*COMMAND, "-j", "2", "covers", "-o", "here.tar") for _ in range(repeats))
    with Loopback(Path.cwd()) as cluster:
        for _ in range(2):
            cluster.add_worker("--nthreads", "1")
        cluster.wait_for_workers(2)
        timed = partial(measure, scheduler=psutil.Process(cluster.scheduler.pid))
        remote = partial(timed, *COMMAND, "--scheduler", cluster.address)
        one = min(remote(image, "-o", "one.tar") for _ in range(repeats))
        there = min(remote("covers", "-o", "there.tar") for _ in range(repeats))
        idle = timed("sleep", "4")
    if not filecmp.cmp("here.tar", "there.tar", shallow=False):
        raise SystemExit("the cluster's output differs")

    seconds = {
        "workers": here.command / count,
        "client": (there.command - one.command) / count,
        "scheduler": (there.scheduler - there.wall * idle.scheduler / idle.wall) / count,
    }
    sent, received = os.path.getsize(image), os.path.getsize("there.tar") / count
    print_header("figure", "measured", "target", "result")
    for figure in (
        Figure(f"{count:,} images of 512x512, `-j 2`", here.wall, " s"),
        Figure("the same on a scheduler and two workers", there.wall, " s"),
        Figure("overhead", 100 * (there.wall / here.wall - 1), "%", 15),
        Figure("one image on the cluster", one.wall, " s"),
        *(Figure(f"processor time per image, {k}", 1e3 * v, " ms") for k, v in seconds.items()),
        Figure("sent per image", sent / 1e3, " kB"),
        Figure("received per image", received / 1e3, " kB"),
    ):
        print_figure(figure)

    # The scheduler relays both, so its link carries their sum each way.
    seconds |= {f"scheduler's link at {k}": (sent + received) / v for k, v in LINKS.items()}
    print()
    print_header(f"{IMAGES:,} images on {CORES} cores", "least time", "cores that it can feed")
    for part, each in seconds.items():
        total = IMAGES * each / (CORES if part == "workers" else 1)
        fed = "" if part == "workers" else f"{seconds['workers'] / each:.0f}"
        print_row(part, f"{total:.0f} s", fed)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks cluster", description=__doc__)
    parser.add_argument("--images", type=int, default=1000, help="how many (1000)")
    parser.add_argument("--repeats", type=int, default=2, help="turns (2)")
    options = parser.parse_args()
    with in_scratch():
        report(options.images, options.repeats)
