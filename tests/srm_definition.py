"""SRM and maxSRMd2 as the papers define them: one residual, one step and one scan at a time."""

import itertools

import numpy as np
from scipy.signal import correlate2d

STRAIGHT = [[(0, 0), (0, 1), (0, 2), (0, 3)]]
D2 = [[(0, 0), (0, 1), (1, 2), (1, 3)], [(1, 0), (1, 1), (0, 2), (0, 3)]]

KB = np.array([[-1, 2, -1], [2, -4, 2], [-1, 2, -1]])
KV = np.array([[-1, 2, -2, 2, -1], [2, -6, 8, -6, 2], [-2, 8, -12, 8, -2]])[[0, 1, 2, 1, 0]]


def ring(line):
    """Return a line filter pointing right, then turned anticlockwise by 45 degrees each time."""
    right = np.zeros((len(line), len(line)), int)
    right[len(line) // 2] = line
    return [np.rot90(f, turn) for turn in range(4) for f in (right, np.flipud(np.diag(line)))]


def halves(square):
    right = square * (np.arange(len(square)) >= len(square) // 2)
    return {2 * turn: np.rot90(right, turn) for turn in range(4)}


# One group of each minmax submodel's scan along rows, as places on the ring. Mirrors give the rest.
ODD = {"22h": [0, 4], "22v": [2, 6], "24": [0, 2], "34h": [0, 2, 4], "34v": [2, 0, 6]}
ODD |= {"41": [0, 2, 4, 6], "34": [0, 1, 2], "48h": [0, 1, 2, 3], "48v": [7, 0, 1, 2]}
ODD |= {"54": [7, 0, 1, 2, 3]}
EVEN = {"21": [0, 2], "41": [0, 1, 2, 3], "32": [0, 1, 2], "24h": [0, 1], "24v": [1, 2]}
EDGE = {"24": [0, 2], "22h": [2, 6], "22v": [0, 4], "41": [0, 2, 4, 6]}
FAMILIES = {  # The order, the filters, the minmax groups, and the spam residuals of each half.
    "s1": (1, ring([0, -1, 1]), ODD, "14", [0], [2]),
    "s2": (2, ring([1, -2, 1]), EVEN, "12", [0], [2]),
    "s3": (3, ring([0, 1, -3, 3, -1]), ODD, "14", [0], [2]),
    "s3x3": (4, halves(KB), EDGE, "14", [2, 6], [0, 4]),
    "s5x5": (12, halves(KV), EDGE, "14", [2, 6], [0, 4]),
}


def classes(signs):
    """Return the matrix that merges each bin with its reverse, and with these multiples of both."""
    bins = list(itertools.product(range(-2, 3), repeat=4))
    orbits = [
        frozenset(tuple(sign * v for v in b[::way]) for sign in signs for way in (1, -1))
        for b in bins
    ]
    ordered = dict.fromkeys([orbits[312], *orbits] if -1 in signs else orbits)
    return np.array([[b in orbit for b in bins] for orbit in ordered], float)


MINMAX, SPAM = classes([1]), classes([1, -1])


def mirrors(filters):
    """Return the distinct mirror images of a group of filters."""
    images = [[f[::down, ::right] for f in filters] for down in (1, -1) for right in (1, -1)]
    return list({frozenset(f.tobytes() for f in group): group for group in images}.values())


def by_definition(pixels, probabilities=None, steps=(1, 1.5, 2)):
    """Return each submodel by name: of maxSRMd2 if there are probabilities, else of SRM."""
    scans = STRAIGHT if probabilities is None else D2
    weights = np.atleast_3d(np.ones(pixels.shape) if probabilities is None else probabilities)
    channels = np.moveaxis(np.atleast_3d(pixels).astype(float), 2, 0)
    known = {}

    def quantised(f, step):
        if (key := (f.tobytes(), step)) not in known:
            residual = np.dstack([correlate2d(c, f, "valid") for c in channels]) / step
            known[key] = (np.sign(residual) * np.floor(abs(residual) + 0.500005)).clip(-2, 2)
        return known[key].astype(int)

    def frequencies(groups, combine, step, axis):
        counts = np.zeros((5, 5, 5, 5))
        for group, scan in itertools.product(groups, scans):
            plane = combine([quantised(f, step) for f in group], axis=0)
            margin = len(group[0]) // 2
            centres = weights[margin:-margin, margin:-margin]
            if axis:
                plane, centres = plane.swapaxes(0, 1), centres.swapaxes(0, 1)
            rows, columns = np.subtract(plane.shape[:2], np.max(scan, axis=0))
            four = [np.s_[y : y + rows, x : x + columns] for y, x in scan]
            largest = np.max([centres[at] for at in four], axis=0).astype(float)
            np.add.at(counts, tuple(plane[at] + 2 for at in four), largest)
        return counts.ravel() / counts.sum()

    def both(along_rows, along_columns, combine, step):
        rows = frequencies(along_rows, combine, step, 0)
        return rows + frequencies(along_columns, combine, step, 1)

    features = {}
    for q in steps:
        suffix = {1: "q1", 1.5: "q15", 2: "q2"}[q]
        squares = [both([[f]], [[f]], np.min, c * q) for f, c in [(KB, 4), (KV, 12)]]
        features[f"s35_spam11_{suffix}"] = np.concatenate([SPAM @ s for s in squares])
        for family, (order, filters, minmax, number, one, other) in FAMILIES.items():
            if (order, q) == (1, 1.5):
                continue
            for name, places in minmax.items():
                groups = mirrors([filters[place] for place in places])
                turned = [[f.T for f in group] for group in groups]
                low, high = (both(groups, turned, pick, order * q) for pick in (np.min, np.max))
                features[f"{family}_minmax{name}_{suffix}"] = MINMAX @ (low + high[::-1])
            h, v = ([[filters[place]] for place in places] for places in (one, other))
            spams = [SPAM @ both(*sets, np.min, order * q) for sets in [(h, v), (v, h)]]
            features[f"{family}_spam{number}hv_{suffix}"] = np.concatenate(spams)
    return features
