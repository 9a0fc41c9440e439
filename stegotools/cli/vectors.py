"""Feature vectors of items: computing, reading and writing them."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from ..dct import decompress
from ..errors import StegError
from ..io.arrays import array_header, decode_array, encode_array, map_array, spooled_matrix
from ..io.images import Image, JpegImage, decode_image
from ..io.items import Item, Member
from ..io.signatures import suffix_of_name
from ..registry import COSTS, FEATURES
from .carrier import check_domain
from .feature_sets import parse
from .parameters import check_shipped
from .provenance import described
from .runner import Run


def with_features(item: Item, word: str) -> Item:
    """Return the item with its image replaced by the features that `word` names."""
    name, settings = parse(word)
    check_shipped(item, settings.get("cost"))
    image = decode_image(item.data("image"))
    step = {"tool": "steg-features", "method": word, **described(image)}
    features = Member(".npy", encode_array(_compute(image, name, settings)))
    return item.after(step, features=features, image=None)


def _compute(image: Image, name: str, settings: dict[str, Any]) -> np.ndarray:
    method = FEATURES[name]
    check_domain(name, method, image)
    if isinstance(image, JpegImage) and "table" in method.options:
        return of_elements(image.coefficients[0], image.tables[0], name, settings)
    return of_elements(image.pixels(), None, name, settings)


def of_elements(
    elements: np.ndarray, table: np.ndarray | None, name: str, settings: dict[str, Any]
) -> np.ndarray:
    """Return a set's features of pixels, or of JPEG coefficients with their table."""
    method = FEATURES[name]
    if table is not None and "table" in method.options:
        return method(elements, table=table, **settings)
    pixels = elements if table is None else decompress(elements, table, np.float64)
    if "cost" in settings:
        from ..embedding.sender import change_probabilities

        costs = COSTS[settings["cost"]](pixels, rate=settings["rate"], table=None)
        probabilities = change_probabilities(costs, settings["rate"] * pixels.size)
        del costs  # Large images need the memory.
        settings = {"probabilities": probabilities.sum(axis=0)}
    return method(pixels, table=None, **settings)


def feature_set(item: Item) -> str | None:
    """Return the name of the item's features. Plain NPY files have none."""
    return item.step("steg-features").get("method")


def describe(kind: dict[str, Any]) -> str:
    return f"{kind['name'] or 'unnamed'} ({kind['size']} values)"


def feature_vector(item: Item) -> np.ndarray:
    vector = decode_array(item.data("features"))
    if vector.ndim != 1 or not vector.size:
        raise StegError(f"an array of shape {vector.shape} is not a feature vector")
    with np.errstate(over="ignore"):
        vector = vector.astype(np.float32, copy=False)
    if not np.isfinite(vector).all():
        raise StegError("the features hold NaN or infinite values")
    return vector


def rows_as_items(items: Iterable[Item]) -> Iterator[Item]:
    """Replace each plain NPY matrix by its rows, whose numbers serve as their sources."""
    for item in items:
        matrix = _matrix(item)
        if matrix is None:
            yield item
            continue
        for index, row in enumerate(matrix):
            row_item = Item(f"{item.name}[{index}]", str(index), str(index), item.label)
            yield row_item.holding(encode_array(row))


def write_matrix(job: Run, items: Iterable[Item]) -> None:
    """Write one row for each item, or nothing: a missing row would shift all later ones."""
    with job.outputs.open(job.args.output) as file:
        done = (item for item in job.reported(items) if item.error is None)
        matrix = spooled_matrix(map(feature_vector, done))
        if job.failures:
            raise StegError(f"{job.args.output}: not written, as it would lack the failed items")
        file.write(array_header(matrix.shape, matrix.dtype))
        file.write(matrix.data)


def _matrix(item: Item) -> np.ndarray | None:
    if item.history or (item.path and suffix_of_name(item.path) != ".npy"):
        return None
    try:
        array = map_array(item.path) if item.path else decode_array(item.data("features"))
    except (ValueError, OSError):
        return None  # The task meets the same fault, and reports it for the item.
    return array if array.ndim == 2 and min(array.shape) > 0 else None
