"""The tests that judge an image by a shipped network's view of its tiles.

experiments/shipped_train.py trains the networks. Their cards are in docs/attacks-jpeg.md and
docs/attacks-pixel.md.
"""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

import numpy as np

from ...checks import checked_coefficients, checked_pixels
from ...io.models import decode_model
from ...threads import map_pieces
from . import Finding, Inapplicable
from .jpeg_patches import spread_order
from .jpeg_screen import check_familiar
from .tile_network import TILE, TileNetwork

_MOST_TILES = 48
_SATURATION = {"jpeg": 16, "colour": 4, "grey": 4}  # Beyond this area, a clean score is all bias.
_LEAST_SIDE = 48
_STEEPEST = 4  # Between neighbouring steps. The cliff in some phones' tables raises false alarms.


def jpeg_net(coefficients: list[np.ndarray], tables: list[np.ndarray]) -> Finding:
    """Look for J-UNIWARD, UERD and their like in the luminance of a JPEG.

    The score pools the log-odds of its tiles. The details name the likeliest `scheme`.

    Args:
        coefficients: The plane (H, W) of each component, luminance first.
        tables: The (8, 8) quantisation steps of each.

    >>> jpeg = stegotools.read_jpeg("photo.jpg")
    >>> score, rate, details = stegotools.jpeg_net(jpeg.coefficients, jpeg.tables)
    """
    check_familiar(coefficients, tables)
    logs = np.log(np.asarray(tables[0], float))
    if max(np.abs(np.diff(logs, axis=axis)).max() for axis in (0, 1)) > np.log(_STEEPEST + 1e-9):
        raise Inapplicable(f"neighbouring quantisation steps differ over {_STEEPEST}-fold")
    tiles = _tiles(checked_coefficients(coefficients[0]))
    # These schemes put their changes where the coefficients are not zero.
    if len(tiles) > _MOST_TILES:
        tiles.sort(key=lambda tile: -np.count_nonzero(tile))
    return _judged("jpeg", tiles[:_MOST_TILES], partial(_adaptive_odds, table=tables[0]))


def colour_net(samples: np.ndarray) -> Finding:
    """Look for changes by one level, as from LSB matching or HILL, in a colour photograph.

    The score pools the log-odds of its tiles. The details name the likeliest `scheme`.

    Args:
        samples: uint8 pixels (H, W, 3).

    >>> from skimage.data import chelsea
    >>> stego = stegotools.lsbm(chelsea(), chelsea().size / 2, rng=0)
    >>> stegotools.colour_net(stego).score > stegotools.colour_net(chelsea()).score
    True
    """
    tiles = _pixel_tiles(samples)
    if _are_grey(tiles):
        raise Inapplicable("the picture is grey")
    if tiles[0].shape[2] != 3:
        raise Inapplicable(f"the picture has {tiles[0].shape[2]} channels")
    return _judged("colour", tiles)


def grey_net(samples: np.ndarray) -> Finding:
    """Look for changes by one level, as from LSB matching or HILL, in a grey photograph.

    The score pools the log-odds of its tiles. The details name the likeliest `scheme`.

    Args:
        samples: uint8 pixels (H, W), or (H, W, C) with equal channels.

    >>> score, rate, details = stegotools.grey_net(stegotools.read_pixels("cover.png").samples)
    """
    tiles = _pixel_tiles(samples)
    if not _are_grey(tiles):
        raise Inapplicable("the picture is in colour")
    return _judged("grey", [tile[..., :1] for tile in tiles])


@cache
def shipped_network(kind: str) -> TileNetwork:
    return TileNetwork(decode_model(Path(__file__).with_name(f"{kind}_net.model").read_bytes()))


def _tiles(image: np.ndarray) -> list[np.ndarray]:
    """Cut an image into equal tiles of whole blocks. The first few lie all over it."""
    shape = np.array(image.shape[:2])
    if shape.min() < _LEAST_SIDE:
        raise Inapplicable(f"a side of the image is under {_LEAST_SIDE} pixels")
    counts = np.maximum((shape + TILE // 2) // TILE, 1)
    height, width = shape // counts // 8 * 8
    places = zip(*np.divmod(spread_order(counts.prod()), counts[1]), strict=True)
    return [image[row * height :, column * width :][:height, :width] for row, column in places]


def _pixel_tiles(samples: np.ndarray) -> list[np.ndarray]:
    samples = checked_pixels(samples)
    if samples.itemsize > 1:
        raise Inapplicable("the samples have more than 8 bits")
    return _tiles(np.atleast_3d(samples))[:_MOST_TILES]


def _are_grey(tiles: list[np.ndarray]) -> bool:
    return all(np.array_equal(tile[..., 1:], tile[..., :-1]) for tile in tiles)


def _adaptive_odds(network: TileNetwork, tile: np.ndarray, table: np.ndarray) -> np.ndarray:
    """Return the log-odds of the adaptive schemes, with the last class, nsF5, counted as clean.

    Cameras' rounding and a second compression resemble nsF5, and `jpeg_screen` tells those apart.
    """
    odds = network.of_coefficients(tile, table).astype(float)
    return odds[:-1] - np.logaddexp(0, odds[-1])


def _judged(
    kind: str,
    tiles: list[np.ndarray],
    odds_by: Callable[[TileNetwork, np.ndarray], np.ndarray] = TileNetwork.of_pixels,
) -> Finding:
    network = shipped_network(kind)
    odds_of = partial(odds_by, network)
    pixels = len(tiles) * tiles[0].shape[0] * tiles[0].shape[1]
    # A pixel takes a network as long as 16 take a cost function.
    odds = np.array(map_pieces(odds_of, tiles, samples=16 * pixels, uses_blas=True), float)
    scheme = network.schemes[odds.mean(axis=0).argmax()]
    return Finding(pooled(odds, min(pixels / TILE**2, _SATURATION[kind])), None, {"scheme": scheme})


def pooled(odds: np.ndarray, area: float) -> float:
    """Return one score from each tile's and scheme's log-odds, and the area in tiles of 256x256.

    An adaptive sender leaves smooth tiles alone, so no tile may say much against a payload. The
    mean over many tiles varies less, though a source's own bias stays, and a picture under one tile
    is judged too boldly. The constants were chosen on the calibration images.
    """
    tiles = np.logaddexp(np.logaddexp.reduce(odds, axis=1) + np.log(3 / 4), np.log(1 / 4))
    return float(tiles.mean() * min(area**0.25, area**0.75))
