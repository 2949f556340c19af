"""What is seen of an install before its run."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from support import causes, require, write
from support.logs import GPU_HOST, nccl, osu, spec

from benchenv import parse_log
from benchenv.base.ldd import Libraries
from benchenv.config import Site
from benchenv.installs.elf import read_program
from benchenv.installs.host_toolchain import find_stack
from benchenv.judge import judge_run
from benchenv.judge.install import Inspection
from benchenv.record.model import Gpu

NCCL = spec("all_reduce_perf", "-b 8 -e 32 -f 2", "nccl-tests", "cuda", GPU_HOST)
KERNEL = "__global__ void k(int *a) { *a = 1; }\nint main() { k<<<1, 1>>>(0); }\n"


@pytest.mark.slow
def test_cuda_targets_leave_out_what_only_the_link_step_adds():
    home = require(find_stack("cuda", Site(), os.environ).homes.get("CUDA_HOME"), "nvcc")
    nvcc = [home / "bin/nvcc", f"-L{home}/lib", "-cudart=none"]
    targets = ["-gencode=arch=compute_80,code=sm_80", "-gencode=arch=compute_90,code=[sm_90,compute_90]"]
    subprocess.run([*nvcc, *targets, "-c", write(Path("k.cu"), KERNEL)], check=True)
    subprocess.run([*nvcc, "k.o", "-o", "k", "-Xlinker", "--unresolved-symbols=ignore-all"], check=True)
    assert read_program(Path("k.o")).device_code == read_program(Path("k")).device_code == ("8.0", "9.0", "9.0+PTX")


@pytest.mark.slow
def test_hip_targets(monkeypatch):
    require(shutil.which("hipcc"), "hipcc")
    monkeypatch.setenv("HIP_PLATFORM", "amd")
    source = write(Path("k.hip"), f"#include <hip/hip_runtime.h>\n{KERNEL}")
    subprocess.run(["hipcc", "--offload-arch=gfx90a:xnack+", "--offload-arch=gfx1030", source, "-o", "k"], check=True)
    program = read_program(Path("k"))
    assert (program.accel, program.device_code) == ("rocm", ("gfx1030", "gfx90a"))


@pytest.mark.parametrize(
    ("code", "gpu", "suits"),
    [
        ("8.0", "8.6", True),
        ("8.6", "8.0", False),
        ("8.0", "9.0", False),
        ("8.0+PTX", "10.0", True),
        ("10.0+PTX", "9.0", False),
        ("gfx90a", "gfx90a", True),
        ("gfx90a", "gfx942", False),
    ],
)
def test_code_for_another_gpu_fails_a_run_that_says_ok(code, gpu, suits):
    seen = Inspection(device_code=[code], gpus=[Gpu("cuda", "GPU", gpu)])
    judgement = judge_run(NCCL, parse_log(nccl()), 0, None, seen)
    assert [each.cause for each in judgement.findings] == ([] if suits else ["no-kernel-image"])
    assert judgement.status == ("passed" if suits else "failed")


def test_a_library_that_only_the_launcher_finds_is_a_warning():
    seen = Inspection(Libraries(missing=("libmpi.so.40",)))
    judgement = judge_run(spec("osu_latency", "-m 1:8 -c"), parse_log(osu()), 0, None, seen)
    assert (judgement.status, judgement.findings[0].severity) == ("passed", "warning")


@pytest.mark.parametrize(
    ("library", "own"),
    [
        ("libmpi.so.20", "openmpi"),
        ("libmpi.so.40.30.4", "openmpi"),
        ("libmpi.so.80", "openmpi"),
        ("libmpi.so.12", "hydra"),
    ],
)
@pytest.mark.parametrize("flavour", ["openmpi", "hydra"])
def test_a_launcher_of_another_mpi_is_named(library, own, flavour):
    seen = Inspection(Libraries(loaded={"mpi": f"/opt/lib/{library}"}), flavour=flavour)
    judgement = judge_run(spec("osu_latency", "-m 1:8 -c"), parse_log(osu()), 0, None, seen)
    assert [each.cause for each in judgement.findings] == ([] if flavour == own else ["launcher-pmi-mismatch"])


def test_every_missing_library_is_named(cli, mpiexec):
    for name in ("nccl", "other"):
        subprocess.run(["gcc", "-shared", "-x", "c", "/dev/null", "-o", f"lib{name}2.so"], check=True)
    Path("bin").mkdir()
    source = write(Path("main.c"), "int main() { return 0; }")
    subprocess.run(["gcc", source, "-o", "bin/osu_bw", "-L.", "-Wl,--no-as-needed", "-lnccl2", "-lother2"], check=True)
    run = cli("run", "--prefix", "bin", "--benchmark", "osu_bw").expect(1).run
    assert causes(run)[0] == "shared-library-missing"
    assert any(re.search("libnccl2.so, libother2.so", check["detail"]) for check in run["checks"])
