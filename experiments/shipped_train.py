"""Train one of the shipped networks on the training part of the collections in DATA."""

import argparse
import math
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import torch
from shipped_network import TileNetwork
from shipped_pairs import SCHEMES, Feed, classes
from torch import Tensor
from torch.nn import functional

from stegotools.detectors.attacks.tile_network import TILE
from stegotools.detectors.networks.devices import mixed_precision
from stegotools.io.models import encode_model
from stegotools.model import Model

_PEAK_LEARNING_RATE = 5e-3
_STEPS_AT_ONCE = 24


class Recipe(NamedTuple):
    phases: dict[float, tuple[int, int]]  # From which progress on; the pairs and side of a batch.
    curriculum: float  # The progress until which the rates are raised.
    store: int  # The pairs that are kept.
    clock: Callable[[], float]


# Small crops give more steps, and whole tiles at the end prepare for the images to come.
RECIPES = {
    "cuda": Recipe({0: (64, 128), 0.62: (40, TILE)}, 0.15, 8192, time.time),
    "cpu": Recipe({0: (32, 64), 0.4: (16, 128), 0.87: (10, TILE)}, 0.6, 2048, time.process_time),
}


class Store:
    """The latest pairs, on the device."""

    def __init__(self, feed: Feed, size: int, device: torch.device) -> None:
        self.feed, self.size, self.device = feed, size, device
        self.count = self.end = self.highest = 0
        self.fields = {
            name: torch.from_numpy(ring[0, :1]).to(device).repeat_interleave(size, 0)
            for name, ring in feed.rings.items()
        }
        self.filled = torch.zeros((), device=device)

    def refresh(self) -> None:
        for run in self.feed.fresh():
            count = len(run["label"])
            start = self.end if self.end + count <= self.size else 0
            self.end, self.count = start + count, self.count + count
            self.highest = max(self.highest, self.end)
            for name, values in run.items():
                self.fields[name][start : self.end].copy_(torch.from_numpy(values))
        self.filled.fill_(self.highest)

    def batch(self, pairs: int, side: int) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Return random crops of covers and their changes, with the tables and labels."""
        chosen = (torch.rand(pairs, device=self.device) * (self.filled - 0.01)).long()
        corners = 8 * torch.randint((TILE - side) // 8 + 1, (2, pairs, 1), device=self.device)
        rows, columns = corners + torch.arange(side, device=self.device)
        crop = chosen[:, None, None], rows[:, :, None], columns[:, None]
        cover, changes, table, label = self.fields.values()
        return cover[crop].float(), changes[crop].float(), table[chosen], label[chosen]


class Trainer:
    def __init__(self, kind: str, store: Store) -> None:
        self.store, device = store, store.device
        self.cuda = device.type == "cuda"
        self.network = TileNetwork(kind, len(classes(kind)))
        self.network.to(device, memory_format=torch.channels_last)
        for module in self.network.modules():
            if isinstance(module, torch.nn.BatchNorm1d | torch.nn.BatchNorm2d):
                module.momentum = 0.02 if self.cuda else 0.04
        parameters = list(self.network.parameters())
        self.optimiser = torch.optim.AdamW(
            [
                {"params": [p for p in parameters if p.ndim > 1], "weight_decay": 0.03},
                {"params": [p for p in parameters if p.ndim <= 1], "weight_decay": 0},
            ],
            lr=torch.zeros((), device=device),
            betas=(0.9, 0.99),
            fused=self.cuda,
            capturable=self.cuda,
        )
        self.scaler = torch.GradScaler(device.type, init_scale=8192, enabled=self.cuda)
        self.map_weight = torch.ones((), device=device)
        self.totals = torch.zeros(2, len(classes(kind)), device=device)  # Pairs and errors.

    def schedule(self, progress: float) -> None:
        shape = min(1, 0.02 + progress / 0.02, (1 - progress) / 0.8)
        for group in self.optimiser.param_groups:
            group["lr"].fill_(_PEAK_LEARNING_RATE * shape)
        self.map_weight.fill_(0.1 + math.exp(-5 * progress))
        self.store.feed.boost[...] = max(
            0, 1 - progress / RECIPES[self.store.device.type].curriculum
        )

    def stepper(self, pairs: int, side: int) -> Callable[[], None]:
        """Return a function that takes a step: on a GPU, the replay of a CUDA graph."""
        if not self.cuda:
            return lambda: self.step(pairs, side)
        stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
        torch.cuda.synchronize()
        with torch.cuda.stream(stream):
            for _ in range(3):
                self.step(pairs, side)
        torch.cuda.synchronize()
        with torch.cuda.graph(graph, stream=stream):
            self.step(pairs, side)
        return graph.replay

    def step(self, pairs: int, side: int) -> None:
        self.optimiser.zero_grad()
        cover, changes, table, label = self.store.batch(pairs, side)
        with mixed_precision(cover.device):
            tiles = torch.cat([cover, cover + changes])
            odds, maps, signs = self.network(tiles, table.repeat(2, 1))
        covers, stegos = odds.logsumexp(1).chunk(2)
        own = (label[:, None] == torch.arange(odds.shape[1], device=odds.device)).float()
        entropy = (functional.softplus(covers) + functional.softplus(-stegos)).mean() / 2
        naming = (stegos - (odds[pairs:] * own).sum(1)).mean()
        # The content cancels in a pair's difference, and a map of the changes is a label for every
        # block. Both give a much clearer gradient than one label for a tile.
        ranking = functional.softplus(covers - stegos).mean()
        counts = changes.abs().view(pairs, side // 8, 8, side // 8, -1).sum((2, 4))
        counts = (counts / changes.shape[3]).log1p()
        mapping = functional.mse_loss(maps, torch.cat([torch.zeros_like(counts), counts]))
        changed = changes.abs().clamp(max=1)
        guessing = functional.softplus(-signs[pairs:].float() * changes.sign())
        guessing = (guessing * changed).sum() / changed.sum().clamp(min=1)
        loss = entropy + 0.15 * naming + 0.5 * ranking + self.map_weight * mapping + 4 * guessing
        self.scaler.scale(loss).backward()
        self.scaler.unscale_(self.optimiser)
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), 2)
        self.scaler.step(self.optimiser)
        self.scaler.update()
        errors = ((covers > 0).float() + (stegos <= 0).float()) / 2
        self.totals += torch.stack([own.sum(0), (own * errors[:, None]).sum(0)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("kind", choices=SCHEMES)
    parser.add_argument("model", type=Path, metavar="MODEL")
    parser.add_argument("--seconds", type=float, default=240, help="of the GPU or processor (240)")
    parser.add_argument("--workers", type=int, default=7, help="processes that make pairs (7)")
    options = parser.parse_args()
    os.environ["THP_MEM_ALLOC_ENABLE"] = "1"  # As steg-train does.
    feed = Feed(options.data, options.kind, options.workers)
    feed.boost[...] = 1
    torch.manual_seed(0)
    torch.backends.cudnn.benchmark = True
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    recipe = RECIPES[device.type]
    store = Store(feed, recipe.store, device)
    trainer = Trainer(options.kind, store)
    while store.count < 128:
        time.sleep(0.05)
        store.refresh()

    phases, start, steps, reports = dict(recipe.phases), recipe.clock(), 0, 0
    while reports < 20:
        progress = min(1, (recipe.clock() - start) / options.seconds)
        trainer.schedule(progress)
        store.refresh()
        if phases and progress >= min(phases):
            step = trainer.stepper(*phases.pop(min(phases)))
        for _ in range(_STEPS_AT_ONCE):
            step()
        steps += _STEPS_AT_ONCE
        if int(20 * progress) > reports:
            reports = int(20 * progress)
            errors = (trainer.totals[1] / trainer.totals[0]).cpu().numpy().round(3)
            trainer.totals.zero_()
            done = f"{options.kind} {progress:.2f}: {steps} steps, {store.count} pairs,"
            print(done, errors, flush=True)
            model = Model("tiles", {"tools": classes(options.kind)}, trainer.network.exported())
            options.model.write_bytes(encode_model(model))


if __name__ == "__main__":
    main()
