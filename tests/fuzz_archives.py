"""Tar and zip files for the fuzzer, whose checksums fit their mutated members."""

import io
import json
import tarfile
import zipfile
from functools import cache

import numpy as np
from fuzz_mutations import (
    EDGES,
    TEXTS,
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
from xxhash import xxh3_64_hexdigest

from stegotools.io.arrays import array_header
from stegotools.registry import FEATURES, LEARNERS

WORDS = ["cover", "stego", "steg-cost", "steg-features", "maxsrmd2:hill:9", *FEATURES]
# Not the networks: importing torch alone would pass the cap on memory.
WORDS += [name for name, learner in LEARNERS.items() if learner.takes == "features"]


# A member of an archive is its name and its content: bytes, an array, or a JSON value.
def content_bytes(content):
    if isinstance(content, np.ndarray):
        return array_header(content.shape, content.dtype) + content.tobytes()
    return content if isinstance(content, bytes) else json.dumps(content).encode()


def mutate_content(rng, content):
    if isinstance(content, np.ndarray):
        if rng.random() < 0.7:
            return deformed(rng, content)
        return rng.choice([damaged, renumbered, reshaped])(rng, content_bytes(content), 80)
    if isinstance(content, bytes):
        return damaged(rng, content)
    return as_text(rng, content) if rng.random() < 0.2 else altered(rng, content, WORDS)


@repeated
def mutate_members(rng, members):
    def mutate(rng, member):
        name, content, *rest = member
        if rng.random() < 0.1:
            return rng.choice(TEXTS[:-4]) + rng.choice([name, "/" + name, ""]), content, *rest
        return name, mutate_content(rng, content), *rest

    return rearranged(rng, members) if rng.random() < 0.1 else with_one(rng, members, mutate)


def zipped(members, method=zipfile.ZIP_STORED):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in {name.replace("\0", "") or "_": c for name, c in members}.items():
            archive.writestr(zipfile.ZipInfo(name), content_bytes(content), method)
    return file.getvalue()


def mutate_zip(rng, members):
    method = rng.choice([zipfile.ZIP_STORED] * 6 + [zipfile.ZIP_DEFLATED] * 2 + [zipfile.ZIP_BZIP2])
    if rng.random() < 0.8:
        return zipped(mutate_members(rng, members), method)
    data = zipped(members, method)
    start = rng.choice([0, data.index(b"PK\1\2")])  # The directory holds the sizes.
    return data[:start] + repeated(damaged)(rng, data[start:])


@cache
def _tar_header(name, size, format=tarfile.USTAR_FORMAT, kind=tarfile.REGTYPE, pax=()):
    header = tarfile.TarInfo(name)
    header.size, header.type, header.pax_headers = size, kind, dict(pax)
    return header.tobuf(format)


def _tar_blocks(members):
    """Return the headers and the data. Checksums that are still as they were follow the data."""
    contents = {name: content_bytes(content) for name, content, *_ in members}
    sums = {f'"={name}"': f'"{xxh3_64_hexdigest(data)}"' for name, data in contents.items()}
    blocks = []
    for name, content, *options in members:
        data = content_bytes(content)
        for mark, checksum in sums.items() if b'"=0' in data else ():
            data = data.replace(mark.encode(), checksum.encode())
        blocks += _tar_header(name, len(data), *options), data + bytes(-len(data) % 512)
    return [*blocks, bytes(1024)]


def tarred(members):
    return b"".join(_tar_blocks(members))


def mutate_tar(rng, members):
    draw = rng.random()
    if draw < 0.6:
        return tarred(mutate_members(rng, members))
    if draw < 0.7:
        return damaged(rng, tarred(members))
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


def stream_members(*items):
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
