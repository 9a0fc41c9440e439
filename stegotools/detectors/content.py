"""Telling photographs from pictures of which no detector's error rates are known."""

import numpy as np

from .blocks import TRANSFORM, block_luminance, spread_blocks

_MOST_BLOCKS, _LEAST_BLOCKS = 2048, 4
_SLOPES = [0, 1, 3, 8, 24]  # The modes that hold nearly all of a linear ramp.
# A block's other modes have an rms of 0.4 after two roundings, and over 16 in lettering.
_SMOOTH, _SHARP = 0.6, 16
_BACKGROUNDS = 3


def unlike_photograph(pixels: np.ndarray) -> str | None:
    """Return why (H, W[, C]) samples or unrounded grey levels are no photograph, or None.

    Most blocks of a photograph have grain: noise, texture or soft edges. Those of a drawn picture
    are either smooth or sharp, and many have exactly the colour of a background.
    """
    blocks = block_luminance(spread_blocks(pixels, _MOST_BLOCKS))
    if len(blocks) < _LEAST_BLOCKS:
        return "too small to be a photograph"
    if pixels.dtype.kind == "u" and blocks.max() > 255:  # Cameras fill 10 to 16 bits.
        blocks *= 255 / (2 ** int(blocks.max()).bit_length() - 1)

    detail = blocks @ np.delete(TRANSFORM, _SLOPES, axis=0).T
    roughness = np.sqrt((detail**2).sum(axis=1) / 64)
    smooth = np.mean(roughness <= _SMOOTH)
    grainy = np.mean(roughness < _SHARP) - smooth
    flat_levels = blocks[np.ptp(blocks, axis=1) < 0.5, 0].round().clip(0, 255).astype(np.intp)
    background = np.sort(np.bincount(flat_levels))[-_BACKGROUNDS:].sum() / len(blocks)

    if smooth > 0.95:
        return "flat content"
    if background > 0.9 * grainy or grainy < (0.17 if smooth > 0.6 else 0.05):
        return "synthetic content, such as a screenshot or chart"
    return None
