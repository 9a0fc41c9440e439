"""Image steganography and steganalysis on NumPy arrays. See docs/api.md."""

from . import registry
from .errors import StegError

__version__ = "0.1.0"

_METHODS = (
    *registry.COSTS.values(),
    *registry.SIDE_INFORMED.values(),
    *registry.SCHEMES.values(),
    *registry.MEASURES.values(),
    *registry.FEATURES.values(),
    *registry.LEARNERS.values(),
    *registry.ATTACKS.values(),
)
_MODULES = {
    **{method.attribute: method.module for method in _METHODS},
    "change_probabilities": "embedding.sender",
    "simulate": "embedding.sender",
    "capacity": "embedding.message",
    "hide": "embedding.message",
    "reveal": "embedding.message",
    "triage_file": "triage.battery",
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
