"""The first stage: learn which way each element would change back.

If every change is as likely as its reverse, stegos have the distribution of covers. The network
sees stegos of the base costs and learns the odds of their reverse changes. Half way between those
and the base costs, both directions balance. Every element gives a lesson, where a detector gives
one for each image, so this stage is short.
"""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from ...costs.neural_network import Architecture
from ...detectors.networks.batches import drawn_changes
from ...detectors.networks.replay import Replayed
from ..neural_covers import FORBIDDEN
from .crops import Batch
from .learner import Learner
from .sender import EACH_CROP, log_probabilities, of_changes, run_network

_LEARNING_RATE = 1e-2


def reversal_loss(shape: Architecture, theta: Tensor, batch: Batch, slopes: Tensor) -> Tensor:
    """Return the cross-entropy of the reverse changes, as a share of that without the network."""
    costs = batch.costs * slopes
    forward = log_probabilities(costs + FORBIDDEN * batch.barred())
    changes = drawn_changes(*forward[:2].exp())
    found = run_network(shape, theta, batch, changes)
    shifts = torch.stack([found.pull, -found.pull]) + found.offset
    reverse = log_probabilities(costs + FORBIDDEN * batch.barred(changes) - 2 * shifts)
    learned, plain = (
        -logs.sum(EACH_CROP)
        for logs in (of_changes(reverse, -changes), of_changes(forward, changes))
    )
    # Busy crops carry most of the payload, but quiet ones are those that give a stego away.
    weights = 1 / (plain + plain.mean() / 2 + 1)
    return (weights * learned).sum() / ((weights * plain).sum() + 1e-6)


def learn_reversal(learner: Learner, steps: int) -> Iterator[tuple[float, Tensor]]:
    """Train, and yield the mean loss and the parameters after each tenth of the steps."""
    total = torch.zeros((), device=learner.device)

    def step() -> None:
        loss = reversal_loss(learner.shape, learner.theta, *learner.batch())
        learner.descend(loss)
        total.add_(loss.detach())

    replayed = Replayed(step, learner.device)
    for part in np.array_split(np.arange(steps), min(10, steps)):
        total.zero_()
        for done in part.tolist():
            rise, fall = min(1, (done + 1) / 30), 1 - done / steps
            learner.learning_rate.fill_(_LEARNING_RATE * rise * fall)
            replayed()
        yield total.item() / len(part), learner.theta.detach()
