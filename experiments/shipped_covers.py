"""An endless supply of clean tiles, each with a history of its own.

A detector fails on covers that are unlike its training set. So a few photographs go through many
simulated cameras, editors and encoders. Pictures are float32 (H, W, C) on the way.
"""

import io
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from jpeg_encoders import with_trellis
from numpy.random import Generator
from PIL import Image
from shipped_sources import TRAIN, pictures

from stegotools import dct
from stegotools.detectors.attacks.tile_network import TILE
from stegotools.errors import StegError
from stegotools.io.jpeg import JpegImage, compress

SHARES = {
    "jpeg": {"cameras": 56, "div2k": 13, "clic": 10, "bows2": 12, "boss": 6, "screenshots": 3},
    "colour": {"cameras": 42, "div2k": 33, "clic": 22, "screenshots": 3},
    "grey": {"cameras": 32, "div2k": 15, "clic": 10, "bows2": 40, "screenshots": 3},
}
_FILTERS = [*[Image.LANCZOS, Image.BICUBIC] * 3, Image.BILINEAR, Image.HAMMING, Image.BOX]
_QUALITIES = [*range(30, 60, 3), *range(60, 101), *range(80, 99), *[75, 75, 80, 85, 90, 92, 95] * 8]
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)


class Photo(NamedTuple):
    """A picture at its full size and at each half of that, and a JPEG's luminance and table."""

    sizes: list[Image.Image]
    own: tuple[np.ndarray, np.ndarray] | None


class Covers:
    """Draws tiles from every `shards`-th training picture."""

    def __init__(self, data: Path, kind: str, shard: int, shards: int) -> None:
        self.rng = np.random.default_rng(shard)
        self.photos: list[Photo] = []
        weights = []
        for collection, share in SHARES[kind].items():
            photos = []
            for path in pictures(data, collection, TRAIN)[shard::shards]:
                with suppress(OSError, StegError):
                    photos.append(_load(path, kind))
            self.photos += (photos := [photo for photo in photos if photo.sizes])
            sides = np.array([min(*photo.sizes[0].size, 2000) for photo in photos])
            weights += list(share * sides / sides.sum())
        self.weights = np.array(weights) / sum(weights)
        self.tables = [photo.own[1] for photo in self.photos if photo.own and len(photo.sizes) > 1]

    def pixels(self) -> np.ndarray:
        """Return uint8 (TILE, TILE, C)."""
        tile = _developed(self._photo(), self.rng)
        if self.rng.random() < 0.08:
            tile = _once_a_jpeg(tile, self.rng)
        return np.ascontiguousarray(tile)

    def coefficients(self) -> tuple[np.ndarray, np.ndarray]:
        """Return int16 (TILE, TILE) and its table."""
        rng, photo = self.rng, self._photo()
        if photo.own and rng.random() < (0.25 if len(photo.sizes) > 1 else 0.8):
            plane, table = photo.own
            top, left = 8 * rng.integers((np.array(plane.shape) - TILE) // 8 + 1)
            return _turned(plane[top : top + TILE, left : left + TILE], table, rng)
        tile = _developed(photo, rng)[..., 0]
        if rng.random() < 0.1:
            tile = dct.decode(*self._compressed(tile))
        return self._compressed(tile)

    def _photo(self) -> Photo:
        return self.photos[self.rng.choice(len(self.photos), p=self.weights)]

    def _compressed(self, tile: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rng = self.rng
        table = _standard_table(rng.choice(_QUALITIES))
        if self.tables and rng.random() < 0.12:
            table = self.tables[rng.integers(len(self.tables))]
        if (draw := rng.random()) < 0.85:
            return dct.encode(tile, table), table
        if draw < 0.96:
            jpeg = JpegImage(with_trellis(Image.fromarray(tile), rng))
            return jpeg.coefficients[0], jpeg.tables[0]
        exact = dct.unrounded_coefficients(tile, table)  # Some cameras round towards zero.
        rounded = np.floor(np.abs(exact) + rng.uniform(0.25, 0.5))
        return np.copysign(rounded, exact).astype(np.int16), table


def _load(path: Path, kind: str) -> Photo:
    with Image.open(path) as file:
        image = file.convert("RGB" if kind == "colour" else "L")
        is_jpeg = file.format in ("JPEG", "MPO") and file.mode in ("L", "RGB")
    sizes = []
    while min(image.size) >= TILE and len(sizes) < 3:
        sizes.append(image)
        image = image.reduce(2)
    if kind != "jpeg" or not is_jpeg:
        return Photo(sizes, None)
    jpeg = JpegImage(path.read_bytes())
    return Photo(sizes, (jpeg.coefficients[0], jpeg.tables[0]) if jpeg.tables[0].all() else None)


@cache
def _standard_table(quality: int) -> np.ndarray:
    return compress(np.zeros((8, 8), np.uint8), int(quality)).tables[0]


def _turned(plane: np.ndarray, table: np.ndarray, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
    """Mirror and transpose a JPEG without loss."""
    signs = np.array([1, -1] * 4, np.int16)[:, None]
    for turn in range(rng.integers(2, 4)):
        if turn < 2 and rng.random() < 0.5:
            plane = (dct.block_rows(plane)[::-1] * signs).reshape(plane.shape)
        plane, table = plane.T, table.T
    return np.ascontiguousarray(plane), table


def _developed(photo: Photo, rng: Generator) -> np.ndarray:
    """Return a uint8 tile as a camera, a raw converter and an editor might have left it."""
    image = photo.sizes[rng.integers(len(photo.sizes))]
    room = min(image.size) / TILE
    if room >= 1.6 and rng.random() < 0.3:
        side = int(TILE * rng.choice([1, rng.uniform(0.77, 1.6)], p=[0.3, 0.7]))
        tile = _shot(_framed(image, side, _log_uniform(rng, 1, 2), rng), rng)
        tile = _resized(tile, TILE, rng)
    else:
        zooms = [1, _log_uniform(rng, 1.1, 2.8), rng.uniform(0.5, 1)]
        tile = _framed(image, TILE, rng.choice(zooms, p=[0.3, 0.66, 0.04]), rng)
    tile = np.rot90(tile, rng.integers(4))[:: rng.choice([1, -1])]
    if rng.random() < 0.55:
        tile = _retouched(_rounded(tile) if rng.random() < 0.4 else tile, rng)
    return _rounded(tile).astype(np.uint8)


def _framed(image: Image.Image, side: int, zoom: float, rng: Generator) -> np.ndarray:
    extent = min(round(side * zoom), *image.size)
    corner = rng.integers(np.array(image.size) - extent + 1)
    part = image.crop((*corner, *(corner + extent)))
    if extent == side or rng.random() < 0.45:  # Pillow rounds between its two passes.
        return np.atleast_3d(np.asarray(part.resize((side, side), rng.choice(_FILTERS)), "f"))
    return _resized(np.atleast_3d(np.asarray(part, np.float32)), side, rng)


def _resized(tile: np.ndarray, side: int, rng: Generator) -> np.ndarray:
    method = Image.NEAREST if rng.random() < 0.02 else rng.choice(_FILTERS)
    planes = [Image.fromarray(np.ascontiguousarray(plane)) for plane in np.moveaxis(tile, 2, 0)]
    return np.stack([np.asarray(plane.resize((side, side), method)) for plane in planes], 2)


def _shot(scene: np.ndarray, rng: Generator) -> np.ndarray:
    """Photograph a scene through a Bayer filter, with photon noise, then demosaic and denoise."""
    side = len(scene)
    colours = np.add.outer(np.arange(side) % 2, np.arange(side) % 2)[..., None]
    masks = (colours == np.arange(3)).astype(np.float32)
    raw = (scene * masks) @ np.ones((3, 1), np.float32)
    noise = _log_uniform(rng, 0.3, 6) * np.sqrt(0.2 + np.abs(raw) / 160)
    raw += noise * rng.standard_normal(raw.shape, np.float32)
    green = raw * masks[..., 1:2]
    green += (1 - masks[..., 1:2]) * 2 * _blurred(green, 0.25)  # The mean of four neighbours.
    # Good converters interpolate the differences from green, and simple ones each colour alone.
    guide = green * float(rng.random() < 0.8)
    others = 4 * _blurred((raw - guide) * masks[..., ::2], 0.25) + guide
    tile = np.concatenate([others[..., :1], green, others[..., 1:]], 2)
    if scene.shape[2] == 1:
        tile = tile @ _LUMA[:, None]
    if rng.random() < 0.4:
        detail = tile - _blurred(_blurred(tile, 0.25), 0.25)
        tile -= detail / (1 + (detail / (rng.uniform(0.3, 2) * noise)) ** 2)
    return tile


def _retouched(tile: np.ndarray, rng: Generator) -> np.ndarray:
    if tile.shape[2] == 3 and rng.random() < 0.4:
        saturation = 0 if rng.random() < 0.05 else rng.uniform(0.4, 1.5)
        matrix = saturation * np.eye(3) + (1 - saturation) * _LUMA[:, None]
        tile = tile @ (matrix * rng.uniform(0.85, 1.1, 3))[:, rng.permutation(3)].astype("f")
    if rng.random() < 0.4:
        tile = rng.uniform(180, 290) * (np.abs(tile) / 255) ** rng.uniform(0.7, 1.4)
    if rng.random() < 0.15:
        tile = _blurred(tile, rng.uniform(0.03, 0.3))
    if rng.random() < 0.45:
        smooth = tile
        for _ in range(rng.integers(1, 4)):
            smooth = _blurred(smooth, rng.uniform(0.1, 0.3))
        detail = tile - smooth
        if tile.shape[2] == 3 and rng.random() < 0.4:
            detail = detail @ _LUMA[:, None]
        tile = tile + _log_uniform(rng, 0.2, 2.5) * detail * (
            np.abs(detail) > rng.choice([0, 0, 2])
        )
    if rng.random() < 0.08:  # Film grain.
        shape = tile.shape if rng.random() < 0.3 else (TILE, TILE, 1)
        tile = tile + _log_uniform(rng, 0.7, 5) * rng.standard_normal(shape, np.float32)
    return tile


def _once_a_jpeg(tile: np.ndarray, rng: Generator) -> np.ndarray:
    file = io.BytesIO()
    options = {"quality": int(rng.choice(_QUALITIES)), "subsampling": int(rng.choice([0, 1, 2, 2]))}
    Image.fromarray(tile.squeeze()).save(file, "JPEG", **options)
    return np.atleast_3d(np.asarray(Image.open(file)))


def _blurred(tile: np.ndarray, outer: float) -> np.ndarray:
    """Filter both ways with the taps (outer, 1 - 2 outer, outer)."""
    padded = np.pad(tile, ((1, 1), (1, 1), (0, 0)), "reflect")
    rows = (1 - 2 * outer) * padded[1:-1] + outer * (padded[:-2] + padded[2:])
    return (1 - 2 * outer) * rows[:, 1:-1] + outer * (rows[:, :-2] + rows[:, 2:])


def _rounded(tile: np.ndarray) -> np.ndarray:
    return np.rint(tile).clip(0, 255)


def _log_uniform(rng: Generator, low: float, high: float) -> float:
    return low * (high / low) ** rng.random()
