"""The network and the optimal sender on tensors, so that gradients reach the parameters."""

import torch
from torch import Tensor

from ...costs.neural import LEAST_COST
from ...costs.neural_network import Architecture, Corrections, Network
from ..neural_covers import FORBIDDEN
from .crops import Batch

_NEWTON_STEPS = 4
EACH_CROP = (0, 2, 3)  # The axes of (C, N, H, W) that share a payload.


class TensorNetwork(Network):
    xp = torch

    def convolve(self, maps: Tensor, weights: Tensor) -> Tensor:
        maps = maps.to(weights.dtype, memory_format=torch.channels_last)
        return torch.nn.functional.conv2d(maps, weights.clone())  # cuDNN needs aligned weights.

    def rectified(self, maps: Tensor) -> Tensor:
        return maps.relu()


def first_theta(shape: Architecture) -> Tensor:
    """Return random parameters that correct nothing."""
    theta = torch.zeros(shape.size)
    for name, weights in shape.unpack(theta).items():
        if not name.endswith(" bias") and name != "output":
            weights.normal_(std=(2 * weights[0].numel()) ** -0.5)
    return theta


def run_network(
    shape: Architecture, theta: Tensor, batch: Batch, changes: Tensor | float = 0.0
) -> Corrections:
    """Return the corrections (C, N, H, W) for a batch after some changes."""
    pixels, blocks = batch.pixels(changes), batch.blocks(changes)
    planes = torch.stack([pixels.roll(-k, 0).flatten(0, 1) for k in range(shape.planes)], 1)
    # The network is bound by memory traffic, which bfloat16 halves.
    with torch.autocast(theta.device.type, torch.bfloat16, cache_enabled=False):
        found = TensorNetwork(shape, theta.bfloat16())(planes, blocks)
    return Corrections(*(part.float().reshape(pixels.shape) for part in found))


def log_probabilities(costs: Tensor) -> Tensor:
    """Return those of +1, -1 and no change, (3, ...), from costs (2, ...) at slope 1."""
    return torch.cat([-costs, torch.zeros_like(costs[:1])]).log_softmax(0)


def of_changes(values: Tensor, changes: Tensor) -> Tensor:
    """Pick from values (3, ...) those of the changes that were made."""
    return torch.where(changes > 0, values[0], torch.where(changes < 0, values[1], values[2]))


def payload(batch: Batch, slopes: Tensor) -> Tensor:
    """Return the nats that the base costs carry in each crop."""
    return _entropy(log_probabilities(batch.costs * slopes + FORBIDDEN * batch.barred()))


def carrying(batch: Batch, found: Corrections, nats: Tensor, guess: Tensor) -> Tensor:
    """Return the log probabilities (3, C, N, H, W) with which corrected costs carry a payload.

    Only the last step of Newton's method keeps its gradient, which is that of the exact slope.
    """
    scaled = found.scaled(batch.costs)
    shifts = torch.stack(found.shifts()) - FORBIDDEN * batch.barred()

    def at(slopes: Tensor) -> tuple[Tensor, Tensor]:
        costs = (scaled * slopes - shifts).clamp(min=LEAST_COST)
        return costs, log_probabilities(costs)

    slopes = guess
    for remaining in reversed(range(_NEWTON_STEPS)):
        with torch.set_grad_enabled(torch.is_grad_enabled() and not remaining):
            costs, logs = at(slopes)
            entropy = _entropy(logs)
            with torch.no_grad():
                changing = logs[:2].exp()
                spread = changing * (costs - (changing * costs).sum(0)) * (costs > LEAST_COST)
                fall = (spread.sum(0) * scaled).sum(EACH_CROP, keepdim=True) * slopes
                elasticity = (fall / entropy).clamp(min=0.2)
            slopes = slopes * ((entropy / nats).log() / elasticity).clamp(-1, 1).exp()
    return at(slopes)[1]


def _entropy(logs: Tensor) -> Tensor:
    """One nat is added, so that a flat crop has a slope too."""
    return 1 - (logs.exp() * logs).sum(0).sum(EACH_CROP, keepdim=True)
