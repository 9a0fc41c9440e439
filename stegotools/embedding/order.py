"""Pseudo-random words and orders that no library upgrade can change.

A large image is shuffled itself, since a list of places would take more memory than the image, and
following it misses the cache at every step. Bits are packed for that, and then fit the cache.
"""

from collections.abc import Iterator

import numpy as np
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms
from cryptography.hazmat.primitives.hashes import SHA256, Hash

from ..kernels import shuffle

_CHUNK = 1 << 16
_BLOCK_WORDS = 16


def keystream(seed: bytes, size: int, block: int = 0) -> bytes:
    """Return ChaCha20's output from a 64-byte block on, with key SHA-256(seed) and nonce 0."""
    digest = Hash(SHA256())
    digest.update(seed)
    cipher = algorithms.ChaCha20(digest.finalize(), block.to_bytes(16, "little"))
    return Cipher(cipher, None).encryptor().update(bytes(size))


def permutation(size: int, seed: bytes) -> np.ndarray:
    """Return the numbers below `size`, shuffled by the keystream of `seed`."""
    return shuffle_words(np.arange(size, dtype=np.intc), seed)


def shuffle_words(words: np.ndarray, seed: bytes) -> np.ndarray:
    """Turn a vector of any 32-bit type into words[permutation], in place, and return it."""
    for start, noise in _noise(words.size, seed):
        shuffle.swap_words(words.view(np.uintc), start, noise)
    return words


def shuffled_bits(values: np.ndarray, seed: bytes) -> np.ndarray:
    """Return (values != 0)[permutation] as uint8."""
    return _swapped(values, values.size, seed, backwards=False)


def unshuffled_bits(marks: np.ndarray, size: int, seed: bytes) -> np.ndarray:
    """Return the mask of `size` elements whose shuffle is `marks`, followed by False."""
    return _swapped(marks, size, seed, backwards=True).view(bool)


def _swapped(bits: np.ndarray, size: int, seed: bytes, *, backwards: bool) -> np.ndarray:
    packed = np.zeros(-(-size // 64) * 8, np.uint8)
    packed[: -(-bits.size // 8)] = np.packbits(bits, bitorder="little")
    for start, noise in _noise(size, seed, backwards=backwards):
        shuffle.swap_bits(packed.view("<u8"), start, noise, backwards)
    return np.unpackbits(packed, count=size, bitorder="little")


def _noise(size: int, seed: bytes, *, backwards: bool = False) -> Iterator[tuple[int, np.ndarray]]:
    """Yield the first `size` words of the keystream in pieces, each with its place."""
    for start in range(0, size, _CHUNK)[:: -1 if backwards else 1]:
        data = keystream(seed, 4 * min(_CHUNK, size - start), start // _BLOCK_WORDS)
        yield start, np.frombuffer(data, "<u4").astype(np.uintc, copy=False)
