"""An ordered, parallel map over forked processes, with a bounded amount of work in flight."""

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
from typing import Any, BinaryIO

from ..errors import StegError
from ..io.items import Item
from ..io.scratch import scratch_file

_BATCH_SECONDS = 0.03  # Long enough to hide the hand-over, short enough to end together.
_BATCH_BYTES = 1 << 22

Task = Callable[[Item], list[Item]]

# Workers inherit these by the fork. Items travel through the trays, files in memory, because
# pushing a cost map through a pipe takes longer than computing it.
_task: Task
_trays: list[BinaryIO]


def parallel_map(task: Task, items: Iterator[Item], jobs: int) -> Iterator[Item]:
    global _task, _trays
    _task, _trays = task, [scratch_file() for _ in range(2 * jobs)]
    free = list(range(len(_trays)))
    running: deque[tuple[int, Future[int]]] = deque()
    batch_size = 1
    pool = ProcessPoolExecutor(jobs, multiprocessing.get_context("fork"), _start_worker)
    try:
        while True:
            while free and (batch := _take(items, batch_size)):
                tray = free.pop()
                _put(tray, batch)
                running.append((tray, pool.submit(_work, tray)))
            if not running:
                break
            tray, future = running.popleft()
            batch_size = min(future.result(), 2 * batch_size)
            yield from _get(tray)
            free.append(tray)
    except BrokenProcessPool as error:
        raise StegError("a worker was killed or crashed; the run is incomplete") from error
    finally:
        for worker in multiprocessing.active_children():
            worker.kill()
        pool.shutdown()
        for file in _trays:
            file.close()


def _take(items: Iterator[Item], most: int) -> list[Item]:
    batch, size = [], 0
    for item in items:
        batch.append(item)
        size += sum(len(member.data) for member in item.members.values())
        if len(batch) == most or size > _BATCH_BYTES:
            break
    return batch


def _put(tray: int, items: list[Item]) -> None:
    with _opened(tray, "wb") as file:
        pickle.dump(items, file, pickle.HIGHEST_PROTOCOL)


def _get(tray: int) -> list[Item]:
    with _opened(tray, "rb") as file:
        return pickle.load(file)  # Written by this program's own processes, a moment ago.


def _opened(tray: int, mode: str) -> Any:
    """Return the tray at its start, with a new buffer: another process has written to it."""
    os.lseek(_trays[tray].fileno(), 0, os.SEEK_SET)
    return open(_trays[tray].fileno(), mode, closefd=False)


def _work(tray: int) -> int:
    """Replace a tray's items by their results; return how many items would make a good batch."""
    start = time.perf_counter()
    batch = _get(tray)
    _put(tray, [result for item in batch for result in _task(item)])
    size = os.lseek(_trays[tray].fileno(), 0, os.SEEK_CUR)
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
