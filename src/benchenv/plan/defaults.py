"""What `test` does with no config: all that this host can do without a download."""

from collections.abc import Mapping
from pathlib import Path

from benchenv.base.files import which
from benchenv.catalog import Accel
from benchenv.catalog.gpus import ACCELS
from benchenv.config import Config, InstallEntry, Matrix
from benchenv.installs.host_toolchain import find_stack
from benchenv.record.model import Host


def host_matrix(config: Config, host: Host, env: Mapping[str, str]) -> Matrix:
    """The canary, also in the form of each kind of GPU that is present and has its compiler and library."""
    present = {gpu.accel for gpu in host.gpus}
    accels: list[Accel] = [
        each for each in ACCELS if each in present and not find_stack(each, config.site, env).missing
    ]
    return Matrix(suites=("canary",), accelerators=("none", *accels))


def found_installs(env: Mapping[str, str]) -> tuple[InstallEntry, ...]:
    """The OSU that MVAPICH and some other MPIs bring along, or one on PATH."""
    folders = [
        path.resolve().parent.parent / "libexec/osu-micro-benchmarks" for path in [which("mpiexec", env)] if path
    ]
    if latency := which("osu_latency", env):
        folders += [folder for folder in latency.resolve().parents if folder.name == "osu-micro-benchmarks"]
    homes = dict.fromkeys(folder for folder in folders if folder.is_dir())
    return tuple(InstallEntry(prefix=_install_top(folder), suite="osu") for folder in homes)


def _install_top(folder: Path) -> Path:
    """A prefix of its own names the install best. A shared one, such as /usr, is too large to search."""
    top = folder.parent.parent
    return top if folder.parent.name == "libexec" and top not in (Path("/usr"), Path("/usr/local")) else folder
