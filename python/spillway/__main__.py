"""The `spillway` command of a wheel: it becomes the program."""

import os
import signal
import sys

from ._native import FOLDER


def main() -> None:
    # Python ignores these, and a program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.environ.setdefault("SPILLWAY_PYTHON", sys.executable)  # For a cluster.
    own = os.path.join(FOLDER, "spillway-program")
    os.execvp(own if os.path.exists(own) else "spillway", ["spillway", *sys.argv[1:]])


if __name__ == "__main__":
    main()
