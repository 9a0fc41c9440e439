"""Threads for the pieces of one large image.

Results never depend on the number of threads, provided that callers cut their work by the image
alone and combine the results in order. Only code that releases the GIL gains: NumPy's loops, BLAS,
and kernels inside `with cython.nogil`. No thread outlives its call, so forking stays safe.
"""

import os
import sys
import threading
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from contextvars import copy_context
from functools import cache
from typing import Any, NamedTuple, TypeVar

from .errors import StegError

Piece = TypeVar("Piece")
Result = TypeVar("Result")

# Loading and starting a pool takes about 7 ms, which is what HILL takes for so many samples.
LARGE = 1 << 20

_limit: int | None = None


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def set_threads(count: int | None) -> None:
    """Set how many threads work on one image of over a million samples.

    Results are the same for any number.

    Args:
        count: The number of threads. None restores the default: `OMP_NUM_THREADS` if that is
            set, one in a worker of `multiprocessing`, and otherwise the usable cores.

    >>> stegotools.set_threads(None)
    """
    global _limit
    if count is not None and count < 1:
        raise StegError(f"the number of threads must be at least 1, not {count}")
    _limit = count


def thread_count(samples: int = LARGE) -> int:
    """Return how many threads may work on so many samples, here and now."""
    # Any other thread is one of a pool, ours or the program's, that already fills the cores.
    if samples < LARGE or threading.current_thread() is not threading.main_thread():
        return 1
    if _limit:
        return _limit
    if (setting := os.environ.get("OMP_NUM_THREADS", "").partition(",")[0]).isdecimal():
        return max(int(setting), 1)
    multiprocessing = sys.modules.get("multiprocessing")
    return 1 if multiprocessing and multiprocessing.parent_process() else usable_cores()


def map_pieces(
    function: Callable[[Piece], Result],
    pieces: Iterable[Piece],
    *,
    samples: int,
    uses_blas: bool = False,
) -> list[Result]:
    """Return `function` of each piece, in order. `samples` is the size of the whole job.

    A piece should take a millisecond or more. With `uses_blas`, BLAS starts no threads of its own.
    """
    pieces = list(pieces)
    count = min(thread_count(samples), len(pieces))
    if count < 2:
        return list(map(function, pieces))
    from concurrent.futures import ThreadPoolExecutor

    context = copy_context()  # It holds NumPy's error state.
    with one_blas_thread() if uses_blas else nullcontext(), ThreadPoolExecutor(count) as pool:
        return list(pool.map(lambda piece: context.copy().run(function, piece), pieces))


def one_blas_thread() -> AbstractContextManager[object]:
    """Keep BLAS from cutting up a product, which can change its last bits."""
    return _thread_pools().limit(limits=1, user_api="blas")


@cache
def _thread_pools() -> Any:
    """Finding them takes milliseconds. NumPy's BLAS is loaded before any call."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def per_thread(make: Callable[[], Result]) -> Callable[[], Result]:
    """Return a call that gives each thread its own result of `make`, such as scratch arrays."""
    made = cache(lambda thread: make())
    return lambda: made(threading.get_ident())


def map_chunks(function: Callable[[slice], Result], size: int) -> list[Result]:
    """Return `function` of each stretch of a flat array, in order. A small array is one stretch."""
    return map_pieces(function, spans(size, LARGE // 2) or [slice(0)], samples=size)


def spans(size: int, step: int) -> list[slice]:
    """Cut an axis into pieces of `step`. The last may be shorter."""
    return [slice(start, min(start + step, size)) for start in range(0, size, step)]


class Overlapping(NamedTuple):
    """A piece of an axis, and what must be read to compute it."""

    own: slice
    read: slice  # With the margins that the axis has room for.
    inner: slice  # `own` within `read`.


def overlapping(size: int, step: int, margin: int) -> list[Overlapping]:
    """Cut an axis as `spans` does, for a filter that reads `margin` on both sides."""
    pieces = []
    for own in spans(size, step):
        first = max(own.start - margin, 0)
        inner = slice(own.start - first, own.stop - first)
        pieces.append(Overlapping(own, slice(first, own.stop + margin), inner))
    return pieces
