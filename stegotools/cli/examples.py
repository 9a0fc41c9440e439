"""The labelled items that a detector is trained on."""

import os
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator

from ..errors import StegError, UsageError
from ..io.inputs import Inputs
from ..io.items import Item
from ..io.signatures import IMAGE_SUFFIXES
from .provenance import fingerprints
from .runner import Run, Task
from .vectors import rows_as_items

SUFFIXES = IMAGE_SUFFIXES | {".npy"}


def training_run(args: Namespace, *also_reads: str | None) -> Run:
    if bool(args.cover) != bool(args.stego) or (args.cover and (args.inputs or args.files_from)):
        raise UsageError("give labelled INPUT, or both --cover and --stego")
    return Run(args, suffixes=SUFFIXES, operands=args.cover + args.stego, also_reads=also_reads)


def examples(job: Run, task: Task) -> Iterator[Item]:
    """Yield the task's results, each distinct one once; at the end, raise if any is missing."""
    args = job.args
    found = _paired_items(args) if args.cover else rows_as_items(job.inputs)
    seen = set()
    places: dict[str | None, Counter[tuple[str, ...]]] = {"cover": Counter(), "stego": Counter()}
    failed = set()
    for item in job.reported(job.map(task, job.items(found))):
        if item.error is not None:
            failed.add(item.picture)
            continue
        if item.label is None:
            raise StegError(f"{item.name}: no label: use --cover and --stego, or a labelled stream")
        identity = (item.label, item.picture, item.variant, hash(frozenset(fingerprints(item))))
        if identity not in seen:
            seen.add(identity)
            kind = (item.variant or "", os.path.dirname(item.name)) if item.label == "stego" else ()
            places[item.label][item.picture, *kind] += 1
            yield item
    if job.failures and not args.skip_errors:
        job.status()
        raise StegError(
            f"{job.failures} of the items failed, and leaving them out can bias a detector:"
            " mend them, or give --skip-errors"
        )
    if args.cover:
        _check_pairs(places["cover"], places["stego"], failed)


def _paired_items(args: Namespace) -> Iterator[Item]:
    for label, operands in (("cover", args.cover), ("stego", args.stego)):
        for item in rows_as_items(Inputs(operands, SUFFIXES)):
            if item.label not in (label, None):
                raise StegError(f"{item.name}: given as --{label}, but labelled {item.label}")
            yield item._replace(label=label)


def _check_pairs(
    covers: Counter[tuple[str, ...]], stegos: Counter[tuple[str, ...]], excused: set[str]
) -> None:
    for label, own, other in (("cover", covers, stegos), ("stego", stegos, covers)):
        partners = {source for source, *_ in other} | excused
        for (source, *_), count in own.items():
            if count > 1:
                raise StegError(f"{source}: {count} different {label}s have this source")
            if source not in partners:
                raise StegError(f"{source}: this {label} has no partner of the same source")
