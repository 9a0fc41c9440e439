"""Search for the columns of stegotools/embedding/submatrices.py, and print them.

The columns are part of the message format: new ones would need a new format version.

A row of width w uses the first w columns, so they are chosen greedily: the best pair, then the
best third column for that pair, and so on. Candidates race on random costs and messages, and the
slower half drops out while the test doubles in length.
"""

import numpy as np

from stegotools.embedding import stc
from stegotools.embedding.sender import find_slope
from stegotools.kernels import trellis

WIDEST = 20
CANDIDATES = 64
ELEMENTS = 40_000


def main():
    for height in stc.HEIGHTS:
        print(f"{height}: {search(height, np.random.default_rng(height))},", flush=True)


def search(height, rng):
    pool = 1 << height - 1 | np.arange(1 << height - 2) << 1 | 1
    pairs = [tuple(rng.choice(pool, 2, replace=False).tolist()) for _ in range(2 * CANDIDATES)]
    best = race(pairs, height, rng)
    while len(best) < WIDEST:
        fresh = rng.permutation(np.setdiff1d(pool, best))[:CANDIDATES].tolist()
        best = race([(*best, column) for column in fresh], height, rng)
    return best


def race(candidates, height, rng):
    width, elements = len(candidates[0]), ELEMENTS
    while len(candidates) > 1:
        rows = elements // width
        # Costs that spread over two decades, as those of photographs do.
        costs = rng.lognormal(sigma=1.0, size=rows * width).astype(np.float32)
        costs *= find_slope(np.stack([costs, np.full_like(costs, np.inf)]), rows)
        target = rng.integers(2, size=rows, dtype=np.uint8)
        bounds = stc.matrix(costs.size, rows, height).bounds
        candidates.sort(key=lambda columns: distortion(columns, costs, target, bounds, height))
        candidates, elements = candidates[: len(candidates) // 2], 2 * elements
    return candidates[0]


def distortion(columns, costs, target, bounds, height):
    flips = np.zeros(costs.size, np.uint8)
    trellis.search(costs, target, bounds, np.array(columns, np.ulonglong), height, flips)
    return costs[flips == 1].sum(dtype=np.float64)
