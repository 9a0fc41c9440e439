"""Pairs of cover and stego tiles, which worker processes make while a network trains."""

import mmap
import multiprocessing
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.random import Generator
from shipped_covers import Covers

from stegotools.costs.hill import hill
from stegotools.costs.juniward import juniward
from stegotools.costs.suniward import suniward
from stegotools.costs.uerd import uerd
from stegotools.costs.wow import wow
from stegotools.detectors.attacks.tile_network import TILE
from stegotools.embedding.coefficients import nonzero_ac
from stegotools.embedding.f5 import f5, nsf5
from stegotools.embedding.lsb import lsbm
from stegotools.embedding.sender import simulate
from stegotools.errors import StegError

# For each scheme: the network's class, the share of the pairs, and the range of rates.
# `jpeg_net` takes the last class for nsF5.
SCHEMES = {
    "jpeg": {
        "juniward": ("juniward", 48, 0.12, 0.6),
        "uerd": ("uerd", 28, 0.08, 0.55),
        "nsf5": ("nsf5", 16, 0.05, 0.5),
        "f5": ("nsf5", 8, 0.05, 0.4),
    },
    "colour": {
        "lsbm": ("lsbm", 38, 0.03, 0.6),
        "swaps": ("lsbm", 7, 0.03, 0.6),
        "hill": ("hill", 41, 0.05, 0.6),
        "suniward": ("hill", 8, 0.05, 0.6),
        "wow": ("hill", 6, 0.05, 0.6),
    },
    "grey": {
        "lsbm": ("lsbm", 42, 0.05, 0.7),
        "hill": ("hill", 38, 0.15, 0.7),
        "suniward": ("hill", 12, 0.15, 0.7),
        "wow": ("hill", 8, 0.15, 0.7),
    },
}
_COSTS = {"hill": hill, "suniward": suniward, "wow": wow, "juniward": juniward, "uerd": uerd}
_SLOTS = 128  # Pairs that a worker may be ahead.


def classes(kind: str) -> list[str]:
    return list(dict.fromkeys(name for name, *_ in SCHEMES[kind].values()))


def stego_of(
    cover: np.ndarray, table: np.ndarray | None, scheme: str, rate: float, rng: Generator
) -> np.ndarray:
    """Embed at a rate per sample or, given a table, per non-zero AC coefficient."""
    bits = rate * (cover.size if table is None else nonzero_ac(cover))
    if scheme in _COSTS:
        costs = _COSTS[scheme](cover) if table is None else _COSTS[scheme](cover, table=table)
        return simulate(cover, costs, bits, rng)
    return {"lsbm": lsbm, "f5": f5, "nsf5": nsf5, "swaps": _swaps}[scheme](cover, bits, rng)


def _swaps(cover: np.ndarray, bits: float, rng: Generator) -> np.ndarray:
    """Give some pixels a nearby colour, as Steghide does in a BMP."""
    pixels = cover.reshape(-1, cover.shape[2]).astype(np.int16)
    places = rng.integers(len(pixels), size=int(bits / 6))
    pixels[places] += np.rint(rng.normal(0, rng.uniform(0.6, 1.5), (len(places), 3))).astype("h")
    return pixels.clip(0, 255).astype(np.uint8).reshape(cover.shape)


class Feed:
    """Forked workers, each of which fills a ring of pairs in shared memory."""

    def __init__(self, data: Path, kind: str, workers: int) -> None:
        shape = (TILE, TILE, 3 if kind == "colour" else 1)
        fields = {
            "cover": (np.int16 if kind == "jpeg" else np.uint8, shape),
            "changes": (np.int8, shape),
            "table": (np.float32, (64,)),
            "label": (np.int64, ()),
        }
        self.rings = {
            name: _shared((workers, _SLOTS, *item), dtype) for name, (dtype, item) in fields.items()
        }
        self.made, self.taken = _shared((2, workers), np.int64)
        self.boost = _shared((), np.float64)  # Raises all rates, early in training.
        fork = multiprocessing.get_context("fork")
        for worker in range(workers):
            fork.Process(target=self._work, args=(data, kind, worker), daemon=True).start()

    def fresh(self) -> Iterator[dict[str, np.ndarray]]:
        """Yield the pairs that are ready, in runs. Each is valid until the next is asked for."""
        for worker, made in enumerate(self.made.copy()):
            while (count := made - self.taken[worker]) > 0:
                start = self.taken[worker] % _SLOTS
                run = slice(start, min(start + count, _SLOTS))
                yield {name: ring[worker, run] for name, ring in self.rings.items()}
                self.taken[worker] += run.stop - run.start

    def _work(self, data: Path, kind: str, worker: int) -> None:
        covers = Covers(data, kind, worker, len(self.made))
        while multiprocessing.parent_process().is_alive():
            if self.made[worker] - self.taken[worker] == _SLOTS:
                time.sleep(0.01)
                continue
            with suppress(StegError):  # The tile has no room for the payload.
                for name, value in self._pair(covers, kind).items():
                    self.rings[name][worker, self.made[worker] % _SLOTS] = value
                self.made[worker] += 1

    def _pair(self, covers: Covers, kind: str) -> dict[str, np.ndarray | int]:
        rng, schemes = covers.rng, SCHEMES[kind]
        shares = np.array([share for _, share, _, _ in schemes.values()])
        scheme = str(rng.choice(list(schemes), p=shares / shares.sum()))
        name, _, low, high = schemes[scheme]
        rate = rng.uniform(low**0.7, high**0.7) ** (1 / 0.7)
        rate += self.boost * (0.6 if name in _COSTS else 0.2)
        cover, table = covers.coefficients() if kind == "jpeg" else (covers.pixels(), None)
        plane = cover.squeeze()
        changes = stego_of(plane, table, scheme, float(rate), rng).astype(np.int16) - plane
        return {
            "cover": np.atleast_3d(cover),
            "changes": np.atleast_3d(changes),
            "table": 1 if table is None else table.ravel(),
            "label": classes(kind).index(name),
        }


def _shared(shape: tuple[int, ...], dtype: type) -> np.ndarray:
    memory = mmap.mmap(-1, int(np.prod(shape)) * np.dtype(dtype).itemsize)
    return np.frombuffer(memory, dtype).reshape(shape)
