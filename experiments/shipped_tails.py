"""Fit the tails of the JPEG tests and of the shipped networks to the calibration part of DATA."""

import argparse
from collections import defaultdict
from pathlib import Path

from shipped_clean import FINE_SCREENSHOTS, SOURCES, clean_files
from shipped_covers import SHARES
from shipped_sources import CALIBRATION, TRAIN, pictures
from triage_fit import fit_and_store, remember

from stegotools.detectors.attacks import Finding
from stegotools.errors import StegError
from stegotools.io.images import decode_image
from stegotools.triage.battery import DRAWN, PHOTOGRAPH, findings, why_drawn

TESTS = {
    PHOTOGRAPH: [
        "jpegscreen",
        "jpegnet",
        "rounding",
        "histogram",
        "calibration",
        "colournet",
        "greynet",
    ],
    DRAWN: ["jpegscreen"],
}
OWN_TESTS = {FINE_SCREENSHOTS: {PHOTOGRAPH: [], DRAWN: ["rounding"]}}  # In place of those.


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    data = parser.parse_args().data
    scores = defaultdict(lambda: defaultdict(list))
    for source in SOURCES:
        for _, file in clean_files(data, CALIBRATION, source):
            try:
                image = decode_image(file)
            except StegError:
                continue
            kind = DRAWN if why_drawn(image) else PHOTOGRAPH
            for test, found in findings(file, image, OWN_TESTS.get(source, TESTS)[kind]).items():
                if isinstance(found, Finding):
                    scores[test, kind][source].append(found.score)
    for (test, kind), sources in scores.items():
        fit_and_store(test, kind, list(sources.values()))
    parts = TRAIN, CALIBRATION
    remember(
        path for name in SHARES["jpeg"] for part in parts for path in pictures(data, name, part)
    )


if __name__ == "__main__":
    main()
