"""Render a cell as an easyconfig that stands alone."""

from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path, PurePosixPath

from benchenv.base.files import sha256
from benchenv.base.templates import template
from benchenv.catalog.cell import Cell
from benchenv.catalog.gpus import PLATFORM
from benchenv.recipes.canary import canary_archive
from benchenv.recipes.model import Recipe

_COLUMNS = 120

# Where a recipe finds its libraries: from a module, or for the host toolchain from the environment.
_MODULE_ROOTS = {"cuda": "$EBROOTCUDA", "nccl": "$EBROOTNCCL", "rocm": "$EBROOTHIP", "rccl": "$EBROOTRCCL"}
_HOST_ROOTS = {"cuda": "$CUDA_HOME", "nccl": "$NCCL_HOME", "rocm": "$ROCM_PATH", "rccl": "$RCCL_HOME"}


def render_easyconfig(cell: Cell) -> Recipe:
    if cell.given:
        return Recipe(cell, PurePosixPath(cell.given.path.name), cell.given.text, cell.given.source_sha256)
    suite, toolchain = cell.suite, cell.toolchain
    name = suite.easybuild_name
    beside = {}
    if suite.bundled:
        archive = canary_archive(f"{name}-{cell.version}")
        beside[f"{name}-{cell.version}.tar"] = archive
        checksum, url = sha256(archive), ""
    else:
        checksum, url = suite.checksum(cell.version), suite.archive_url(cell.version)

    mpi_root = f"$EBROOT{toolchain.mpi.name.upper().replace('-', 'MIN')}" if toolchain.mpi else "$MPI_HOME"
    url_folder, _, url_file = url.rpartition("/")
    text = _template(f"{suite.name}.eb.j2")(
        suite=suite,
        version=cell.version,
        release=suite.releases.get(cell.version),
        toolchain=toolchain,
        accel=cell.accel,
        suffix=version_suffix(cell),
        archs=cell.gpu_archs or cell.default_archs,
        url_folder=url_folder + "/",
        url_file=url_file,
        checksum=checksum,
        root=(_HOST_ROOTS if toolchain.is_host else _MODULE_ROOTS) | {"mpi": mpi_root},
        benchmarks=[each for each in cell.benchmarks if not each.family.optional],
        required=cell.required,
        patches=[rule.patch for rule in cell.rules if rule.patch],
        archive="" if suite.bundled else suite.archive_name(cell.version),
    )
    label = "" if toolchain.is_host else "-" + toolchain.label.replace("/", "-")
    path = PurePosixPath(name[0].lower(), name, f"{name}-{cell.version}{label}{version_suffix(cell)}.eb")
    return Recipe(cell, path, text, checksum, beside)


def version_suffix(cell: Cell) -> str:
    toolkit = cell.toolchain.toolkit(cell.accel)
    return "" if cell.accel == "none" else f"-{PLATFORM[cell.accel]}" + (f"-{toolkit}" if toolkit else "")


def _literal(text: str) -> str:
    return ascii(str(text))


def _literals(items: Iterable[str], indent: int = 4) -> str:
    """Format strings as the lines inside a Python list, each filled up to the column limit."""
    lines = [""]
    for item in items:
        if lines[-1] and indent + len(lines[-1]) + len(_literal(item)) + 1 > _COLUMNS:
            lines.append("")
        lines[-1] += f"{_literal(item)}, "
    return "\n".join(" " * indent + line.rstrip() for line in lines)


@cache
def _template(name: str) -> Callable[..., str]:
    return template(
        Path(__file__).parent / "templates" / name, {"py": _literal, "py_lines": _literals}, lstrip_blocks=True
    )
