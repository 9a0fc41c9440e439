"""Networks and optimisers as named arrays, which load on any device."""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch

from ...errors import StegError
from ..model import Model
from .base import Network
from .cnn import Cnn
from .rcn import Rcn
from .srnet import Srnet

Arrays = dict[str, np.ndarray]

ARCHITECTURES: dict[str, Callable[[int, bool], Network]] = {
    "cnn": Cnn,
    "cnnplain": partial(Cnn, normalise=False),
    "srnet": Srnet,
    "rcn": Rcn,
    "rcnfixed": partial(Rcn, fixed=True),
    "rcnbottleneck": partial(Rcn, bottleneck=True),
}


def new_network(name: str, channels: int, jpeg: bool, device: torch.device) -> Network:
    """Return an untrained network, in the memory layout that convolutions are fastest in."""
    network = ARCHITECTURES[name](channels, jpeg)
    return network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]


def load_network(model: Model, device: torch.device) -> Network:
    """Return a model's network, ready to score."""
    try:
        settings = model.settings
        if settings["channels"] not in range(1, 5):
            raise KeyError("channels")
        network = new_network(model.learner, settings["channels"], settings["jpeg"], device)
        set_weights(network, model.arrays)
    except (KeyError, TypeError, RuntimeError) as error:
        raise StegError(f"the model does not hold the weights of a {model.learner}") from error
    return network.eval()


def get_weights(network: Network, prefix: str = "") -> Arrays:
    return {prefix + name: _copied(tensor) for name, tensor in network.state_dict().items()}


def set_weights(network: Network, arrays: Arrays, prefix: str = "") -> None:
    network.load_state_dict({n: torch.tensor(arrays[prefix + n]) for n in network.state_dict()})


def get_moments(network: Network, optimiser: torch.optim.Optimizer) -> Arrays:
    """Return the optimiser's state."""
    return {
        f"moments:{name}:{kind}": _copied(tensor)
        for name, parameter in network.named_parameters()
        for kind, tensor in optimiser.state.get(parameter, {}).items()
    }


def set_moments(network: Network, optimiser: torch.optim.Optimizer, arrays: Arrays) -> None:
    for key, array in arrays.items():
        if key.startswith("moments:"):
            _, name, kind = key.split(":")
            parameter = network.get_parameter(name)
            # Fused optimisers need their state in the parameter's memory layout.
            tensor = torch.empty_like(parameter) if array.ndim else parameter.new_empty(())
            optimiser.state[parameter][kind] = tensor.copy_(torch.tensor(array))


def _copied(tensor: torch.Tensor) -> np.ndarray:
    return tensor.cpu().numpy().copy()
