"""New scans for an existing JPEG file.

pyjpegio's writer keeps neither the scan script nor the order of the segments, and writes symbols
for which a table has no code, so the scans are coded here.
"""

import numpy as np

from ..errors import StegError
from ..kernels import huffman
from .jpeg_layout import Layout, Scan
from .jpeg_segments import DHT, mpf_edits
from .jpeg_tables import ZIGZAG, HuffmanTable, huffman_codes, huffman_tables, optimal_table
from .raster import Edit, splice

Codes = dict[HuffmanTable, np.ndarray]


def replace_scans(
    data: bytes, layout: Layout, cover: list[np.ndarray], stego: list[np.ndarray]
) -> bytes:
    """Return the file of the planes `cover` with those of `stego`: int16, padded to whole MCUs."""
    codes = {
        table: huffman_codes(table.definition) for s in layout.scans for table in s.tables.values()
    }
    filler = _filler(data, layout, cover, codes)
    coded = [_code_scan(layout, scan, stego, codes, filler) for scan in layout.scans]

    counts = {table: np.zeros(256, np.int64) for table in codes}
    for scan, (_, seen) in zip(layout.scans, coded, strict=True):
        for place, table in scan.tables.items():
            counts[table] += seen[place]
    lacking = [table for table in codes if counts[table][codes[table] == 0].any()]
    renewed = {table: optimal_table(counts[table]) for table in lacking}
    codes |= {table: huffman_codes(definition) for table, definition in renewed.items()}

    edits = _table_edits(layout, renewed)
    for scan, (bits, _) in zip(layout.scans, coded, strict=True):
        if renewed.keys() & scan.tables.values():
            bits, _ = _code_scan(layout, scan, stego, codes, filler)
        edits.append((scan.segment.body_stop, scan.segment.stop, bits))
    return splice(data, [*edits, *mpf_edits(layout.segments, edits)])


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
    script = scan.interval, scan.passes, filler, ZIGZAG
    room, length = 0, 2 * (scan.segment.stop - scan.segment.start)
    while length > room:
        room = length
        out, seen = np.empty(room, np.uint8), np.zeros(books.shape, np.int64)
        length = huffman.write_scan(*source, *script, books, seen, out)
    if seen[:, 0, 12:].any():
        raise StegError("neighbouring DC coefficients differ by more than a JPEG can hold")
    return out[:length].tobytes(), seen


def _table_edits(layout: Layout, renewed: dict[HuffmanTable, bytes]) -> list[Edit]:
    """Return the DHT segments that hold a renewed table, with their other tables as they were."""
    edits = []
    for segment in layout.segments:
        if segment.marker == DHT:
            tables = huffman_tables(segment.body, segment.start)
            body = b"".join(bytes([slot]) + renewed.get(t, t.definition) for slot, t in tables)
            if body != segment.body:
                edits.append((segment.start + 2, segment.stop, (2 + len(body)).to_bytes(2) + body))
    return edits
