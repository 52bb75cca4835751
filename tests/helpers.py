"""What the tests share. Each test runs in an empty folder of its own."""

import os
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
BINARY = str(Path(os.environ.get("SPILLWAY", ROOT / "build/spillway")).resolve())
SANITIZED = Path(BINARY).parent.name in ("asan", "tsan")
SOAK = "SPILLWAY_SOAK" in os.environ  # The long form of a test, for make soak.
TIMEOUT_SECONDS = 3600 if SOAK else 120

measures_resources = pytest.mark.skipif(SANITIZED, reason="sanitizers change memory use and speed")


@dataclass
class Done:
    code: int
    stdout: bytes
    err: str

    @property
    def out(self):
        return self.stdout.decode()


def spillway(*args, code=0, stdin=b"", env=None, under=(), cwd=None):
    """Runs the program and asserts its exit code, unless that is None. `under` is a wrapper such as prlimit."""
    done = subprocess.run(
        [*under, BINARY, *map(str, args)],
        input=stdin.encode() if isinstance(stdin, str) else stdin,
        capture_output=True,
        env=os.environ | env if env else None,
        cwd=cwd,
        timeout=TIMEOUT_SECONDS,
        check=False,
    )
    err = done.stderr.decode(errors="replace")
    assert code in (None, done.returncode), f"exit {done.returncode}, expected {code}:\n{err[-4000:]}"
    return Done(done.returncode, done.stdout, err)


def save(plan, out, *flags, quiet=True, **how):
    """The plan is text, or the Path of a file."""
    source = [plan] if isinstance(plan, Path) else ["-e", plan]
    return spillway("run", *(["-q"] if quiet else []), *source, "-o", out, *flags, **how)


def lines(plan, *flags, **how):
    """The result as CSV lines, header first."""
    return save(plan, "-", *flags, **how).out.split("\n")[:-1]


def refused(plan, code, *words, flags=()):
    """The run fails with that code, its message holds those words, and nothing is published."""
    err = save(plan, "never.csv", *flags, code=code).err
    assert all(word in err for word in words), f"{words} are not all in: {err}"
    assert not Path("never.csv").exists()
    return err


def bounded(plan, out, mib, *flags, under=(), threads=2, **how):
    """Saves with that memory limit. The limit holds, and no spill file stays."""
    os.makedirs("spill", exist_ok=True)
    limits = ("--memory", f"{mib}MiB", "--threads", threads, "--spill-dir", "spill")
    with tempfile.NamedTemporaryFile("r") as report:
        timed = ("/usr/bin/time", "-f", "%M", "-o", report.name)
        done = save(plan, out, *limits, *flags, under=(*timed, *under), **how)
        peak_mib = int(report.read().split()[-1]) / 1024
    assert SANITIZED or peak_mib <= mib, f"peak RSS is {peak_mib:.1f} MiB, and the limit {mib}"
    assert files("spill") == []
    return done


def write(name, content):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)


def files(folder="."):
    """Every file below a folder, hidden ones too."""
    return sorted(str(path) for path in Path(folder).rglob("*") if path.is_file())


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.005)
