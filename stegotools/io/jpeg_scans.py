"""New scans for an existing JPEG file.

pyjpegio's writer keeps neither the scan script nor the order of the segments, and writes symbols
for which a table has no code, so the scans are coded here.
"""

import heapq

import numpy as np

from ..errors import StegError
from ..kernels import huffman
from . import jpeg_segments
from .jpeg_segments import HuffmanTable, Layout, Scan
from .raster import Edit, splice

Codes = dict[HuffmanTable, np.ndarray]


def replace_scans(
    data: bytes, layout: Layout, cover: list[np.ndarray], stego: list[np.ndarray]
) -> bytes:
    """Return the file of the planes `cover` with those of `stego`: int16, padded to whole MCUs."""
    codes = {table: _codes(table.definition) for s in layout.scans for table in s.tables.values()}
    filler = _filler(data, layout, cover, codes)
    coded = [_code_scan(layout, scan, stego, codes, filler) for scan in layout.scans]

    counts = {table: np.zeros(256, np.int64) for table in codes}
    for scan, (_, seen) in zip(layout.scans, coded, strict=True):
        for place, table in scan.tables.items():
            counts[table] += seen[place]
    lacking = [table for table in codes if counts[table][codes[table] == 0].any()]
    renewed = {table: _optimal_table(counts[table]) for table in lacking}
    codes |= {table: _codes(definition) for table, definition in renewed.items()}

    edits = _table_edits(layout, renewed)
    for scan, (bits, _) in zip(layout.scans, coded, strict=True):
        if renewed.keys() & scan.tables.values():
            bits, _ = _code_scan(layout, scan, stego, codes, filler)
        edits.append((scan.segment.body_stop, scan.segment.stop, bits))
    return splice(data, [*edits, *jpeg_segments.mpf_edits(layout, edits)])


def _filler(data: bytes, layout: Layout, cover: list[np.ndarray], codes: Codes) -> int:
    """Return the bits that complete a scan's last byte: ones, but zeros from some cameras."""
    scan = layout.scans[-1]
    last = data[scan.segment.stop - 1]
    if last % 2:
        return 0xFF
    usual, _ = _code_scan(layout, scan, cover, codes, 0xFF)
    spare = int.from_bytes(usual[-1:]) ^ last
    return 0 if spare and spare & (spare + 1) == 0 else 0xFF


def _code_scan(
    layout: Layout, scan: Scan, planes: list[np.ndarray], codes: Codes, filler: int
) -> tuple[bytes, np.ndarray]:
    """Return the coded data of a scan, and its symbols' counts of shape (components, 2, 256)."""
    rows, columns, units = layout.grid(scan.components)
    books = np.zeros((len(units), 2, 256), np.uint32)
    for place, table in scan.tables.items():
        books[place] = codes[table]
    source = [planes[c] for c in scan.components], np.array(units, np.int32), rows, columns
    script = scan.interval, scan.passes, filler, jpeg_segments.ZIGZAG
    room, length = 0, 2 * (scan.segment.stop - scan.segment.start)
    while length > room:
        room = length
        out, seen = np.empty(room, np.uint8), np.zeros(books.shape, np.int64)
        length = huffman.write_scan(*source, *script, books, seen, out)
    if seen[:, 0, 12:].any():
        raise StegError("neighbouring DC coefficients differ by more than a JPEG can hold")
    return out[:length].tobytes(), seen


def _codes(definition: bytes) -> np.ndarray:
    """Return code << 8 | length for each symbol, and 0 for those without a code (annex C)."""
    codes = [0] * 256
    symbols = iter(definition[16:])
    code = 0
    for length, count in enumerate(definition[:16], 1):
        for _ in range(count):
            codes[next(symbols)] = code << 8 | length
            code += 1
        code *= 2
    return np.array(codes, np.uint32)


def _optimal_table(counts: np.ndarray) -> bytes:
    """Return the table that an optimising encoder gives to symbols with these counts (K.2)."""
    # Symbol 256 reserves the code of all ones. Ties go to the higher symbol, as in libjpeg.
    heap = [(n, -symbol, [symbol]) for symbol, n in enumerate([*counts.tolist(), 1]) if n]
    lengths = {symbol: 0 for *_, (symbol,) in heap}
    heapq.heapify(heap)
    while len(heap) > 1:
        (count, rank, members), (other_count, _, others) = heapq.heappop(heap), heapq.heappop(heap)
        for symbol in members + others:
            lengths[symbol] += 1
        heapq.heappush(heap, (count + other_count, rank, members + others))

    sizes = np.bincount(list(lengths.values()), minlength=17)
    for length in range(len(sizes) - 1, 16, -1):
        while sizes[length]:
            shorter = np.flatnonzero(sizes[: length - 1])[-1]
            np.add.at(sizes, [length, length - 1, shorter + 1, shorter], [-2, 1, 2, -1])
    sizes[np.flatnonzero(sizes)[-1]] -= 1
    del lengths[256]
    return bytes([*sizes[1:17], *sorted(lengths, key=lengths.__getitem__)])


def _table_edits(layout: Layout, renewed: dict[HuffmanTable, bytes]) -> list[Edit]:
    """Return the DHT segments that hold a renewed table, with their other tables as they were."""
    edits = []
    for segment in layout.segments:
        if segment.marker == jpeg_segments.DHT:
            tables = jpeg_segments.huffman_tables(segment)
            body = b"".join(bytes([slot]) + renewed.get(t, t.definition) for slot, t in tables)
            if body != segment.body:
                edits.append((segment.start + 2, segment.stop, (2 + len(body)).to_bytes(2) + body))
    return edits
