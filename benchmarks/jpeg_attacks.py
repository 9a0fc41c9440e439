"""Time the tests on JPEG coefficients, and the calibration attack beside sealwatch's."""

import argparse
from functools import partial

import numpy as np
import skimage.data

from stegotools.detectors.attacks.calibration import calibration
from stegotools.detectors.attacks.histogram import histogram
from stegotools.detectors.attacks.jpeg_screen import jpeg_screen
from stegotools.io.jpeg import compress

from .measure import duration, print_header, print_row, race, verdict
from .methods import peer

TESTS = histogram, calibration, jpeg_screen
BUDGETS = {(512, 512): 0.03, (3000, 4000): 0.8}  # Seconds for all three, on one core.
SPEED_UP = 2


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks jpeg-attacks", description=__doc__)
    parser.add_argument("--repeats", type=int, default=3, help="turns (3)")
    repeats = parser.parse_args().repeats
    photo = skimage.data.astronaut()

    print_header("colour, 4:4:4", *(test.__name__ for test in TESTS), "sum", "target", "result")
    for (height, width), budget in BUDGETS.items():
        image = compress(np.tile(photo, (6, 8, 1))[:height, :width], 90)
        jobs = [partial(test, image.coefficients, image.tables) for test in TESTS]
        times = race(*jobs, repeats=repeats)
        cells = map(duration, [*times, sum(times), budget])
        print_row(f"{width}x{height}", *cells, verdict(sum(times) <= budget))

    image = compress(photo, 90)
    plane, table = image.coefficients[0], image.tables[0]
    blocks = np.ascontiguousarray(plane.reshape(64, 8, 64, 8).swapaxes(1, 2))
    ours, theirs = race(
        partial(calibration, [plane], [table]),
        partial(peer("sealwatch").F5.attack, blocks, table[None].astype(np.uint16)),
        repeats=repeats,
    )
    print()
    print_header("512x512", "ours", "sealwatch", "ratio", "target", "result")
    ratios = f"{theirs / ours:.1f}x", f"{SPEED_UP}x", verdict(theirs >= SPEED_UP * ours)
    print_row("calibration", duration(ours), duration(theirs), *ratios)
