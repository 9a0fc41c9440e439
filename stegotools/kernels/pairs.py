"""Histograms of quantised DCT coefficients, alone and in pairs, kept apart by mode.

Each adds to counts[row % 8, column % 8, bin], so no increment waits for the one before.
"""

import cython
from cython import Py_ssize_t as index
from cython import longlong, short

line = cython.typedef(cython.pointer[cython.const[short]])


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _level(value: short, limit: short) -> short:
    """Truncate to [-limit, limit], and count from the lower end."""
    value = value if value < limit else limit
    return (value if value > -limit else -limit) + limit


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _size(value: short) -> short:
    value = value if value > -32767 else -32767
    return value if value > 0 else -value


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _tally(
    bins: cython.p_short, size: index, counts: cython.p_longlong, pitch: index
) -> cython.void:
    i: index
    mode: index
    for i in range(0, size - 7, 8):
        for mode in range(8):
            (counts + mode * pitch)[bins[i + mode]] += 1
    for mode in range(size % 8):
        (counts + mode * pitch)[bins[size - size % 8 + mode]] += 1


def count_values(plane: cython.const[short][:, ::1], counts: longlong[:, :, ::1]) -> None:
    """Count the coefficients, truncated to [-6, 6], in 13 bins."""
    bins = cython.declare(short[1024])
    row: index
    column: index
    i: index
    for row in range(plane.shape[0]):
        for column in range(0, plane.shape[1], 1024):
            size: index = min(1024, plane.shape[1] - column)
            here: line = cython.address(plane[row, column])
            for i in range(size):
                bins[i] = _level(here[i], 6)
            _tally(bins, size, cython.address(counts[row % 8, 0, 0]), 13)


def count_neighbours(
    plane: cython.const[short][:, ::1], down: index, right: index, counts: longlong[:, :, ::1]
) -> int:
    """Count each coefficient a and the one b at an offset from it, truncated to [-3, 3].

    They fall in bin 7 a + b + 24 of 49. Returns the sum of |a - b| before truncation.
    """
    bins = cython.declare(short[1024])
    total: longlong = 0
    row: index
    column: index
    i: index
    for row in range(plane.shape[0] - down):
        for column in range(0, plane.shape[1] - right, 1024):
            size: index = min(1024, plane.shape[1] - right - column)
            here: line = cython.address(plane[row, column])
            there: line = cython.address(plane[row + down, column + right])
            distance: cython.int = 0
            for i in range(size):
                bins[i] = 7 * _level(here[i], 3) + _level(there[i], 3)
                distance += abs(cython.cast(cython.int, here[i]) - there[i])
            total += distance
            _tally(bins, size, cython.address(counts[row % 8, 0, 0]), 49)
    return total


def count_transitions(
    plane: cython.const[short][:, ::1], down: index, right: index, counts: longlong[:, :, ::1]
) -> None:
    """Count the runs a, b, c of magnitudes in a direction, whose steps are -1, 0 or 1.

    With u = a - b and v = b - c truncated to [-4, 4], a run falls in bin 9 u + v + 40 of 81.
    """
    bins = cython.declare(short[1024])
    step: index = down * plane.shape[1] + right
    stop: index = plane.shape[1] - abs(right)
    row: index
    column: index
    i: index
    for row in range(abs(down), plane.shape[0] - abs(down)):
        for column in range(abs(right), stop, 1024):
            size: index = min(1024, stop - column)
            middle: line = cython.address(plane[row, column])
            for i in range(size):
                a: short = _size(middle[i - step])
                b: short = _size(middle[i])
                c: short = _size(middle[i + step])
                bins[i] = 9 * _level(a - b, 4) + _level(b - c, 4)
            _tally(bins, size, cython.address(counts[row % 8, 0, 0]), 81)
