"""SCRMQ1: the spatial and colour rich model (Goljan, Fridrich, Cogranne 2014)."""

from collections.abc import Iterator

import numpy as np

from ..checks import checked_pixels
from ..errors import StegError
from . import srm
from .srm_counts import across_channels
from .srm_table import FAMILIES, layout, merged_bins
from .submodels import columns

_BINS = (7, 7, 7)
# The authors' program adds two histograms in the parts that have a direction, and in these.
_DOUBLED = {("s1", "minmax24"), ("s1", "minmax34"), ("s1", "minmax54"), ("s3", "minmax24")}


def scrmq1(pixels: np.ndarray) -> np.ndarray:
    """Return the 18,157 features, as float32, of RGB pixels: `srmq1`, and then `crmq1`.

    Args:
        pixels: uint8, uint16 or float pixels (H, W, 3).

    >>> cover = stegotools.read_pixels("cover.png").samples
    >>> stegotools.scrmq1(np.dstack([cover, cover[::-1], cover[:, ::-1]])).shape
    (18157,)
    """
    colour = crmq1(pixels)
    return np.concatenate([srm.srmq1(pixels), colour])


def crmq1(pixels: np.ndarray) -> np.ndarray:
    """Return the 5,404 co-occurrences of residuals across the three channels of each pixel."""
    image = checked_pixels(pixels, floats=True, least=8)
    if image.shape[2:] != (3,):
        raise StegError("scrmq1 needs three colour channels: for grey images, use srmq1")
    histograms, planes = {}, np.ascontiguousarray(image.transpose(2, 0, 1))
    for name, family in FAMILIES.items():
        # Without a scan along lines, the parts ...h and ...v hold the same residuals.
        parts = {part: sets for part, sets in family.parts.items() if not part.endswith("v")}
        sets = {part: " ".join(dict.fromkeys(pair)) for part, pair in parts.items()}
        counts = across_channels(planes, family, list(sets.values()))
        for part, groups in sets.items():
            total = 2 if part.endswith("h") or (name, part) in _DOUBLED else 1
            total *= 2 if part.startswith("minmax") else 1  # Minima and maxima.
            merged = np.bincount(_columns(part), counts[groups])
            histograms[name, part] = merged * (total / merged.sum())
    return np.concatenate([histograms[run[1:]] for run in _layout()], dtype=np.float32)


def submodels() -> dict[str, range]:
    """Return the columns of SRMQ1's submodels, and of the 30 across channels."""
    sizes = {name: len(places) for name, places in srm.submodels("srmq1").items()}
    for submodel, _, part in _layout():
        sizes[submodel] = sizes.get(submodel, 0) + int(_columns(part).max()) + 1
    return columns(sizes)


def _layout() -> Iterator[tuple[str, str, str]]:
    """Yield the (submodel, family, part) of each run of colour columns, in order."""
    for submodel, name, part, _ in layout((1,)):
        if not part.endswith("v"):
            prefix = submodel.partition("_")[0]
            title = "minmax34hv" if part == "minmax34h" else part.removesuffix("h")
            yield f"{prefix}_{title}c_q1", name, part


def _columns(part: str) -> np.ndarray:
    return merged_bins(_BINS, signed=part.startswith("minmax"))
