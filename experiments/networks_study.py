"""Train one network on some covers, and score the others and their stegos.

usage: networks_study.py COVERS/ METHOD RATE NETWORK MINUTES OUTPUT [OPTION]...

It leaves OUTPUT.model, the checks in OUTPUT.log, and scores for steg-score in OUTPUT.alone.jsonl.
docs/results/networks.md has the commands.
"""

import json
import sys
import zlib
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from functools import partial
from multiprocessing import Pool
from pathlib import Path

import numpy as np
from networks_paired import PAIRS, paired_logits
from scipy.signal import correlate

from stegotools.detectors.networks import (
    Example,
    Plan,
    colour_example,
    components,
    scorer,
    train_network,
)
from stegotools.detectors.networks.devices import choose_device
from stegotools.detectors.networks.filters import KV
from stegotools.detectors.networks.weights import load_network, set_weights
from stegotools.embedding.coefficients import nonzero_ac
from stegotools.embedding.sender import allowed_costs, change_probabilities, simulate
from stegotools.errors import StegError
from stegotools.io.images import PixelImage, decode_image
from stegotools.io.jpeg import JpegImage
from stegotools.io.models import decode_model, encode_model
from stegotools.model import Model
from stegotools.registry import COSTS
from stegotools.splits import subset_of


def parser() -> ArgumentParser:
    parser = ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("covers", type=Path)
    add("method", choices=COSTS)
    add("rate", type=float)
    add("network")
    add("minutes", type=float)
    add("output")
    add("--train-fraction", type=float, default=0.5)
    add("--learning-rate", type=float)
    add("--crop", type=int)
    add("--batch", type=int)
    add("--start", type=Path, help="the model to begin with")
    add("--luminance", action="store_true", help="the network sees no chroma")
    add("--chroma-only", action="store_true", help="the sender leaves the luminance alone")
    add("--wu", action="store_true", help="also make the paired test, and table 4.1")
    return parser


def pixel_example(args: Namespace, name: str, image: PixelImage, seed: int | None) -> Example:
    """Return a cover with its change probabilities or, given a seed, with a stego."""
    cover = image.samples
    costs = allowed_costs(cover, COSTS[args.method](cover, rate=args.rate))
    bits = args.rate * cover.size
    if seed is None:
        return Example(name, cover, None, change_probabilities(costs, bits).astype(np.float16))
    return Example(name, cover, simulate(cover, costs, bits, seed))


def jpeg_example(args: Namespace, name: str, data: bytes, seed: int | None) -> Example:
    """One payload is spread over all components, as by `steg-embed --chroma`."""
    image = JpegImage(data)
    planes = image.coefficients
    parts = [COSTS[args.method](p, table=t) for p, t in zip(planes, image.tables, strict=True)]
    if args.chroma_only:
        parts[0][:] = np.inf
    bits = args.rate * sum(map(nonzero_ac, planes[1:] if args.chroma_only else planes))
    cover = np.concatenate(planes, axis=None)
    costs = allowed_costs(cover, np.hstack([part.reshape(2, -1) for part in parts]))

    def by_plane(joined: np.ndarray) -> list[np.ndarray]:
        pieces = np.split(joined, np.cumsum([plane.size for plane in planes])[:-1], -1)
        return [
            a.reshape(*joined.shape[:-1], *b.shape) for a, b in zip(pieces, planes, strict=True)
        ]

    if seed is None:
        example = colour_example(name, image, by_plane(change_probabilities(costs, bits)))
    else:
        stego = JpegImage(image.encode(by_plane(simulate(cover, costs, bits, seed))))
        example = colour_example(name, image)._replace(stego=components(stego))
    if args.luminance:
        luminance = [None if array is None else array[..., 0] for array in example[1:4]]
        return Example(name, *luminance, image.tables[0])
    return example


def example_of(args: Namespace, path: Path) -> Example:
    testing = subset_of(path.stem, 0, args.train_fraction) == "test"
    data, seed = path.read_bytes(), zlib.crc32(path.stem.encode()) if testing else None
    if path.suffix == ".jpg":
        return jpeg_example(args, path.stem, data, seed)
    return pixel_example(args, path.stem, decode_image(data), seed)


def prepare(args: Namespace) -> tuple[list[Example], list[Example]]:
    """Return the examples to train on, and those to test on."""
    with Pool() as pool:
        examples = pool.map(partial(example_of, args), sorted(args.covers.iterdir()), 16)
    return [e for e in examples if e.stego is None], [e for e in examples if e.stego is not None]


def train(args: Namespace, examples: list[Example]) -> tuple[Model, Model]:
    """Return the best model and the last checkpoint, also of a run that stops for guessing."""
    start = decode_model(args.start.read_bytes()) if args.start else None
    plan = Plan(minutes=args.minutes, learning_rate=args.learning_rate, rate=args.rate)
    plan, last = plan._replace(crop=args.crop, batch=args.batch), {}
    with open(f"{args.output}.log", "w") as log:

        def on_check(record: dict, checkpoint: Model) -> None:
            print(json.dumps(record), file=log, flush=True)
            last["checkpoint"] = checkpoint

        plan = plan._replace(curriculum=1) if start else plan
        try:
            model = train_network(
                examples, plan, architecture=args.network, start=start, on_check=on_check
            )
        except StegError as error:
            if not last:
                raise
            print(error, file=sys.stderr)
            model = last["checkpoint"]
    Path(f"{args.output}.model").write_bytes(encode_model(model))
    return model, last["checkpoint"]


def write_scores(path: str, tests: list[Example], scores: Iterable[float]) -> None:
    """`scores` has each cover's, then its stego's."""
    keys = [{"source": e.source, "label": label} for e in tests for label in ("cover", "stego")]
    with open(path, "w") as file:
        for key, score in zip(keys, scores, strict=True):
            print(json.dumps(key | {"score": score}), file=file)


def kernel_distance(kernel: np.ndarray, tests: list[Example]) -> float:
    """Return the mean of Wu's equation 4.1: the power of the filtered changes."""
    changes = (np.subtract(e.stego, e.cover, dtype=np.float32) for e in tests)
    return float(np.mean([np.mean(correlate(part, kernel, "same") ** 2) for part in changes]))


def evaluate(args: Namespace, model: Model, last: Model, tests: list[Example]) -> None:
    images = [image for example in tests for image in (example.cover, example.stego)]
    write_scores(f"{args.output}.alone.jsonl", tests, map(scorer(model), images))
    if not args.wu:
        return
    # Wu tests the network as training leaves it; our model is the check that did best alone.
    network = load_network(model, choose_device())
    for name, prefix in (("paired", ""), ("paired-last", "current:")):
        set_weights(network, last.arrays, prefix)
        batches = (images[start : start + 2 * PAIRS] for start in range(0, len(images), 2 * PAIRS))
        scores = [score for batch in batches for score in paired_logits(network, batch)]
        write_scores(f"{args.output}.{name}.jsonl", tests, scores)
    kernels = last.arrays["current:features.0.kernels"][:, 0]
    distances = {
        "kv": kernel_distance(KV, tests),
        "learned": [kernel_distance(kernel, tests) for kernel in kernels],
    }
    Path(f"{args.output}.kernels.json").write_text(json.dumps(distances))


if __name__ == "__main__":
    arguments = parser().parse_args()
    training, testing = prepare(arguments)
    evaluate(arguments, *train(arguments, training), testing)
