"""The residual network of Wu (2018), section 4.5, with the training recipe of section 4.6."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from .base import Network, Residual, layer
from .filters import KV

_STAGES = ((64, 2), (128, 2), (256, 1), (512, 1))  # Width, and blocks that keep it.


class Rcn(Network):
    """Three 5x5 kernels, 64 7x7 filters, pooling, and residual stages [2, 2, 1, 1].

    `fixed` keeps the three kernels at the KV filter; `bottleneck` gives each block three layers.
    One logit stands for the difference of the paper's two outputs.
    """

    stride = 32
    reach = 256
    crop = 256
    batch = 10
    peak_learning_rate = 1e-3
    weight_decay = 1e-4
    ranking_weight = 0.0
    gradient_limit = math.inf

    def __init__(
        self, channels: int, jpeg: bool, *, fixed: bool = False, bottleneck: bool = False
    ) -> None:
        super().__init__()
        parts = [_Suppression(channels), layer(3, 64, 7, stride=2), nn.MaxPool2d(3, 2, 1)]
        inputs = 64
        for width, count in _STAGES:
            if width != inputs:
                parts.append(_block(inputs, width, bottleneck))
            parts += [_block(width, width, bottleneck) for _ in range(count)]
            inputs = width
        parts[0].requires_grad_(not fixed)
        self.features = nn.Sequential(*parts)
        self.head = nn.Linear(inputs, 1)
        nn.init.zeros_(self.head.bias)
        for module in self.modules():
            if isinstance(module, nn.Conv2d | nn.Linear):
                nn.init.normal_(module.weight, std=0.01)

    def optimiser(self, device: torch.device) -> torch.optim.Optimizer:
        kernels, *others = self.parameters()
        optimiser = torch.optim.SGD(
            [
                {"params": [kernels], "lr": torch.zeros((), device=device), "weight_decay": 0},
                {"params": others, "lr": torch.zeros((), device=device)},
            ],
            momentum=0.9,
            weight_decay=self.weight_decay,
            fused=device.type == "cuda",
        )
        for parameter in self.parameters():  # Else a skipped first step leaves these undefined.
            optimiser.state[parameter]["momentum_buffer"] = torch.zeros_like(parameter)
        return optimiser

    def learning_rates(self, progress: float, epoch: int, rate: float | None) -> list[float]:
        """Equation 4.20 for the kernels; for the rest, a tenth after each quarter of the run."""
        kernels = 1e-4 / epoch if rate is not None and rate <= 0.1 else 1e-4
        return [kernels, self.peak_learning_rate / 10 ** int(4 * progress)]


class _Suppression(nn.Module):
    """The content suppression sub-network. In a colour image, each kernel starts on one colour."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        kernels = torch.zeros(3, channels, 5, 5)
        for index in range(3):
            kernels[index, index % channels] = torch.from_numpy(KV)
        self.kernels = nn.Parameter(kernels)

    def forward(self, images: Tensor) -> Tensor:
        with torch.autocast(images.device.type, enabled=False):
            padded = functional.pad(images - 128, (2, 2, 2, 2), mode="replicate")
            # No step changes a kernel's sum: the slightest lets in enough brightness to drown the
            # residual, and a network that has begun to learn falls back to guessing.
            mean = self.kernels.mean((2, 3), keepdim=True)
            return functional.conv2d(padded, self.kernels - (mean - mean.detach()))


def _block(inputs: int, outputs: int, bottleneck: bool) -> nn.Module:
    """Return a residual block, which halves the resolution where it doubles the width."""
    stride = outputs // inputs
    if bottleneck:
        inner = outputs // 4
        branch = [layer(inputs, inner, 1), layer(inner, inner, stride=stride)]
        branch.append(layer(inner, outputs, 1))
    else:
        branch = [layer(inputs, outputs, stride=stride), layer(outputs, outputs)]
    shortcut = layer(inputs, outputs, 1, stride=stride, relu=False) if stride > 1 else None
    return Residual(nn.Sequential(*branch), shortcut)
