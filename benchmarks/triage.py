"""Time the default triage of steg-detect, start-up included, on folders and on large photos."""

import argparse
import os
from collections.abc import Iterator

from .commands import LARGE, Figure, in_scratch, print_figure, save_photo, watch
from .measure import print_header

KINDS = ("grey.png", "colour.png", "colour.jpg")
IMAGES = 200


def figures(repeats: int) -> Iterator[Figure]:
    for name in KINDS:
        image, folder = save_photo(name, (512, 512), grey=name == "grey.png"), f"many-{name}"
        os.mkdir(folder)
        for number in range(IMAGES):
            os.link(image, f"{folder}/{number}")
        seconds, _ = watch(f"steg-detect -j 2 {folder}", repeats)
        yield Figure(f"512x512 {name}, two jobs", IMAGES / seconds, " a second", least=30)
    for name in KINDS:
        image = save_photo(f"large-{name}", LARGE, grey=name == "grey.png")
        seconds, peak = watch(f"steg-detect {image}", repeats)
        yield Figure(f"12-megapixel {name}", seconds, " s", 2)
        yield Figure(f"12-megapixel {name}", peak, " MB", 1000)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks triage", description=__doc__)
    parser.add_argument("--repeats", type=int, default=2, help="runs of each command (2)")
    repeats = parser.parse_args().repeats
    print_header("figure", "measured", "target", "result")
    with in_scratch():
        for figure in figures(repeats):
            print_figure(figure)
