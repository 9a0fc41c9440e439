"""Save pictures as many web sites do, with MozJPEG's trellis quantisation, for `jpeg_screen.py`.

It turns small coefficients into zeros, as F5 does. Needs `pip install pyvips pyvips-binary`.
"""

import argparse
from pathlib import Path

import numpy as np
import pyvips
from jpeg_covers import photographs
from jpeg_examples import generator
from PIL import Image


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("out", type=Path, metavar="OUT", help="its name is the seed")
    parser.add_argument("--train", action="store_true", help="only the train subset")
    options = parser.parse_args()
    options.out.mkdir(parents=True)
    for path in photographs(options.folder, train_subset=options.train):
        rng = generator(options.out.name, path.name)
        with Image.open(path) as photo:
            photo.thumbnail([int(rng.integers(200, 900))] * 2, Image.LANCZOS)
            image = pyvips.Image.new_from_array(np.array(photo))
        image.jpegsave(
            options.out / f"{path.stem}.jpg",
            Q=int(rng.integers(55, 96)),
            quant_table=int(rng.choice([0, 3, 3])),  # Annex K, or MozJPEG's default.
            trellis_quant=True,
            overshoot_deringing=True,
            optimize_coding=True,
        )


if __name__ == "__main__":
    main()
