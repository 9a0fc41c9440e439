"""A Dask scheduler and its workers on 127.0.0.1, for the benchmarks and the tests."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import AbstractContextManager
from pathlib import Path

# Without a host, Dask listens everywhere, and looks up its route to a public address. Its HTTP
# server has an address of its own, and runs without the dashboard too.
_LOCAL = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class Loopback(AbstractContextManager):
    """The processes run in `folder`, and keep their files and their log there."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._processes = folder, []
        self.scheduler = self._start("scheduler", "--port", "0", "--scheduler-file", "address")
        file = folder / "address"
        while not (file.exists() and file.read_text().endswith("}")):
            if self.scheduler.poll() is not None:
                raise RuntimeError((folder / "log").read_text())
            time.sleep(0.02)
        self.address = json.loads(file.read_text())["address"]

    def add_worker(self, *options: str) -> subprocess.Popen:
        return self._start("worker", self.address, "--local-directory", ".", *options)

    def wait_for_workers(self, count: int) -> None:
        from distributed import Client

        with Client(self.address, set_as_default=False) as client:
            client.wait_for_workers(count, timeout=60)

    def __exit__(self, *_: object) -> None:
        for process in self._processes:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()

    def _start(self, *arguments: str) -> subprocess.Popen:
        with open(self._folder / "log", "ab") as log:
            command = [sys.executable, "-m", "dask", *arguments, *_LOCAL]
            self._processes.append(
                subprocess.Popen(
                    command, cwd=self._folder, stdout=log, stderr=log, start_new_session=True
                )
            )
        return self._processes[-1]
