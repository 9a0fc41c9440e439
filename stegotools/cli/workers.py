"""An ordered, parallel map over forked processes, with a bounded amount of work in flight."""

import mmap
import multiprocessing
import os
import pickle
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any

from ..errors import StegError
from ..io.items import Item
from ..io.scratch import scratch_file
from .runner import Task

_BATCH_SECONDS = 0.03  # Long enough to hide the hand-over, short enough to end together.
_BATCH_BYTES = 1 << 22


class Tray:
    """Shared memory for a batch: pushing costs through a pipe takes longer than computing them."""

    def __init__(self) -> None:
        self.file = scratch_file()
        self.file.truncate(1)
        self._memory = mmap.mmap(self.file.fileno(), 0)

    def put(self, items: list[Item]) -> int:
        """Store the items, and return their size."""
        chunks: list[bytes] = []  # Large members arrive here as they are, uncopied.
        pickle.dump(items, SimpleNamespace(write=chunks.append), pickle.HIGHEST_PROTOCOL)
        size = sum(memoryview(chunk).nbytes for chunk in chunks)
        # Pages in use are written fastest through the map, and new ones through the file.
        target = self._mapped() if size <= self._memory.size() else self.file
        target.seek(0)
        for chunk in chunks:
            target.write(chunk)
        self.file.flush()
        return size

    def get(self) -> list[Item]:
        items = pickle.loads(self._mapped())  # Written by this program's own processes.
        if self._memory.size() > 16 * _BATCH_BYTES:
            self.file.truncate(1)
        return items

    def _mapped(self) -> mmap.mmap:
        if len(self._memory) != self._memory.size():  # Some process has resized the file.
            self._memory = mmap.mmap(self.file.fileno(), 0)
        return self._memory


# Workers inherit these by the fork.
_task: Task
_trays: list[Tray]
_function: Callable[..., Any]


def parallel_map(task: Task, items: Iterator[Item], jobs: int) -> Iterator[Item]:
    global _task, _trays
    _task, _trays = task, [Tray() for _ in range(2 * jobs)]
    free = list(range(len(_trays)))
    running: deque[tuple[int, Future[int]]] = deque()
    batch_size = 1
    try:
        with _pool(jobs) as pool:
            while True:
                while free and (batch := _take(items, batch_size)):
                    tray = free.pop()
                    _trays[tray].put(batch)
                    running.append((tray, pool.submit(_work, tray)))
                if not running:
                    break
                tray, future = running.popleft()
                batch_size = min(future.result(), 2 * batch_size)
                yield from _trays[tray].get()
                free.append(tray)
    finally:
        while _trays:
            _trays.pop().file.close()


@contextmanager
def forked_map(function: Callable[..., Any], jobs: int) -> Iterator[Callable[[list], list]]:
    """Give a map of `function` over lists of argument tuples, whose workers last between calls."""
    global _function
    _function = function
    if jobs == 1:
        yield lambda tasks: list(map(_call, tasks))
        return
    with _pool(jobs) as pool:
        yield lambda tasks: list(pool.map(_call, tasks, chunksize=-(-len(tasks) // (4 * jobs))))


def _call(arguments: tuple[Any, ...]) -> Any:
    return _function(*arguments)


@contextmanager
def _pool(jobs: int) -> Iterator[ProcessPoolExecutor]:
    pool = ProcessPoolExecutor(jobs, multiprocessing.get_context("fork"), _start_worker)
    try:
        yield pool
    except BrokenProcessPool as error:
        raise StegError("a worker was killed or crashed; the run is incomplete") from error
    finally:
        for worker in multiprocessing.active_children():
            worker.kill()
        pool.shutdown()


def _take(items: Iterator[Item], most: int) -> list[Item]:
    batch, size = [], 0
    for item in items:
        batch.append(item)
        size += sum(len(member.data) for member in item.members.values())
        if len(batch) == most or size > _BATCH_BYTES:
            break
    return batch


def _work(tray: int) -> int:
    """Replace a tray's items by their results; return how many items would make a good batch."""
    start = time.perf_counter()
    batch = _trays[tray].get()
    size = _trays[tray].put([result for item in batch for result in _task(item)])
    fill = max((time.perf_counter() - start) / _BATCH_SECONDS, size / _BATCH_BYTES)
    return max(1, int(len(batch) / fill))


def _start_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """An orphan would hold the pipeline's pipes open for ever."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
