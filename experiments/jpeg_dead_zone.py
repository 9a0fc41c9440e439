"""Save pictures as some cameras do, rounding coefficients towards zero, for `jpeg_screen.py`.

Their histograms are those of F5 at a high rate.
"""

import argparse
from pathlib import Path

import numpy as np
from jpeg_covers import Tables, camera_tables, is_held_out, photographs
from jpeg_examples import generator
from PIL import Image
from stego_tools import saved

from stegotools.dct import unrounded_coefficients
from stegotools.io.jpeg import JpegImage

BIAS = 0.15, 0.5  # In quantisation steps. The largest is truncation.
SUBSAMPLINGS = (1, 1), (2, 1), (2, 2)


def compressed(picture: Image.Image, tables: Tables, rng: np.random.Generator) -> bytes:
    """Either all AC magnitudes are rounded down too often, or only those that can become zero."""
    subsampling, bias, widens_zero = int(rng.integers(3)), rng.uniform(*BIAS), rng.random() < 0.5
    file = JpegImage(saved(picture, "JPEG", qtables=tables, subsampling=subsampling))
    luminance, *chroma = picture.convert("YCbCr").split()
    channels = [luminance, *(channel.reduce(SUBSAMPLINGS[subsampling]) for channel in chroma)]
    planes = []
    for channel, table, usual in zip(channels, file.tables, file.coefficients, strict=True):
        exact = unrounded_coefficients(np.asarray(channel), table)
        lowered = np.floor(abs(exact) + 0.5 - bias)
        plane = np.where(lowered, usual, 0) if widens_zero else np.sign(exact) * lowered
        plane[::8, ::8] = usual[::8, ::8]
        planes.append(plane.astype(np.int16))
    return file.encode(planes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="FOLDER", help="camera JPEGs")
    parser.add_argument("out", type=Path, nargs="+", metavar="OUT", help="each name is a seed")
    options = parser.parse_args()
    paths = photographs(options.folder, train_subset=False)
    tables = camera_tables([path for path in paths if not is_held_out(path.stem)])
    for path in paths:
        with Image.open(path) as photo:
            photo.thumbnail((1000, 1000), Image.LANCZOS)
            picture = photo.convert("RGB")
        for out in options.out:
            rng = generator(out.name, path.name)
            size = np.array(picture.size) * rng.uniform(0.3, 0.64) * 1000 / max(picture.size)
            size = np.minimum(size, picture.size).astype(int) // 16 * 16
            small = picture.resize(tuple(size.tolist()), Image.LANCZOS)
            out.mkdir(parents=True, exist_ok=True)
            data = compressed(small, tables[rng.integers(len(tables))], rng)
            (out / f"{path.stem}.jpg").write_bytes(data)


if __name__ == "__main__":
    main()
