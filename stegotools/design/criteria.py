"""How well features tell stegos from covers, without a test set. Lower is safer for both criteria.

Each takes features (N, d) of covers and (M, d) of stegos, and returns its value with its gradient
(M, d) by the stegos' features.
"""

import numpy as np

from ..errors import StegError

MOST_ITEMS = 10_000  # Both hold a few square matrices.


def margin(covers: np.ndarray, stegos: np.ndarray, *, c: float = 0.1) -> tuple[float, np.ndarray]:
    """Return L2R_L2LOSS: the least value of equation 8, the dual of a linear SVM without a bias.

    It is minus the least value of equation 7, so it is negative, and nears 0 as the margin widens.
    """
    features, scale = _scaled(covers, stegos)
    features[: len(covers)] *= -1
    gram = features @ features.T
    gram[np.diag_indices_from(gram)] += 1 / (2 * c)
    alpha = _solve_dual(gram)
    return float(-alpha.sum() / 2), np.outer(alpha[len(covers) :], alpha @ features * scale)


def mmd(
    covers: np.ndarray, stegos: np.ndarray, *, gamma: float = 1e-3, twins: np.ndarray | None = None
) -> tuple[float, np.ndarray]:
    """Return MMD2: the mean of equation 9 over all ways to part the sources into two halves.

    Over all partitions, every two images of different sources meet equally often, so the bootstrap
    has a closed form. `twins` (N + M, N + M) marks the images of one source; by default cover i and
    stego i are.
    """
    features, scale = _scaled(covers, stegos)
    count = len(covers)
    if twins is None:
        sources = np.r_[:count, : len(stegos)]
        twins = sources[:, None] == sources
    features -= features.mean(axis=0)
    kernel = features @ features.T
    norms = kernel.diagonal().copy()
    kernel = np.exp(gamma * (2 * kernel - norms - norms[:, None]).clip(max=0))  # Despite rounding.
    kernel[twins] = 0
    for rows, columns in np.ndindex(2, 2):
        block = tuple(np.s_[count:] if side else np.s_[:count] for side in (rows, columns))
        if not (pairs := np.count_nonzero(~twins[block])):
            raise StegError("MMD needs covers and stegos of at least two sources each")
        kernel[block] /= pairs if rows == columns else -pairs
    near = kernel[count:]
    pull = near @ features - near.sum(axis=1, keepdims=True) * features[count:]
    return float(kernel.sum()), 4 * gamma * scale * pull


def _scaled(covers: np.ndarray, stegos: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return all features at unit cover variance, and the factors: 0 where no cover differs."""
    if covers.ndim != 2 or covers.shape[1:] != stegos.shape[1:]:
        raise StegError(f"features of shapes {covers.shape} and {stegos.shape} do not match")
    if len(covers) < 2 or not len(stegos):
        raise StegError("the criteria need at least two covers and a stego")
    if len(covers) + len(stegos) > MOST_ITEMS:
        raise StegError(f"the criteria take at most {MOST_ITEMS:,} covers and stegos together")
    features = np.concatenate([covers, stegos], dtype=np.float64)
    if not np.isfinite(features).all():
        raise StegError("the features hold NaN or infinite values")
    deviation = features[: len(covers)].std(axis=0, ddof=1)
    varies = np.ptp(covers, axis=0) > 0
    if not varies.any():
        raise StegError("all covers have the same features")
    scale = np.divide(1, deviation, out=np.zeros_like(deviation), where=varies)
    features *= scale
    return features, scale


def _solve_dual(gram: np.ndarray) -> np.ndarray:
    """Minimise alpha' gram alpha / 2 - sum(alpha) for alpha >= 0, exactly.

    Block principal pivoting (Judice, Pires 1994): guess the support vectors, solve for them, and
    swap all that break a condition. If that stops helping, swapping one at a time cannot cycle.
    """
    support = np.ones(len(gram), bool)
    fewest, patience = len(gram) + 1, 0
    while True:
        alpha = np.zeros(len(gram))
        alpha[support] = np.linalg.solve(gram[np.ix_(support, support)], np.ones(support.sum()))
        wrong = np.flatnonzero(np.where(support, alpha < 0, gram @ alpha < 1 - 1e-6))
        if not wrong.size:
            return alpha
        fewest, patience = (wrong.size, 10) if wrong.size < fewest else (fewest, patience - 1)
        support[wrong if patience > 0 else wrong[-1]] ^= True
