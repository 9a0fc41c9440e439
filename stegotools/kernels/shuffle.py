"""The Fisher-Yates shuffle, in place: element i trades places with one of those up to it.

Each call takes the steps from `start` on, one for each word of noise.
"""

import cython
from cython import Py_ssize_t as index
from cython import uint
from cython import ulonglong as word


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _partner(i: index, noise: word) -> index:
    return noise * (i + 1) >> 32


def swap_words(words: uint[::1], start: index, noise: cython.const[uint][::1]) -> None:
    i: index
    for i in range(start, start + noise.shape[0]):
        j: index = _partner(i, noise[i - start])
        words[i], words[j] = words[j], words[i]


def swap_bits(
    packed: word[::1], start: index, noise: cython.const[uint][::1], backwards: cython.bint
) -> None:
    """Shuffle bits, packed from the lowest on. The same steps, taken `backwards`, undo it.

    `start` is a multiple of 64. The word that holds bit i stays in a register for all its steps.
    """
    count: index = (noise.shape[0] + 63) // 64
    turn: index
    step: index
    for turn in range(count):
        first: index = 64 * (count - 1 - turn if backwards else turn)
        steps: index = min(64, noise.shape[0] - first)
        home: index = (start + first) >> 6
        own: word = packed[home]
        changes: word = 0  # Kept apart, so that no step waits for the one before.
        for step in range(steps):
            bit: index = steps - 1 - step if backwards else step
            j: index = _partner(start + first + bit, noise[first + bit])
            if j >> 6 == home:
                own, changes = own ^ changes, 0
                differ: word = (own >> bit ^ own >> (j & 63)) & 1
                own ^= differ << (j & 63)
            else:
                other: word = packed[j >> 6]
                differ = (own >> bit ^ other >> (j & 63)) & 1
                packed[j >> 6] = other ^ differ << (j & 63)
            changes ^= differ << bit
        packed[home] = own ^ changes
