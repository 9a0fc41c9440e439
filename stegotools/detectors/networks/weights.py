"""Networks and optimisers as named arrays, which load on any device."""

from collections.abc import Callable
from contextlib import suppress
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
_MOMENTS = {
    torch.optim.AdamW: ("step", "exp_avg", "exp_avg_sq"),
    torch.optim.SGD: ("momentum_buffer",),
}


def new_network(name: str, channels: int, jpeg: bool, device: torch.device) -> Network:
    """Return an untrained network, in the memory layout that convolutions are fastest in."""
    network = ARCHITECTURES[name](channels, jpeg)
    return network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]


def load_network(model: Model, device: torch.device) -> Network:
    """Return a model's network, ready to score."""
    match model.settings:
        case {"channels": int(channels), "jpeg": bool(jpeg)} if (
            1 <= channels <= 4 and model.learner in ARCHITECTURES
        ):
            network = new_network(model.learner, int(channels), jpeg, device)
            with suppress(StegError):
                set_weights(network, model.arrays)
                return network.eval()
    raise StegError(f"the model does not hold the weights of a {model.learner}")


def get_weights(network: Network, prefix: str = "") -> Arrays:
    return {prefix + name: _copied(tensor) for name, tensor in network.state_dict().items()}


def set_weights(network: Network, arrays: Arrays, prefix: str = "") -> None:
    state = network.state_dict()
    network.load_state_dict({n: _tensor(arrays, prefix + n, state[n].shape) for n in state})


def get_moments(network: Network, optimiser: torch.optim.Optimizer) -> Arrays:
    """Return the optimiser's state."""
    return {
        f"moments:{name}:{kind}": _copied(tensor)
        for name, parameter in network.named_parameters()
        for kind, tensor in optimiser.state.get(parameter, {}).items()
    }


def set_moments(network: Network, optimiser: torch.optim.Optimizer, arrays: Arrays) -> None:
    kinds = _MOMENTS[type(optimiser)]
    for name, parameter in network.named_parameters():
        keys = {kind: f"moments:{name}:{kind}" for kind in kinds}
        if arrays.keys().isdisjoint(keys.values()):  # No step has moved this parameter.
            continue
        for kind, key in keys.items():
            # Fused optimisers need their state in the parameter's memory layout.
            tensor = parameter.new_empty(()) if kind == "step" else torch.empty_like(parameter)
            optimiser.state[parameter][kind] = tensor.copy_(_tensor(arrays, key, tensor.shape))
            if kind == "step" and not tensor >= 0:
                raise StegError(f"the model is damaged: {key} is no count")


def _tensor(arrays: Arrays, name: str, shape: torch.Size) -> torch.Tensor:
    """Return an array from a file, which may hold anything."""
    array = arrays.get(name)
    if array is None or array.shape != shape or array.dtype not in ("f2", "f4", "f8", "i8"):
        raise StegError(f"the model is damaged: {name} is missing, or of another shape or type")
    return torch.tensor(array)


def _copied(tensor: torch.Tensor) -> np.ndarray:
    return tensor.cpu().numpy().copy()
