"""How far the pixels of each block of a JPEG lie from whole numbers, before they are rounded."""

import cython
from cython import Py_ssize_t as index
from cython import float as real


def measure(
    blocks: cython.const[cython.short][:, ::1],
    steps: cython.const[real][::1],
    basis: cython.const[real][:, ::1],
    weights: cython.const[real][::1],
    squares: real[::1],
    activity: real[::1],
) -> None:
    """Write each block's mean squared rounding error, and the weighted sum of its magnitudes.

    Blocks are rows of 64 quantised coefficients, and `basis` is the 8x8 DCT matrix.
    """
    cosines = cython.declare(cython.float[64])
    values = cython.declare(cython.float[64])
    across = cython.declare(cython.float[64])
    sizes = cython.declare(cython.float[64])
    whole: real = 3 << 22  # A sum this large has no fraction left.
    block: index
    i: index
    with cython.nogil:
        for i in range(64):
            cosines[i] = basis[i // 8, i % 8]
        for block in range(blocks.shape[0]):
            for i in range(64):
                values[i] = blocks[block, i] * steps[i]
                sizes[i] = abs(cython.cast(real, blocks[block, i])) * weights[i]
            _product(values, 8, 1, cosines, across)
            _product(cosines, 1, 8, across, values)
            for i in range(64):
                error: real = values[i] - (values[i] + whole - whole)
                values[i] = error * error
            squares[block], activity[block] = _total(values) / 64, _total(sizes)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _product(
    left: cython.p_float, down: index, along: index, right: cython.p_float, out: cython.p_float
) -> cython.void:
    """Multiply two 8x8 matrices. The steps `down` and `along` can transpose the left one."""
    row: index
    k: index
    i: index
    for row in range(8):
        for i in range(8):
            total: real = left[down * row] * right[i]
            for k in range(1, 8):
                total += left[down * row + along * k] * right[8 * k + i]
            out[8 * row + i] = total


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _total(values: cython.p_float) -> real:
    """Add up 64 values in place, by halves, which the compiler can do on vectors."""
    i: index
    for i in range(32):
        values[i] += values[i + 32]
    for i in range(8):
        values[i] += values[i + 8] + values[i + 16] + values[i + 24]
    for i in range(4):
        values[i] += values[i + 4]
    return values[0] + values[2] + (values[1] + values[3])
