"""SRNet (Boroumand, Chen, Fridrich 2019), the yardstick."""

from itertools import pairwise

from torch import Tensor, nn

from .base import Network, Residual, layer


class Srnet(Network):
    """Seven layers at full resolution, four that pool, and a last one; no fixed filters.

    One logit stands for the difference of the paper's two outputs.
    """

    stride = 16
    reach = 96
    peak_learning_rate = 1e-3

    def __init__(self, channels: int, jpeg: bool) -> None:
        super().__init__()
        self.crop, self.batch = (128, 16) if jpeg else (64, 32)
        parts = [_Centre(), layer(channels, 64), layer(64, 16)]
        parts += [Residual(_two_layers(16, 16)) for _ in range(5)]
        for inputs, outputs in pairwise((16, 16, 64, 128, 256)):
            branch = _two_layers(inputs, outputs).append(nn.AvgPool2d(3, 2, 1))
            parts.append(Residual(branch, layer(inputs, outputs, 1, stride=2, relu=False)))
        self.features = nn.Sequential(*parts, _two_layers(256, 512))
        self.head = nn.Linear(512, 1, bias=False)
        nn.init.normal_(self.head.weight, std=0.01)


class _Centre(nn.Module):
    """Grey levels around zero lose less to half precision."""

    def forward(self, images: Tensor) -> Tensor:
        return images - 128


def _two_layers(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(layer(inputs, outputs), layer(outputs, outputs, relu=False))
