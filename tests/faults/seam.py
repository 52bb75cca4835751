"""Runs the program with its seam under control; faulty.c lists the faults."""

import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from helpers import BINARY, TIMEOUT_SECONDS

FAULTY = Path(BINARY).parent / "tools/faulty"


def run_with_fault(args, fault="", debug="", cwd=None, stdin=b""):
    """Gives the exit code, the message, and the number of calls of each kind."""
    env = os.environ | {"SPILLWAY_FAULT": fault, "SPILLWAY_DEBUG": debug}
    done = subprocess.run(
        [FAULTY, *args], env=env, cwd=cwd, input=stdin, capture_output=True, timeout=TIMEOUT_SECONDS, check=False
    )
    err = done.stderr.decode(errors="replace")
    message, _, counts = err.rstrip().rpartition("\n")
    assert counts.startswith("alloc="), f"exit {done.returncode}:\n{err[-4000:]}"
    return done.returncode, message, {kind: int(n) for kind, n in (pair.split("=") for pair in counts.split())}


class Stepped:
    """A run that stands still before each file call. Iterating gives each call's kind and path."""

    def __init__(self, *args, debug=""):
        env = os.environ | {"SPILLWAY_FAULT": "step", "SPILLWAY_DEBUG": debug}
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        self.process = subprocess.Popen([FAULTY, *args], env=env, text=True, bufsize=1, **pipes)

    def __iter__(self):
        with self.process as process:
            for line in process.stdout:
                yield line.rstrip("\n").split(" ", 1)
                process.stdin.write("\n")
            self.err = process.stderr.read()
        self.code = process.returncode

    def spill_files(self):
        return [fd for fd in Path(f"/proc/{self.process.pid}/fd").iterdir() if os.readlink(fd).endswith("(deleted)")]


def in_parallel(work, items):
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return list(pool.map(work, items))


def tree(folder):
    """Everything below a folder: a file's bytes, or None for a directory."""
    paths = Path(folder).rglob("*")
    return {str(path.relative_to(folder)): None if path.is_dir() else path.read_bytes() for path in paths}


def plant(folder, entries):
    """The reverse of tree()."""
    Path(folder).mkdir(exist_ok=True)
    for name, content in sorted(entries.items()):
        if content is None:
            Path(folder, name).mkdir()
        else:
            Path(folder, name).write_bytes(content)
