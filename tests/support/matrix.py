"""A simulated campaign with many cells, for looking at reports."""

from itertools import islice, product

from msgspec.structs import replace

from benchenv.record.model import Build, Finding, Gpu, Node, Telemetry
from support.measured import runs, saved, usual

_NO_HEADER = Finding("nccl-not-found", "error", "fatal error: nccl.h: No such file or directory", "Load NCCL.", 88)
_READINGS = {"gpu_utilisation": 100, "gpu_memory": 3900, "gpu_power": 312.5, "gpu_temperature": 58, "ecc_corrected": 0}


def campaign(folder, cells, started="2026-03-01T10:00:00+00:00", slower=1.0):
    """The second cell of every 17 is slow, and the third does not build."""
    builds, all_runs = [], []
    axes = product(("2.19.6", "2.18.5", "2.17.10", "2.17.6", "2.16.3"), range(2026, 2016, -1), "ba")
    for number, (version, year, half) in enumerate(islice(axes, cells)):
        name = f"nccl-tests-{version}-gompi-{year}{half}-cuda"
        build = Build(name, "nccl-tests", version, f"gompi/{year}{half}", "cuda", f"{name}.eb", "0" * 64, "passed")
        if number % 17 == 2:
            builds.append(
                replace(
                    build,
                    status="failed",
                    check="passed",
                    step="build",
                    reason="no nccl.h",
                    findings=(_NO_HEADER,),
                    log=f"logs/{name}/build.log",
                )
            )
            continue
        builds.append(replace(build, check="passed"))
        factor = slower * (2.5 if number % 17 == 1 else 1 - number % 7 / 50)
        sampled = (Telemetry("n0", 0, 3, _READINGS),)
        for benchmark in ("all_reduce", "all_gather"):
            own = runs(name, 3, started, time=lambda size, f=factor: usual(size) * f * 1.3, noise=0.005, name=benchmark)
            all_runs += [replace(run, telemetry=sampled) for run in own]
    gpus = (Gpu("cuda", "NVIDIA GH200 120GB", "9.0", "580.1"),) * 4
    nodes = tuple(Node(name, name, "Linux", "6.4", "aarch64", "Neoverse V2", 288, gpus) for name in ("n0", "n1"))
    return saved(folder, all_runs, started, builds=tuple(builds), nodes=nodes, tools={"EasyBuild": "5.4.1"})
