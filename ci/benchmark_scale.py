"""Measure how benchenv's cost grows with runs and nodes, and how soon it refuses input past its limits.

The benchmark and Slurm's commands are stand-ins, so the figures are benchenv's own cost. Exits 1 if a target is missed.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from benchenv.schedulers.protocol import NODE_SCRIPT

MOST_GROWTH = 12
MEMORY_CAP = 500 * 10**6
# The command, followed by the CPU time and the peak memory of benchenv's own process.
MEASURED = """
import atexit, os, re, time
peak = lambda: re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]
atexit.register(lambda: open(os.environ["USAGE"], "w").write(f"{time.process_time()} {peak()}"))
from benchenv.cli import program
program()
"""
TITLE = "# OSU MPI Latency Test v7.5\n# Datatype: MPI_CHAR.\n# Size       Avg Latency(us)\n"
TABLE = TITLE + "".join(f"{2**power:<10}{1.25 + power:18.2f}\n" for power in range(21))
RUN = ["run", "--offline", "--prefix", "osu", "--benchmark", "osu_latency", "--args", "-m 1:1048576"]


class Usage(NamedTuple):
    cpu: float
    seconds: float
    megabytes: float
    output: str


def benchenv(*args: object, code: int = 0, capped: bool = False) -> Usage:
    env = {**os.environ, "USAGE": "usage", "PATH": f"{Path.cwd()}/bin:{os.environ['PATH']}", "CUDA_VISIBLE_DEVICES": ""}
    cap = (lambda: resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP))) if capped else None
    argv, started = [sys.executable, "-c", MEASURED, *map(str, args)], time.perf_counter()
    done = subprocess.run(argv, env=env, capture_output=True, text=True, preexec_fn=cap)
    seconds = time.perf_counter() - started
    if done.returncode != code or "Traceback" in done.stderr:
        sys.exit(f"benchenv {args} exited {done.returncode}:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    cpu, kilobytes = Path("usage").read_text().split()
    return Usage(float(cpu), seconds, int(kilobytes) * 1024 / 10**6, done.stdout + done.stderr)


def program(path: str, body: str) -> None:
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(f"#!/bin/sh\n{body}\n")
    Path(path).chmod(0o755)


def local_runs(runs: int) -> dict[str, Usage]:
    sweep = "N=" + ",".join(map(str, range(runs // 100 - 1)))
    usage = benchenv(*RUN, "--mpiexec", "bin/mpiexec", "--repeat", 100, "--sweep", sweep, "--out", f"local-{runs}")
    assert f"PASSED: {runs} runs passed" in usage.output
    return {"local runs": usage}


def each_node(nodes: int) -> dict[str, Usage]:
    out = Path(f"nodes-{nodes}")
    program("bin/sinfo", f"seq -f 'n%04g|gpu*|64|(null)|idle|1-00:00:00|ib' {nodes}")
    submitted = benchenv(*RUN, "--each-node", "--pmi", "none", "--detach", "--out", out, code=3)
    finish_jobs(out)
    collected = benchenv("run", "--resume", "--out", out)
    benchenv("baseline", out, "--out", f"{out}.json")
    reported = benchenv("report", out, "--baseline", f"{out}.json")
    assert f"{nodes} runs and {nodes} speed checks passed" in reported.output
    return {"--detach": submitted, "collecting --each-node": collected, "report with a baseline": reported}


def finish_jobs(out: Path) -> None:
    """Leave the files that the jobs would have written."""
    facts = subprocess.check_output(
        ["bash", NODE_SCRIPT, "facts"], env={**os.environ, "SLURMD_NODENAME": "NODE"}, text=True
    )
    record = json.loads((out / "record.json").read_text())
    folders = {job["id"]: (out / job["script"]).parent for job in record["jobs"]}
    for folder in folders.values():
        marks = folder / f"started.{json.loads((folder / 'state.json').read_text())['name']}"
        marks.mkdir()
        (marks / "done").touch()
    for run in record["runs"]:
        log, node = out / run["log"], run["node"]
        log.write_text(f"benchenv-task: node={node} host={node}\n" * 2 + TABLE)
        result = {"exit_status": 0, "started": 1e9, "ended": 1e9 + 1, "job": run["job"], "nodes": "nodes.txt"}
        log.with_suffix(".result").write_text(json.dumps(result))
        with (folders[run["job"]] / "nodes.txt").open("a") as stream:
            stream.write(facts.replace("NODE", node))


def growth() -> Iterator[tuple[str, bool]]:
    program("osu/bin/osu_latency", f"printf '{TABLE}'")
    program("bin/mpiexec", '[ "$1" = -n ] && shift 2 && exec "$@"')
    program("bin/sbatch", "echo $$")
    program("bin/squeue", "")
    program("bin/srun", "")
    # The most CPU seconds, seconds and megabytes for the larger size.
    targets = {"local runs": (40, 1e9, 1e9), "--detach": (1e9, 15, 500), "report with a baseline": (1e9, 10, 500)}
    for measure, small, large in ((local_runs, 1000, 10_000), (each_node, 410, 4096)):
        few, many = measure(small), measure(large)
        for name, usage in many.items():
            ratio = usage.cpu / few[name].cpu
            within = all(value <= most for value, most in zip(usage, targets.get(name, ()), strict=False))
            text = f"{name}: {small} in {few[name].cpu:.1f} s of CPU, {large} in {usage.cpu:.1f} s: {ratio:.1f} times"
            yield f"{text}; {usage.seconds:.1f} s, {usage.megabytes:.0f} MB", within and ratio <= MOST_GROWTH


def warnings() -> Iterator[tuple[str, bool]]:
    with Path("warnings.log").open("w") as log:
        for n in range(400_000):
            origin = f"node{n % 64:02}:{4000 + n % 512}:{5000 + n % 512} [{n % 8}]"
            text = f"NET/IB : Got completion from peer 10.0.0.{n % 250}<{n % 60000}> with error 12, opcode 0, len {n}"
            log.write(f"\n{origin} transport/net_ib.cc:1192 NCCL WARN {text}\n{origin} NCCL INFO proxy.cc:520 -> 6\n")
    usage, megabytes = benchenv("diagnose", "warnings.log", code=1), Path("warnings.log").stat().st_size / 10**6
    assert "warnings.log:2: error" in usage.output
    yield f"{megabytes:.0f} MB of WARN lines: {megabytes / usage.seconds:.0f} MB/s", megabytes / usage.seconds >= 20


def refusals() -> Iterator[tuple[str, bool]]:
    Path("rows.log").write_text(TITLE + "".join(f"{size:<10}{1.25:18.2f}\n" for size in range(1, 600_001)))
    Path("tables.log").write_text(f"{TITLE}1  1.25\n" * 60_000)
    for name, size in (("2GiB.json", 2**31), ("900MB.json", 900 * 10**6)):
        Path(name).write_text('{"schema": 1, ')
        os.truncate(name, size)
    cases = {
        "a log of 600,000 rows": ("parse", "rows.log", "limit of 500000 rows"),
        "a log of 60,000 tables": ("parse", "tables.log", "limit of 50000 tables"),
        "a record of 2 GiB": ("report", "2GiB.json", "limit of 1024 MiB"),
        "a record of 900 MB": ("report", "900MB.json", "not enough memory"),
    }
    for name, (command, file, message) in cases.items():
        usage = benchenv(command, file, code=2, capped=True)
        assert message in usage.output, usage.output
        yield f"{name}: refused in {usage.seconds:.1f} s, {usage.megabytes:.0f} MB", usage.seconds <= 2


def main() -> int:
    parts = {each.__name__: each for each in (growth, warnings, refusals)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts)
    only, good = parser.parse_args().only, True
    with tempfile.TemporaryDirectory(prefix="benchenv-scale-") as folder:
        os.chdir(folder)
        for part in [parts[only]] if only else parts.values():
            for text, met in part():
                print(text if met else f"{text}  MISSED", flush=True)
                good &= met
    return 0 if good else 1


if __name__ == "__main__":
    sys.exit(main())
