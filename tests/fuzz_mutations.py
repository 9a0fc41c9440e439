"""Random changes to bytes, lists, JSON values and arrays, and what a target of the fuzzer is."""

import json
import math
import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

EDGES = [*range(17), *(2**k + d for k in (5, 7, 8, 12, 15, 16, 24, 31, 32, 63) for d in (-1, 0))]
REALS = [0.0, -0.0, -1.0, 0.5, 1e-320, 1e-30, 1e12, 3e38, 1e200, 1.7e308, math.inf, math.nan]
TEXTS = ["", ".", "..", "../up", "a/../../up", "a/", "a\0b", "a\nb", "\ud800", "\udc80", "é" * 300]
OTHERS = [None, True, False, [], {}, [[]], [None], {"": {}}, 10**30, 10**400, -1]
DTYPES = ["?", "u1", "i1", ">i2", "i8", "u8", "f2", "f4", ">f4", "f8", ">f8", "g", "c8", "S2"]


class Target(NamedTuple):
    seeds: list
    mutate: Callable  # From a random generator and a seed to the bytes of an input.
    parse: Callable  # Uses those bytes as far as a tool would.
    pack: Callable = bytes  # From a seed to its valid file.
    megabytes: int = 256
    thinning: int = 1  # A slow target takes one input where the others take so many.

    def samples(self):
        return map(self.pack, self.seeds)


def repeated(mutate):
    """Return a mutation that applies another once, and sometimes several times."""

    def mutate_often(rng, value):
        for _ in range(rng.choice([1, 1, 1, 2, 2, 4])):
            value = mutate(rng, value)
        return value

    return mutate_often


def damaged(rng, data, within=None):
    """Change bytes at one place, among the first `within` if that is given."""
    at = rng.randrange(min(len(data), within or len(data)) or 1)
    old, length = int.from_bytes(data[at : at + 1]), rng.choice([1, 1, 2, 4, 8, 30])
    match rng.randrange(12):
        case 0 | 1:
            new, length = bytes([old ^ 1 << rng.randrange(8)]), 1
        case 2 | 3:
            new, length = bytes([(old + rng.choice([-16, -2, -1, 1, 2, 16])) % 256]), 1
        case 4 | 5 | 6:
            new = (rng.choice(EDGES) % 256**length).to_bytes(length, rng.choice(["big", "little"]))
        case 7:
            new = rng.randbytes(length)
        case 8:
            new = b""
        case 9:
            new, length = data[rng.randrange(len(data) or 1) :][:length], rng.choice([0, length])
        case 10:
            new, length = rng.choice([b"", bytes(40), data]), len(data)
        case 11:
            new, length = rng.choice([b"\0", b"\xff", b"\n", b"[", b"9"]) * length**2, 0
    return data[:at] + new + data[at + length :]


def renumbered(rng, text, within=None):
    """Replace one decimal number in a text."""
    if numbers := list(re.finditer(rb"\d+", text[:within])):
        start, stop = rng.choice(numbers).span()
        return text[:start] + b"%d" % (rng.choice(EDGES) * rng.choice([1, 1, 1, -1])) + text[stop:]
    return text


def reshaped(rng, data, within=None):
    """Give an NPY file another shape, and data that fits it if that is small."""
    shape = [rng.choice([*EDGES, 0, 0, 1, True, -1]) for _ in range(rng.randrange(4))]
    shape = tuple(shape + [1] * rng.choice([0, 0, 0, 70]))
    header = repr({"descr": "<f4", "fortran_order": rng.random() < 0.5, "shape": shape}).encode()
    return (
        data[:8] + len(header).to_bytes(2, "little") + header + bytes(4 * math.prod(shape) % 4096)
    )


def rearranged(rng, parts, others=()):
    """Drop, repeat or move one of a list's parts, or add one of `others`."""
    parts = list(parts)
    new = [rng.choice([*others] or parts)] if parts or others else []
    if parts and rng.random() < 0.5:
        new = [parts.pop(rng.randrange(len(parts)))] * rng.randrange(2)
    at = rng.randint(0, len(parts))
    return parts[:at] + new + parts[at:]


def with_one(rng, parts, mutate):
    """Mutate one value of a list or dict."""
    parts = parts.copy()
    if parts:
        key = rng.choice(list(parts) if isinstance(parts, dict) else range(len(parts)))
        parts[key] = mutate(rng, parts[key])
    return parts


def altered(rng, value, words=()):
    """Change a JSON value somewhere inside: its content, or its type. `words` are likely texts."""
    draw = rng.random()
    if value and isinstance(value, dict | list) and draw < 0.95:
        if draw < 0.85:
            return with_one(rng, value, lambda rng, part: altered(rng, part, words))
        return type(value)(rearranged(rng, value.items() if isinstance(value, dict) else value))
    if isinstance(value, str) and draw < 0.6:
        return rng.choice(rng.choice([TEXTS, words or TEXTS]))
    if isinstance(value, float) and draw < 0.7:
        return rng.choice(REALS) * rng.choice([1, -1])
    return rng.choice(rng.choice([EDGES, REALS, TEXTS, OTHERS, OTHERS, [[value], str(value)]]))


def as_text(rng, value):
    """Return a value as JSON, now and then damaged, or saved as other programs do."""
    text = json.dumps(value)
    match rng.randrange(16):
        case 0:
            return text.encode(rng.choice(["utf-8-sig", "utf-16", "utf-32"]))
        case 1 | 2:
            return damaged(rng, text.encode())
        case 3:
            depth = rng.choice([9, 200, 480, 950, 5000])
            nested = "[" * depth + "]" * depth
            return with_value(rng, text, nested).encode()
    return text.encode()


def with_value(rng, text, new):
    values = list(re.finditer(r'(?<=: )("[^"]*"|[\w.]+)', text))
    start, stop = rng.choice(values).span() if values else (0, len(text))
    return text[:start] + new + text[stop:]


def deformed(rng, array):
    """Change an array's type, shape or values."""
    with np.errstate(all="ignore"):
        match rng.randrange(5) if array.dtype.kind in "biuf" else 1:
            case 0:
                return array.astype(rng.choice(DTYPES))
            case 1:
                views = [array.T, array[None], array.ravel(), array.ravel()[:0]]
                return rng.choice([*views, np.atleast_1d(array)[1:], np.zeros((), array.dtype)])
        array = array.copy()
        value = np.array(rng.choice(REALS if array.dtype.kind == "f" else EDGES[:-1]))
        place = rng.choice([slice(None), rng.randrange(array.size or 1)])
        if array.size:
            array.flat[place] = (value * rng.choice([1, 1, -1])).astype(array.dtype)
        return array
