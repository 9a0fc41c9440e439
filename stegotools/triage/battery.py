"""Every test that fits a file, weighed into one verdict."""

import math
import os
from collections.abc import Container, Iterable
from functools import cache

from ..detectors.attacks import Finding, Inapplicable
from ..detectors.content import has_clipped_noise, has_crisp_edges, unlike_photograph
from ..errors import StegError
from ..io.images import Image, JpegImage, first_plane
from ..io.models import decode_model
from ..model import Model
from ..registry import ATTACKS, default_attacks
from .findings import InSamples
from .tails import rarity, tails_of
from .verdicts import Assessment, Reading, Sign, reading

REFERENCE_PATH = os.path.join(os.path.dirname(__file__), "reference.npz")
PHOTOGRAPH, DRAWN = "photograph", "drawn"  # The kinds of pictures, each with tails of its own.
_LEAST_SIDE = 64
FACT = 6  # The evidence of one unexplained byte: more than any threshold asks for.

Findings = dict[str, Finding | Inapplicable]


def assess(
    data: bytes, image: Image, attack: str | None = None, *, quick: bool = False
) -> Assessment:
    """Run the tests. Each may raise its share of the false alarms, so the strongest decides."""
    unlike = why_drawn(image)
    kind = DRAWN if unlike else PHOTOGRAPH
    found = findings(data, image, [attack] if attack else _chosen(image.domain, kind, quick))
    fitting = [name for name, finding in found.items() if isinstance(finding, Finding)]
    shares = default_shares(image.domain, kind, fitting)
    if attack:
        shares = {attack: 1.0} if kind in tails_of(attack) else {}
    evidence = {
        name: _evidence(name, finding.score, kind, shares.get(name, 0))
        for name, finding in found.items()
        if isinstance(finding, Finding) and (name in shares or is_fact(name))
    }
    tests = {name: reading(finding, evidence=evidence.get(name)) for name, finding in found.items()}
    doubt = _doubt(image, unlike, found, shares)
    facts = {name: value for name, value in evidence.items() if is_fact(name) and value}
    if doubt and facts:  # They hold whatever the picture shows.
        evidence, doubt = facts, None
    ranked = sorted(filter(evidence.__getitem__, evidence), key=evidence.__getitem__, reverse=True)
    general = tuple(name for name in shares if not ATTACKS[name].specific)
    signs = [
        Sign(
            name,
            evidence[name],
            ATTACKS[name].finds.format_map(tests[name]),
            _place(tests[name]),
            general if ATTACKS[name].specific else (),
        )
        for name in ranked
    ]
    return Assessment(image.domain, signs, doubt, tests)


def why_drawn(image: Image) -> str | None:
    """Return why an image is judged by the tails of drawn pictures, or None for a photograph."""
    plane, table = first_plane(image)
    if unlike := unlike_photograph(plane, table=table):
        return unlike
    is_crisp = table is None and plane.itemsize == 1 and has_crisp_edges(plane)
    return "crisp edges, as in a screenshot" if is_crisp else None


def default_tests(domain: str) -> list[str]:
    return [name for name in default_attacks() if domain_of(name) in (domain, "file")]


def domain_of(test: str) -> str:
    """A test that takes "layers" gets a pixel image's samples, alpha and palette indices."""
    return "pixel" if ATTACKS[test].takes == "layers" else ATTACKS[test].takes


def default_shares(domain: str, kind: str, fitting: Container[str] = ()) -> dict[str, float]:
    """Divide the false alarms on a kind of picture among the tests that have a tail for it.

    Of the thorough tests, only those take part that are `fitting` the image at hand.
    """
    weights = {
        name: ATTACKS[name].share
        for name in default_tests(domain)
        if ATTACKS[name].share and kind in tails_of(name)
        if name in fitting or not ATTACKS[name].thorough
    }
    return {name: weight / sum(weights.values()) for name, weight in weights.items()}


def findings(data: bytes, image: Image, names: Iterable[str]) -> Findings:
    found: Findings = {}
    for name in names:
        try:
            found[name] = ATTACKS[name](*_arguments(name, data, image))
        except Inapplicable as reason:
            found[name] = Inapplicable(str(reason))  # Without the arrays in its traceback.
    return found


@cache
def reference() -> Model:
    """Return the hashes of the images that the tails and the shipped detector were fitted to."""
    with open(REFERENCE_PATH, "rb") as file:
        return decode_model(file.read())


def is_fact(name: str) -> bool:
    """A test of the file finds bytes, not odds."""
    return ATTACKS[name].takes == "file"


def _chosen(domain: str, kind: str, quick: bool) -> list[str]:
    """A test that has no say is reported too, unless it is slow or `quick` is asked for."""
    tests = default_tests(domain)
    with_say = default_shares(domain, kind, () if quick else tests)
    return [
        name
        for name in tests
        if name in with_say or is_fact(name) or not (quick or ATTACKS[name].thorough)
    ]


def _arguments(name: str, data: bytes, image: Image) -> tuple[object, ...]:
    if is_fact(name):
        return (data,)
    if (takes := domain_of(name)) != image.domain:
        raise Inapplicable(f"{name} is for {'JPEGs' if takes == 'jpeg' else 'pixel images'}")
    if not isinstance(image, JpegImage):
        layers = image.samples, image.alpha, image.indices
        return layers if ATTACKS[name].takes == "layers" else layers[:1]
    try:
        return image.coefficients, image.tables
    except StegError as error:
        raise Inapplicable(str(error)) from error


def _evidence(name: str, score: float, kind: str, share: float) -> float:
    if is_fact(name):
        return FACT + math.log10(score) if score else 0.0
    return max(0.0, rarity(score, tails_of(name)[kind]) + math.log10(share))


def _doubt(
    image: Image, unlike: str | None, found: Findings, shares: dict[str, float]
) -> str | None:
    """Return why the statistical tests cannot judge an image, or None."""
    idle = [name for name, finding in found.items() if isinstance(finding, Inapplicable)]
    if len(found) == 1 and (idle or is_fact(*found)):
        return str(found[idle[0]]) if idle else None
    if not shares:
        return unlike or f"{', '.join(found)} has no scores of clean images to compare with"
    if math.prod(image.shape) < _LEAST_SIDE**2:
        return f"fewer pixels than {_LEAST_SIDE}x{_LEAST_SIDE}"
    if not isinstance(image, JpegImage):
        if image.samples.itemsize > 1:
            return "the samples have more than 8 bits"
        if not unlike and has_clipped_noise(image.samples):
            return "noise that is clipped at white or black, as in a scan of paper"
    if sum(shares.get(name, 0) for name in idle) > 1 / 2:
        return str(found[max(idle, key=lambda name: shares.get(name, 0))])
    return None


def _place(record: Reading) -> InSamples | None:
    if not (place := record.get("place")):
        return None
    box = range(*place["rows"]), range(*place["columns"])
    return InSamples(place["channels"], tuple(place["planes"]), place["order"], None, 0, *box)
