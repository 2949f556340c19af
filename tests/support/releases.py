"""Earlier releases of benchenv, installed from this repository's history."""

import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from support import ROOT, benchenv

#: The commit of every release. Add each new one.
RELEASES = ["c8540a5"]


@dataclass
class Release:
    packages: Path

    def __call__(self, *args):
        """Run its `benchenv` command."""
        return benchenv(*args, env={"PYTHONPATH": str(self.packages)})

    def python(self, *args):
        env = {**os.environ, "PYTHONPATH": str(self.packages)}
        return subprocess.check_output([sys.executable, *map(str, args)], env=env, text=True)


def install_release(commit, folder):
    """It uses the libraries that are installed for the present code."""
    archive = subprocess.run(["git", "-C", ROOT, "archive", commit], capture_output=True)
    if archive.returncode:
        pytest.skip(f"this checkout lacks the commit {commit}; `git fetch --unshallow` brings it")
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    options = ["--quiet", "--no-index", "--no-deps", "--no-build-isolation", "--target", folder / "packages"]
    subprocess.run([sys.executable, "-m", "pip", "install", *options, folder], check=True, capture_output=True)
    release = Release(folder / "packages")
    assert release.python("-c", "import benchenv; print(benchenv.__file__)").startswith(str(folder))
    return release
