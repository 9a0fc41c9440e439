"""Stego files from the tools that people use, each with the clean file that belongs beside it.

Steghide, Stegosuite and OutGuess are the programs themselves. The others are our own schemes.
"""

import io
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from stegotools import juniward, simulate, uerd
from stegotools.embedding.coefficients import nonzero_ac, nonzero_ac_mask
from stegotools.embedding.f5 import f5, nsf5
from stegotools.embedding.jsteg import jsteg
from stegotools.embedding.sampling import Seed, message_length
from stegotools.errors import StegError
from stegotools.io.jpeg import JpegImage

SCHEMES = {"jsteg": jsteg, "f5": f5, "nsf5": nsf5}
ADAPTIVE = {"uerd": uerd, "juniward": juniward}  # In the luminance.
TOOLS = ("steghide", "outguess", *SCHEMES)


class Pair(NamedTuple):
    """Two JPEG files whose coefficients differ by the embedding alone."""

    clean: bytes
    stego: bytes


def make_pair(
    tool: str, cover: bytes, payload: float, seed: Seed = 0, *, chroma: bool = False
) -> Pair:
    """Hide a random message in a JPEG file. Raises StegError if the tool refuses.

    The payload is a share of the capacity for Steghide and OutGuess, which always use the chroma.
    For the others it is in bits per non-zero AC coefficient, of the luminance or of all planes.
    """
    rng = np.random.default_rng(seed)
    if tool == "steghide":
        return steghide(cover, payload, rng)
    if tool == "outguess":
        return outguess(cover, payload, rng)
    image = JpegImage(cover)
    if tool in ADAPTIVE:
        plane = image.coefficients[0]
        costs = ADAPTIVE[tool](plane, table=image.tables[0])
        return Pair(cover, image.encode([simulate(plane, costs, payload * nonzero_ac(plane), rng)]))
    planes = embed(tool, image.coefficients[: None if chroma else 1], payload, rng)
    return Pair(cover, image.encode(planes))


def embed(scheme: str, planes: list[np.ndarray], rate: float, rng: Seed) -> list[np.ndarray]:
    """Spread one message over several coefficient planes."""
    row = np.hstack([np.hstack(plane.reshape(-1, 8, plane.shape[1])) for plane in planes])
    row = SCHEMES[scheme](row, rate * nonzero_ac(row), rng)
    parts = np.hsplit(row, np.cumsum([plane.size // 8 for plane in planes])[:-1])
    return [np.vstack(np.hsplit(part, len(p) // 8)) for part, p in zip(parts, planes, strict=True)]


def sequential_jsteg(plane: np.ndarray, rate: float, rng: Seed) -> np.ndarray:
    """Return a plane whose first blocks are full, as the original Jsteg leaves them."""
    blocks = plane.reshape(len(plane) // 8, 8, -1, 8).swapaxes(1, 2).reshape(-1, 8).copy()
    places = np.flatnonzero(nonzero_ac_mask(blocks) & (blocks != 1))
    places = places[: message_length(rate * nonzero_ac(plane), places.size)]
    blocks.flat[places] ^= np.random.default_rng(rng).integers(2, size=places.size, dtype=np.int16)
    return blocks.reshape(len(plane) // 8, -1, 8, 8).swapaxes(1, 2).reshape(plane.shape)


def steghide_capacity(planes: list[np.ndarray]) -> int:
    """Return the bytes that `steghide info` states: a bit for three non-zero coefficients."""
    return sum(map(np.count_nonzero, planes)) // 3 // 8


def steghide(cover: bytes, share: float, rng: np.random.Generator) -> Pair:
    """Steghide keeps the cover's other coefficients, so the clean file is the cover."""
    size = share * steghide_capacity(JpegImage(cover).coefficients)
    return Pair(cover, _steghide(cover, size, rng))


def steghide_in_bmp(cover: bytes, share: float, rng: np.random.Generator) -> bytes:
    """It holds a bit for each pixel in colour, and two for every three pixels of a palette."""
    image = Image.open(io.BytesIO(cover))
    size = share * image.width * image.height * (1 if image.mode == "RGB" else 2 / 3) / 8
    return _steghide(cover, size, rng)


def stegosuite(cover: bytes, rate: float, rng: np.random.Generator) -> bytes:
    """Hide a file of `rate` bits per sample in an RGB BMP."""
    image = Image.open(io.BytesIO(cover))
    message = _message(rate * 3 * image.width * image.height / 8, rng)
    command = f"stegosuite embed -k {rng.integers(1 << 62)} -f message cover.bmp -o"
    return _run(command, {"cover.bmp": cover, "message": message}, "stego.bmp")


def _steghide(cover: bytes, size: float, rng: np.random.Generator) -> bytes:
    bare = "-e none -Z -N -K"  # No cipher, compression, name or checksum to add to the payload.
    command = f"steghide embed -q {bare} -p {rng.integers(1 << 62)} -ef message -cf cover -sf"
    return _run(command, {"cover": cover, "message": _message(size, rng)})


def outguess_capacity(planes: list[np.ndarray]) -> int:
    """Return the bytes that OutGuess can both place and correct for, in its recompressed image."""
    usable = sum(np.count_nonzero(plane >> 1) for plane in planes)
    ones, twos = (sum(np.count_nonzero(plane == value) for plane in planes) for value in (-1, -2))
    return int(usable * min(0.5, 2 * twos / max(ones + twos, 1))) // 8


def outguess(
    cover: bytes, share: float, rng: np.random.Generator, *, quality: int = 75, tries: int = 256
) -> Pair:
    """OutGuess compresses the decoded pixels anew, at a quality from 75, and so is the clean file.

    It takes no grey images, so they become RGB. Of `tries` paths it keeps the least changed. Its
    own sum for the capacity overflows from about 65,000 usable coefficients, after which it
    refuses all but short messages in about half of the covers.
    """
    pixels = Image.open(io.BytesIO(cover)).convert("RGB")
    clean = saved(pixels, "JPEG", quality=quality)
    size = share * outguess_capacity(JpegImage(clean).coefficients)
    command = f"outguess -p {quality} -i {tries} -k {rng.integers(1 << 62)} -d message cover.ppm"
    files = {"cover.ppm": saved(pixels, "PPM"), "message": _message(size, rng)}
    return Pair(clean, _run(command, files))


def saved(image: Image.Image, format: str, **options: object) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, format, **options)
    return buffer.getvalue()


def _message(size: float, rng: np.random.Generator) -> bytes:
    if size < 1:
        raise StegError("the payload is less than a byte")
    return rng.bytes(int(size))


def _run(command: str, files: dict[str, bytes], output: str = "stego.jpg") -> bytes:
    """Run a command among the files, and return what it writes to its added last argument."""
    arguments = [*command.split(), output]
    with tempfile.TemporaryDirectory() as folder:
        for name, data in files.items():
            Path(folder, name).write_bytes(data)
        done = subprocess.run(arguments, cwd=folder, capture_output=True, text=True)
        if done.returncode or not Path(folder, output).exists():
            reason = done.stderr.strip().rpartition("\n")[2]
            raise StegError(f"{arguments[0]} ended with status {done.returncode}: {reason}")
        return Path(folder, output).read_bytes()
