"""The covers that training sets aside, and a network's errors on them."""

import hashlib
import math
from collections.abc import Sequence

import numpy as np
import torch

from ...metrics import roc
from .base import Network
from .batches import Example, Pairs
from .steps import logits


def split(examples: Sequence[Example], share: float) -> tuple[list[Example], list[Example]]:
    """Return the examples to learn from and those to validate on. A source is never in both.

    The choice depends on the names alone, so a run that starts from a model keeps its split.
    """
    sources = sorted({example.source for example in examples}, key=_digest)
    aside = set(sources[: min(math.ceil(share * len(sources)), len(sources) - 1)])
    return (
        [example for example in examples if example.source not in aside],
        [example for example in examples if example.source in aside],
    )


class Validation:
    """Fixed batches that hold every pair `draws` times, with other changes and symmetries."""

    def __init__(self, pairs: Pairs, size: int, draws: int) -> None:
        chosen = torch.arange(pairs.count, device=pairs.device).repeat(draws)
        self.batches = [pairs.batch(part) for part in chosen.split(size)]

    def errors(self, network: Network) -> dict[str, float]:
        """Return P_E, the area under the ROC curve, and the logit where both errors are equal.

        That threshold is not 0: whole images give other logits than the crops of training.
        """
        network.eval()
        scores = torch.cat([logits(network, images).view(2, -1) for images in self.batches], 1)
        values = scores.nan_to_num().cpu().numpy().ravel()
        labels = np.repeat([False, True], scores.shape[1])
        false_alarms, detections = roc(values, labels)
        return {
            "pe": float(1 + (false_alarms - detections).min()) / 2,
            "auc": float(np.trapezoid(detections, false_alarms)),
            "threshold": float(np.median(values)),
        }


def _digest(source: str) -> bytes:
    return hashlib.sha256(b"validation " + source.encode(errors="surrogateescape")).digest()
