"""Histograms of three consecutive differences between pixels, each truncated to [-3, 3]."""

import cython
from cython import Py_ssize_t as index

sample = cython.fused_type(cython.uchar, cython.ushort, cython.float, cython.double)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _level(first: sample, second: sample) -> cython.short:
    """Return first - second, rounded and truncated."""
    if sample is cython.uchar:
        narrow: cython.short = first - second
        narrow = narrow if narrow < 3 else 3
        return narrow if narrow > -3 else -3
    elif sample is cython.ushort:  # noqa: RET505 (Cython keeps one branch for each type)
        wide: cython.int = first - second
        wide = wide if wide < 3 else 3
        return wide if wide > -3 else -3
    else:
        real: cython.double = cython.cast(cython.double, first) - second
        real = real if real < 3 else 3
        real = real if real > -3 else -3
        # A decoded JPEG is full of exact halves, which must not round by the decoder's last bit.
        return cython.cast(cython.int, real + (0.500005 if real > 0 else -0.500005))


def count_triples(
    samples: cython.const[sample][::1],
    start: index,
    step: index,
    rows: index,
    columns: index,
    pitch: index,
    counts: cython.longlong[:, ::1],
) -> None:
    """Count the runs of four samples, `step` apart, that begin in a rectangle of a flat image.

    The rectangle begins at `start`, and its rows are `pitch` apart. The run a, b, c, d falls in
    bin 49 (a - b) + 7 (b - c) + (c - d) + 171. `counts` has shape (4, 343): neighbours go to
    different rows, so that on a smooth image no increment waits for the one before.
    """
    bins = cython.declare(cython.ushort[1024])
    table: cython.p_longlong = cython.address(counts[0, 0])
    row: index
    column: index
    i: index
    for row in range(rows):
        for column in range(0, columns, 1024):
            size: index = min(1024, columns - column)
            at: index = start + row * pitch + column
            for i in range(size):
                a: sample = samples[at + i]
                b: sample = samples[at + i + step]
                c: sample = samples[at + i + 2 * step]
                d: sample = samples[at + i + 3 * step]
                bins[i] = 49 * _level(a, b) + 7 * _level(b, c) + _level(c, d) + 171
            for i in range(0, size - 3, 4):
                table[bins[i]] += 1
                (table + 343)[bins[i + 1]] += 1
                (table + 686)[bins[i + 2]] += 1
                (table + 1029)[bins[i + 3]] += 1
            for i in range(size - size % 4, size):
                table[bins[i]] += 1
