"""Recovering the grid and quantisation table of a JPEG from the pixels that it was decoded to."""

from collections.abc import Iterator
from functools import cache

import numpy as np

from ..blocks import TRANSFORM, block_luminance, spread_blocks
from . import Inapplicable

UNKNOWN = 0
_TABLE_BLOCKS, _GRID_BLOCKS, _LEAST_BLOCKS = 2048, 128, 16
_LEAST_STEPS = 3  # Known AC steps above 2, which make a history.
_STEPS = np.arange(2, 129)
_BINS_PER_UNIT, _LARGEST = 2, 1024
_NOISE = 0.55  # Of a coefficient: rounding the pixels gives 0.29, and a payload adds to it.
_STRAYS = 0.05  # The share of coefficients that clipping or edits may move anywhere.
_EVIDENCE = 8  # The log likelihood ratio at which a step is believed.


def find_history(samples: np.ndarray) -> tuple[int, int, np.ndarray]:
    """Return the top and left of the first whole block of 8-bit samples, and the 64 steps."""
    for top, left in _likely_grids(samples):
        blocks = unclipped_blocks(samples[top:, left:], _TABLE_BLOCKS)
        if len(blocks) < _LEAST_BLOCKS:
            raise Inapplicable("too few blocks without clipped samples")
        steps = _estimate_steps(blocks @ TRANSFORM.T)
        if np.count_nonzero(steps[1:] > 2) >= _LEAST_STEPS:
            return top, left, steps
    raise Inapplicable("no trace of JPEG compression")


def unclipped_blocks(samples: np.ndarray, most: int) -> np.ndarray:
    """Return the luminance, less 128, of those of `most` blocks that no decoder clipped."""
    blocks = spread_blocks(samples, most)
    blocks = blocks[(blocks.min(axis=(1, 2)) > 1) & (blocks.max(axis=(1, 2)) < 254)]
    # The rounding errors of R, G and B weigh under 0.5 together, so this is the decoder's value.
    return np.rint(block_luminance(blocks)) - 128


def _likely_grids(samples: np.ndarray) -> Iterator[tuple[int, int]]:
    """Yield the grid of a whole image, then that of a crop: where the coefficients are sparsest."""
    yield 0, 0
    height, width = samples.shape[0] - 7, samples.shape[1] - 7

    def density(top: int, left: int) -> float:
        blocks = spread_blocks(samples[top : top + height, left : left + width], _GRID_BLOCKS)
        return np.log(0.5 + abs(block_luminance(blocks) @ TRANSFORM[1:].T)).sum()

    top = min(range(8), key=lambda top: density(top, 0))
    left = min(range(8), key=lambda left: density(top, left))
    if top or left:
        yield top, left


def _estimate_steps(coefficients: np.ndarray) -> np.ndarray:
    """Return the most likely step of each mode of (n, 64) coefficients, or UNKNOWN.

    A step of 1 cannot be seen, nor that of a mode whose coefficients are all zero.
    """
    ratios = _log_ratios()
    bins = np.minimum(abs(coefficients) * _BINS_PER_UNIT + 0.5, len(ratios) - 1).astype(np.intp)
    used = bins.max() + 1
    counts = np.bincount((bins + used * np.arange(64)).ravel(), minlength=64 * used)
    evidence = counts.reshape(64, used).astype(np.float32) @ ratios[:used]
    return np.where(evidence.max(axis=1) > _EVIDENCE, _STEPS[evidence.argmax(axis=1)], UNKNOWN)


@cache
def _log_ratios() -> np.ndarray:
    """Return how much likelier each step makes each magnitude than a smooth density does."""
    ratios = np.empty((len(_STEPS), _BINS_PER_UNIT * _LARGEST + 1), np.float32)
    for row, step in zip(ratios, _STEPS, strict=True):
        period = np.arange(step * _BINS_PER_UNIT) / _BINS_PER_UNIT
        distance = np.minimum(period, step - period)
        peak = step * np.exp(-((distance / _NOISE) ** 2) / 2) / (_NOISE * np.sqrt(2 * np.pi))
        row[:] = np.log(_STRAYS + (1 - _STRAYS) * peak)[np.arange(len(row)) % len(period)]
        # Small values are common in any picture, and speak for no step.
        row[: np.count_nonzero(period < min(step / 2, 2.5))] = 0
    return ratios.T
