"""The Gibbs distribution over the changes +1, -1 and 0, whose weights are exp(-slope * cost)."""

import cython
from cython import float as f32
from cython.cimports.libc.math import INFINITY


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _exponent(cost: f32, slope: f32) -> f32:
    """Return slope * cost, at most 40. Free changes get a tiny cost, so any payload has a slope."""
    least: f32 = 1e-30
    most: f32 = 40
    product: f32 = slope * (cost if cost > least else least)
    return product if product < most else most


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _weight(exponent: f32) -> f32:
    """Return exp(-exponent), and exactly 0 from 40 on. Unlike libm's, this one vectorises."""
    log2_e: f32 = 1.44269504
    ln_2: f32 = 0.69314718
    half: f32 = 0.5
    c3: f32 = 1.0 / 6
    c4: f32 = 1.0 / 24
    c5: f32 = 1.0 / 120
    halvings: cython.int = cython.cast(cython.int, exponent * log2_e + half)
    x: f32 = halvings * ln_2 - exponent
    scale: cython.int = (127 - halvings) << 23 if exponent < 40 else 0
    series: f32 = 1 + x * (1 + x * (half + x * (c3 + x * (c4 + x * c5))))
    return series * cython.cast(cython.p_float, cython.address(scale))[0]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _log1p(x: f32) -> f32:
    """Return ln(1 + x) for x in [0, 2], from the series of artanh."""
    one: f32 = 1
    s: f32 = x / (2 + x)
    q: f32 = s * s
    tail: f32 = one / 9 + q * (one / 11 + q * (one / 13 + q * (one / 12)))
    return 2 * s * (one + q * (one / 3 + q * (one / 5 + q * (one / 7 + q * tail))))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _total(values: cython.p_float) -> cython.double:
    """Sum one chunk by halving it, which vectorises and fixes the order of the additions."""
    size: cython.Py_ssize_t = 256
    i: cython.Py_ssize_t
    while size >= 8:
        for i in range(size):
            values[i] += values[size + i]
        size //= 2
    total: cython.double = 0
    for i in range(8):
        total += values[i]
    return total


def moments(plus: cython.const[f32][::1], minus: cython.const[f32][::1], slope: f32) -> tuple:
    """Return the entropy in nats, and the mean and variance of slope * distortion."""
    entropies = cython.declare(f32[512])
    means = cython.declare(f32[512])
    variances = cython.declare(f32[512])
    entropy: cython.double = 0
    mean: cython.double = 0
    variance: cython.double = 0
    start: cython.Py_ssize_t
    i: cython.Py_ssize_t
    for start in range(0, plus.shape[0], 512):
        count: cython.Py_ssize_t = min(512, plus.shape[0] - start)
        for i in range(count):
            up: f32 = _exponent(plus[start + i], slope)
            down: f32 = _exponent(minus[start + i], slope)
            up_weight: f32 = _weight(up)
            down_weight: f32 = _weight(down)
            share: f32 = 1 / (1 + up_weight + down_weight)
            first: f32 = (up * up_weight + down * down_weight) * share
            second: f32 = (up * up * up_weight + down * down * down_weight) * share
            entropies[i] = _log1p(up_weight + down_weight) + first
            means[i] = first
            variances[i] = second - first * first
        for i in range(count, 512):
            entropies[i] = means[i] = variances[i] = 0
        entropy += _total(entropies)
        mean += _total(means)
        variance += _total(variances)
    return entropy, mean, variance


def probabilities(costs: cython.const[f32][:, ::1], slope: f32, out: f32[:, ::1]) -> None:
    """Write the probabilities of +1 and -1 for costs of shape (2, n)."""
    i: cython.Py_ssize_t
    for i in range(costs.shape[1]):
        up_weight: f32 = _weight(_exponent(costs[0, i], slope))
        down_weight: f32 = _weight(_exponent(costs[1, i], slope))
        share: f32 = 1 / (1 + up_weight + down_weight)
        out[0, i] = up_weight * share
        out[1, i] = down_weight * share


def draw(
    plus: cython.const[f32][::1],
    minus: cython.const[f32][::1],
    slope: f32,
    noise: cython.const[cython.uint][::1],
    changes: cython.schar[::1],
) -> None:
    """Write one random change for each element, from 32 uniform bits each."""
    unit: f32 = 1.0 / 2147483648.0
    half: f32 = 0.5
    i: cython.Py_ssize_t
    for i in range(plus.shape[0]):
        up_weight: f32 = _weight(_exponent(plus[i], slope))
        down_weight: f32 = _weight(_exponent(minus[i], slope))
        uniform: f32 = (cython.cast(cython.int, noise[i] >> 1) + half) * unit
        point: f32 = uniform * (1 + up_weight + down_weight)
        changes[i] = 2 * (point < up_weight) - (point < up_weight + down_weight)


def upper_costs(near: cython.const[f32][::1], far: f32[::1], slope: f32) -> None:
    """Turn the costs of the far changes into the log odds against making them."""
    most: f32 = 1e6
    i: cython.Py_ssize_t
    for i in range(far.shape[0]):
        odds: f32 = slope * far[i] + _log1p(_weight(_exponent(near[i], slope)))
        capped: f32 = odds if odds < most else most
        far[i] = capped if far[i] < INFINITY else far[i]
