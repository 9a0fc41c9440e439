"""A short run of the fuzzer, and proof that it sees each kind of fault."""

import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the fuzzer reads /proc")

FAULTY = """
import os, signal, sys, warnings, fuzz
from fuzz_mutations import Target
from stegotools import StegError

def refuse(reason):
    raise StegError(reason)

def disguise():
    try:
        bytearray(1 << 30)
    except MemoryError:
        refuse("damaged")

fine = {"accepts": lambda: None, "refuses": lambda: refuse("damaged")}
faulty = {
    "raises": lambda: 1 / 0,
    "crashes": lambda: signal.raise_signal(signal.SIGKILL),
    "exits": lambda: os._exit(0),
    "hangs": lambda: sum(range(1 << 60)),
    "allocates": lambda: bytearray(1 << 30),
    "disguises": disguise,
    "warns": lambda: warnings.warn("old", DeprecationWarning),
    "prints": lambda: os.write(2, b"odd"),
    "leaks": lambda: os.dup(0),
    "rambles": lambda: refuse("two\\nlines"),
}
fuzz.CPU_SECONDS = 0.1
fuzz.TARGETS = {
    name: lambda folder, act=act: Target([b""], lambda *_: b"1", lambda data: data and act())
    for name, act in (fine | faulty).items()
}
sys.exit(fuzz.main())
"""


def fuzzed(*arguments):
    """Return the finished run, and each target's share of accepted inputs and number of faults."""
    command = [sys.executable, *arguments]
    done = subprocess.run(command, cwd=Path(__file__).parent, capture_output=True, text=True)
    rows = [line.split() for line in done.stdout.splitlines()[1:]]
    return done, {name: (int(share[:-1]), int(faults)) for name, _, share, faults, _ in rows}


def test_the_parsers_survive_inputs_that_reach_deep():
    done, rows = fuzzed("fuzz.py", "-n", "600")
    assert (done.returncode, done.stderr) == (0, "")
    assert len(rows) >= 14
    assert all(10 <= share <= 90 for name, (share, _) in rows.items() if name != "network"), rows


def test_the_fuzzer_sees_each_kind_of_fault():
    done, rows = fuzzed("-c", FAULTY, "-n", "2")
    assert done.returncode == 1
    assert (rows.pop("accepts"), rows.pop("refuses")) == ((100, 0), (0, 0))
    assert list(rows.values()) == [(0, 2)] * 10, rows
