"""What an embedding did, and how far it is from the best possible."""

import numpy as np

from .sender import payload_at_distortion


def measure(
    cover: np.ndarray, stego: np.ndarray, costs: np.ndarray | None, bits: float
) -> dict[str, float | None]:
    """Return the changes and, given checked costs, the distortion and the coding loss.

    The loss is (m_max - bits) / m_max, where m_max is what the optimal sender carries at the same
    distortion. For a simulation it scatters around 0.
    """
    changes = int(np.count_nonzero(stego != cover))
    distortion = loss = None
    if costs is not None:
        parts = costs[0][stego > cover], costs[1][stego < cover]
        distortion = sum(float(part.sum(dtype=np.float64)) for part in parts)
        if distortion > 0:
            loss = 1 - bits / payload_at_distortion(costs.reshape(2, -1), distortion)
    return {"changes": changes, "distortion": distortion, "coding_loss": loss}
