"""What the encoders of trellis and of polar codes share: a payload that is embedded in stages."""

from abc import ABC, abstractmethod
from typing import Generic, TypeVar

import numpy as np

from .clustering import in_stages, lattices
from .planes import Canvas, Embedding
from .room import stage_bits
from .sender import TOLERANCE, find_slope

Layout = TypeVar("Layout")


class StagedEncoder(ABC, Generic[Layout]):
    """Embeds bits under checked costs, and leaves room for `spare_bits`.

    The first stage sets the layout, and the others follow it.
    """

    layout: Layout
    tolerance = TOLERANCE  # Of the payload at the slope that guides the code.

    def __init__(self, bits: np.ndarray, seed: bytes, cluster: bool, spare_bits: int) -> None:
        self.bits, self.seed, self.cluster, self.spare_bits = bits, seed, cluster, spare_bits

    def run(self, cover: np.ndarray, costs: np.ndarray) -> Embedding[Layout]:
        self._parts = lattices(cover.shape, self.cluster)
        self._spare = np.empty(cover.shape, bool)
        stego = in_stages(cover, costs, self._embed_stage, self.cluster)
        return Embedding(stego, self.layout, self._spare, self._slope)

    def _embed_stage(self, stage: int, cover: np.ndarray, costs: np.ndarray) -> np.ndarray:
        own = stage_bits(self.bits.size, stage, len(self._parts))
        bits = self.bits[own.start : own.stop]
        spare_bits = self.spare_bits / len(self._parts)
        costs = costs.reshape(2, -1)
        self._slope = (
            find_slope(costs, bits.size + spare_bits, self.tolerance) if bits.size else 1.0
        )
        canvas = Canvas(cover.flatten(), costs, self._slope, np.ones(cover.size, bool))
        self.write_layers(stage, canvas, bits, spare_bits)
        self._spare[self._parts[stage]] = canvas.free.reshape(cover.shape)
        return canvas.stego.reshape(cover.shape)

    @abstractmethod
    def write_layers(self, stage: int, canvas: Canvas, bits: np.ndarray, spare_bits: float) -> None:
        """Write both planes, and leave free only the elements that plane 0 did not use."""
