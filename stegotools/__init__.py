"""Image steganography and steganalysis on NumPy arrays. See docs/api.md."""

from . import registry
from .errors import StegError

__version__ = "0.1.0"

_METHODS = [
    registry.COSTS,
    registry.SIDE_INFORMED,
    registry.SCHEMES,
    registry.MEASURES,
    registry.FEATURES,
    registry.LEARNERS,
]
_MODULES = {
    **{method.attribute: method.module for table in _METHODS for method in table.values()},
    "change_probabilities": "embedding.sender",
    "simulate": "embedding.sender",
    "capacity": "embedding.message",
    "hide": "embedding.message",
    "reveal": "embedding.message",
    "read_image": "io.images",
}
__all__ = ["StegError", *_MODULES]


def __getattr__(name: str) -> object:
    """Import a function on first use: the tools parse their arguments before NumPy loads."""
    if name not in _MODULES:
        raise AttributeError(f"module 'stegotools' has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module(f"stegotools.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
