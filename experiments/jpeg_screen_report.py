"""Measure the JPEG tests on the held-out files that `jpeg_screen.py` leaves in WORK/clean/.

Each test's threshold flags 1% of the files there. Stegos come from the JPEGs that were not edited.
A test that says nothing has missed, and a cover that a tool refuses is left out.
"""

import argparse
import contextlib
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from jpeg_examples import generator
from stego_tools import SCHEMES, embed, make_pair

from stegotools import juniward, simulate, uerd
from stegotools.detectors.attacks import Inapplicable
from stegotools.detectors.attacks.calibration import calibration
from stegotools.detectors.attacks.histogram import histogram
from stegotools.detectors.attacks.jpeg_screen import jpeg_screen
from stegotools.embedding.coefficients import nonzero_ac
from stegotools.errors import StegError
from stegotools.io.jpeg import JpegImage

TESTS = jpeg_screen, histogram, calibration
ADAPTIVE = {"uerd": uerd, "juniward": juniward}
PAYLOADS = {"steghide": 0.5, "outguess": 0.5, "jsteg": 0.3, "f5": 0.3, "nsf5": 0.4}
PAYLOADS |= dict.fromkeys(ADAPTIVE, 0.4)

Version = tuple[str, list[np.ndarray], list[np.ndarray]]


def versions(path: Path) -> Iterator[Version]:
    """Yield the name, planes and tables of a clean file and of its stegos."""
    image, rng = JpegImage(data := path.read_bytes()), generator("report", path.name)
    (cover, *chroma), tables = image.coefficients, image.tables
    yield "clean", image.coefficients, tables
    for tool, payload in PAYLOADS.items() if path.name.endswith(".original.jpg") else ():
        with contextlib.suppress(StegError):
            if tool in SCHEMES:
                yield tool, embed(tool, [cover], payload, rng) + chroma, tables
            elif tool in ADAPTIVE:
                costs = ADAPTIVE[tool](cover, table=tables[0])
                stego = simulate(cover, costs, payload * nonzero_ac(cover), rng)
                yield tool, [stego, *chroma], tables
            else:
                made = JpegImage(make_pair(tool, data, payload, rng).stego)
                yield tool, made.coefficients, made.tables


def scores(planes: list[np.ndarray], tables: list[np.ndarray]) -> np.ndarray:
    found = np.full(len(TESTS), -np.inf)
    for number, test in enumerate(TESTS):
        with contextlib.suppress(Inapplicable):
            found[number] = test(planes, tables).score
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path, metavar="WORK")
    results = defaultdict(lambda: defaultdict(list))
    for path in sorted(parser.parse_args().work.glob("clean/*/*.jpg")):
        for name, planes, tables in versions(path):
            results[path.parent.name][name].append(scores(planes, tables))

    clean = np.vstack([groups["clean"] for groups in results.values()])
    thresholds = np.quantile(clean, 0.99, axis=0, method="higher")
    names = "clean", *PAYLOADS
    for number, (test, threshold) in enumerate(zip(TESTS, thresholds, strict=True)):
        print(f"\n{test.__name__}, threshold {threshold:.2f}\n")
        print("| folder | silent |", " | ".join(names), "|\n|", "--- | " * (2 + len(names)))
        for folder, groups in results.items():
            found = [np.reshape(groups[name], (-1, len(TESTS)))[:, number] for name in names]
            cells = [f"{np.mean(s > threshold):.1%} of {len(s)}" if len(s) else "" for s in found]
            print(f"| {folder} | {np.isinf(found[0]).mean():.1%} |", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
