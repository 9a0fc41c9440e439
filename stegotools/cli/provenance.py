"""Which images a model was trained on, by content."""

import hashlib
from collections.abc import Iterable

import numpy as np

from ..detectors.model import Model
from ..io.items import Item

_ARRAY = "training_hashes"


def fingerprints(item: Item) -> set[int]:
    """Return 64-bit hashes of the item's file, pictures (a stego's cover too) and features."""
    digests = [item.sha256, *(step.get("content") for step in item.history)]
    contents = [str(digest).encode(errors="replace") for digest in digests if digest]
    if "features" in item.members:
        contents.append(item.data("features"))
    return {int.from_bytes(hashlib.sha256(content).digest()[:8]) for content in contents}


def record_training(model: Model, hashes: Iterable[int]) -> None:
    model.arrays[_ARRAY] = np.array(sorted(training_hashes(model).union(hashes)), "<u8")


def training_hashes(model: Model) -> set[int]:
    return set(model.arrays[_ARRAY].ravel().tolist()) if _ARRAY in model.arrays else set()
