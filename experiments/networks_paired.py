"""Wu's paired test (2018, table 4.3), which is no detector: it needs the cover of each stego.

usage: networks_paired.py MODEL STREAM | steg-score

STREAM is from `steg-embed --pairs`, with images of one size. Each batch holds ten covers and
their own stegos, and is normalised by its own statistics, as in training.
"""

import json
import sys
from itertools import islice
from pathlib import Path

import numpy as np
import torch

from stegotools.detectors.networks.devices import choose_device
from stegotools.detectors.networks.steps import logits
from stegotools.detectors.networks.weights import load_network
from stegotools.io.images import decode_image
from stegotools.io.inputs import Inputs
from stegotools.io.models import decode_model
from stegotools.io.signatures import IMAGE_SUFFIXES


def main(model: str, stream: str) -> None:
    device = choose_device()
    network = load_network(decode_model(Path(model).read_bytes()), device).train()
    items = iter(Inputs([stream], IMAGE_SUFFIXES))
    while batch := list(islice(items, 20)):
        images = [np.atleast_3d(decode_image(item.data("image")).pixels()) for item in batch]
        levels = torch.from_numpy(np.array(images, np.float32)).permute(0, 3, 1, 2)
        for item, score in zip(batch, logits(network, levels.to(device)).tolist(), strict=True):
            print(json.dumps({"source": item.source, "label": item.label, "score": score}))


if __name__ == "__main__":
    main(*sys.argv[1:])
