"""Helpers that the tests share."""

import functools
import http.server
import json
import os
import subprocess
import sys
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
STATE = ROOT / ".benchenv"
SHARED = ROOT.parent / "shared"
HERE = Path(__file__).parent


def require(present, what):
    """In CI a missing tool is a failure."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is missing; ci/test installs it")
    return present


def shared(name):
    if not (SHARED / name).exists():
        pytest.skip(f"the reference logs in ../shared/{name} are not here")
    return SHARED / name


def write(path, text, executable=False):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    if executable:
        path.chmod(0o755)
    return path


def program(path, body):
    return write(path, f"#!/bin/bash\n{body}\n", executable=True)


@contextmanager
def serving(folder):
    """A web server on loopback. It logs its requests to stderr."""
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@dataclass
class Result:
    code: int
    stdout: str
    stderr: str
    out: Path

    @property
    def record(self):
        return json.loads((self.out / "record.json").read_text())

    @property
    def build(self):
        (build,) = self.record["builds"]
        return build

    @property
    def run(self):
        (run,) = self.record["runs"]
        return run

    def expect(self, code):
        logs = "".join(path.read_text()[-3000:] for path in self.out.glob("logs/*/build.log"))
        assert self.code == code, f"{self.stdout}\n{self.stderr}\n{logs}"
        return self


def causes(entry):
    return [finding["cause"] for finding in entry["findings"]]


def command(*args):
    return [sys.executable, "-m", "benchenv", *map(str, args)]


def benchenv(*args, env=None):
    """Run the real command in a process of its own."""
    done = subprocess.run(
        command(*args), env={**os.environ, **(env or {})}, capture_output=True, text=True, timeout=600
    )
    assert "Traceback" not in done.stderr, done.stderr
    out = Path(args[args.index("--out") + 1] if "--out" in args else "benchenv-results")
    return Result(done.returncode, done.stdout, done.stderr, out.absolute())
