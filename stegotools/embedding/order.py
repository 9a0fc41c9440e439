"""Pseudo-random words and permutations that no library upgrade can change."""

from collections.abc import Callable

import numpy as np
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms
from cryptography.hazmat.primitives.hashes import SHA256, Hash

from ..kernels import shuffle

_CHUNK = 1 << 16


def keystream(seed: bytes) -> Callable[[int], bytes]:
    """Return a reader of ChaCha20's output, with key SHA-256(seed) and counter and nonce 0."""
    digest = Hash(SHA256())
    digest.update(seed)
    cipher = Cipher(algorithms.ChaCha20(digest.finalize(), bytes(16)), None).encryptor()
    return lambda size: cipher.update(bytes(size))


def permutation(size: int, seed: bytes) -> np.ndarray:
    """Return the numbers below `size`, shuffled by the keystream of `seed`."""
    read = keystream(seed)
    order = np.empty(size, np.intc)
    for start in range(0, size, _CHUNK):
        noise = np.frombuffer(read(4 * min(_CHUNK, size - start)), "<u4")
        shuffle.extend(order, start, noise.astype(np.uintc, copy=False))
    return order
