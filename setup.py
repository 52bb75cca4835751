"""Has make build the engine for the wheel. The rest is in pyproject.toml."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from setuptools import Distribution, setup
from setuptools.command.build_py import build_py

try:
    from setuptools.command.bdist_wheel import bdist_wheel
except ImportError:  # Before setuptools 70.1.
    from wheel.bdist_wheel import bdist_wheel


class BuildWithEngine(build_py):
    def run(self) -> None:
        jobs = len(os.sched_getaffinity(0))
        subprocess.run(["make", f"-j{jobs}", "VARIANT=release", f"PYTHON={sys.executable}", "python"], check=True)
        package = Path(self.build_lib, "spillway")
        shutil.rmtree(package, ignore_errors=True)
        ignored = shutil.ignore_patterns("__pycache__")
        shutil.copytree("build/python/spillway", package, ignore=ignored)
        subprocess.run(["strip", "--strip-unneeded", package / "spillway-program", *package.glob("*.so*")], check=True)


class WheelForAnyPython(bdist_wheel):
    def get_tag(self) -> tuple[str, str, str]:
        return "py3", "none", super().get_tag()[2]


class BinaryDistribution(Distribution):
    def has_ext_modules(self) -> bool:
        return True


setup(
    version=re.findall(r'SW_VERSION "(.*)"', Path("core/version.h").read_text())[0],
    distclass=BinaryDistribution,
    cmdclass={"build_py": BuildWithEngine, "bdist_wheel": WheelForAnyPython},
)
