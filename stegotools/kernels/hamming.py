"""F5's matrix embedding. Each shrinkage moves all later groups, so the work is sequential."""

import cython
from cython import Py_ssize_t as index


def embed(
    values: cython.short[::1], symbols: cython.const[cython.uchar][::1], k: cython.int
) -> int:
    """Put each symbol of k <= 7 bits in the next 2^k - 1 of the non-zero `values`, in place.

    Return the number of symbols that found room.
    """
    group = cython.declare(index[128])  # Places in `values`, numbered from 1.
    size: cython.int = (1 << k) - 1
    held: cython.int = 0
    taken: index = 0
    done: index = 0
    i: cython.int
    while done < symbols.shape[0] and taken + size - held <= values.shape[0]:
        for i in range(held + 1, size + 1):
            group[i] = taken
            taken += 1
        wrong: cython.int = symbols[done]
        for i in range(1, size + 1):
            value: cython.short = values[group[i]]
            wrong ^= i * ((value & 1) ^ (value < 0))
        if wrong:
            place: index = group[wrong]
            values[place] += 1 if values[place] < 0 else -1
            if values[place] == 0:
                # The receiver skips zeros, so the symbol goes again into the group as it now is.
                for i in range(wrong, size):
                    group[i] = group[i + 1]
                held = size - 1
                continue
        held = 0
        done += 1
    return done
