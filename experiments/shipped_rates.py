"""Measure default triage on the test part of DATA, and print the tables of the manual.

WORK keeps the verdicts, so that a run can be continued.
"""

import argparse
import io
import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import report
from jpeg_covers import mosaic
from jpeg_examples import generator
from PIL import Image
from shipped_clean import SOURCES, clean_files
from shipped_pairs import stego_of
from shipped_sources import TEST, pictures
from stego_tools import make_pair, saved, steghide_in_bmp, stegosuite
from triage_sources import shown

from stegotools import StegError, jmipod, nonzero_ac, simulate, triage_file
from stegotools.io.jpeg import JpegImage
from stegotools.metrics import evaluate


class Covers(NamedTuple):
    collection: str
    count: int
    form: str = "as it is"
    side: int | None = None  # Of a crop from the middle.
    least_pixels: int = 0


ALASKA, CID = Covers("alaska2", 100), Covers("cid22", 250)
ACCURACY = {
    "ALASKA2": (ALASKA, ["juniward", "uerd", "nsf5", "jmipod"]),
    "ALASKA2, saved again at quality 100": (ALASKA._replace(form="quality 100"), ["juniward"]),
    "CID22 at quality 100": (Covers("cid22", 100, "quality 100"), ["juniward"]),
    "CID22": (CID, ["lsbm", "hill"]),
    "CID22 in grey": (Covers("cid22", 120, "grey"), ["lsbm", "hill"]),
}
_FIGURES = ["accuracy", "95% interval", "`stego`", "best test", "its accuracy"]
_LARGE = Covers("cameras", 12, least_pixels=4_000_000)
_RATES = 0.1, 0.2, 0.4
CURVES = [
    (
        {
            "ALASKA2, 256x256": Covers("alaska2", 50, side=256),
            "ALASKA2, 512x512": Covers("alaska2", 50),
            "cameras, 512x512": _LARGE._replace(side=512),
            "cameras, whole": _LARGE,
        },
        dict.fromkeys(["juniward", "uerd", "nsf5"], _RATES) | {"jmipod": (0.4,)},
    ),
    (
        {
            "CID22, 256x256": Covers("cid22", 50, side=256),
            "CID22, 512x512": Covers("cid22", 50),
            "CLIC, 512x512": Covers("clic", 12, side=512),
            "CLIC, whole": Covers("clic", 12),
            "BOWS-2, 256x256": Covers("bows2", 50),
            "CID22 in grey": Covers("cid22", 50, "grey"),
        },
        {"lsbm": (0.05, *_RATES), "hill": _RATES, "steghide": (0.1, 0.5)},
    ),
    (
        {
            "BOSSbase": Covers("boss", 50),
            "ALASKA2": Covers("alaska2", 50),
            "cameras, 512x512": Covers("cameras", 100, side=512),
        },
        {"jsteg": (0.05,), "f5": (0.1, 0.3), "steghide": (0.1, 0.25), "outguess": (0.1, 0.25)},
    ),
    ({"CID22, 512x512": Covers("cid22", 25)}, {"stegosuite": (0.03, 0.1)}),
    ({"cameras, whole": Covers("cameras", 100)}, {"f5": (0.3,)}),
]


@cache
def paths_of(data: Path, covers: Covers) -> list[Path]:
    paths = pictures(data, covers.collection, TEST)
    large = [path for path in paths if np.prod(Image.open(path).size) >= covers.least_pixels]
    return large[: covers.count]


def cover_file(path: Path, covers: Covers) -> bytes:
    if path.suffix.lower() == ".jpg" and covers.form == "as it is":
        return _cropped_jpeg(path.read_bytes(), covers.side) if covers.side else path.read_bytes()
    image = Image.fromarray(shown(path))
    if covers.side:
        corner = (np.array(image.size) - covers.side) // 2
        image = image.crop((*corner, *(corner + covers.side)))
    if covers.form == "quality 100":
        return saved(image, "JPEG", quality=100, subsampling=0)
    return saved(image.convert("L") if covers.form == "grey" else image, "BMP")


def _cropped_jpeg(data: bytes, side: int) -> bytes:
    """Cut out the middle, with its own coefficients."""
    planes = JpegImage(data).coefficients
    full = np.array(planes[0].shape)
    size = np.minimum(side, full // 16 * 16)
    corner, patches = (full - size) // 32 * 16, []
    for plane in planes:
        (top, left), (height, width) = np.array([corner, size]) // np.rint(
            full / plane.shape
        ).astype(int)
        patches.append(plane[None, top : top + height, left : left + width])
    return mosaic(Image.open(io.BytesIO(data)), patches)


def stego_file(path: Path, covers: Covers, scheme: str, rate: float | None) -> bytes:
    """Embed at a rate, or at one drawn evenly from 0.05 to 0.5."""
    cover, rng = cover_file(path, covers), generator(path.name, scheme, rate)
    rate = rate or rng.uniform(0.05, 0.5)
    if cover.startswith(b"BM"):
        if program := {"steghide": steghide_in_bmp, "stegosuite": stegosuite}.get(scheme):
            return program(cover, rate, rng)
        samples = np.asarray(Image.open(io.BytesIO(cover)))
        return saved(Image.fromarray(stego_of(samples, None, scheme, rate, rng)), "BMP")
    if scheme != "jmipod":
        return make_pair(scheme, cover, rate, rng).stego
    image = JpegImage(cover)
    plane = image.coefficients[0]
    costs = jmipod(plane, table=image.tables[0], rate=rate)
    return image.encode([simulate(plane, costs, rate * nonzero_ac(plane), rng)])


class Study:
    def __init__(self, data: Path, work: Path) -> None:
        self.data, self.work = data, work
        work.mkdir(parents=True, exist_ok=True)

    def verdicts(
        self, title: object, files: Iterator[tuple[str, Callable[[], bytes]]]
    ) -> list[dict]:
        """Return the records of some files, but not of those that a tool or the decoder refuses."""
        if not (kept := self.work / f"{title}.json").exists():
            records = []
            for name, make in files:
                with suppress(OSError, StegError):
                    records.append({"name": name, **triage_file(make())})
            kept.write_text(json.dumps(records))
        return json.loads(kept.read_text())

    def of(self, covers: Covers, *embedding: str | float | None) -> list[dict]:
        make = stego_file if embedding else cover_file
        paths = paths_of(self.data, covers)
        files = ((path.name, partial(make, path, covers, *embedding)) for path in paths)
        return self.verdicts((*covers, *embedding), files)

    def false_alarms(self) -> Iterator[str]:
        rows = []
        for source in SOURCES:
            files = clean_files(self.data, TEST, source)
            found = self.verdicts(source, ((name, partial(bytes, file)) for name, file in files))
            rows.append([source, str(len(found)), _share(found), _share(found, "unknown")])
        yield report.markdown(["clean files", "number", "`stego`", "`unknown`"], rows)

    def accuracy(self) -> Iterator[str]:
        rows = [
            [title, scheme, *_accuracy(self.of(covers), self.of(covers, scheme, None))]
            for title, (covers, schemes) in ACCURACY.items()
            for scheme in schemes
        ]
        for folder in sorted(self.data.glob("alaska2-stegos/*")):
            stegos = self.verdicts(folder.name, ((p.name, p.read_bytes) for p in folder.iterdir()))
            rows.append(
                ["the organisers' stegos", folder.name, *_accuracy(self.of(ALASKA), stegos)]
            )
        yield report.markdown(["covers", "scheme", *_FIGURES], rows)

    def curves(self) -> Iterator[str]:
        for columns, payloads in CURVES:
            rows = [
                [scheme, str(rate), *(_count(self.of(c, scheme, rate)) for c in columns.values())]
                for scheme, rates in payloads.items()
                for rate in rates
            ]
            yield report.markdown(["scheme", "payload", *columns], rows)


def _share(records: list[dict], verdict: str = "stego") -> str:
    return f"{np.mean([record['verdict'] == verdict for record in records]):.1%}"


def _count(records: list[dict]) -> str:
    return f"{sum(record['verdict'] == 'stego' for record in records)} of {len(records)}"


def _accuracy(covers: list[dict], stegos: list[dict]) -> list[str]:
    """Return the _FIGURES: those of the verdict's score, and of the best test's own."""
    records = covers + stegos
    labels, names = np.arange(len(records)) >= len(covers), [record["name"] for record in records]
    scores = [-2 if record["verdict"] == "unknown" else record["score"] for record in records]
    figures = evaluate(scores, labels, names)
    low, high = figures["pe_ci"]
    errors = {
        test: evaluate([_score_of(record, test) for record in records], labels, names)["pe"]
        for test in ("jpegscreen", "jpegnet", "rounding", "colournet", "greynet")
    }
    best = min(errors, key=errors.get)
    accuracy, interval = f"{1 - figures['pe']:.3f}", f"{1 - high:.2f} to {1 - low:.2f}"
    return [accuracy, interval, _share(stegos), f"`{best}`", f"{1 - errors[best]:.3f}"]


def _score_of(record: dict, test: str) -> float:
    """A file that the test could not judge scores lowest."""
    score = record.get("tests", {}).get(test, {}).get("score")
    return -100 if score is None else score


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("work", type=Path, metavar="WORK")
    tables = ["accuracy", "false_alarms", "curves"]
    parser.add_argument("--tables", nargs="+", choices=tables, default=tables)
    options = parser.parse_args()
    study = Study(options.data, options.work)
    for name in options.tables:
        for table in getattr(study, name)():
            print(table, flush=True)


if __name__ == "__main__":
    main()
