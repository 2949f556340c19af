"""Time `benchenv check` beside `eb --dry-run --robot`, on upstream's OSU easyconfigs.

Each round starts both afresh, one after the other. Exits 1 if check is less than 5 times faster.
"""

import argparse
import os
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path

from benchenv.build.eb_command import find_eb
from benchenv.config import Site
from benchenv.upstream.layout import easyconfigs_of, installed_tree

REQUIRED_RATIO = 5


def seconds(argv: list[str], env: dict[str, str], folder: str) -> float:
    started = time.perf_counter()
    subprocess.run(argv, env=env, cwd=folder, check=True, capture_output=True)
    return time.perf_counter() - started


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    rounds = parser.parse_args().rounds
    files = list(map(str, easyconfigs_of("OSU-Micro-Benchmarks", [installed_tree()])))
    eb = find_eb(Site(), os.environ)
    commands = {
        "eb --dry-run --robot": [*eb.argv, "--dry-run", "--robot", *files],
        "benchenv check": [str(Path(sysconfig.get_path("scripts"), "benchenv")), "check", *files],
    }
    times: dict[str, list[float]] = {name: [] for name in commands}
    with tempfile.TemporaryDirectory() as folder:
        # eb runs with -O, so the bytecode that pip wrote is no use to it. An untimed round gives both their own.
        env = {**os.environ, **eb.extra_env, "EASYBUILD_PREFIX": folder, "PYTHONPYCACHEPREFIX": f"{folder}/bytecode"}
        env.pop("PYTHONDONTWRITEBYTECODE", None)
        for _ in range(1 + rounds):
            for name, argv in commands.items():
                times[name].append(seconds(argv, env, folder))

    print(f"{len(files)} easyconfigs, {len(os.sched_getaffinity(0))} CPUs, median and range of {rounds} rounds")
    medians = []
    for name, (_, *timed) in times.items():
        medians.append(statistics.median(timed))
        print(f"{name:<22}{medians[-1]:6.2f} s  ({min(timed):.2f} to {max(timed):.2f})")
    print(f"check is {medians[0] / medians[1]:.1f} times faster")
    return 0 if medians[0] / medians[1] >= REQUIRED_RATIO else 1


if __name__ == "__main__":
    sys.exit(main())
