"""Changed samples must never crash a reader. Keep what libFuzzer finds in findings/, as TARGET-CAUSE."""

import os
import random
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from helpers import BINARY, ROOT, SOAK, write
from seeds import SAMPLE, foreign_parquet, seeds

TARGETS = ["plan", "wire", "csv", "jsonl", "parquet", "swt"]


def run_target(target, command):
    write(f"{target}/t.csv", SAMPLE)
    done = subprocess.run(
        command,
        cwd=target,
        env=os.environ | {"SPILLWAY_FUZZ": target},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        check=False,
    )
    err = done.stderr.decode(errors="replace")
    assert done.returncode == 0, err[-6000:]
    return err


def save_all(folder, inputs):
    for number, content in enumerate(inputs):
        write(f"{folder}/{number}", content)
    return [Path(f"{folder}/{number}").resolve() for number in range(len(inputs))]


def changed(rng, sample):
    content = bytearray(sample or b" ")
    for _ in range(rng.choice([1, 1, 2, 4])):
        at = rng.randrange(len(content))
        content[at] = rng.choice([0, 255, content[at] ^ 1 << rng.randrange(8), rng.choice(content)])
    return bytes(content)


@pytest.mark.parametrize("target", TARGETS)
def test_findings_and_seeded_changes(target):
    rng = random.Random(target)
    samples = seeds(target, step=20)
    inputs = save_all("inputs", [changed(rng, rng.choice(samples)) for _ in range(200)])
    findings = sorted(ROOT.glob(f"tests/fuzz/findings/{target}-*"))
    run_target(target, [Path(BINARY).parent / "tools/replay", *findings, *inputs])


def fuzz(target):
    """The corpus grows from run to run. A failing input is saved beside it."""
    folder = ROOT / "build/fuzz"
    (folder / "corpus" / target).mkdir(parents=True, exist_ok=True)
    options = [f"-max_total_time={os.environ['FUZZ_SECONDS']}", "-max_len=16384", "-timeout=60"]
    options += [f"-artifact_prefix={folder}/{target}-", folder / "corpus" / target, Path(f"seeds/{target}").resolve()]
    err = run_target(target, [folder / "tools/fuzzer", *options])
    print(target, re.findall(r"Done \d+ runs.*", err)[-1])


@pytest.mark.skipif(not SOAK, reason="part of make soak")
def test_with_libfuzzer():
    for target in TARGETS:
        save_all(f"seeds/{target}", seeds(target) + (list(foreign_parquet()) if target == "parquet" else []))
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as cores:
        runs = [cores.submit(fuzz, target) for target in TARGETS]
    failures = [f"{target}: {run.exception()}" for target, run in zip(TARGETS, runs, strict=True) if run.exception()]
    assert not failures, "\n".join(failures)
