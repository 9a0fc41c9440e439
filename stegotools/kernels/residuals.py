"""Noise residuals of a flat image, as ranks among thresholds that are symmetric about zero."""

import cython
import numpy as np
from cython import Py_ssize_t as index

number = cython.fused_type(cython.short, cython.int, cython.double)


def rank(
    samples: cython.const[number][::1],
    taps: cython.const[index][:, ::1],
    thresholds: cython.const[number][::1],
    ranks: cython.uchar[::1],
    negated: cython.uchar[::1],
) -> None:
    """Filter the samples, and write the rank of each residual and of its negative.

    Residual i is the sum of weight * samples[i + offset] over the (offset, weight) of `taps`.
    Its rank is n, plus or minus the number of the n positive `thresholds` that its size reaches.
    """
    room: number[::1] = np.empty_like(thresholds, shape=2048)  # No C array has a fused type.
    sums: cython.pointer[number] = cython.address(room[0])
    reached = cython.declare(cython.short[2048])
    middle: cython.uchar = thresholds.shape[0]
    start: index
    k: index
    i: index
    for start in range(0, ranks.shape[0], 2048):
        size: index = min(2048, ranks.shape[0] - start)
        for i in range(size):
            sums[i] = reached[i] = 0
        for k in range(taps.shape[0]):
            at: index = start + taps[k, 0]
            weight: number = taps[k, 1]
            for i in range(size):
                sums[i] += weight * samples[at + i]
        for k in range(thresholds.shape[0]):
            high: number = thresholds[k]
            low: number = -high
            for i in range(size):
                reached[i] += (sums[i] >= high) - (sums[i] <= low)
        for i in range(size):
            level: cython.schar = cython.cast(cython.schar, reached[i])
            ranks[start + i] = middle + level
            negated[start + i] = middle - level
