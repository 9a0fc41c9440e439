"""One run of steg-detect: which files are examined, the thresholds, and a record for each file."""

import hashlib
from argparse import Namespace
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from .. import __version__
from ..errors import StegError
from ..io.inputs import STDIN, Inputs, display_name
from ..io.items import Item
from ..io.signatures import (
    HEAD_BYTES,
    looks_like_picture,
    promises_picture,
    suffix_of_content,
    suffix_of_name,
)
from ..registry import DEFAULT_FALSE_ALARM
from ..triage.verdicts import Assessment, calibrated_threshold
from .detectors import built_in, trained
from .provenance import fingerprints
from .runner import Run
from .tasks import Task

_NO_IMAGE = "not an image"
_KINDS = {"jpeg": "JPEGs", "pixel": "pixel images", "model": "the model"}


class Case(Run):
    """A run that goes by the content of files, and accounts for every one."""

    def __init__(self, args: Namespace) -> None:
        # In seized files, a link to a folder may well lead to the analyst's own.
        follows = bool(args.model)
        self.clean = Inputs(args.calibrate or [], None, follows_folders=follows)
        also_reads = [args.model, *(entry.path for entry in self.clean.entries)]
        super().__init__(args, suffixes=None, follows_folders=follows, also_reads=also_reads)
        self.detector = trained(args) if args.model else built_in(args)
        self.false_alarm = args.false_alarm or DEFAULT_FALSE_ALARM
        self.verdicts: Counter[str] = Counter()

    def records(self) -> Iterator[dict[str, Any]]:
        """Calibrate now, so that a refusal precedes all output; judge as the records are read."""
        calibrated = self._calibrated() if self.args.calibrate else {}
        results = self.reported(self.map(self._task(), self.items(self._sifted(self.inputs))))
        return self._counted(self._record(item, calibrated) for item in results)

    def _counted(self, records: Iterator[dict[str, Any]]) -> Iterator[dict[str, Any]]:
        for record in records:
            self.verdicts["skipped" if "skipped" in record else record["verdict"]] += 1
            yield record

    def _task(self) -> Task:
        assess, trained_on = self.detector.assess, self.detector.trained_on

        def examine(item: Item) -> list[Item]:
            if item.skipped:
                return [item]
            item, assessment = assess(item)
            known = not trained_on.isdisjoint(fingerprints(item))
            result = {"assessment": assessment, "in_training": known}
            return [item._replace(result=result, members={})]

        return examine

    def _sifted(self, inputs: Inputs) -> Iterator[Item]:
        """Mark the files that are not for the detector. What was meant for it fails instead."""
        features = bool(self.args.model)
        operands = (entry.path for entry in inputs.entries if entry.relative is None)
        meant = {display_name(path) for path in operands if features or path == STDIN}
        items = (item if item.name in meant else _sift(item, features) for item in inputs)
        if not features:
            return items
        from .vectors import rows_as_items

        return rows_as_items(items)

    def _calibrated(self) -> dict[str, tuple[float, int]]:
        """Return the threshold for each kind of image, and the number of images behind it."""
        clean: dict[str, dict[object, float]] = defaultdict(dict)
        found = (item for item in self._sifted(self.clean) if item.label != "stego")
        for item in self.reported(self.map(self._task(), found)):
            # A model is surer of its training images than of others, and a copy is no new image.
            if item.result and not (self.args.model and item.result["in_training"]):
                assessment: Assessment = item.result["assessment"]
                content = item.history[-1].get("content") if item.history else item.sha256
                if not assessment.doubt:
                    clean[assessment.kind][content] = assessment.evidence
        thresholds, shortfalls = {}, []
        for kind, values in (clean or {"": {}}).items():
            try:
                threshold = calibrated_threshold([*values.values()], self.false_alarm)
                thresholds[kind] = threshold, len(values)
            except StegError as error:
                shortfalls.append(f"for {_KINDS[kind]}, {error}" if kind else str(error))
        if not thresholds:
            raise StegError(f"--calibrate: {'; '.join(shortfalls)} (distinct ones, with a verdict)")
        return thresholds

    def _record(self, item: Item, calibrated: dict[str, tuple[float, int]]) -> dict[str, Any]:
        record = {
            key: getattr(item, key) for key in ("name", "source", "label", "variant", "sha256")
        }
        origin = {"tool_version": __version__, "model_sha256": self.detector.sha256}
        if item.result is None:
            outcome: dict[str, Any]
            outcome = {"score": None, "verdict": "unknown", "reason": item.error or item.skipped}
            cause = {"error": item.error} if item.error else {"skipped": True}
            return record | outcome | {"in_training": False} | cause | origin
        assessment: Assessment = item.result["assessment"]
        threshold, images = calibrated.get(assessment.kind, (self.detector.threshold, 0))
        outcome = assessment.decide(threshold)
        if calibrated and not images and not assessment.doubt:
            outcome["reason"] += f" (not calibrated: too few clean {_KINDS[assessment.kind]})"
        standard = {
            "in_training": item.result["in_training"],
            "false_alarm": self.false_alarm if images else self.detector.false_alarm,
            "calibration_images": images,
        }
        return record | outcome | standard | origin


def _sift(item: Item, features: bool) -> Item:
    """Skip a plain file unless it holds or promises a picture, or `features` that are wanted."""

    def is_wanted(head: bytes) -> bool:
        is_array = ".npy" in (suffix_of_content(head), suffix_of_name(item.name))
        return looks_like_picture(head) or (features and is_array)

    if item.error or item.skipped or item.history or promises_picture(item.name):
        return item
    if item.path is None:
        heads = (member.data[:HEAD_BYTES] for member in item.members.values())
        return item if any(map(is_wanted, heads)) else item.skip(_NO_IMAGE)
    # The task meets any fault of the file again, and reports it.
    with suppress(OSError), open(item.path, "rb") as file:
        if not is_wanted(file.read(HEAD_BYTES)):
            file.seek(0)
            digest = hashlib.file_digest(file, "sha256").hexdigest()
            return item._replace(sha256=digest).skip(_NO_IMAGE)
    return item
