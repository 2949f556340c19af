"""The output of the real programs in ../shared/programs, each with the run that asks for it."""

import json
from dataclasses import dataclass
from functools import cache

from benchenv.catalog import load_catalog
from benchenv.config import RunOptions
from benchenv.installs.contents import Contents
from benchenv.plan.runs import plan_runs
from benchenv.schedulers.protocol import Resources
from support import shared

OSU_INSTALLS = [f"osu-{version}-none" for version in ("5.9", "6.2", "7.1-1", "7.4")]
OSU_INSTALLS += [f"osu-{version}-cuda" for version in ("5.9", "7.0.1", "7.1-1", "7.2", "7.3", "7.4", "7.5")]
INSTALLS = [*OSU_INSTALLS, "nccl-tests-2.13.6", "nccl-tests-2.19.6", "rccl-tests-2024.09"]


@dataclass(frozen=True)
class Capture:
    suite: str
    version: str
    accel: str
    benchmark: str
    args: tuple
    processes: int
    output: str
    rows: int
    is_json: bool

    def __str__(self):
        return f"{self.suite} {self.version} {self.accel}: {self.benchmark} {' '.join(self.args)} x{self.processes}"

    def spec(self, known_version=True, open_mpi=None, **options):
        """An image, a wrapper script and nccl-tests do not show their version before they run."""
        suite, version = load_catalog().suite(self.suite), self.version if known_version else None
        contents = Contents(suite, version, self.accel, [self.benchmark], open_mpi=open_mpi)
        options = {"args": self.args, "ranks": self.processes, **options}
        return plan_runs(contents, RunOptions(benchmarks=(self.benchmark,), **options), [Resources(1, 64, 64)])[0]


@cache
def captures(install):
    if install.startswith("osu-"):
        suite, (version, accel) = "osu", install.removeprefix("osu-").rsplit("-", 1)
    else:
        (suite, version), accel = install.rsplit("-", 1), "cuda" if install.startswith("nccl") else "rocm"
    return [
        Capture(
            suite, version, accel, e["benchmark"], tuple(e["args"]), e["processes"], e["output"], e["rows"], "file" in e
        )
        for e in json.loads(shared(f"programs/{install}.json").read_text())
    ]


def capture(install, benchmark, args=""):
    return next(each for each in captures(install) if each.benchmark == benchmark and args in " ".join(each.args))
