"""The cost models and criteria of Filler and Fridrich (2011), one element at a time."""

from itertools import combinations, permutations

import numpy as np
from scipy.fft import dctn, idctn
from scipy.ndimage import convolve

LINES = [(0, 1), (1, 0), (1, 1), (1, -1)]


def each_change(cover, cost, lowest, highest):
    costs = np.full((2, *cover.shape), np.inf)
    for direction, i, j in np.ndindex(costs.shape):
        changed = int(cover[i, j]) + (1, -1)[direction]
        if lowest <= changed <= highest:
            costs[direction, i, j] = cost(i, j, int(cover[i, j]), changed)
    return costs


def values_at(cover, places):
    height, width = cover.shape
    return [int(cover[i, j]) for i, j in places if 0 <= i < height and 0 <= j < width]


def around(cover, i, j):
    places = [(i + a, j + b) for a in (-1, 0, 1) for b in (-1, 0, 1) if a or b]
    return values_at(cover, places)


def square(theta, delta, *differences):
    if max(map(abs, differences)) > delta:
        return theta[-1] ** 2
    cube = theta[:-1].reshape([2 * delta + 1] * len(differences))
    return cube[tuple(difference + delta for difference in differences)] ** 2


def equation_5(cover, theta):
    def cost(i, j, x, y):
        near = around(cover, i, j)
        return sum(1 / (1 + theta * abs(z - x)) + 1 / (1 + theta * abs(z - y)) for z in near)

    return each_change(cover, cost, 0, 255)


def equation_12(cover, theta, delta):
    def cost(i, j, x, y):
        near = around(cover, i, j)
        return sum(square(theta, delta, z - x) + square(theta, delta, z - y) for z in near)

    return each_change(cover, cost, 0, 255)


def equation_13(cover, theta, delta, order):
    def vectors(i, j, z):
        for down, right in LINES:
            for place in range(order + 1):
                steps = range(-place, order + 1 - place)
                line = values_at(cover, [(i + k * down, j + k * right) for k in steps])
                if len(line) == order + 1:
                    line[place] = z
                    yield [line[k] - line[k + 1] for k in range(order)]

    def cost(i, j, x, y):
        return sum(square(theta, delta, *d) for z in (x, y) for d in vectors(i, j, z))

    return each_change(cover, cost, 0, 255)


def equation_14(cover, theta, delta, *, modes=1, after=False):
    def cost(i, j, x, y):
        if i % 8 == j % 8 == 0:
            return np.inf
        parts = theta.reshape(modes, -1, 2 * delta + 2)[(i % 8 * 8 + j % 8) % modes]
        return sum(
            square(part, delta, value - z)
            for part, k in zip(parts, (8, 1), strict=False)
            for z in values_at(cover, [(i + k, j), (i, j + k), (i - k, j), (i, j - k)])
            for value in ((x, y) if after else (x,))
        )

    return each_change(cover, cost, -1023, 1023)


def tuned_factors(cover, theta, table):
    def blockwise(function, plane):
        rows, columns = (range(0, side, 8) for side in plane.shape)
        return np.block([[function(plane[i : i + 8, j : j + 8]) for j in columns] for i in rows])

    pixels = blockwise(lambda block: idctn(block * table, norm="ortho"), cover)
    blurred = convolve(pixels, np.outer([1, 2, 1], [1, 2, 1]) / 16, mode="nearest")
    pulls = blockwise(lambda block: dctn(block, norm="ortho") / table, blurred) - cover
    by_value, by_pull, by_count = theta[64:].reshape(3, 4, 7)

    def factor(i, j, x, y):
        band = min((i % 8 + j % 8) // 2, 3)
        count = np.count_nonzero(cover[i - i % 8 :, j - j % 8 :][:8, :8].ravel()[1:])
        pull = pulls[i, j] * (y - x)
        return (
            theta[i % 8 * 8 + j % 8]
            * by_value[band, 3 + np.clip(x * (y - x), -3, 3)]
            * by_pull[band, sum(pull > edge for edge in (-0.3, -0.1, -0.03, 0.03, 0.1, 0.3))]
            * by_count[band, sum(count >= edge for edge in (1, 2, 4, 7, 12, 20))]
        ) ** 2

    return each_change(cover, factor, -1023, 1023)


def equation_9(covers, stegos, gamma):
    def k(a, b):
        return np.exp(-gamma * np.sum((a - b) ** 2))

    c, s, n = covers, stegos, len(covers)
    return sum(
        k(c[i], c[j]) - k(c[i], s[j]) + k(s[i], s[j]) - k(s[i], c[j])
        for i, j in permutations(range(n), 2)
    ) / (n * (n - 1))


def mean_over_partitions(covers, stegos, gamma):
    scale, everyone = covers.std(axis=0, ddof=1), set(range(len(covers)))
    return np.mean(
        [
            equation_9(covers[list(half)] / scale, stegos[list(others)] / scale, gamma)
            for half in combinations(everyone, len(covers) // 2)
            for others in permutations(everyone - set(half))
        ]
    )
