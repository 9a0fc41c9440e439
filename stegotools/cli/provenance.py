"""Which images a model was trained on: by content, and by kind."""

import hashlib
from collections.abc import Iterable
from typing import Any

import numpy as np

from ..detectors.model import Model
from ..io.images import Image
from ..io.items import Item
from ..triage.experience import Profile, experience, profile
from .carrier import content_hash

_ARRAY = "training_hashes"


def described(image: Image) -> dict[str, Any]:
    """Return what the history of an item keeps of an image that a detector's input comes from."""
    return {"content": content_hash(image), "profile": profile(image)}


def profile_of(item: Item) -> Profile | None:
    return next((step["profile"] for step in reversed(item.history) if "profile" in step), None)


def fingerprints(item: Item) -> set[int]:
    """Return 64-bit hashes of the item's file, pictures (a stego's cover too) and features."""
    digests = [item.sha256, *(step.get("content") for step in item.history)]
    contents = [str(digest).encode(errors="replace") for digest in digests if digest]
    if "features" in item.members:
        contents.append(item.data("features"))
    return {int.from_bytes(hashlib.sha256(content).digest()[:8]) for content in contents}


def record_training(
    model: Model, hashes: Iterable[int], profiles: Iterable[Profile | None]
) -> None:
    model.settings["experience"] = experience(filter(None, profiles))
    model.arrays[_ARRAY] = np.array(sorted(training_hashes(model).union(hashes)), "<u8")


def training_hashes(model: Model) -> set[int]:
    return set(model.arrays[_ARRAY].ravel().tolist()) if _ARRAY in model.arrays else set()
