"""What is installed works outside the checkout. All of it is packed from the objects in build/."""

import os
import re
import subprocess
import sys
from pathlib import Path
from subprocess import PIPE, STDOUT

import pytest
from helpers import ROOT, write

MANUAL = (ROOT / "docs/python-and-c.md").read_text()


def shell(command, code=0, **env):
    clean = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "SPILLWAY")}
    done = subprocess.run(["bash", "-ec", command], stdout=PIPE, stderr=STDOUT, text=True, env=clean | env, check=False)
    assert done.returncode == code, done.stdout[-3000:]
    return done.stdout


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    shell(f"make -C '{ROOT}' install PREFIX='{folder}'")
    return folder


def compile_c(prefix, source, libraries="$(pkg-config --libs spillway)"):
    flags = f"-std=c99 -Wall -Wextra -Wpedantic -Werror $(pkg-config --cflags spillway) -Wl,-rpath,{prefix}/lib"
    shell(f"cc {flags} '{source}' {libraries}", PKG_CONFIG_PATH=f"{prefix}/lib/pkgconfig")


@pytest.mark.parametrize("static", [False, True])
def test_the_c_example(prefix, static):
    libraries = "$(pkg-config --libs --static spillway | sed s/-lspillway/-l:libspillway.a/)"
    compile_c(prefix, ROOT / "examples/totals.c", *[libraries] * static)
    assert ("libspillway" in shell("ldd a.out")) != static
    write("t.csv", "k,n\nb,1\na,2\nb,3\n")
    assert shell("./a.out t.csv k n") == "a 2\nb 4\n"
    assert 'unknown column "m"' in shell("./a.out t.csv k m", code=78)


def test_the_examples_of_the_manual(prefix):
    exec("\n".join(re.findall(r"```python\n(.*?)```", MANUAL, re.S)), {})
    write("main.c", re.findall(r"```c\n(.*?)```", MANUAL, re.S)[0])
    compile_c(prefix, "main.c")
    shell(f"./a.out; {prefix}/bin/spillway run totals.json -o totals.csv")
    assert Path("large.csv").read_text() == "region,qty\nsouth,2\nnorth,4\n"
    assert Path("totals.csv").read_text() == "region,qty\nnorth,5\nsouth,2\n"


def test_only_the_public_names_are_exported(prefix):
    declared = set(re.findall(r"^\w[^(\n]*\b(sw_\w+)\(", (prefix / "include/spillway.h").read_text(), re.M))
    for listing in ("-D libspillway.so", "-g libspillway.a"):
        assert (
            set(re.findall(r"^\w+ \w (\S+)", shell(f"cd {prefix}/lib; nm --defined-only {listing}"), re.M)) == declared
        )
    needed = set(re.findall(r" U (\w+)", shell(f"nm -D {prefix}/lib/libspillway.so")))
    assert not needed & {"exit", "_exit", "abort", "signal", "sigaction", "printf", "puts", "stderr"}


def test_the_man_pages_and_completion(prefix):
    assert "\\-\\-spill\\-dir" in (prefix / "share/man/man1/spillway.1").read_text()
    assert "partition_by" in (prefix / "share/man/man5/spillway-job.5").read_text()

    def complete(*words):
        script = f"source {prefix}/share/bash-completion/completions/spillway; COMP_WORDS=({' '.join(words)})"
        return shell(f"{script}; set +e; _spillway spillway {words[-1]} {words[-2]}; echo ${{COMPREPLY[*]}}").split()

    assert complete("spillway", "ba") == ["backfill"]
    assert complete("spillway", "run", "--mem") == ["--memory"]
    assert complete("spillway", "run", "--mode", "m") == ["merge"]
    assert complete("spillway", "verify", "--mode") == complete("spillway", "run", "job") == []


USE = "import spillway as sw; print(sw.__file__, sw.scan('demo/out/revenue.swt').collect().shape[0] > 0)"


def test_the_wheel():
    shell(f"{sys.executable} -m pip install -q --no-build-isolation --no-index --target site '{ROOT}'")
    demo = f"cp -r '{ROOT}/jobs/demo' .; SPILLWAY=$PWD/site/bin/spillway demo/run 10"
    assert shell(f'{demo}; {sys.executable} -c "{USE}"', PYTHONPATH=os.path.abspath("site")).endswith(
        "site/spillway/__init__.py True\n"
    )
    assert Path("site/spillway/_methods.pyi").exists() and Path("site/spillway/py.typed").exists()


def test_the_debian_package():
    shell(f"make -C '{ROOT}' deb; dpkg-deb -x '{ROOT}'/build/spillway_*.deb .")
    assert "liburing" in shell(f"dpkg-deb -f '{ROOT}'/build/spillway_*.deb Depends")
    demo = "cp -r usr/share/doc/spillway/demo .; SPILLWAY=$PWD/usr/bin/spillway demo/run 10"
    paths = "LD_LIBRARY_PATH=$(dirname usr/lib/*/libspillway.so) PYTHONPATH=usr/lib/python3/dist-packages"
    assert shell(f'{demo}; {paths} /usr/bin/python3 -c "{USE}"').endswith("dist-packages/spillway/__init__.py True\n")
