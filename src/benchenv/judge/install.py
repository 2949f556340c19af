"""Check an install's libraries and GPU code, as they were seen on the node before the run."""

import re
from collections.abc import Sequence

from msgspec import Struct

from benchenv.base.ldd import Libraries
from benchenv.judge.checks import CheckResult, failed, passed, unconfirmed
from benchenv.record.model import Gpu

# The file names of the MPI library, by the kind of mpiexec that starts it.
_MPI_LIBRARIES = {"openmpi": r"\.so\.[248]0\b", "hydra": r"\.so\.12\b|libmpich"}


class Inspection(Struct, frozen=True):
    libraries: Libraries = Libraries()
    device_code: Sequence[str] = ()
    #: The GPUs of the nodes that the run used.
    gpus: Sequence[Gpu] = ()
    #: The kind of mpiexec: `openmpi`, `hydra`, or empty for any other launcher.
    flavour: str = ""
    #: The launcher's name in messages.
    launcher: str = "the launcher"


def check_libraries(seen: Inspection) -> CheckResult | None:
    libraries = seen.libraries
    if libraries.missing:
        return failed(f"the loader finds no {', '.join(libraries.missing)}", "shared-library-missing")
    mpi = libraries.loaded.get("mpi", "")
    family = next((name for name, pattern in _MPI_LIBRARIES.items() if re.search(pattern, mpi)), "")
    if family and seen.flavour and family != seen.flavour:
        return failed(f"{seen.launcher} is of another MPI than {mpi}", "launcher-pmi-mismatch")
    loaded = [f"{role} {path}" for role, path in libraries.loaded.items() if role in ("mpi", "nccl", "rccl")]
    return passed(", ".join(loaded)) if loaded else None


def check_device_code(seen: Inspection) -> CheckResult | None:
    archs = sorted({gpu.architecture for gpu in seen.gpus if gpu.architecture})
    if not seen.device_code or not seen.gpus:
        return None
    if not archs:
        return unconfirmed("the driver does not say which architecture the GPU has")
    has = f"the program has code for {', '.join(seen.device_code)}"
    if unsuited := [arch for arch in archs if not any(_suits(code, arch) for code in seen.device_code)]:
        return failed(f"{has}, and the GPU is {', '.join(unsuited)}", "no-kernel-image")
    return passed(f"{has}, which suits {', '.join(archs)}")


def _suits(code: str, arch: str) -> bool:
    """Whether GPU code built for `code` runs on a GPU of architecture `arch`.

    CUDA machine code also runs on later GPUs of the same major version, and PTX on all later GPUs.
    """
    built, present = (re.match(r"(\d+)\.(\d)", text) for text in (code, arch))
    if not (built and present):
        return code == arch
    later = (int(built[1]), built[2]) <= (int(present[1]), present[2])
    return later and (code.endswith("+PTX") or built[1] == present[1])
