"""Reads and runs tests/cases/*.cases. CONTRIBUTING.md describes the format."""

import difflib
import os
import shlex
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from helpers import spillway, write


@dataclass
class Case:
    name: str
    line: int
    sections: list = field(default_factory=list)  # Of (kind, argument, lines).

    def all(self, kind):
        return [(argument, lines) for found, argument, lines in self.sections if found == kind]


def parse(path):
    """Text before the first case is a comment."""
    cases = []
    for number, line in enumerate(path.read_bytes().decode(errors="surrogateescape").split("\n"), 1):
        if line.startswith("=== "):
            cases.append(Case(line[4:].strip(), number))
        elif cases and line.startswith("--- "):
            kind, _, argument = line[4:].partition(" ")
            assert kind in ("file", "args", "plan", "expect", "error"), f"{path}:{number}: unknown section"
            cases[-1].sections.append((kind, argument.strip(), []))
        elif cases and cases[-1].sections:
            cases[-1].sections[-1][2].append(line)
    for case in cases:
        for _, _, lines in case.sections:
            drop_last_blanks(lines)
        outcomes = case.all("expect") + case.all("error")
        assert len(case.all("plan")) == len(outcomes) == 1, f"{path}:{case.line}: needs one plan and one outcome"
    return cases


def drop_last_blanks(lines):
    while lines and not lines[-1]:
        lines.pop()
    return lines


def as_bytes(lines):
    return "".join(line + "\n" for line in lines).encode(errors="surrogateescape")


def check_rows(done, order, expected):
    found = drop_last_blanks(done.stdout.decode(errors="surrogateescape").split("\n"))
    if order == "unordered":
        found, expected = found[:1] + sorted(found[1:]), expected[:1] + sorted(expected[1:])
    assert found == expected, "\n".join(difflib.unified_diff(expected, found, "expected", "found", lineterm=""))


def run_once(case, debug):
    with tempfile.TemporaryDirectory(prefix="spillway-case-") as folder:
        for name, lines in case.all("file"):
            write(Path(folder, name), as_bytes(lines))
        flags = [word for argument, lines in case.all("args") for word in shlex.split(" ".join([argument, *lines]))]
        plan = "\n".join(case.all("plan")[0][1])
        command = ("run", "-q", "-e", plan, "-o", "-", *flags)
        how = {"cwd": folder, "env": {"SPILLWAY_DEBUG": debug}}
        for order, expected in case.all("expect"):
            check_rows(spillway(*command, **how), order, expected)
        for code, words in case.all("error"):
            err = spillway(*command, code=int(code), **how).err
            missing = [word for word in words if word not in err]
            assert not missing, f"the message lacks {missing}:\n{err}"


def run(case):
    """What went wrong, or None."""
    inherited = os.environ.get("SPILLWAY_DEBUG", "")
    for debug in (inherited, f"{inherited},force-spill".lstrip(",")):
        try:
            run_once(case, debug)
        except AssertionError as failure:
            return f"with SPILLWAY_DEBUG={debug}: {failure}"
    return None
