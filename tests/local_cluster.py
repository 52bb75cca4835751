"""A real Dask scheduler and its workers, as processes on loopback."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from distributed import Client
from helpers import wait_until

LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


class LocalCluster:
    """The workers have one thread each, and a working directory of their own."""

    def __init__(self, workers):
        self._folder = tempfile.TemporaryDirectory(prefix="spillway-cluster-")
        self._processes = []
        self._count = workers

    def _start(self, module, *args):
        with open(Path(self._folder.name, "log"), "a") as log:
            command = [sys.executable, "-m", f"distributed.cli.{module}", *LOOPBACK, "--scheduler-file", "address"]
            process = subprocess.Popen([*command, *args], cwd=self._folder.name, stdout=log, stderr=log)
        self._processes.append(process)
        return process

    def start_worker(self):
        return self._start("dask_worker", "--no-nanny", "--nthreads", "1", "--memory-limit", "4GiB")

    def __enter__(self):
        try:
            self._start("dask_scheduler", "--port", "0")
            for _ in range(self._count):
                self.start_worker()
            file = Path(self._folder.name, "address")
            wait_until(lambda: file.exists() and file.read_text().rstrip().endswith("}"))
            self.address = json.loads(file.read_text())["address"]
            self.client = Client(self.address, set_as_default=False)
            self.client.wait_for_workers(self._count, timeout=60)
        except BaseException:
            self._stop()
            raise
        return self

    def _stop(self):
        for process in self._processes:
            process.kill()
            process.wait()
        self._folder.cleanup()

    def __exit__(self, *_):
        self.client.close()
        self._stop()
