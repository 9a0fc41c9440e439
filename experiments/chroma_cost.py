"""Senders that use the chroma more than the one optimal sender does, for chroma_twins.sh."""

import numpy as np

from stegotools import juniward, nonzero_ac
from stegotools.costs.neural import design_slope


def juniward_in_chroma(planes: list[np.ndarray], tables: list[np.ndarray]) -> list[np.ndarray]:
    """Leave the luminance alone."""
    costs = [juniward(plane, table=table) for plane, table in zip(planes, tables, strict=True)]
    costs[0][:] = np.inf
    return costs


def juniward_in_each(
    planes: list[np.ndarray], tables: list[np.ndarray], rate: float
) -> list[np.ndarray]:
    """Give each component the same rate, as running a program for grey JPEGs on each does."""
    costs = [juniward(plane, table=table) for plane, table in zip(planes, tables, strict=True)]
    for plane, part in zip(planes, costs, strict=True):
        part *= design_slope(part.reshape(2, -1), rate * nonzero_ac(plane))
    return costs
