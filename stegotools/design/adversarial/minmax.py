"""The second stage: the costs against a growing pool of detectors.

Each round trains a detector from scratch on the present costs. Once it has caught up, both learn
in turn. The costs play against that detector half of the time, and otherwise against those in the
pool that still see them best, so they cannot hide from one detector by showing to another. The
idea of the pool is that of Bernard, Bas, Klein and Pevny (2021).
"""

import copy
import math
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from ...detectors.networks.base import Network
from ...detectors.networks.batches import drawn_changes
from ...detectors.networks.devices import mixed_precision
from ...detectors.networks.replay import Replayed
from ...detectors.networks.steps import Stepper
from ...detectors.networks.weights import new_network
from .crops import Batch
from .learner import Learner
from .sender import carrying, of_changes, payload, run_network

_TURN = 8  # Steps of the costs against one opponent.
_DETECTOR_STEPS = 3  # For each of those: the detector must stay ahead, and its steps are quick.
_KEPT_BATCHES = 16  # The detector draws its pairs from so many of the latest.
_SNAPSHOTS = 10  # The detector joins the pool this often in a round.
_CATCHING_UP = 0.3  # The share of a round in which only the detector learns.
_CURRICULUM = 3.0
_LEARNING_RATE, _DETECTOR_LEARNING_RATE = 3e-4, 5e-3
_GRADIENT_SCALE = 64  # Keeps the gradient by single pixels within half precision.


class Game:
    """The costs, the detectors that they face, and the pairs that those learn from."""

    def __init__(self, learner: Learner, rng: np.random.Generator) -> None:
        self.learner, self.device, self.rng = learner, learner.device, rng
        crops = learner.crops
        shape = (2, _KEPT_BATCHES * learner.size, crops.channels, crops.side, crops.side)
        self.pairs = torch.zeros(shape, device=self.device)
        self.oldest = torch.arange(learner.size, device=self.device)
        self.boost = torch.ones((), device=self.device)
        self.margin = torch.zeros((), device=self.device)
        self.opponent = self._detector().eval().requires_grad_(False)
        self.average = learner.theta.detach().clone()
        self.pool: list[dict[str, Tensor]] = []
        self.margins: list[float] = []  # By how much each of the pool last saw the changes.
        self._only_embed = Replayed(self._embed_without_learning, self.device)
        self._improve = Replayed(self._embed_and_learn, self.device)

    def sample(self, size: int, boost: Tensor | float = 1.0) -> Tensor:
        """Return recent covers and then their stegos, as the detector's Stepper asks."""
        chosen = torch.randint(self.pairs.shape[1], (size,), device=self.device)
        return self.pairs[:, chosen].flatten(0, 1)

    def play_round(self, steps: int) -> Iterator[tuple[float, Tensor]]:
        """Train a new detector, and the costs against it.

        Ten times, yield the detector's cross-entropy and the running mean of the parameters.
        """
        detector = self._detector()
        stepper = Stepper(detector, self, self.learner.size)
        turns = max(1, round(steps / _TURN / _SNAPSHOTS))
        self.boost.fill_(_CURRICULUM)
        for _ in range(_KEPT_BATCHES):
            self._only_embed()
        for part in range(_SNAPSHOTS):
            losses = []
            for turn in range(turns):
                progress = (part + turn / turns) / _SNAPSHOTS
                self._make_pairs(detector, progress)
                rates = [_DETECTOR_LEARNING_RATE * _schedule(progress)] * 2
                losses.append(stepper.run(_TURN * _DETECTOR_STEPS, rates, 1.0))
                self.average.lerp_(self.learner.theta.detach(), min(1, 1 / turns))
            if progress > _CATCHING_UP:
                self.pool.append(copy.deepcopy(detector.state_dict()))
                self.margins.append(max(self.margins, default=1.0))
            yield float(np.mean(losses)), self.average

    def _detector(self) -> Network:
        return new_network("cnn", self.learner.crops.channels, self.learner.crops.jpeg, self.device)

    def _make_pairs(self, detector: Network, progress: float) -> None:
        """Embed for one turn, and let the costs learn from it once the detector has caught up."""
        self.boost.fill_(_CURRICULUM ** max(0, 1 - 1.2 * progress / _CATCHING_UP))
        if progress <= _CATCHING_UP:
            for _ in range(_TURN):
                self._only_embed()
            return
        joint = (progress - _CATCHING_UP) / (1 - _CATCHING_UP)
        self.learner.learning_rate.fill_(_LEARNING_RATE * _schedule(joint))
        odds = np.clip(self.margins, 0, None) ** 2
        from_pool = odds.any() and self.rng.random() < 0.5
        chosen = int(self.rng.choice(len(odds), p=odds / odds.sum())) if from_pool else None
        self.opponent.load_state_dict(
            detector.state_dict() if chosen is None else self.pool[chosen]
        )
        self.margin.zero_()
        for _ in range(_TURN):
            self._improve()
        if chosen is not None:
            self.margins[chosen] += (self.margin.item() / _TURN - self.margins[chosen]) / 4

    def _embed(self) -> tuple[Batch, Tensor, Tensor]:
        """Make the next pairs. Return their batch, its changes and all log probabilities."""
        batch, slopes = self.learner.batch()
        found = run_network(self.learner.shape, self.learner.theta, batch)
        logs = carrying(batch, found, payload(batch, slopes), slopes)
        changes = drawn_changes(*(logs.detach()[:2].exp() * self.boost).clamp(max=0.5))
        pairs = torch.stack([batch.pixels(), batch.pixels(changes)]).transpose(1, 2)
        self.pairs.index_copy_(1, self.oldest, pairs)
        self.oldest.add_(self.learner.size).remainder_(self.pairs.shape[1])
        return batch, changes, logs

    def _embed_without_learning(self) -> None:
        with torch.no_grad():
            self._embed()

    def _embed_and_learn(self) -> None:
        """Make each change less likely by as much as it raised the opponent's score.

        That is the mean of the score's slope along the change, here taken at one random point.
        """
        batch, changes, logs = self._embed()
        part_way = (changes * torch.rand_like(changes)).requires_grad_()
        with mixed_precision(self.device):
            scores = self.opponent(batch.pixels(part_way).transpose(0, 1))
        (slopes,) = torch.autograd.grad(scores.sum() * _GRADIENT_SCALE, part_way)
        rises = (slopes * changes / _GRADIENT_SCALE).nan_to_num(0, 0, 0)
        self.margin.add_(rises.sum() / len(scores))
        # A crop that is found in any case can no longer change the error rate.
        weights = (scores.mean() - scores).detach().sigmoid()[:, None, None]
        self.learner.descend((weights * rises * of_changes(logs, changes)).sum())


def _schedule(progress: float) -> float:
    """A short rise, then half a cosine down to a fifth: the game needs both sides to the end."""
    return float(np.clip(0.02 + progress / 0.03, 0, 1)) * (0.6 + 0.4 * math.cos(math.pi * progress))
