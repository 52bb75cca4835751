"""What the tests of outputs share."""

import os
import subprocess
from contextlib import contextmanager
from pathlib import Path

from helpers import BINARY, lines, wait_until


def frame(**columns):
    return f"frame({columns!r})"


def rows(path, then=""):
    """The rows of an output as CSV lines, in its own order, without the header."""
    return lines(f'scan("{path}"){then}')[1:]


def data_files(table):
    return sorted(path.name for path in Path(table, "data").iterdir())


def snapshot(folder):
    """The bytes of every file below a folder."""
    return {str(path.relative_to(folder)): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def drafts():
    return list(Path().rglob(".spillway-draft-*"))


def start(plan, out, *flags, **how):
    return subprocess.Popen([BINARY, "run", "-q", "-e", plan, "-o", out, *flags], **how)


@contextmanager
def stalled_writer(out, *flags):
    """A run that holds the lock and a draft, and writes the row 1,1 once the block ends."""
    os.mkfifo("feed.csv")
    before = len(drafts())
    job = start('scan("feed.csv", schema={"day": "int", "n": "int"})', out, *flags)
    try:
        with open("feed.csv", "wb") as feed:
            # Enough for the reader to settle the layout and start.
            feed.write(b"day,n\n1,1\n" + b"\n" * (5 << 20))
            feed.flush()
            wait_until(lambda: len(drafts()) > before)
            yield job
        job.wait(30)
    finally:
        job.kill()
        job.wait()
        os.unlink("feed.csv")
