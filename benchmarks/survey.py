"""Time every method and format on one core, through the API and through its command.

Each cell has the processor time in ms for a grey image, then for a colour one. Colour JPEGs get
--chroma where a tool has it. The last column is the command's peak memory at 12 megapixels.
"""

import argparse
import re
import resource
import subprocess
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageOps

from stegotools import dct, kernels, prepare
from stegotools.embedding.coefficients import nonzero_ac, rate_basis
from stegotools.embedding.message import derive, hide, reveal
from stegotools.embedding.sender import simulate
from stegotools.io.images import compress, encode_pixels, luminance, read_image
from stegotools.operations.carrier import Carrier
from stegotools.operations.features import feature_set
from stegotools.registry import COSTS, DEFAULT_COSTS, FEATURES, MEASURES, SCHEMES, SIDE_INFORMED

from .commands import LARGE, RATE, in_scratch, save_photo, watched, watcher_figures
from .measure import Job, print_header, print_row

SIZES = {"256": (256, 256), "512": (512, 512), "12mp": LARGE}
SUFFIXES = {"pixel": [".png"], "original": [".png"], "jpeg": [".jpg"], "image": [".png", ".jpg"]}
FORMATS = [".png", ".jpg", ".pnm", ".bmp", ".tif"]
QUALITY = 90
KEY = b"survey"
LOW_RATES = {"outguess": 0.05, "mb": 0.1, "mme": 0.1, "qtm": 0.1}  # Schemes of little capacity.
COLOUR_ONLY = ("scrmq1",)


class Case(NamedTuple):
    """`job` prepares its inputs, untimed, from an image's path, and returns the call to time."""

    title: str
    suffixes: list[str]
    job: Callable[[str], Job] | None
    command: str | None
    modes: tuple[str, ...] = ("L", "RGB")


def rate_of(scheme: str) -> float:
    return LOW_RATES.get(scheme, RATE)


def carrier_of(path: str, *, chroma: bool = True) -> Carrier:
    return Carrier(read_image(path), chroma=chroma)


def with_costs(carrier: Carrier) -> tuple[np.ndarray, np.ndarray, float]:
    """Return the cover, its default costs, and the payload in bits."""
    costs = carrier.costs(COSTS[DEFAULT_COSTS[carrier.image.domain]], RATE)
    return carrier.elements, costs, RATE * carrier.rate_basis()


def cost(name: str, path: str) -> Job:
    return partial(carrier_of(path).costs, COSTS[name], RATE)


def side_informed(name: str, path: str) -> Job:
    samples = read_image(path).pixels()
    table = compress(samples[:8, :8], QUALITY).tables[0]
    unrounded = dct.unrounded_coefficients(luminance(samples), table)
    if name in SCHEMES:
        return partial(
            SCHEMES[name], unrounded, rate_of(name) * nonzero_ac(unrounded.round().astype(int)), 0
        )
    return partial(SIDE_INFORMED[name], unrounded, table=table)


def scheme(name: str, path: str) -> Job:
    carrier = carrier_of(path)
    bits = [rate_of(name) * size for size in map(rate_basis, carrier.planes, carrier.tables)]
    return lambda: [SCHEMES[name](p, b, 0) for p, b in zip(carrier.planes, bits, strict=True)]


def simulation(path: str, *, cluster: bool = False) -> Job:
    return partial(simulate, *with_costs(carrier_of(path)), 0, cluster=cluster)


def hiding(path: str, *, cluster: bool = False) -> Job:
    cover, costs, _ = with_costs(carrier_of(path))
    return partial(hide, cover, costs, Path("message").read_bytes(), KEY, cluster=cluster)


def revealing(path: str) -> Job:
    stego = carrier_of(stego_of(path)).elements
    return lambda: (derive.cache_clear(), reveal(stego, KEY))  # The key's derivation counts.


def stego_of(path: str) -> str:
    stego = Path(f"stego-{path}")
    if not stego.exists():
        stego.write_bytes(carrier_of(path).encode(hiding(path)(), None))
    return stego.name


def measure(name: str, path: str) -> Job:
    carrier = carrier_of(path, chroma=False)
    cover, costs, bits = with_costs(carrier)
    stego = simulate(cover, costs, bits, 0) if "stego" in MEASURES[name].options else None
    offered = {"costs": costs, "stego": stego, "rate": RATE, "bits": None, "risk": 0.1}
    return partial(MEASURES[name], cover, table=carrier.tables[0], **offered)


def features(word: str, path: str) -> Job:
    carrier = carrier_of(path, chroma=False)
    return partial(feature_set(word).of_elements, carrier.elements, carrier.tables[0])


def on_samples(function: Callable[..., object], *arguments: object) -> Callable[[str], Job]:
    return lambda path: partial(function, read_image(path).pixels(), *arguments)


def writing(path: str) -> Job:
    carrier = carrier_of(path)
    return partial(carrier.encode, carrier.elements, None)


def cases() -> Iterator[Case]:
    both, pixel = SUFFIXES["image"], SUFFIXES["pixel"]
    embed, send = f"steg-embed --rate {RATE}", "steg-embed -q --message message --key-file key"
    for name, method in COSTS.items():
        command = f"steg-cost -m {name} --rate {RATE}"
        yield Case(f"cost {name}", SUFFIXES[method.takes], partial(cost, name), command)
    yield Case("cost --picture", pixel, None, f"steg-cost --picture --rate {RATE}")
    for name, method in (SIDE_INFORMED | SCHEMES).items():
        job, command = scheme, f"steg-embed --rate {rate_of(name)} -m {name}"
        if method.takes == "original":
            job, command = side_informed, f"{command} --quality {QUALITY}"
        yield Case(f"embed {name}", SUFFIXES[method.takes], partial(job, name), command)
    for title, job, command in (("simulate", simulation, embed), ("hide", hiding, send)):
        yield Case(title, both, job, command)
        yield Case(f"{title} --cluster", pixel, partial(job, cluster=True), f"{command} --cluster")
    yield Case("reveal", both, revealing, "steg-extract --key-file key")
    for name, method in MEASURES.items():
        command = f"steg-rank -m {name}"
        yield Case(f"rank {name}", SUFFIXES[method.takes], partial(measure, name), command)
    for name, method in FEATURES.items():
        word, command = name, f"steg-features -m {name}"
        if "probabilities" in method.options:
            usual = DEFAULT_COSTS[method.takes]
            word, command = f"{name}:{usual}:{RATE}", f"{command} --cost {usual} --rate {RATE}"
        case = Case(f"features {name}", SUFFIXES[method.takes], partial(features, word), command)
        yield case._replace(suffixes=pixel, modes=("RGB",)) if name in COLOUR_ONLY else case
    yield Case("prepare grey", pixel, on_samples(prepare.grey), "steg-prepare --grey")
    for step in (prepare.resize, prepare.crop, prepare.tiles):
        name = step.__name__
        yield Case(f"prepare {name}", pixel, on_samples(step, 128), f"steg-prepare --{name} 128")
    yield Case("prepare jpeg", pixel, on_samples(compress, 75), "steg-prepare --jpeg 75")
    yield Case("read", FORMATS, lambda path: partial(read_image, path), None)
    yield Case("write", FORMATS, writing, None)


def image_at(size: str, mode: str, suffix: str, photo: Image.Image) -> str:
    """Return the path of the photograph in this form, and leave a message that suits its size."""
    path, (height, width) = Path(f"{size}-{mode}{suffix}"), SIZES[size]
    if suffix == ".jpg" and not path.exists():
        ImageOps.fit(photo, (width, height)).convert(mode).save(path, quality=QUALITY)
    elif not path.exists():
        samples = np.asarray(ImageOps.fit(photo, (width, height)).convert(mode))
        path.write_bytes(encode_pixels(samples, suffix))
    Path("message").write_bytes(bytes(height * width // 240))  # 50 kB in 12 megapixels.
    return path.name


def time_call(job: Job) -> float:
    """Return the least processor time of as many calls as begin within 30 ms."""
    times: list[float] = []
    while sum(times) < 0.03:
        start = time.process_time()
        job()
        times.append(time.process_time() - start)
    return min(times)


def time_command(command: str, path: str, *, watch: bool) -> float:
    """Return the processor time of one run. If it is to `watch`, it leaves its memory in a file."""
    if command.startswith("steg-extract"):
        path = stego_of(path)
    elif command.startswith(("steg-cost", "steg-embed")) and path.endswith("RGB.jpg"):
        command += " --chroma"
    command += f" -j 1 {path}"
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    arguments = watched(command, "figures") if watch else command.split()
    subprocess.run(arguments, check=True, stdout=subprocess.DEVNULL)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def cell(values: list[float]) -> str:
    return " / ".join(f"{value:,.0f}" if value >= 9.95 else f"{value:.1f}" for value in values)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks survey", description=__doc__)
    add = parser.add_argument
    add("--image", type=Path, metavar="FILE", help="a large photograph (default: scikit-image's)")
    add("--only", default="", metavar="REGEX", help="the rows to run, such as 'hide|cost .*jpg'")
    for way in ("api", "command"):
        text = f"the sizes to run through the {way}, of {', '.join(SIZES)} (default: all)"
        add(f"--{way}", nargs="*", choices=SIZES, default=list(SIZES), metavar="SIZE", help=text)
    options = parser.parse_args()
    given = options.image and options.image.resolve()

    print(f"Processor time in ms, grey / colour, with the {kernels.LEVEL} kernels.\n")
    titles = [f"API, {size}" for size in options.api]
    titles += [f"command, {size}" for size in options.command]
    print_header("job", *titles, *["its MB"] * ("12mp" in options.command))
    with in_scratch():
        photo = Image.open(given or save_photo("photo.png", LARGE)).convert("RGB")
        Path("key").write_bytes(KEY)
        for title, suffixes, job, command, modes in cases():
            for suffix in suffixes:
                if not re.search(options.only, name := f"{title}, {suffix[1:]}"):
                    continue
                cells = []
                for size in options.api:
                    paths = (image_at(size, mode, suffix, photo) for mode in modes if job)
                    cells.append([1000 * time_call(job(path)) for path in paths])
                peaks = []
                for size in options.command:
                    cells.append([])
                    for mode in modes if command else ():
                        path, watch = image_at(size, mode, suffix, photo), size == "12mp"
                        cells[-1].append(1000 * time_command(command, path, watch=watch))
                        peaks += [watcher_figures("figures")[1]] if watch else []
                print_row(name, *map(cell, cells + [peaks] * ("12mp" in options.command)))
