"""An EasyBuild site for the tests."""

import os
import shutil
import subprocess
from functools import cache
from pathlib import Path

from benchenv import ToolError
from benchenv.build.eb_command import find_eb
from benchenv.config import Site
from support import STATE, require, write

COMMON = "homepage = '(none)'\ndescription = 'The system one'\n"


@cache
def _found():
    try:
        return find_eb(Site(), os.environ)
    except ToolError as error:
        return require(False, error.cause)


def eb(*args):
    """The real eb, with what it needs to start on this machine."""
    env = {**os.environ, **_found().extra_env}
    return subprocess.run([*_found().argv, *map(str, args)], env=env, capture_output=True, text=True, timeout=600)


def environment_modules():
    command = STATE / "environment-modules/libexec/modulecmd.tcl"
    require(command.exists(), "Environment Modules")
    return {
        "MODULES_CMD": str(command),
        "EASYBUILD_MODULES_TOOL": "EnvironmentModules",
        "EASYBUILD_MODULE_SYNTAX": "Tcl",
    }


def system_gompi(folder):
    """Easyconfigs that wrap this machine's GCC and Open MPI as a gompi, and that generation for benchenv's overlay.

    On Debian 12 they are exactly gompi/2022b.
    """
    require(shutil.which("ompi_info"), "Open MPI")
    gcc = subprocess.check_output(["gcc", "-dumpfullversion"], text=True).strip()
    mpi = subprocess.check_output(["ompi_info", "--version"], text=True).split()[2].removeprefix("v")
    version = "2022b" if (gcc, mpi) == ("12.2.0", "4.1.4") else "2099a"
    compiler = f"version = '{gcc}'\n{COMMON}toolchain = SYSTEM\nmoduleclass = 'compiler'\n"
    robot = folder / "robot"
    write(robot / f"GCCcore-{gcc}.eb", f"easyblock = 'SystemCompiler'\nname = 'GCCcore'\n{compiler}")
    write(
        robot / f"GCC-{gcc}.eb",
        f"easyblock = 'SystemCompiler'\nname = 'GCC'\n{compiler}dependencies = [('GCCcore', version)]\n",
    )
    write(
        robot / f"OpenMPI-{mpi}-GCC-{gcc}.eb",
        f"easyblock = 'SystemMPI'\nname = 'OpenMPI'\nversion = '{mpi}'\n{COMMON}"
        f"toolchain = {{'name': 'GCC', 'version': '{gcc}'}}\nmoduleclass = 'mpi'\n",
    )
    (folder / "overlay").mkdir(exist_ok=True)
    if version != "2022b":
        write(
            robot / f"gompi-{version}.eb",
            f"easyblock = 'Toolchain'\nname = 'gompi'\nversion = '{version}'\n{COMMON}toolchain = SYSTEM\n"
            f"dependencies = [('GCC', '{gcc}'), ('OpenMPI', '{mpi}', '', ('GCC', '{gcc}'))]\n"
            "moduleclass = 'toolchain'\n",
        )
        write(
            folder / "overlay/toolchains/gompi.yaml",
            f"{{name: gompi, version: {version}, source: test, mpi: {{name: OpenMPI, version: {mpi}}}}}",
        )
    write(Path("benchenv.yaml"), f"site: {{robot_paths: {robot}, overlay: {folder / 'overlay'}}}")
    return f"gompi/{version}"


def contribution(cli, folder):
    """A folder as a pull request has it: this machine's compiler and MPI, a new toolchain of them, and the canary."""
    system_gompi(folder)
    theirs = (folder / "robot").rename(folder / "theirs")
    Path("benchenv.yaml").unlink()
    for toolchain in theirs.glob("gompi-*.eb"):
        toolchain.unlink()
    for path in theirs.iterdir():
        path.write_text(path.read_text().replace("moduleclass", "download_instructions = 'None'\nmoduleclass"))
    _, mpi, _, gcc = next(theirs.glob("OpenMPI-*.eb")).stem.split("-")
    write(
        theirs / "gompi-2098a.eb",
        f"easyblock = 'Toolchain'\nname = 'gompi'\nversion = '2098a'\n{COMMON}toolchain = SYSTEM\n"
        f"dependencies = [('GCC', '{gcc}'), ('OpenMPI', '{mpi}', '', ('GCC', '{gcc}'))]\nmoduleclass = 'toolchain'\n",
    )
    config = write(folder / "theirs.yaml", "site: {robot_paths: theirs}")
    cell = ("--suite", "canary", "--toolchain", "gompi/2098a", "--accel", "none", "--manager", "easybuild")
    cli("generate", "-c", config, *cell, "--out", theirs).expect(0)
    return theirs
