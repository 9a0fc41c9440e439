"""Paired batches, made on the device from images that stay there.

A batch is a fixed sequence of tensor operations with no transfer and no wait, so a CUDA graph
can hold it together with the training step.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from ...dct import BASIS
from .example import BLOCK, Example, Kind, Outline, Sampling


class Pairs:
    """Slots for examples of any sizes, from which to draw square crops of side `crop`.

    `areas` gives the most pixels of each slot. All must be filled before a batch is sampled.
    """

    def __init__(self, kind: Kind, areas: Sequence[int], crop: int, device: torch.device) -> None:
        self.kind, self.count, self.crop, self.device = kind, len(areas), crop, device
        self._starts = np.cumsum([0, *areas]).tolist()
        self.starts = torch.tensor(self._starts, device=device)
        # For each slot: its height and width, and the places of its sampling and its scheme.
        self.notes = torch.zeros(self.count, 4, dtype=torch.int64, device=device)
        self.sizes = self.notes[:, :2]
        self.sampling_of, self.scheme_of = self.notes[:, 2], self.notes[:, 3]

        def rows(width: int, dtype: torch.dtype) -> Tensor:
            return torch.empty(self._starts[-1], width, dtype=dtype, device=device)

        levels = torch.uint8 if kind.is_8_bit else torch.float32
        self.covers = rows(kind.channels, levels)
        if kind.drawn:
            self.odds = rows(2 * kind.channels, torch.float16)
            self.tables = torch.zeros(self.count, kind.channels, BLOCK**2, device=device)
            self.waves = torch.from_numpy(np.kron(BASIS, BASIS)).float().to(device)
        else:
            self.stegos = rows(kind.channels, levels)

    @classmethod
    def of(cls, examples: Sequence[Example], crop: int, device: torch.device) -> "Pairs":
        """Return slots that hold these checked examples."""
        outlines = list(map(Outline.of, examples))
        areas = [outline.height * outline.width for outline in outlines]
        pairs = cls(Kind.of(outlines), areas, crop, device)
        for slot, example in enumerate(examples):
            pairs.put(slot, example)
        return pairs

    def put(self, slot: int, example: Example) -> None:
        """Fill a slot in place, so that a CUDA graph sees the new example."""
        kind, (height, width) = self.kind, example.cover.shape[:2]
        rows = slice(self._starts[slot], self._starts[slot] + height * width)

        def sent(array: np.ndarray | None) -> Tensor:
            return tensor_of(array).to(self.device)

        self.covers[rows] = sent(example.cover).view(height * width, -1)
        if kind.drawn:
            odds = sent(example.probabilities).view(2, height * width, -1)
            self.odds[rows].view(height * width, 2, -1).copy_(odds.transpose(0, 1))
        else:
            self.stegos[rows] = sent(example.stego).view(height * width, -1)
        if kind.drawn and kind.jpeg:
            self.tables[slot] = sent(example.table).view(-1, BLOCK**2)
        sampling = kind.samplings.index(example.sampling or ((1, 1),) * kind.channels)
        scheme = 0 if example.scheme is None else kind.schemes.index(example.scheme)
        self.notes[slot] = torch.tensor([height, width, sampling, scheme])

    def sample(self, size: int, boost: Tensor | float = 1.0) -> Tensor:
        """Return a batch of `size` random pairs."""
        return self.sample_with_schemes(size, boost)[0]

    def sample_with_schemes(self, size: int, boost: Tensor | float) -> tuple[Tensor, Tensor]:
        """Also return the place of each stego's scheme among those of the `kind`."""
        chosen = torch.randint(self.count, (size,), device=self.device)
        return self.batch(chosen, boost), self.scheme_of[chosen]

    def batch(self, chosen: Tensor, boost: Tensor | float = 1.0) -> Tensor:
        """Return crops of the N `chosen` covers, then of their stegos: (2 N, C, crop, crop).

        `boost` makes the task easier: it multiplies the probability of each drawn change, or
        the size of each change in a given stego.
        """
        places = self._places(chosen)
        covers = self.covers[places].float()
        if self.kind.drawn:
            changes = self._changes(chosen, places, boost)
        else:
            changes = (self.stegos[places] - covers) * boost
        pairs = _shuffle_symmetries(torch.stack([covers, covers + changes]))
        return pairs.flatten(0, 1).permute(0, 3, 1, 2)

    def _places(self, chosen: Tensor) -> Tensor:
        """Return the rows of one random crop of each image, on the block grid in a JPEG."""
        grid, sizes = self.kind.grid, self.sizes[chosen]
        corners = torch.randint_like(sizes, 1 << 30) % ((sizes - self.crop) // grid + 1) * grid
        rows, columns = (corners[..., None] + torch.arange(self.crop, device=self.device)).unbind(1)
        return (self.starts[chosen, None] + rows * sizes[:, 1:])[:, :, None] + columns[:, None]

    def _changes(self, chosen: Tensor, places: Tensor, boost: Tensor | float) -> Tensor:
        changes = drawn_changes(*(self.odds[places].float() * boost).clamp(max=0.5).chunk(2, -1))
        if not self.kind.jpeg:
            return changes
        tables, (first, *others) = self.tables[chosen], self.kind.samplings
        pixels = self._decoded(changes, tables, first)
        for index, sampling in enumerate(others, 1):  # A graph cannot branch by image.
            fits = self.sampling_of[chosen, None, None, None] == index
            pixels = torch.where(fits, self._decoded(changes, tables, sampling), pixels)
        return pixels

    def _decoded(self, changes: Tensor, tables: Tensor, sampling: Sampling) -> Tensor:
        """Return what changes of coefficients (N, crop, crop, C) do to the pixels."""
        pixels = torch.empty_like(changes)
        for component, (down, across) in enumerate(sampling):
            plane = changes[:, ::down, ::across, component]
            count, height, width = plane.shape
            blocks = plane.unflatten(2, (-1, BLOCK)).unflatten(1, (-1, BLOCK)).transpose(2, 3)
            blocks = (blocks.flatten(3) * tables[:, None, None, component]) @ self.waves
            blocks = blocks.unflatten(3, (BLOCK, BLOCK)).transpose(2, 3)
            shared = pixels.view(count, height, down, width, across, -1)
            shared[..., component] = blocks.reshape(count, height, 1, width, 1)
        return pixels


def drawn_changes(plus: Tensor, minus: Tensor) -> Tensor:
    """Return changes of +1, -1 and 0, given the probabilities of the first two."""
    noise = torch.rand(plus.shape, device=plus.device)
    return (noise < plus).float() - (1 - noise <= minus).float()


def tensor_of(array: np.ndarray | Tensor | None) -> Tensor:
    """Return a contiguous tensor: of 8-bit samples or half precision as given, else of float32."""
    if isinstance(array, Tensor):
        return array
    array = np.asarray(array)
    dtype = array.dtype if array.dtype in (np.uint8, np.float16) else np.dtype(np.float32)
    return torch.from_numpy(np.require(array, dtype, ["C", "W"]))


def _shuffle_symmetries(pairs: Tensor) -> Tensor:
    """Flip, transpose and negate each of the pairs (2, N, H, W, C) at random.

    Sides are multiples of 8, so JPEG blocks stay blocks.
    """
    coins = torch.rand(4, pairs.shape[1], 1, 1, 1, device=pairs.device) < 0.5
    pairs = torch.where(coins[0], pairs.flip(2), pairs)
    pairs = torch.where(coins[1], pairs.flip(3), pairs)
    pairs = torch.where(coins[2], pairs.transpose(2, 3), pairs)
    return torch.where(coins[3], 255 - pairs, pairs).contiguous()
