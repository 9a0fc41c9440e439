"""Targets of the fuzzer: streams, arrays, models, parameters and verdicts."""

import contextlib
import io
import json
import re
import shutil
import tarfile
import zipfile
from copy import copy
from functools import cache
from importlib import import_module, util
from unittest import mock

import numpy as np
from fuzz_mutations import (
    EDGES,
    TEXTS,
    Target,
    altered,
    as_text,
    damaged,
    deformed,
    rearranged,
    renumbered,
    repeated,
    reshaped,
    with_one,
)
from pictures import encoded, photo
from xxhash import xxh3_64_hexdigest

from stegotools.cli import say
from stegotools.cli.carrier import Carrier, is_archive
from stegotools.cli.provenance import training_hashes
from stegotools.cli.vectors import feature_vector, rows_as_items
from stegotools.costs.learned import cost_model, learned_costs
from stegotools.costs.parameters import decode_parameters, encode_parameters
from stegotools.detectors.model import Model
from stegotools.embedding.sender import allowed_costs
from stegotools.errors import StegError
from stegotools.io.arrays import array_header
from stegotools.io.images import compress, decode_image
from stegotools.io.items import Item
from stegotools.io.models import decode_model, encode_model
from stegotools.io.outputs import Outputs
from stegotools.io.signatures import IMAGE_SUFFIXES
from stegotools.io.streams import read_stream, write_stream
from stegotools.io.verdicts import decode_verdicts
from stegotools.registry import COST_MODELS, FEATURES, LEARNERS

WORDS = ["cover", "stego", "steg-cost", "steg-features", "maxsrmd2:hill:9", *FEATURES, *LEARNERS]
WORDS = [word for word in WORDS if not word.startswith(("rcn", "srnet"))]  # Slow to build.


# A member of an archive is its name and its content: bytes, an array, or a JSON value.
def _bytes(content):
    if isinstance(content, np.ndarray):
        return array_header(content.shape, content.dtype) + content.tobytes()
    return content if isinstance(content, bytes) else json.dumps(content).encode()


def _mutate_content(rng, content):
    if isinstance(content, np.ndarray):
        if rng.random() < 0.7:
            return deformed(rng, content)
        return rng.choice([damaged, renumbered, reshaped])(rng, _bytes(content), 80)
    if isinstance(content, bytes):
        return damaged(rng, content)
    return as_text(rng, content) if rng.random() < 0.2 else altered(rng, content, WORDS)


@repeated
def _mutate_members(rng, members):
    def mutate(rng, member):
        name, content, *rest = member
        if rng.random() < 0.1:
            return rng.choice(TEXTS[:-4]) + rng.choice([name, "/" + name, ""]), content, *rest
        return name, _mutate_content(rng, content), *rest

    return rearranged(rng, members) if rng.random() < 0.1 else with_one(rng, members, mutate)


def _zip(members, method=zipfile.ZIP_STORED):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in {name.replace("\0", "") or "_": c for name, c in members}.items():
            archive.writestr(zipfile.ZipInfo(name), _bytes(content), method)
    return file.getvalue()


def _mutate_zip(rng, members):
    method = rng.choice([zipfile.ZIP_STORED] * 6 + [zipfile.ZIP_DEFLATED] * 2 + [zipfile.ZIP_BZIP2])
    if rng.random() < 0.8:
        return _zip(_mutate_members(rng, members), method)
    data = _zip(members, method)
    start = rng.choice([0, data.index(b"PK\1\2")])  # The directory holds the sizes.
    return data[:start] + repeated(damaged)(rng, data[start:])


@cache
def _tar_header(name, size, format=tarfile.USTAR_FORMAT, kind=tarfile.REGTYPE, pax=()):
    header = tarfile.TarInfo(name)
    header.size, header.type, header.pax_headers = size, kind, dict(pax)
    return header.tobuf(format)


def _tar_blocks(members):
    """Return the headers and the data. Checksums that are still as they were follow the data."""
    contents = {name: _bytes(content) for name, content, *_ in members}
    sums = {f'"={name}"': f'"{xxh3_64_hexdigest(data)}"' for name, data in contents.items()}
    blocks = []
    for name, content, *options in members:
        data = _bytes(content)
        for mark, checksum in sums.items() if b'"=0' in data else ():
            data = data.replace(mark.encode(), checksum.encode())
        blocks += _tar_header(name, len(data), *options), data + bytes(-len(data) % 512)
    return [*blocks, bytes(1024)]


def _tar(members):
    return b"".join(_tar_blocks(members))


def _mutate_tar(rng, members):
    draw = rng.random()
    if draw < 0.6:
        return _tar(_mutate_members(rng, members))
    if draw < 0.7:
        return damaged(rng, _tar(members))
    blocks = _tar_blocks(members)
    at = 2 * rng.randrange(len(members))
    header = bytearray(blocks[at])
    start = rng.choice([0, len(header) - 512])
    match rng.randrange(5):
        case 0:
            size = rng.choice([b"%011o" % (rng.choice(EDGES) % 8**11), rng.randbytes(11)])
            header[start + 124 : start + 136] = rng.choice(
                [size + b"\0", b"\x80" + size, b"\xff" * 12]
            )
        case 1:
            header[start + 156] = rng.choice(b"01234567xgXLKS\0")
        case 2 if len(header) > 512:
            header[512:1024] = renumbered(rng, bytes(header[512:1024]))[:512].ljust(512, b"\0")
        case _:
            header[:] = damaged(rng, bytes(header), 600)[: len(header)].ljust(len(header), b"\0")
    header[start + 148 : start + 156] = b" " * 8
    header[start + 148 : start + 155] = b"%06o\0" % sum(header[start : start + 512])
    blocks[at] = bytes(header)
    return b"".join(blocks)


def _stream(*items):
    """Return the members of a stream, from the label, history and contents of its items."""
    members = []
    for number, (label, history, contents) in enumerate(items, 1):
        named = {f"{number:06}.{role}": content for role, content in contents.items()}
        description = {"version": 1, "name": f"{number}.png", "source": f"{(number + 1) // 2}"}
        description |= {
            "stem": f"a/{number}",
            "label": label,
            "variant": "v",
            "sha256": f"{number}",
        }
        description |= {"error": None, "history": history, "members": {n: f"={n}" for n in named}}
        members += [(f"{number:06}.item.json", description), *named.items()]
    return [*members, ("stream-end.json", {"version": 1, "count": len(items)})]


def stream(folder):
    step = {"tool": "steg-cost", "rate": 0.4}
    own = _stream(("cover", [step], {"image.png": b"1"}))
    pax = tarfile.PAX_FORMAT, tarfile.REGTYPE
    sparse = ("GNU.sparse.major", "1"), ("GNU.sparse.minor", "0"), ("GNU.sparse.realsize", "9")
    seeds = [
        own,
        own + own,
        _stream(("stego", [], {"image.jpg": b"1", "costs.npy": b"2"})),
        [("a", b"", tarfile.USTAR_FORMAT, tarfile.DIRTYPE), ("a/b.png", b"1"), ("../c.jpg", b"2")],
        [("d" * 120 + ".png", b"1", tarfile.GNU_FORMAT), ("e.png", b"", 0, tarfile.SYMTYPE)],
        [("é.png", b"1", *pax, (("size", "1"), ("mtime", "1.5")))],
        [("f.png", b"1\n0\n1\n".ljust(513, b"\0"), *pax, sparse), ("g.png", b"1")],
        [("h.png", b"1", *pax, (("GNU.sparse.map", "0,1"), ("GNU.sparse.size", "9")))],
    ]
    out = folder / "below" / "out"

    def parse(data):
        file = io.BufferedReader(io.BytesIO(data))  # As with a real file, a read allocates first.
        items = list(read_stream(file.read(512), file, IMAGE_SUFFIXES))
        write_stream(items, io.BytesIO())
        images = [item for item in items if "image" in item.members]
        if any(item.stem not in ("a/1", "a/b", "c", "é", "g", "d" * 120) for item in images):
            out.mkdir(parents=True)
            try:
                for item in images:
                    error = Outputs(()).write_item(item, str(out), "image").error
                    assert "internal" not in (error or ""), error
                assert [*folder.iterdir(), *out.parent.iterdir()] == [out.parent, out], "an escape"
            finally:
                shutil.rmtree(out.parent)

    return Target(seeds, _mutate_tar, parse, _tar)


def npy(folder):
    """An input serves as costs, as a feature vector or as a matrix of them."""
    carrier = Carrier(decode_image(encoded(photo(2, 3))))

    def mutate(rng, array):
        return _bytes(repeated(_mutate_content)(rng, array))

    def parse(data):
        if b"(2, " in data:
            allowed_costs(carrier.elements, carrier.decode_costs(data))
        else:
            for item in rows_as_items([Item.named("a.npy", "a.npy").holding(data)]):
                feature_vector(item)

    seeds = [np.ones(shape, kind) for shape in [(2, 2, 3), 5, (3, 2)] for kind in ("f4", ">f8")]
    return Target(seeds, mutate, parse, _bytes)


def npz(folder):
    image = compress(photo(8, 8, 3), 75)
    carriers = [Carrier(image, chroma=chroma) for chroma in (False, True)]

    def parse(data):
        carrier = carriers[is_archive(data)]
        allowed_costs(carrier.elements, carrier.decode_costs(data))

    seeds = [[(f"component{index}.npy", np.ones((2, 8, 8), "f4")) for index in range(3)]]
    return Target(seeds, _mutate_zip, parse, _zip)


def _model_members(model):
    with zipfile.ZipFile(io.BytesIO(encode_model(model))) as archive:
        description = json.loads(archive.read("model.json"))
    return [("model.json", description), *((f"{n}.npy", a) for n, a in model.arrays.items())]


def _feature_models(size):
    ones = np.ones
    own = {
        "linear": {"weights": ones(size), "bias": ones(1)},
        "svm": {"support": ones((2, size)), "weights": ones(2), "bias": ones(1), "gamma": ones(1)},
        "ensemble": {
            "subspaces": ones((3, 2), int),
            "weights": ones((3, 2)),
            "thresholds": ones(3),
        },
    }
    common = {"mean": ones(size), "scale": ones(size), "training_hashes": ones(2, "u8")}
    settings = {"features": {"name": "spam", "size": size}}
    return [Model(learner, settings, common | arrays) for learner, arrays in own.items()]


def model(folder):
    def parse(data):
        model = decode_model(data)
        if model.learner not in ("linear", "svm", "ensemble"):
            raise StegError("another learner")
        training_hashes(model)
        assert np.isfinite(LEARNERS[model.learner].load("scorer")(model)(np.arange(4, dtype="f4")))

    return Target([*map(_model_members, _feature_models(4))], _mutate_zip, parse, _zip)


def parameters(folder):
    covers = {"pixel": photo(4, 5), "jpeg": compress(photo(8, 8), 75).coefficients[0]}

    def mutate(rng, record):
        record = repeated(lambda rng, value: altered(rng, value, [*COST_MODELS]))(rng, record)
        return as_text(rng, record)

    def parse(data):
        name, theta = decode_parameters(data)
        cover = covers[COST_MODELS[name].takes]
        costs = learned_costs(cover, model=name, theta=theta, table=np.ones((8, 8), int))
        assert (costs >= 0).all()

    seeds = []
    for name, method in COST_MODELS.items():
        theta = cost_model(name, 1 if "delta" in method.fixed else None).start().round(1)
        seeds.append(json.loads(encode_parameters(name, theta, {"seed": 0})))
    return Target(seeds, mutate, parse, _bytes)


def _lines(records):
    return b"\n".join(map(_bytes, records))


def verdicts(folder):
    def mutate(rng, records):
        if rng.random() < 0.1:
            records = rearranged(rng, records, [b"", b" \r"])
        return _lines(repeated(lambda rng, all: with_one(rng, all, _mutate_content))(rng, records))

    own = {"name": "a", "source": "a", "variant": "v", "sha256": "0", "in_training": False}
    own |= {"label": "cover", "score": -0.5, "verdict": "cover", "stegotools": 1}
    seeds = [
        [own, own | {"label": "stego", "score": 1.5, "count": 2}],
        [{"label": 0, "score": 1}, {"label": 1, "score": 2.5}],
    ]
    return Target(seeds, mutate, lambda data: decode_verdicts(data, "file"), _lines)


def _command(folder, line):
    """Return the function that runs a tool in this process, with an input in the file `in`."""
    tool, *words = (str(folder / w[1:]) if w[0] == "@" else w for w in line.split())
    module = import_module(f"stegotools.cli.{tool}")
    with mock.patch("sys.argv", [tool, *words, "-j", "1", "-o", str(folder / "out")]):
        args = module.parser().parse()
    args.tool = tool

    def run(data):
        (folder / "in").write_bytes(data)
        with contextlib.redirect_stderr(io.StringIO()) as said:
            try:
                status = module.run(copy(args))
            except StegError as error:
                status = say(tool, str(error)) or 1
        assert not re.search("internal error|Warning|out of memory", said.getvalue()), (
            said.getvalue()
        )
        if status:
            raise StegError(said.getvalue().partition("\n")[0] or "failed")

    return run


def _commands(folder, cases, **options):
    """Return the target of (command line, target that makes its input). A line leads each input."""
    runs = {line: _command(folder, line) for line, _ in cases}
    seeds = [(line, maker, seed) for line, maker in cases for seed in maker.seeds]

    def parse(data):
        line, _, data = data.partition(b"\n")
        runs[line.decode()](data)

    def mutate(rng, seed):
        line, maker, seed = seed
        return f"{line}\n".encode() + maker.mutate(rng, seed)

    def pack(seed):
        line, maker, seed = seed
        return f"{line}\n".encode() + maker.pack(seed)

    return Target(seeds, mutate, parse, pack, **options)


def tools(folder):
    """Whole commands, which go on to use the histories, settings and values that were read."""
    cover = encoded(photo(64, 64))
    (folder / "cover.png").write_bytes(cover)
    models = _feature_models(686)
    (folder / "model").write_bytes(encode_model(models[0]))
    cost = {"tool": "steg-cost", "method": "mipod", "rate": 0.4, "params": "0", "content": "0"}
    costs = _stream((None, [cost], {"image.png": cover, "costs.npy": np.ones((2, 64, 64), "f4")}))
    step, rng = (
        {"tool": "steg-features", "method": "spam", "content": "0"},
        np.random.default_rng(0),
    )
    items = [(label, [step], {"features.npy": rng.random(686, "f4")}) for label in WORDS[:2] * 6]
    costs, features = (Target([s], _mutate_tar, None, _tar) for s in (costs, _stream(*items)))
    cases = [
        *((f"{line} @in", costs) for line in ("embed --rate 0.4", "rank", "features -m spam")),
        *(
            (f"{line} @in", features)
            for line in ("train -m linear", "score", "detect --model @model")
        ),
        (
            "detect --model @in @cover.png",
            Target([*map(_model_members, models)], _mutate_zip, None, _zip),
        ),
        ("score @in", verdicts(folder)),
        (
            "embed --params @in --rate 0.1 @cover.png",
            parameters(folder)._replace(seeds=parameters(folder).seeds[:2]),
        ),
    ]
    return _commands(folder, cases, thinning=10)


def network(folder):
    """A checkpoint of a short training, which is resumed, started from and judged with."""
    for number in range(4):
        (folder / f"covers/{number}.png").parent.mkdir(exist_ok=True)
        (folder / f"covers/{number}.png").write_bytes(encoded(photo(32, 32, seed=number)))
    train = "train -m cnn --embed lsbm --rate 1 --epochs 1 --batch 2 --device cpu @covers"
    _command(folder, f"{train} --checkpoint @saved")(b"")
    checkpoint = decode_model((folder / "saved").read_bytes())
    checkpoint.settings["state"][2] = 0.97  # One more step is left.

    def mutate(rng, members):
        if rng.random() < 0.5:  # The description is one member among hundreds.
            return _zip(_mutate_members(rng, members[:1]) + members[1:])
        return _zip(_mutate_members(rng, members))

    files = Target([_model_members(checkpoint)], mutate, None, _zip)
    lines = f"{train} --checkpoint @in", "detect --device cpu --model @in @covers/0.png"
    return _commands(folder, [(line, files) for line in lines], thinning=200, megabytes=512)


TARGETS = {
    target.__name__: target for target in (stream, npy, npz, model, parameters, verdicts, tools)
}
if util.find_spec("torch"):
    TARGETS["network"] = network
