"""Train the shipped JPEG detector. Each step keeps its results in WORK for the next.

files     covers of many kinds, and their stegos from steghide and outguess
features  of those files, and of stegos from Jsteg, F5 and nsF5
fit       WORK/jpeg_screen.model, from the sources that are not held out
clean     WORK/clean/: whole clean JPEGs from the held-out sources, for thresholds
"""

import argparse
import io
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
from jpeg_covers import Tables, camera_tables, edited, is_held_out, photographs
from jpeg_examples import examples, generator, tool_files
from PIL import Image
from stego_tools import saved
from tqdm import tqdm

from stegotools.io.models import encode_model

Sources = list[tuple[Path, int]]  # Each photograph, and the number of edited covers to make of it.


def name_of(path: Path) -> str:
    """Return `folder.source`, to which the steps add their suffixes."""
    return f"{path.parent.name}.{path.stem}"


def make_files(work: Path, sources: Sources, tables: list[Tables]) -> None:
    (work / "files").mkdir(parents=True, exist_ok=True)
    for path, edits in tqdm(sources, disable=None):
        if not (archive := work / "files" / f"{name_of(path)}.zip").exists():
            (work / "draft").write_bytes(tool_files(path, edits, tables))
            (work / "draft").rename(archive)


def make_features(work: Path, sources: Sources) -> None:
    rows = [
        (path.parent.name, is_held_out(path.stem), *example)
        for path, _ in tqdm(sources, disable=None)
        for example in examples(work / "files" / f"{name_of(path)}.zip")
    ]
    names = "folder", "held_out", "kind", "tool", "payload", "features"
    np.savez(work / "features.npz", **dict(zip(names, zip(*rows, strict=True), strict=True)))


def clean_files(path: Path, edits: int, tables: list[Tables]) -> Iterator[tuple[str, bytes]]:
    """Yield a JPEG as it is and as OutGuess would compress it, then small and large edits."""
    rng = generator("clean", path.name)
    with Image.open(path) as photo:
        if photo.format in ("JPEG", "MPO"):
            yield "original", path.read_bytes()
            if edits or rng.random() < 0.2:
                yield "recompressed", saved(photo.convert("RGB"), "JPEG", quality=75)
        for number, data in enumerate(islice(edited(photo, tables, rng), edits // 2)):
            yield f"edited{number}", data
        if min(photo.size) > 1000:
            yield "large", next(d for d in edited(photo, tables, rng, largest=4000) if _large(d))


def _large(data: bytes) -> bool:
    return min(Image.open(io.BytesIO(data)).size) > 600


def make_clean(work: Path, sources: Sources, tables: list[Tables]) -> None:
    for path, edits in tqdm(sources, disable=None):
        if is_held_out(path.stem):
            (folder := work / "clean" / path.parent.name).mkdir(parents=True, exist_ok=True)
            for kind, data in clean_files(path, edits, tables):
                (folder / f"{path.stem}.{kind}.jpg").write_bytes(data)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("work", type=Path, metavar="WORK")
    folders = {"action": "append", "nargs": 2, "default": [], "metavar": ("FOLDER", "EDITS")}
    parser.add_argument("--all", **folders, help="pictures, and the edited covers to make of each")
    parser.add_argument("--train", **folders, help="likewise, but only the train subset")
    steps = ["files", "features", "fit", "clean"]
    parser.add_argument("--steps", nargs="+", choices=steps, default=steps)
    parser.add_argument("--epochs", type=int, default=14, help="passes over the stegos (14)")
    options = parser.parse_args()
    sources = [
        (path, int(edits))
        for subset, given in ((False, options.all), (True, options.train))
        for folder, edits in given
        for path in photographs(Path(folder).resolve(), train_subset=subset)
    ]
    tables = camera_tables(
        [path for path, edits in sources if edits and not is_held_out(path.stem)]
    )
    if "files" in options.steps:
        make_files(options.work, sources, tables)
    if "features" in options.steps:
        make_features(options.work, sources)
    if "fit" in options.steps:
        from jpeg_network import fit

        model = fit(np.load(options.work / "features.npz"), epochs=options.epochs)
        (options.work / "jpeg_screen.model").write_bytes(encode_model(model))
    if "clean" in options.steps:
        make_clean(options.work, sources, tables)


if __name__ == "__main__":
    main()
