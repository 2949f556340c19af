"""The MPI of an install: its launcher, its kind, and the variables without which it refuses to start."""

import os
import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from benchenv.base import process
from benchenv.base.errors import ToolError
from benchenv.base.files import which
from benchenv.base.names import place_of
from benchenv.installs.contents import Contents
from benchenv.installs.elf import read_program

OPEN_MPI_LIBRARIES = ("libmpi.so.40", "libmpi.so.20", "libmpi.so.80", "libopen-pal")
OPEN_MPI_LAUNCHERS = ("orterun", "prte", "prterun")


def find_launcher(chosen: str | None, env: Mapping[str, str]) -> Path:
    found = which(chosen, env) if chosen else which("mpiexec", env) or which("mpirun", env)
    if not found:
        raise ToolError(
            f"the launcher {chosen or 'mpiexec'} was not found, or is not executable",
            place=place_of(chosen or ""),
            fix="Name the mpiexec of the MPI that the binaries were built with: --mpiexec PATH.",
        )
    return found


def with_mpi(contents: Contents, binaries: Mapping[str, Path], mpiexec: Path | None) -> Contents:
    """Set `open_mpi` in the contents, from the libmpi that a GPU build links to, or else the launcher's real name."""
    smoke = [binaries[name] for name in contents.suite.smoke if name in binaries] or list(binaries.values())
    needed = read_program(smoke[-1], if_gpu=True).needed if smoke else ()
    launcher = mpiexec.resolve().name if mpiexec else ""
    if any(name.startswith("libmpi") for name in needed):
        return replace(contents, open_mpi=any(name.startswith(OPEN_MPI_LIBRARIES) for name in needed))
    if launcher in OPEN_MPI_LAUNCHERS or "hydra" in launcher:
        return replace(contents, open_mpi=launcher in OPEN_MPI_LAUNCHERS)
    return contents


def describe_mpi(mpiexec: Path, env: Mapping[str, str]) -> str | None:
    """The name and version of a launcher's MPI. A wrapper script gives None: running it might launch something."""
    real = mpiexec.resolve()
    with real.open("rb") as stream:
        if stream.read(4) != b"\x7fELF":
            return None
    mpichversion = real.with_name("mpichversion")
    argv = [str(mpichversion)] if "hydra" in real.name and mpichversion.exists() else [str(mpiexec), "--version"]
    text = process.capture(argv, env=env, timeout=10).stdout
    if match := re.search(r"\((?:OpenRTE|Open MPI)\) (\S+)", text):
        return f"Open MPI {match[1]}"
    if match := re.search(r"^(\w+) Version:\s+(\S+)", text, re.MULTILINE):
        return f"{match[1]} {match[2]}"
    return " ".join(text.split()[:12]) or None


def launch_settings(processes: int) -> dict[str, str]:
    """The variables that let Open MPI run as root, or with more ranks than cores. Other MPIs ignore them."""
    settings: dict[str, str] = {}
    if os.geteuid() == 0:
        settings |= {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
    if processes > usable_cores():
        settings |= {
            "OMPI_MCA_rmaps_base_oversubscribe": "1",
            "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
        }
    return settings


@cache
def usable_cores() -> int:
    """The number of physical cores (not hardware threads) that this process may use."""
    cores = set()
    for cpu in os.sched_getaffinity(0):
        siblings = Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list")
        cores.add(siblings.read_text() if os.access(siblings, os.R_OK) else str(cpu))
    return len(cores)
