"""Model files: an NPZ archive of arrays with one JSON description. Nothing in them is code."""

import json

from ..detectors.model import Model
from ..errors import StegError
from .arrays import decode_archive, decode_array, encode_archive, encode_array

FORMAT = "stegotools-model"
VERSION = 1
_DESCRIPTION = "model.json"


def encode_model(model: Model) -> bytes:
    """Return the file's bytes, which depend on the model alone."""
    description = {
        "format": FORMAT,
        "version": VERSION,
        "learner": model.learner,
        "settings": model.settings,
    }
    arrays = {f"{name}.npy": encode_array(array) for name, array in model.arrays.items()}
    return encode_archive({_DESCRIPTION: json.dumps(description, indent=1).encode(), **arrays})


def decode_model(data: bytes) -> Model:
    """Return the model in a file's bytes."""
    try:
        members = decode_archive(data)
        description = json.loads(members.pop(_DESCRIPTION))
        kind, version = description["format"], description["version"]
        model = Model(str(description["learner"]), dict(description["settings"]), {})
    except (KeyError, TypeError, ValueError) as error:
        raise StegError("not a model from steg-train, or a damaged one") from error
    if (kind, version) != (FORMAT, VERSION):
        raise StegError(f"model format {version} needs a newer release of stegotools")
    model.arrays.update({name.removesuffix(".npy"): decode_array(m) for name, m in members.items()})
    return model
