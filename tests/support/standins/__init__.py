"""Stand-ins for what cannot be had here: the suites' release archives, and the modules of recent toolchains.

They show what a recipe asks of a build system. They are not builds of the suites.
"""

import hashlib
import json
import os
import shutil
import tarfile
from pathlib import Path

from benchenv.config import Site
from benchenv.installs.host_toolchain import find_stack
from support import program, require, write

HERE = Path(__file__).parent
ARCHIVES = {
    "osu": ("7.5.1", "osu-micro-benchmarks-7.5.1.tar.gz"),
    "osu-7.5": ("7.5", "osu-micro-benchmarks-7.5.tar.gz"),
    "osu-7.5.2": ("7.5.2", "osu-micro-benchmarks-7.5.2.tar.gz"),
    "nccl-tests": ("2.17.6", "v2.17.6.tar.gz"),
    "rccl-tests": ("2024.09", "rccl-tests-2024.09.tar.gz"),
}


def archive(key, folder=Path("sources")):
    suite = key.partition("-7.")[0]
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / ARCHIVES[key][1]
    with tarfile.open(path, "w:gz") as tar:
        tar.add(HERE / suite, "standin")
        tar.add(HERE / "main.c", "standin/main.c")
    return path


def trust(key, path, **release):
    """An overlay that gives a version the checksum of its stand-in."""
    entry = {"sha256": hashlib.sha256(path.read_bytes()).hexdigest(), "checksum": "computed", "source": "stand-in"}
    entry |= (
        {"commit": "0" * 40, "cmake_options": ["NO_MPI", "MPI_PATH", "AMDGPU_TARGETS"]} if key == "rccl-tests" else {}
    )
    releases = {"releases": {ARCHIVES[key][0]: entry | release}}
    write(Path("overlay/suites", f"{key.partition('-7.')[0]}.yaml"), json.dumps(releases))


def _module(name, root, loads=(), paths=()):
    software, version = name.split("/")
    variable = software.upper().replace("-", "MIN")
    lines = [f'depends_on("{each}")' for each in loads]
    lines += [f'setenv("EBROOT{variable}", "{root}")', f'setenv("EBVERSION{variable}", "{version.split("-")[0]}")']
    lines += [f'prepend_path("{key}", "{value}")' for key, value in paths]
    write(Path("modules", f"{name}.lua"), "\n".join(lines) + "\n")


def _empty(name):
    Path("roots", name, "include").mkdir(parents=True)
    Path("roots", name, "lib").mkdir()
    return Path("roots", name).absolute()


def gompi_2025b():
    """Modules with the names of that generation, which lead to this machine's GCC, Open MPI, CUDA and NCCL."""
    stack = find_stack("cuda", Site(), os.environ)
    require(not stack.missing, " and ".join(stack.missing))
    _module("GCCcore/14.3.0", "/usr")
    _module("GCC/14.3.0", "/usr", ["GCCcore/14.3.0"])
    _module("OpenMPI/5.0.8-GCC-14.3.0", stack.homes["MPI_HOME"], ["GCC/14.3.0"])
    _module("gompi/2025b", _empty("gompi"), ["GCC/14.3.0", "OpenMPI/5.0.8-GCC-14.3.0"])

    cuda, nccl, links = stack.homes["CUDA_HOME"], stack.homes["NCCL_HOME"], _empty("links") / "lib"
    for home, name in ((nccl, "libnccl.so"), (cuda, "libcudart.so")):
        (links / name).symlink_to(next(home.glob(f"lib*/{name}.*")))
    tools = [("PATH", cuda / "bin"), ("PATH", nccl.parent / "cu13/bin"), ("LIBRARY_PATH", links)]
    tools += [("LIBRARY_PATH", cuda / "lib")]
    _module("CUDA/12.9.1", cuda, paths=tools)
    suffix = "GCCcore-14.3.0-CUDA-12.9.1"
    _module(f"NCCL/2.27.7-{suffix}", nccl, paths=[("CPATH", nccl / "include")])
    _module(f"UCX-CUDA/1.19.0-{suffix}", _empty("ucx"))
    _module(f"UCC-CUDA/1.4.4-{suffix}", _empty("ucc"))
    return {"mpi": stack.homes["MPI_HOME"], "cuda": cuda, "nccl": nccl}


def rompi_2025a():
    """Modules with the names of that generation. Its compilers are Debian's clang; HIP and RCCL are empty."""
    clang = require(next(iter(sorted(Path("/usr/bin").glob("clang-[0-9]*"))), None), "clang")
    require(shutil.which("cmake"), "cmake")
    mpi = find_stack("none", Site(), os.environ).homes["MPI_HOME"]
    compilers, suffix = _empty("compilers"), "rocm-compilers-19.0.0-ROCm-6.4.1"
    for name, mode in (("amdclang", "gcc"), ("amdclang++", "g++"), ("amdflang", "gcc")):
        program(compilers / "bin" / name, f'exec {clang} --driver-mode={mode} "$@"')
    roots = {"mpi": mpi, "hip": _empty("hip"), "rccl": _empty("rccl")}
    base = "rocm-compilers/19.0.0-ROCm-6.4.1"
    _module("GCCcore/14.2.0", "/usr")
    _module(base, compilers, ["GCCcore/14.2.0"], [("PATH", compilers / "bin")])
    _module(f"OpenMPI/5.0.7-{suffix}", mpi, [base])
    _module("rompi/2025a", _empty("rompi"), [base, f"OpenMPI/5.0.7-{suffix}"])
    _module(f"HIP/6.4.1-{suffix}", roots["hip"])
    _module(f"RCCL/2.22.3-{suffix}", roots["rccl"])
    _module(f"HIPIFY/19.0.0-{suffix}", _empty("hipify"))
    _module("CMake/3.31.3-GCCcore-14.2.0", "/usr")
    return roots
