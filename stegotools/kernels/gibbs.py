"""The Gibbs distribution over the changes +1, -1 and 0, whose weights are exp(-slope * cost)."""

import cython
from cython import float as f32

# Variables, not literals: the compiler would branch on a known limit, and then not vectorise.
LEAST_COST = cython.declare(f32, 1e-30)  # Even free changes cost this, so any payload has a slope.
NEVER = cython.declare(f32, 40)  # The exponent from which a weight is exactly 0.


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _f(literal: f32) -> f32:
    """Return a literal as float32. Cython takes it for a double, and widens all that it meets."""
    return literal


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _exponent(cost: f32, slope: f32) -> f32:
    product: f32 = slope * (cost if cost > LEAST_COST else LEAST_COST)
    return product if product < NEVER else NEVER


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _weight(exponent: f32) -> f32:
    """Return exp(-exponent). Unlike libm's, this one vectorises."""
    halvings: cython.int = cython.cast(cython.int, exponent * _f(1.44269504) + _f(0.5))
    x: f32 = halvings * _f(0.69314718) - exponent
    scale: cython.int = (127 - halvings) << 23 & -(exponent < NEVER)
    tail: f32 = _f(1.0 / 6) + x * (_f(1.0 / 24) + x * _f(1.0 / 120))
    series: f32 = _f(1) + x * (_f(1) + x * (_f(0.5) + x * tail))
    return series * cython.cast(cython.p_float, cython.address(scale))[0]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _log1p(x: f32) -> f32:
    """Return ln(1 + x) for x in [0, 2], from the series of artanh."""
    s: f32 = x / (_f(2) + x)
    q: f32 = s * s
    tail: f32 = _f(1.0 / 9) + q * (_f(1.0 / 11) + q * (_f(1.0 / 13) + q * _f(1.0 / 12)))
    return (s + s) * (_f(1) + q * (_f(1.0 / 3) + q * (_f(1.0 / 5) + q * (_f(1.0 / 7) + q * tail))))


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
            share: f32 = _f(1) / (_f(1) + up_weight + down_weight)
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
        share: f32 = _f(1) / (_f(1) + up_weight + down_weight)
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
    i: cython.Py_ssize_t
    for i in range(plus.shape[0]):
        up_weight: f32 = _weight(_exponent(plus[i], slope))
        down_weight: f32 = _weight(_exponent(minus[i], slope))
        uniform: f32 = (cython.cast(cython.int, noise[i] >> 1) + _f(0.5)) * _f(2.0**-31)
        point: f32 = uniform * (_f(1) + up_weight + down_weight)
        changes[i] = 2 * (point < up_weight) - (point < up_weight + down_weight)


def upper_costs(near: cython.const[f32][::1], far: f32[::1], slope: f32) -> None:
    """Turn the far changes' exponents into the log odds against making them."""
    i: cython.Py_ssize_t
    for i in range(far.shape[0]):
        far[i] += _log1p(_weight(_exponent(near[i], slope)))
