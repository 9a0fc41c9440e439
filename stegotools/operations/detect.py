"""The detectors behind one interface: the built-in tests, a user's test, or a trained model."""

import hashlib
import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import nullcontext, suppress
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from ..detectors.attacks import Finding, Inapplicable
from ..detectors.guard import Guard
from ..errors import StegError, UsageError, refuse
from ..history import Profile, Step
from ..io.images import Image, JpegImage, decode_image, first_plane
from ..model import Model
from ..registry import ATTACKS, DEFAULT_FALSE_ALARM, LEARNERS, Attack, Cost, Method, default_attacks
from ..registry.learners import OWN_NETWORK
from ..triage.examination import Examination, examine_file
from ..triage.experience import unfamiliar
from ..triage.records import Decision, Summary
from ..triage.verdicts import Assessment, Reading, Sign, reading
from .carrier import content_hash
from .features import FeatureKind, FeatureSet, feature_set, recorded_name
from .provenance import described

if TYPE_CHECKING:
    from ..registry.entries import Choice


class Detector(ABC):
    """Its `threshold` holds unless one is calibrated, with its `false_alarm` rate if known."""

    threshold: float | None = None
    false_alarm: float | None = None
    sha256: str | None = None  # Of its model.
    guard: Guard

    @abstractmethod
    def examine(self, data: bytes) -> tuple[Step, Examination]:
        """Return an account of an image file's picture, and what the detector makes of the file."""

    def decide(self, summary: Summary, threshold: float | None = None) -> Decision:
        """Return the fields of a verdict, at a threshold or at the detector's own."""
        threshold = self.threshold if threshold is None else threshold
        if threshold is None and not summary.assessment.doubt:
            doubt = "the test has no threshold: give --calibrate"
            summary = summary._replace(assessment=summary.assessment._replace(doubt=doubt))
        return summary.decide(threshold or 0.0)

    def __call__(self, data: bytes) -> Decision:
        """Return the verdict on an image file's bytes, as `triage_file` does."""
        summary = self.examine(data)[1].summary
        return summary.checked(self.decide(summary))


def untrained(
    attack: "Choice | None" = None, false_alarm: float | None = None, *, quick: bool = False
) -> Detector:
    """Return the default tests, the quick ones, a single one, or a user's."""
    test = ATTACKS.find(attack) if attack else None
    if test and test.own:
        return OwnTest(test)
    return Battery(test, false_alarm or DEFAULT_FALSE_ALARM, quick=quick)


class Battery(Detector):
    def __init__(self, test: Attack | None, false_alarm: float, *, quick: bool = False) -> None:
        from ..triage.battery import reference

        self._name, self._quick = test.name if test else None, quick
        self.threshold, self.false_alarm = -math.log10(false_alarm), false_alarm
        usual = (each for each in default_attacks().values() if not (quick and each.thorough))
        tests = [test] if test else usual
        if models := b"".join(each.model_file() for each in tests):
            self.sha256 = hashlib.sha256(models).hexdigest()
        self.guard = Guard(reference())

    def examine(self, data: bytes) -> tuple[Step, Examination]:
        examination = examine_file(data, attack=self._name, quick=self._quick)
        image = examination.image
        return {"content": content_hash(image)} if image else {}, examination


class OwnTest(Detector):
    """Nothing is known of its scores on clean images, so they stand as they are."""

    def __init__(self, test: Attack) -> None:
        self._test, self.threshold = test, test.threshold
        self.guard = Guard(Model(test.name, {}, {}))

    def examine(self, data: bytes) -> tuple[Step, Examination]:
        image = decode_image(data)
        summary = Summary(self._assessment(data, image))
        return {"content": content_hash(image)}, Examination(summary, image=image)

    def _assessment(self, data: bytes, image: Image) -> Assessment:
        test = self._test
        try:
            found = self._finding(data, image)
        except Inapplicable as reason:
            return Assessment(image.domain, [], str(reason), {test.name: reading(reason)})
        signs = [Sign(test.name, found.score, test.finds.format(score=found.score))]
        return Assessment(image.domain, signs, None, {test.name: reading(found)})

    def _finding(self, data: bytes, image: Image) -> Finding:
        test = self._test
        if test.takes == "file":
            return test(data)
        try:
            test.check_domain(image.domain)
        except StegError as error:
            raise Inapplicable(str(error)) from error
        if isinstance(image, JpegImage) and test.all_planes:
            return test(image.coefficients, tables=image.tables)
        plane, table = first_plane(image)
        return test(plane, table=table)


class Trained(Detector):
    """A model, ready to score. It pickles.

    A model never leads to an import. If it was trained with a user's code, the caller names the
    same `features` or `network` again, and gives the same `learned` cost.
    """

    threshold = 0.0

    def __init__(
        self,
        model: Model,
        *,
        features: "Choice | FeatureSet | None" = None,
        network: "Choice | None" = None,
        learned: Cost | None = None,
        device: str | None = None,
    ) -> None:
        self.model, self._learned, self._device = model, learned, device
        self._network = LEARNERS.find(network) if network else None
        self._features = None if features is None else feature_set(features, learned=learned)
        learner = self._learner()
        self.takes_images = learner.takes == "image"
        if self.takes_images:
            refuse(
                {"the model is a network: leave out --features and --params": features or learned}
            )
            own = learner.own
            self._blamed = own.blamed if own else nullcontext
            with self._blamed():
                self._score = learner.load("scorer")(
                    model, device=device, function=own and own.load()
                )
        else:
            self._score, self.kind = learner.load("scorer")(model), _kind_of(model)
            if features is not None:
                with suppress(UsageError):  # The model tells whether it was trained with --chroma.
                    in_colour = feature_set(features, chroma=True, learned=learned)
                    if in_colour.name == self.kind.name:
                        self._features = in_colour
            if learned or self._features:
                self.features()
        self.guard = Guard(model)

    def __reduce__(self) -> tuple[Any, ...]:
        chosen = {"features": self._features, "network": self._network, "learned": self._learned}
        rebuild = partial(Trained, **chosen, device=self._device)  # type: ignore[arg-type]
        return rebuild, (self.model,), {"sha256": self.sha256}

    def features(self) -> FeatureSet:
        """Return the set that the model takes, to compute it from images."""
        name = self.kind.name
        if name is None and not self._features:
            raise StegError(
                f"the model takes features, {self.kind}; to judge images,"
                " name them with steg-train --features"
            )
        if not self._features:
            try:
                self._features = feature_set(str(name), learned=self._learned, is_stored=True)
            except UsageError as error:
                raise StegError(
                    f"the model takes the features {name}, and {error}: give the --features and"
                    " --params that it was trained with"
                ) from error
        if name not in (None, self._features.name):
            raise UsageError(f"the features are {self._features.name}; the model takes {self.kind}")
        return self._features

    def examine(self, data: bytes) -> tuple[Step, Examination]:
        image = decode_image(data)
        step = described(image)
        score, schemes = self.score_with_schemes(image)
        assessment = self.assessment(score, step["profile"], schemes)
        return step, Examination(Summary(assessment), image=image)

    def score_image(self, image: Image) -> float:
        """Return a score that is above 0 for a stego."""
        return self.score_with_schemes(image)[0]

    def score_with_schemes(self, image: Image) -> tuple[float, dict[str, float]]:
        """Also return the probability of each scheme that the model tells apart, given a stego."""
        if not self.takes_images:
            return self.score_features(self.features().of_image(image)), {}
        settings = self.model.settings
        if (image.domain == "jpeg") != settings["jpeg"]:
            raise StegError(
                f"the model takes {'JPEGs' if settings['jpeg'] else 'pixel images'} only"
            )
        if isinstance(image, JpegImage) and settings["channels"] > 1:
            from ..detectors.networks import components

            levels = components(image)
        else:
            levels = image.pixels()
        with self._blamed():
            return self._score.with_schemes(levels)

    def score_features(self, vector: np.ndarray, name: str | None = None) -> float:
        """Return the score of a vector, of the set that `name` says if it is known."""
        needed, own = self.kind, FeatureKind(name, vector.size)
        if len({name, needed.name} - {None}) > 1 or own.size != needed.size:
            raise StegError(f"the features are {own}; the model takes {needed}")
        return float(self._score(vector))

    def assessment(
        self, score: float, profile: Profile | None, schemes: Mapping[str, float] = {}
    ) -> Assessment:
        learner, known = self.model.learner, self.model.settings.get("experience")
        doubt = unfamiliar(profile, known) if profile else None
        words = "more like the model's stegos than its covers"
        record = Reading(score=score)
        if schemes:
            record |= {"scheme": max(schemes, key=schemes.__getitem__), "schemes": dict(schemes)}
            words += f", and most like {record['scheme']}"
        return Assessment("model", [Sign(learner, score, words)], doubt, {learner: record})

    def _learner(self) -> Method:
        model, given = self.model, self._network
        name = model.settings.get("network")
        if model.learner != OWN_NETWORK:
            refuse({"give either --model or -m": given})
            if model.learner not in LEARNERS:
                raise StegError(f"the learner {model.learner} needs a newer release of stegotools")
            return LEARNERS[model.learner]
        if not (given and given.own and name in (None, given.name)):
            raise UsageError(
                f"the model needs its network's code: give -m {name or 'FILE.py:NAME'}"
            )
        return given


def _kind_of(model: Model) -> FeatureKind:
    match model.settings.get("features"):
        case {"name": str() | None as name, "size": int(size)} as record:
            return FeatureKind(recorded_name(name, record or {}), size)
    raise StegError("the model does not say which features it takes")
