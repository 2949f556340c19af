"""Simulated results: logs and records of nccl-tests with seeded noise, and a stand-in that prints them."""

import random
from pathlib import Path

from benchenv.parse import parse_log
from benchenv.record.model import Install, Record, Run
from benchenv.record.store import save_record
from support import program, write
from support.logs import HOST, nccl_layout

SIZES = [2**power for power in range(10, 31, 2)]


def usual(size):
    """Microseconds: 20 of latency, then 100 GB/s."""
    return 20 + size / 1e5


def nccl_log(
    time=usual, noise=0.0, rng=None, ranks=8, nodes=2, gpu="NVIDIA GH200 120GB", sizes=SIZES, name="all_reduce"
):
    rows, rates = [], []
    for size in sizes:
        halves = []
        for _ in range(2):
            took = time(size) * (rng.gauss(1, noise) if noise else 1)
            rates.append(size / took / 1e3 * 2 * (ranks - 1) / ranks)
            halves.append((f"{took:.2f}", f"{size / took / 1e3:.2f}", f"{rates[-1]:.2f}", 0))
        rows.append((size, *halves))
    places = [(rank, f"n{rank * nodes // ranks}", rank % (ranks // nodes), gpu) for rank in range(ranks)]
    return nccl_layout(f"{name}_perf", places, rows, sum(rates) / len(rates))


def log_folder(name, repeats=5, seed=1, **how):
    rng = random.Random(seed)
    for number in range(repeats):
        write(Path(name, f"{number}.log"), nccl_log(rng=rng, **how))
    return name


def runs(install="cell", repeats=5, seed=1, setting=None, **how):
    rng = random.Random(f"{seed} {install} {setting} {how.get('nodes')}")
    for repeat in range(1, repeats + 1):
        (table,) = parse_log(nccl_log(rng=rng, **how)).tables
        shape = {"nodes": len(table.hosts), "hosts": table.hosts, "tables": (table,), "setting": setting or {}}
        argv = ("mpiexec", table.benchmark)
        yield Run(install, "nccl-tests", table.benchmark, "passed", table.ranks, repeat, argv=argv, **shape)


def saved(folder, all_runs, started="2026-03-01T10:00:00+00:00", environment=None, **more):
    all_runs = tuple(all_runs)
    names = dict.fromkeys(run.install for run in all_runs)
    installs = tuple(
        Install(n, "nccl-tests", "2.19.6", "cuda", "prefix", "/opt", environment=environment or {}) for n in names
    )
    more = {"finished": started, "installs": installs, **more}
    save_record(Record(1, "0.1.0", "run", started, HOST, runs=all_runs, **more), Path(folder))
    return folder


def stand_in(prefix, body, name="osu_latency"):
    """The arguments that run a script as a benchmark, once for all its ranks."""
    program(Path("mpiexec"), 'case $1 in -n) shift 2; exec "$@" ;; esac')
    program(Path(prefix, "bin", name), body)
    return ["--prefix", prefix, "--mpiexec", "./mpiexec", "--benchmark", name]


#: Prints OSU's table for `-m 1:8`, with $LATENCY times the size.
LATENCY = r"""printf '\n# OSU MPI Latency Test v7.5\n# Datatype: MPI_CHAR.\n# Size       Avg Latency(us)\n'
for size in 1 2 4 8; do printf '%-10d%15d.00\n' $size $((size * ${LATENCY:-10})); done"""
