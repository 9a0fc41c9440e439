import io
import tarfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stegotools import StegError
from stegotools.io.arrays import decode_array, encode_array
from stegotools.io.items import Item, Member
from stegotools.io.signatures import IMAGE_SUFFIXES
from stegotools.io.streams import read_stream, write_stream
from stegotools.io.verdicts import decode_verdicts

names = st.text(st.characters(), min_size=1) | st.just("caf\udce9\n")
members = st.dictionaries(
    st.sampled_from(["image", "costs", "features"]),
    st.builds(Member, st.sampled_from([".png", ".JPG", ".npy", ""]), st.binary(max_size=1100)),
)
items = st.builds(
    lambda name, label, members, error: Item(name, name, name, label, members=members, error=error),
    names,
    st.sampled_from(["cover", "stego", None]),
    members,
    st.none() | names,
)
THREE = [Item(n, n, n, members={"image": Member(".png", n.encode() * 700)}) for n in "abc"]


def packed(items):
    buffer = io.BytesIO()
    write_stream(items, buffer)
    return buffer.getvalue()


def unpacked(data):
    file = io.BytesIO(data)
    return list(read_stream(file.read(512), file, IMAGE_SUFFIXES))


def foreign(files, format=tarfile.PAX_FORMAT):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w", format=format) as archive:
        for name, data in files.items():
            header = tarfile.TarInfo(name)
            header.size = len(data)
            archive.addfile(header, io.BytesIO(data))
    return buffer.getvalue()


@given(st.lists(items, max_size=4), st.lists(items, max_size=4))
def test_items_come_back_from_concatenated_streams(first, second):
    assert unpacked(packed(first) + packed(second)) == first + second


def test_every_cut_before_the_end_is_refused():
    data = packed(THREE)
    for size in range(512, len(data) - 512, 64):
        with pytest.raises(StegError, match="cut short"):
            unpacked(data[:size])


def test_a_cut_that_tar_has_tidied_is_refused():
    data = packed(THREE)
    for member in tarfile.open(fileobj=io.BytesIO(data)).getmembers()[1:]:
        with pytest.raises(StegError, match="cut short"):
            unpacked(data[: member.offset] + bytes(1024))


def test_a_missing_item_is_noticed_by_the_count():
    data = packed(THREE)
    offsets = [member.offset for member in tarfile.open(fileobj=io.BytesIO(data))]
    with pytest.raises(StegError, match="should hold 3 items, but holds 2"):
        unpacked(data[: offsets[2]] + data[offsets[4] :])
    with pytest.raises(StegError, match="should hold 3 items, but holds 4"):
        unpacked(data[: offsets[2]] + data)


@given(st.integers(0, len(packed(THREE)) - 1), st.integers(1, 255))
def test_a_damaged_byte_never_changes_a_member(place, change):
    data = bytearray(packed(THREE))
    data[place] ^= change
    try:
        found = unpacked(bytes(data))
    except StegError:
        return
    assert [item.members for item in found] == [item.members for item in THREE]


def test_interleaved_and_mixed_output_is_named():
    data = packed(THREE)
    for mixed in (data[:1536] + data + data[1536:], data + b"\x89PNG" * 300):
        with pytest.raises(StegError, match="mixed with other output"):
            unpacked(mixed)


@pytest.mark.parametrize("format", [tarfile.PAX_FORMAT, tarfile.GNU_FORMAT])
def test_foreign_tars_give_their_images(format):
    long = "é" * 90 + "/b.JPG"
    files = {"./a.png": b"1", long: b"2", "notes.txt": b"", "._a.png": b"", "../../c.png": b"3"}
    found = unpacked(foreign(files, format))
    assert [item.source for item in found] == ["a", long[:-4], "c"]
    assert [item.data("image") for item in found] == [b"1", b"2", b"3"]
    with pytest.raises(StegError, match="cut short"):
        unpacked(foreign({"a.png": b"1", "b.png": b"2"})[:1024])


def test_a_later_format_asks_for_a_later_release():
    with pytest.raises(StegError, match="format 2 needs a newer release"):
        unpacked(packed(THREE).replace(b'"version": 1', b'"version": 2'))


@pytest.mark.parametrize("array", [np.arange(6.0).reshape(2, 3).T, np.ones(3, ">f4")])
def test_arrays_are_read_and_written_as_numpy_does(array):
    buffer = io.BytesIO()
    np.save(buffer, array)
    np.testing.assert_array_equal(decode_array(buffer.getvalue()), array, strict=True)
    np.testing.assert_array_equal(np.load(io.BytesIO(encode_array(array))), array, strict=True)


def test_bad_arrays_name_their_cause():
    buffer = io.BytesIO()
    np.save(buffer, np.array([{}]))
    good = encode_array(np.ones(4))
    causes = {buffer.getvalue(): "object", good[:-1]: "cut short", good * 2: "followed", b"": "NPY"}
    for data, cause in causes.items():
        with pytest.raises(StegError, match=cause):
            decode_array(data)


def test_verdicts_survive_other_line_ends_a_byte_order_mark_and_blank_lines():
    plain = b'{"label": "cover", "score": 1}\n{"label": 1, "score": 2.5}\n'
    saved = b"\xef\xbb\xbf" + plain.replace(b"\n", b"\r\n\r\n")
    for data in (plain, saved):
        assert [(v.is_stego, v.score) for v in decode_verdicts(data, "f")] == [(0, 1), (1, 2.5)]
