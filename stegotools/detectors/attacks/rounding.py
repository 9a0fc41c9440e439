"""The reverse JPEG compatibility attack, on the rounding errors of qualities 99 and 100.

Butora, Fridrich: Reverse JPEG compatibility attack, IEEE Transactions on Information Forensics and
Security 2020. An encoder starts from whole numbers, and such fine steps leave the decoded pixels
near them. Every change to a coefficient moves all pixels of its block further off.

A block's *closeness* is pi^2 (1/12 - its mean squared rounding error): 0 if the errors are uniform,
and about exp(-2 pi^2 v) if noise of variance v was added to whole numbers.
"""

import math

import numpy as np

from ...dct import BASIS
from ...kernels import decoding_errors
from . import Finding, Inapplicable
from .jpeg_patches import check_planes

_COARSEST = 2.2  # The mean squared step. Quality 99 has 2.03, and 98 leaves nothing to measure.
_MOST_BLOCKS = 1 << 15
_LEAST_BLOCKS = 48
_BASIS = BASIS.astype(np.float32)
_FINE = (np.add.outer(range(8), range(8)) >= 4).ravel().astype(np.float32)
_GROUPS = np.array([0, 1, 2, 4, 8, 16]) / 16  # Of the blocks, from the busiest.
_MEAN = np.full(64, 1 / 64, np.float32)
_GRAINY = 16  # In calmer blocks, even libjpeg's fast and inexact transform can be exact.
_EXACT = 0.9  # The share of the closeness that proves an exact encoder.
_NOISE = math.pi**2 / math.sqrt(180 * 64)  # Of a block's closeness, if its errors are uniform.
_TOLERANCE = 0.03  # How far clean training images stray from the model, beyond that noise.

# A normal variable of each spread, in steps: how often it rounds to other than 0, and the variance
# of its rounding error.
_SPREADS = np.linspace(0.1, 1, 19)
_NONZERO = np.array([math.erfc(0.5 / spread / math.sqrt(2)) for spread in _SPREADS])
_TERMS = np.arange(1, 20)[:, None]
_ERRORS = 1 / 12 + np.sum(
    (-1) ** _TERMS * np.exp(-2 * (np.pi * _TERMS * _SPREADS) ** 2) / (np.pi * _TERMS) ** 2, axis=0
)
_LEAST_ERROR = 0.07  # The rounding of the pixels puts about this much into every mode.
_BIAS = 1.07  # libjpeg rounds to eighths first, and the errors are not quite normal.


def rounding_errors(coefficients: list[np.ndarray], tables: list[np.ndarray]) -> Finding:
    """Tell whether the busy blocks of the luminance decode too far from whole numbers.

    The score is their lack of closeness over its error. The detail `closeness` is the share that
    is left of what a cover would have. Some encoders compute inexactly, which has the same effect.
    So calmer blocks, or the chroma, must show that this one did not.

    Args:
        coefficients: The plane (H, W) of each component, luminance first.
        tables: The (8, 8) quantisation steps of each.

    >>> from stegotools.io.jpeg import compress
    >>> jpeg = compress(stegotools.read_pixels("cover.png").samples, 100)
    >>> stegotools.rounding_errors(jpeg.coefficients, jpeg.tables).score < 4
    True
    """
    check_planes(coefficients, tables)
    if not _is_fine(tables[0]):
        raise Inapplicable("the quality is under 99")
    luminance = _Ranked(coefficients[0], tables[0])
    if luminance.count < _LEAST_BLOCKS:
        raise Inapplicable(f"fewer than {_LEAST_BLOCKS} blocks have any detail")
    exactness = luminance.share(luminance.grainy * 3 // 4, luminance.grainy)
    for plane, table in zip(coefficients[1:], tables[1:], strict=True):
        if exactness < _EXACT and _is_fine(table):
            chroma = _Ranked(plane, table)
            exactness = max(exactness, chroma.share(0, chroma.count // 4))
    # An inexact encoder errs more in busy blocks, by an amount that is not well known.
    shortfall = 2 * max(_EXACT - exactness, 0)
    if shortfall >= 1:
        raise Inapplicable("no part of the image decodes to nearly whole numbers")
    limits = (_GROUPS * luminance.count).astype(int)
    found, expected = np.cumsum(luminance.closeness(limits), axis=1)
    errors = np.hypot(_NOISE * np.sqrt(limits[1:]), (_TOLERANCE + 0.15 * shortfall) * expected)
    scores = ((1 - shortfall) * expected - found) / errors
    best = scores.argmax()
    closeness = round(float(found[best] / expected[best]), 3)
    return Finding(float(scores[best]), None, {"closeness": closeness})


class _Ranked:
    """The blocks of a plane that have any detail, from the busiest. A large one gives some rows."""

    def __init__(self, plane: np.ndarray, table: np.ndarray) -> None:
        # The eight values of a block's row move as one item, which is several times faster.
        rows = np.ascontiguousarray(plane, np.int16).view("V16").reshape(len(plane) // 8, 8, -1)
        rows = np.ascontiguousarray(rows[:: -(-plane.size // 64 // _MOST_BLOCKS)].swapaxes(1, 2))
        self._blocks, self._steps = rows.view(np.int16).reshape(-1, 64), table.ravel().astype("f")
        self._squares, activity = np.empty((2, len(self._blocks)), np.float32)
        decoding_errors.measure(self._blocks, self._steps, _BASIS, _FINE, self._squares, activity)
        self._order = np.argsort(-activity)
        self.count = int(np.count_nonzero(activity > 1))
        self.grainy = int(np.count_nonzero(activity >= _GRAINY))

    def closeness(self, limits: np.ndarray) -> np.ndarray:
        """Return the sum between each two ranks, and what an exact encoder's cover would give."""
        counts, chosen = np.diff(limits), self._order[: limits[-1]]
        squares = np.add.reduceat(self._squares[chosen], limits[:-1], dtype=float)
        # A mode that is mostly zero has a smaller error than a twelfth of its squared step.
        profiled = chosen[limits[:-1, None] + counts[:, None] * np.arange(len(_MEAN)) // len(_MEAN)]
        nonzero = _MEAN @ (self._blocks[profiled] != 0)
        variances = np.interp(nonzero, _NONZERO, _ERRORS) * self._steps**2
        variance = _BIAS * np.maximum(variances, _LEAST_ERROR).mean(axis=1)
        return np.array(
            [np.pi**2 * (counts / 12 - squares), counts * np.exp(-2 * np.pi**2 * variance)]
        )

    def share(self, start: int, stop: int) -> float:
        """Return the share of the expected closeness that the blocks of some ranks surely have."""
        if stop <= start:
            return 0
        found, expected = self.closeness(np.array([start, stop]))[:, 0]
        return float((found - _NOISE * math.sqrt(stop - start)) / expected)


def _is_fine(table: np.ndarray) -> bool:
    return bool(np.square(table, dtype=float).mean() <= _COARSEST)
