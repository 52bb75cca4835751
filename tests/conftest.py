"""Collects the case files and the C unit tests beside the Python ones, and prints one count for all."""

import os
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import case_files
import pytest
from helpers import BINARY, TIMEOUT_SECONDS

# The program takes its defaults from these.
for name in ("MAKEFLAGS", "MFLAGS", "MAKELEVEL", "SPILLWAY_MEMORY", "SPILLWAY_THREADS", "SPILLWAY_SPILL_DIR"):
    os.environ.pop(name, None)

POOL = ThreadPoolExecutor(len(os.sched_getaffinity(0)))


@pytest.fixture(autouse=True)
def empty_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


class PooledTest(pytest.Item):
    """A test that only waits for other processes. All those of one folder start together, in a pool."""

    def __init__(self, *, work, line=1, **rest):
        super().__init__(**rest)
        self.work, self.line, self.future = work, line, None

    def runtest(self):
        if not self.future:
            for item in self.session.items:
                if isinstance(item, PooledTest) and item.path.parent == self.path.parent:
                    item.future = POOL.submit(item.work)
        failure = self.future.result()
        if failure:
            pytest.fail(f"{self.path}:{self.line}: {failure}", pytrace=False)

    def reportinfo(self):
        return self.path, self.line - 1, self.name


class CaseFile(pytest.File):
    def collect(self):
        for case in case_files.parse(self.path):
            yield PooledTest.from_parent(self, name=case.name, line=case.line, work=partial(case_files.run, case))


def run_unit(program):
    with tempfile.TemporaryDirectory(prefix="spillway-unit-") as folder:
        done = subprocess.run([program], cwd=folder, capture_output=True, timeout=TIMEOUT_SECONDS, check=False)
    if done.returncode == 0:
        return None
    return f"exit {done.returncode}\n" + (done.stdout[-2000:] + done.stderr[-4000:]).decode(errors="replace")


class UnitFile(pytest.File):
    def collect(self):
        program = Path(BINARY).parent / "unit" / self.path.stem
        yield PooledTest.from_parent(self, name=self.path.stem, work=partial(run_unit, program))


def pytest_collect_file(file_path, parent):
    if file_path.suffix == ".cases":
        return CaseFile.from_parent(parent, path=file_path)
    if file_path.match("unit/test_*.c"):
        return UnitFile.from_parent(parent, path=file_path)
    return None


def pytest_unconfigure(config):
    POOL.shutdown(cancel_futures=True)
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if reporter:
        passed, failed, errors = (len(reporter.stats.get(kind, [])) for kind in ("passed", "failed", "error"))
        print(f"{passed} passed, {failed + errors} failed")
