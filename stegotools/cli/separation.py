"""What steg-score does with labelled features: the design criteria of Filler and Fridrich."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ..design.criteria import MOST_ITEMS, margin, mmd
from ..errors import StegError, about
from ..io.items import Item
from .provenance import fingerprints
from .vectors import feature_set, feature_vector


def separation(items: Iterable[Item], *, skip_errors: bool) -> dict[str, Any]:
    """Return both criteria for all stegos, and for each variant against its own covers."""
    distinct: dict[object, tuple[Item, np.ndarray]] = {}
    kinds, skipped = set(), 0
    for item in items:
        with about(item.name):
            if item.error is not None:
                if not skip_errors:
                    raise StegError(f"failed ({item.error}); --skip-errors leaves such items out")
                skipped += 1
                continue
            if item.label is None:
                raise StegError("no label: use steg-embed --pairs, or --label")
            vector = feature_vector(item)
            kinds.add((feature_set(item), vector.size))
            if len(kinds) > 1:
                raise StegError("its features are of another set than those before it")
        identity = item.label, item.picture, item.variant, frozenset(fingerprints(item))
        distinct[identity] = item._replace(members={}), vector
        if len(distinct) > MOST_ITEMS:
            raise StegError(f"the criteria take at most {MOST_ITEMS:,} items: use --shard")
    covers, stegos = (
        [pair for pair in distinct.values() if pair[0].label == label]
        for label in ("cover", "stego")
    )
    if not (covers and stegos):
        raise StegError("the criteria need both covers and stegos")
    report = _measure(covers, stegos)
    names = sorted({item.variant for item, _ in stegos if item.variant})
    parts = {name: [pair for pair in stegos if pair[0].variant == name] for name in names}
    variants = {}
    for name, part in parts.items():
        # Other pictures among the covers would make content count for more than embedding.
        own = {item.picture for item, _ in part}
        paired = [pair for pair in covers if pair[0].picture in own] or covers
        is_all = (len(paired), len(part)) == (len(covers), len(stegos))
        variants[name] = report if is_all else _measure(paired, part)
    return report | {"variants": variants, "skipped": skipped}


def _measure(
    covers: list[tuple[Item, np.ndarray]], stegos: list[tuple[Item, np.ndarray]]
) -> dict[str, Any]:
    features = [np.array([vector for _, vector in side]) for side in (covers, stegos)]
    sources = np.unique([item.source for item, _ in covers + stegos], return_inverse=True)[1]
    return {
        "margin": margin(*features)[0],
        "mmd": mmd(*features, twins=sources[:, None] == sources)[0],
        "covers": len(covers),
        "stegos": len(stegos),
    }
