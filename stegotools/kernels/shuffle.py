"""The inside-out Fisher-Yates shuffle."""

import cython


def extend(
    order: cython.int[::1], start: cython.Py_ssize_t, noise: cython.const[cython.uint][::1]
) -> None:
    """Grow a permutation of `start` numbers by one number for each word of noise."""
    i: cython.Py_ssize_t
    for i in range(start, start + noise.shape[0]):
        place: cython.ulonglong = cython.cast(cython.ulonglong, noise[i - start]) * (i + 1) >> 32
        order[i] = order[place]
        order[place] = cython.cast(cython.int, i)
