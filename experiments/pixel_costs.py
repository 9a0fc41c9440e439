"""SRM against the pixel costs on 5,000 covers, and why HUGO does so well on them.

    python experiments/pixel_costs.py ALL/ SOME/ OUT/

ALL holds the grey covers, and SOME a part of them under the same names. This prints the tables of
docs/results/pixel-costs.md. A second run resumes from OUT.
"""

import sys
from pathlib import Path

import numpy as np
from PIL import Image
from ranking import table
from ranking_study import Study
from scipy.ndimage import correlate

from stegotools.metrics import compare, evaluate

RATE = 0.4
# From Wu's table 4.2.
PUBLISHED = {"wow": 0.201, "suniward": 0.207, "hugo": "", "hill": 0.236, "mipod": 0.223}
RIVALS = ("hugo", "hill", "mipod")
# With this blur, the median cover at quality 75 has as many non-zero coefficients as BOSSbase's.
SOFTENING = np.outer([1, 4, 1], [1, 4, 1]) / 36


def scores(margins: np.ndarray, test: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    return margins[:, test].ravel(), np.repeat([False, True], len(test)), np.tile(test, 2)


def error(margins: np.ndarray, test: np.ndarray) -> str:
    figures = evaluate(*scores(margins, test))
    return "{:.3f} ({:.3f} to {:.3f})".format(figures["pe"], *figures["pe_ci"])


def standing(title: str, margins: list[np.ndarray], test: np.ndarray) -> list[object]:
    """Return each rival's P_E, and by how much the others are safer than HUGO."""
    hugo, *others = sides = [scores(each, test) for each in margins]
    gains = (compare(hugo, other) for other in others)
    return [
        title,
        f"{len(test):,}",
        *(evaluate(*side)["pe"] for side in sides),
        *(
            "{:+.3f} ({:+.3f} to {:+.3f})".format(g["difference"], *g["difference_ci"])
            for g in gains
        ),
    ]


def softened(covers: Study, folder: Path) -> Path:
    folder.mkdir(exist_ok=True)
    for path, carrier in zip(covers.paths, covers.carriers, strict=True):
        samples = correlate(carrier.elements / 1, SOFTENING).round().astype(np.uint8)
        Image.fromarray(samples).save(folder / f"{path.stem}.pgm")
    return folder


def main(everything: Path, some: Path, out: Path) -> None:
    study = Study(everything, "srm", out / "bows")
    train, test = study.split(0)
    names = {path.stem for path in some.iterdir()}
    is_some = np.array([path.stem in names for path in study.paths])
    soft = Study(softened(Study(some, "srm", out), out / "softened"), "srm", out / "soft")
    many = [study.margins(cost, RATE, 0, train, test) for cost in RIVALS]
    few = [study.margins(cost, RATE, "some", train[is_some[train]], test) for cost in RIVALS]
    blurred = [soft.margins(cost, RATE, 0, *soft.split(0)) for cost in RIVALS]

    covers = [carrier.elements.astype(int) for carrier in study.carriers]
    roughness = np.array([abs(np.diff(cover)).mean() for cover in covers])
    thirds = np.array_split(test[roughness[test].argsort()], 3)
    is_clipped = np.array([np.isin(cover, (0, 255)).mean() > 0.001 for cover in covers])
    pairs, fewer = f"{len(train):,} pairs", f"{is_some[train].sum():,} pairs"
    table(
        "HUGO against HILL and MiPOD",
        ["training, and test covers", "tested", *RIVALS, "HILL's gain", "MiPOD's gain"],
        [
            standing(f"{fewer}, on SOME", few, test[is_some[test]]),
            standing(f"{fewer}, on all", few, test),
            standing(f"{pairs}, on all", many, test),
            standing(f"{pairs}, without clipping", many, test[~is_clipped[test]]),
            *(
                standing(f"{pairs}, {name} third", many, third)
                for name, third in zip(("smooth", "middle", "rough"), thirds, strict=True)
            ),
            standing(f"{fewer}, SOME softened", blurred, soft.split(0)[1]),
        ],
    )
    table(
        "SRM",
        ["costs", f"P_E at {RATE}", "published"],
        (
            [cost, error(study.margins(cost, RATE, 0, train, test), test), published]
            for cost, published in PUBLISHED.items()
        ),
    )


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(*map(Path, sys.argv[1:]))
