"""What steg-embed does to one item."""

import math
from argparse import Namespace
from typing import Any

import numpy as np

from ..embedding import sender
from ..errors import StegError, about
from ..io.images import decode_image
from ..io.inputs import display_name
from ..io.items import Item, Member, seed_of
from ..io.outputs import is_folder
from ..io.signatures import PICTURE_SUFFIXES, suffix_of_name
from ..registry import COSTS, DEFAULT_COSTS, SCHEMES, SIDE_INFORMED
from .carrier import Carrier, check_domain, content_hash, find_message, is_archive

_COMMON_RATES = (0.05, 0.1, 0.2, 0.4)
# Above these rates, published detectors are right about four times in five, or more.
_RISKY_RATE, _RISKY_RATE_WITHOUT_COSTS = 0.3, 0.05


class Cover:
    """An item's carrier, with the method and the costs that apply to it."""

    def __init__(self, item: Item, args: Namespace, own_costs: bytes | None) -> None:
        image = decode_image(item.data("image"))
        self.member = item.members["image"]
        self._given = own_costs
        self._origin = display_name(args.costs) if own_costs is not None else "its costs"
        self._made_for: Any = None
        self._methods, self.params = args.cost_methods, args.params_hash
        self._unrounded: np.ndarray | None = None
        self.method = args.method or DEFAULT_COSTS[image.domain]
        if own_costs is not None:
            self.method = "costs"
        elif not args.method and "costs" in item.members:
            self._given = item.data("costs")
            self.method = str(item.step("steg-cost").get("method", "costs"))
            self._made_for = item.step("steg-cost").get("rate")
            self.params = item.step("steg-cost").get("params")
        if args.method in SIDE_INFORMED:
            from .precover import compress_original

            self.member, image, self._unrounded = compress_original(image, args.quality)
        chroma = args.chroma or (self._given is not None and is_archive(self._given))
        self.carrier = Carrier(image, chroma=chroma)
        self.scheme = SCHEMES.get(args.method)
        if self._given is None and self._unrounded is None:
            check_domain(self.method, self.scheme or COSTS[self.method], image)
        if args.cluster and image.domain != "pixel":
            raise StegError("--cluster is for pixel images, not for JPEGs")

    def costs(self, rate: float | None, rng: "np.random.Generator | None" = None) -> np.ndarray:
        """Return the costs for a rate; without one, any whose forbidden changes are right."""
        if self._given is not None:
            with about(self._origin):
                if None not in (rate, self._made_for) and not _is_near(rate, self._made_for):
                    raise StegError(f"made for rate {self._made_for}, not for {rate:.3g}")
                costs = self.carrier.decode_costs(self._given)
                return sender.allowed_costs(self.carrier.elements, costs)
        if self._unrounded is not None:
            return SIDE_INFORMED[self.method](self._unrounded, table=self.carrier.tables[0])
        method = self.scheme or self._methods[self.method]
        return self.carrier.payload_costs(method, rate or 0.4, rng)


class Embedder:
    """The tasks of one run."""

    def __init__(self, args: Namespace, costs: bytes | None) -> None:
        self.args = args
        self.own_costs = costs
        self.message: bytes | None = None
        self.key = b""
        suffix = "" if is_folder(args.output) else suffix_of_name(args.output or "")
        self.suffix = suffix if suffix in PICTURE_SUFFIXES else None

    def capacity(self, item: Item) -> list[Item]:
        from ..embedding.message import OVERHEAD_BITS, NoRoom, capacity

        cover = self._cover(item)
        most = capacity(cover.carrier.elements, cover.costs(None), cluster=self.args.cluster)
        if most is None:
            raise NoRoom
        basis = cover.carrier.rate_basis()
        sizes = {str(rate): int(rate * basis - OVERHEAD_BITS) // 8 for rate in _COMMON_RATES}
        result = {
            "method": cover.method,
            "max_bytes": most,
            "bytes_at_rate": {rate: max(0, min(size, most)) for rate, size in sizes.items()},
        }
        return [item._replace(result=result, members={})]

    def embed(self, item: Item) -> list[Item]:
        args, cover = self.args, self._cover(item)
        if args.pairs and item.label == "stego":
            raise StegError("already a stego, so --pairs cannot write it as a cover")
        content = content_hash(cover.carrier.image)
        basis = cover.carrier.rate_basis()
        if self.message is None:
            rate, bits = args.rate, args.rate * basis
            step = {"rate": rate, "coder": args.coder or "sim", "seed": args.seed}
            seed = seed_of(args.seed, content, cover.method, rate)
            stego, costs = self._embed_random(cover, bits, np.random.default_rng(seed))
        else:
            from ..embedding.message import OVERHEAD_BITS, hide

            bits = 8 * len(self.message) + OVERHEAD_BITS
            rate, step = bits / max(basis, 1), {"coder": "stc"}
            costs = cover.costs(rate)
            stego = hide(cover.carrier.elements, costs, self.message, self.key, **self._code(cover))
        step = {"tool": "steg-embed", "method": cover.method, **step, "content": content}
        extras = {
            "params": cover.params,
            "chroma": len(cover.carrier.planes) > 1,
            "cluster": args.cluster,
            "quality": args.quality,
            "height": self._code(cover)["height"] if step["coder"] == "stc" else None,
        }
        step |= {name: value for name, value in extras.items() if value}
        report = None
        if args.report:
            from ..embedding.report import measure

            report = {"method": cover.method, "rate": rate, "bits": bits}
            report |= measure(cover.carrier.elements, stego, costs, bits)
        del costs  # The largest array of all.

        data = cover.carrier.encode(stego, self.suffix)
        result = item.after(
            step, image=Member(self.suffix or cover.member.suffix, data), costs=None, features=None
        )._replace(label="stego", variant=_variant(step), result=report)
        if self.message is not None:
            self._read_back(data)
            result = result._replace(notice=_warning(rate, cover))
        if not args.pairs:
            return [result]
        twin = item._replace(label="cover", variant=None, members={"image": cover.member})
        return [part._replace(stem=f"{part.label}/{item.stem}") for part in (twin, result)]

    def _cover(self, item: Item) -> Cover:
        cover = Cover(item, self.args, self.own_costs)
        cover.carrier.image.check_writable(self.suffix)
        return cover

    def _code(self, cover: Cover) -> dict[str, Any]:
        from ..embedding.stc import DEFAULT_HEIGHT, PLAIN

        is_plain = cover.scheme and cover.scheme.takes == "pixel"  # One bit a sample, uncoded.
        return {
            "height": PLAIN if is_plain else self.args.height or DEFAULT_HEIGHT,
            "cluster": self.args.cluster,
        }

    def _embed_random(
        self, cover: Cover, bits: float, rng: "np.random.Generator"
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """Return the stego, and the costs if the method has any."""
        args, elements = self.args, cover.carrier.elements
        if args.coder == "stc":
            from ..embedding.layers import embed_bits

            costs = cover.costs(args.rate, rng)
            payload = rng.integers(2, size=min(round(bits), 2 * elements.size), dtype=np.uint8)
            seed = rng.bytes(32)
            return embed_bits(elements, costs, payload, seed=seed, **self._code(cover)).stego, costs
        if scheme := cover.scheme:
            return cover.carrier.each_plane(
                lambda plane, _: scheme(plane, args.rate * cover.carrier.rate_basis(plane), rng)
            ), None
        costs = cover.costs(args.rate)
        return sender.simulate(elements, costs, bits, rng, cluster=args.cluster), costs

    def _read_back(self, data: bytes) -> None:
        with about("the stego was not written, since it does not give the message back"):
            if find_message(data, self.key) != self.message:
                raise StegError("it gives another")


def _variant(step: dict[str, Any]) -> str:
    parts = [step["method"], f"{step['rate']:g}" if "rate" in step else "message"]
    parts += [str(step["params"])] if "params" in step else []
    parts += [flag for flag in ("chroma", "cluster") if flag in step]
    parts += [f"q{step['quality']}"] if "quality" in step else []
    parts += [f"stc{step['height']}"] if "height" in step else []
    return "-".join(parts)


def _warning(rate: float, cover: Cover) -> str | None:
    if rate <= (_RISKY_RATE_WITHOUT_COSTS if cover.scheme else _RISKY_RATE):
        return None
    return f"rate {rate:.2f} is easily detected: use a shorter message or a larger cover"


def _is_near(rate: Any, other: Any) -> bool:
    return isinstance(other, int | float) and math.isclose(rate, other, rel_tol=0.01)
