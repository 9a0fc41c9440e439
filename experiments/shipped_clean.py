"""Clean files in the forms in which they reach an analyst, for thresholds and for false alarms."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

from jpeg_covers import edit, edited
from jpeg_encoders import with_trellis
from jpeg_examples import generator
from numpy.random import Generator
from PIL import Image
from shipped_sources import pictures
from stego_tools import saved
from triage_sources import shown

_pictures = cache(pictures)


def as_it_is(path: Path, _: Generator) -> Iterator[bytes]:
    yield path.read_bytes()


def _opened(path: Path) -> Image.Image:
    return Image.fromarray(shown(path))


def _decoded(path: Path, _: Generator) -> Iterator[bytes]:
    yield saved(_opened(path), "BMP")


def _grey(path: Path, _: Generator) -> Iterator[bytes]:
    yield saved(_opened(path).convert("L"), "PPM")


def _reduced(photo: Image.Image, sides: list[int], rng: Generator) -> Image.Image:
    photo = photo.copy()
    method = rng.choice([Image.LANCZOS, Image.BICUBIC, Image.BILINEAR])
    photo.thumbnail([rng.choice(sides)] * 2, method)
    return photo


def _messenger(path: Path, rng: Generator) -> Iterator[bytes]:
    photo = _opened(path)
    while True:
        small = _reduced(photo, [800, 1024, 1280, 1600], rng)
        if rng.random() < 0.3:
            yield with_trellis(small, rng)
        else:
            yield saved(small, "JPEG", quality=int(rng.integers(70, 88)), subsampling=2)


def _reduced_lossless(path: Path, rng: Generator) -> Iterator[bytes]:
    photo = _opened(path)
    while True:
        small = _reduced(photo, [400, 512, 800, 1024], rng)
        yield saved(small.convert("L") if rng.random() < 0.4 else small, "BMP")


def _edited_jpegs(path: Path, rng: Generator) -> Iterator[bytes]:
    return edited(_opened(path), [], rng, largest=900)


def _edited_lossless(path: Path, rng: Generator) -> Iterator[bytes]:
    photo = _opened(path)
    while True:
        image = edit(photo, rng, 900)
        yield saved(image.convert("L") if rng.random() < 0.35 else image, "BMP")


def _compressed(qualities: list[int], path: Path, rng: Generator) -> Iterator[bytes]:
    photo = _opened(path)
    while True:
        options = {"quality": int(rng.choice(qualities)), "subsampling": int(rng.choice([0, 2]))}
        yield saved(photo, "JPEG", **options)


_usual, _finest = partial(_compressed, [75, 85, 90, 95]), partial(_compressed, [99, 100])
FINE_SCREENSHOTS = "JPEG: screenshots at 99 and 100"
_LOSSLESS = {"div2k": (150, 1), "cid22": (150, 1), "kodak": (24, 1)}

# Each source's form, and for each collection the most pictures and the files to make of each.
Source = tuple[Callable[[Path, Generator], Iterator[bytes]], dict[str, tuple[int, int]]]
SOURCES: dict[str, Source] = {
    "JPEG: camera files": (as_it_is, {"cameras": (100, 1)}),
    "JPEG: ALASKA2": (as_it_is, {"alaska2": (100, 1)}),
    "JPEG: BOSSbase": (as_it_is, {"boss": (500, 1)}),
    "JPEG: messenger copies": (_messenger, {"cameras": (100, 2), "clic": (20, 2)}),
    "JPEG: edited photos": (
        _edited_jpegs,
        {"cameras": (100, 5), "clic": (20, 5), "div2k": (150, 1)},
    ),
    "JPEG: lossless photos saved once": (_usual, _LOSSLESS | {"bows2": (150, 1)}),
    "JPEG: qualities 99 and 100": (_finest, _LOSSLESS | {"bows2": (100, 1)}),
    "JPEG: screenshots": (_usual, {"screenshots": (50, 1), "manuals": (250, 1)}),
    FINE_SCREENSHOTS: (_finest, {"screenshots": (50, 1), "manuals": (250, 1)}),
    "pixels: CID22 and Kodak": (as_it_is, {"cid22": (250, 1), "kodak": (24, 1)}),
    "pixels: DIV2K and CLIC": (as_it_is, {"div2k": (250, 1), "clic": (20, 1)}),
    "pixels: BOWS-2": (as_it_is, {"bows2": (500, 1)}),
    "pixels: lossless photos in grey": (_grey, _LOSSLESS),
    "pixels: decoded JPEGs": (
        _decoded,
        {"cameras": (30, 1), "alaska2": (100, 1), "boss": (200, 1)},
    ),
    "pixels: reduced camera photos": (_reduced_lossless, {"cameras": (100, 3)}),
    "pixels: edited photos": (_edited_lossless, {"cameras": (100, 4), "div2k": (150, 2)}),
    "pixels: screenshots": (as_it_is, {"screenshots": (50, 1), "manuals": (250, 1)}),
}


def clean_files(data: Path, part: str, source: str) -> Iterator[tuple[str, bytes]]:
    """Yield the name and the bytes of each of a source's files."""
    form, collections = SOURCES[source]
    for collection, (most, copies) in collections.items():
        for path in _pictures(data, collection, part)[:most]:
            with suppress(OSError):  # Some of the cameras' files are cut short.
                files = form(path, generator(source, path.name))
                for copy, file in zip(range(copies), files, strict=False):
                    yield f"{path.relative_to(data)} {copy}", file
