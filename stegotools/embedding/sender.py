"""The payload-limited optimal sender (Filler, Fridrich 2010).

Among all ways to carry a payload, the one of least expected distortion changes each element
with probability proportional to exp(-slope * cost). The literature calls the slope lambda.
"""

import math
from collections.abc import Callable

import numpy as np

from ..checks import check_bits, check_elements
from ..errors import StegError
from ..kernels import gibbs
from ..threads import map_chunks
from .clustering import in_stages
from .sampling import Seed

_LOG_SLOPES = (-87.0, 75.0)  # What float32 can tell apart.
_SAMPLE_SIZE = 4096
TOLERANCE = 1e-5
_CHUNK = 1 << 16

# Maps a slope to a quantity that falls as the slope rises, and to -d quantity / d log(slope).
Curve = Callable[[float], tuple[float, float]]


def allowed_costs(cover: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """Check costs against their cover; return them as C-ordered float32.

    A change that would leave the range of the cover's type is forbidden, whatever its cost.
    """
    check_elements(cover)
    if costs.shape != (2, *cover.shape):
        raise StegError(f"costs have shape {costs.shape}, but the cover needs {(2, *cover.shape)}")
    flat, values, limits = _checked(costs), cover.reshape(-1), np.iinfo(cover.dtype)
    ends = ((0, limits.max), (1, limits.min))

    def leaves_range(chunk: slice) -> bool:
        return any(np.isfinite(flat[way, chunk][values[chunk] == end]).any() for way, end in ends)

    if any(map_chunks(leaves_range, cover.size)):
        flat = flat.copy() if np.may_share_memory(flat, costs) else flat
        for way, end in ends:
            flat[way, values == end] = np.inf
    return flat.reshape(costs.shape)


def max_payload(costs: np.ndarray) -> float:
    """Return the entropy in bits when every allowed change is as likely as none."""
    flat = np.ascontiguousarray(costs, np.float32).reshape(2, -1)
    both, one = _summed(gibbs.count_allowed, flat)
    return both * math.log2(3) + one


def find_slope(costs: np.ndarray, bits: float, tolerance: float = TOLERANCE) -> float:
    """Return the slope at which checked costs (2, n) carry `bits`, to a relative tolerance."""
    available = max_payload(costs)
    if not 0 <= bits <= available * (1 + TOLERANCE):
        raise StegError(f"the payload is {bits:.0f} bits, but the costs allow {int(available)}")
    if bits == 0:
        return math.inf
    # A sample brings the search so close that about three passes over all costs finish it.
    sample = np.ascontiguousarray(costs[:, :: costs.shape[1] // _SAMPLE_SIZE | 1])
    share = sample.size / costs.size
    guess = _solve(_entropy(sample), min(bits * share, 0.999 * max_payload(sample)), 1.0)
    return _solve(_entropy(costs), bits, guess, tolerance)


def payload_at_distortion(costs: np.ndarray, distortion: float) -> float:
    """Return the most bits that checked costs of shape (2, n) carry at an expected distortion."""

    def curve(slope: float) -> tuple[float, float]:
        _, mean, variance = _summed(gibbs.moments, costs, slope)
        return mean / slope, variance / slope

    return _entropy(costs)(_solve(curve, distortion, 1.0))[0]


def binary_entropy(log_odds: np.ndarray) -> float:
    """Return the entropy in bits of independent bits with these float32 log odds, of any sign."""
    never = np.full(min(log_odds.size, _CHUNK), np.inf, np.float32)
    chunks = (np.abs(log_odds[at : at + _CHUNK]) for at in range(0, log_odds.size, _CHUNK))
    return sum(gibbs.moments(chunk, never, 1.0)[0] for chunk in chunks) / math.log(2)


def change_probabilities(costs: np.ndarray, bits: float) -> np.ndarray:
    """Return the probabilities of +1 and -1 that carry `bits`, in the shape of `costs`.

    >>> cover = stegotools.read_pixels("cover.png").samples
    >>> stegotools.change_probabilities(stegotools.hill(cover), 0.4 * cover.size).shape
    (2, 96, 128)
    """
    check_bits(bits)
    flat = _checked(costs)
    probabilities = np.empty_like(flat)
    gibbs.probabilities(flat, find_slope(flat, bits), probabilities)
    return probabilities.reshape(costs.shape)


def simulate(
    cover: np.ndarray, costs: np.ndarray, bits: float, rng: Seed = None, *, cluster: bool = False
) -> np.ndarray:
    """Return the stego that a perfect code would make for a random payload of `bits`.

    `costs` has shape (2, *cover.shape): +1 first, then -1, and `inf` where forbidden.

    Args:
        cover: Pixels, coefficients or other integers.
        rng: A seed or a generator. None draws a fresh seed.
        cluster: Whether neighbouring pixels tend to change the same way.

    >>> cover = stegotools.read_pixels("cover.png").samples
    >>> stegotools.simulate(cover, stegotools.hill(cover), 0.4 * cover.size, rng=0).shape
    (96, 128)
    """
    check_bits(bits)
    costs = allowed_costs(cover, costs)
    source = np.random.default_rng(rng).bit_generator

    def draw(stage: int, part: np.ndarray, part_costs: np.ndarray) -> np.ndarray:
        flat = part_costs.reshape(2, -1)
        slope = find_slope(flat, bits * part.size / cover.size)
        changes = np.empty(part.size, np.int8)
        for start in range(0, part.size, _CHUNK):
            chunk = slice(start, start + _CHUNK)
            noise = source.random_raw((changes[chunk].size + 1) // 2).view(np.uint32)
            gibbs.draw(flat[0, chunk], flat[1, chunk], slope, noise, changes[chunk])
        return part + changes.reshape(part.shape).astype(part.dtype)

    return in_stages(cover, costs, draw, cluster)


def _checked(costs: np.ndarray) -> np.ndarray:
    if costs.dtype.kind not in "fiu" or costs.shape[:1] != (2,):
        raise StegError("costs are numbers of shape (2, ...): +1 first, then -1")
    with np.errstate(over="ignore"):
        flat = np.ascontiguousarray(costs, np.float32).reshape(2, -1)
    least = np.min(map_chunks(lambda chunk: flat[:, chunk].min(initial=0), flat.shape[1]))
    if not least >= 0:
        raise StegError("costs hold NaN" if np.isnan(least) else "costs hold negative values")
    return flat


def _summed(kernel: Callable[..., tuple], costs: np.ndarray, *arguments: float) -> list[float]:
    """Add up what kernel(plus, minus, *arguments) returns for each stretch of costs (2, n)."""
    parts = map_chunks(lambda chunk: kernel(*costs[:, chunk], *arguments), costs.shape[1])
    return [sum(terms) for terms in zip(*parts, strict=True)]


def _entropy(costs: np.ndarray) -> Curve:
    def curve(slope: float) -> tuple[float, float]:
        nats, _, variance = _summed(gibbs.moments, costs, slope)
        return nats / math.log(2), variance / math.log(2)

    return curve


def _solve(curve: Curve, target: float, guess: float, tolerance: float = TOLERANCE) -> float:
    """Find the slope by Newton's method on log-log axes, inside a shrinking bracket."""
    low, high = _LOG_SLOPES
    point = math.log(guess)
    while high - low > 1e-7:
        value, fall = curve(math.exp(point))
        if abs(value - target) <= tolerance * target:
            break
        low, high = (point, high) if value > target else (low, point)
        step = math.log(value / target) * value / fall if min(value, target, fall) > 0 else math.inf
        point = point + step if low < point + step < high else (low + high) / 2
    return math.exp(point)
