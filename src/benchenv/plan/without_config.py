"""The plan of `test` with no config: all that this host can build and run without a download."""

from collections.abc import Mapping
from pathlib import Path

from benchenv.base.files import which
from benchenv.catalog import Accel
from benchenv.catalog.gpus import ACCELS
from benchenv.config import Config, InstallEntry, Matrix
from benchenv.installs.host_toolchain import find_stack
from benchenv.record.model import Host


def host_matrix(config: Config, host: Host, env: Mapping[str, str]) -> Matrix:
    """A matrix of the canary: for CPUs, and for each kind of GPU here whose compiler and library are installed."""
    present = {gpu.accel for gpu in host.gpus}
    accels: list[Accel] = [
        each for each in ACCELS if each in present and not find_stack(each, config.site, env).missing
    ]
    return Matrix(suites=("canary",), accelerators=("none", *accels))


def found_installs(env: Mapping[str, str]) -> tuple[InstallEntry, ...]:
    """Find OSU installs on this host: one bundled with the MPI, as in MVAPICH, and one on PATH."""
    folders = [
        path.resolve().parent.parent / "libexec/osu-micro-benchmarks" for path in [which("mpiexec", env)] if path
    ]
    if latency := which("osu_latency", env):
        folders += [folder for folder in latency.resolve().parents if folder.name == "osu-micro-benchmarks"]
    homes = dict.fromkeys(folder for folder in folders if folder.is_dir())
    return tuple(InstallEntry(prefix=_install_top(folder), suite="osu") for folder in homes)


def _install_top(folder: Path) -> Path:
    """The install prefix of an OSU folder, which makes the best name for the install.

    The folder itself is returned if it is not in libexec, or if the prefix is /usr or /usr/local: those are too large
    to search.
    """
    top = folder.parent.parent
    return top if folder.parent.name == "libexec" and top not in (Path("/usr"), Path("/usr/local")) else folder
