"""Render a cell as an easyconfig that stands alone."""

import textwrap
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path, PurePosixPath

from benchenv.base.files import sha256
from benchenv.base.templates import template
from benchenv.catalog.cell import Cell
from benchenv.recipes.bump import bumped, ccl_folders
from benchenv.recipes.canary import canary_archive
from benchenv.recipes.dependencies import build_dependencies, dependencies, prefixes, version_suffix, written_suffix
from benchenv.recipes.model import Recipe

_COLUMNS = 120


def render_easyconfig(cell: Cell) -> Recipe:
    if cell.given:
        return Recipe(cell, PurePosixPath(cell.given.path.name), cell.given.text, cell.given.source_sha256)
    suite, toolchain = cell.suite, cell.toolchain
    name = suite.easybuild_name
    beside = dict(cell.patch_files)
    if suite.bundled:
        archive = canary_archive(f"{name}-{cell.version}")
        beside[f"{name}-{cell.version}.tar"] = archive
        checksum, url = sha256(archive), ""
    else:
        checksum, url = suite.checksum(cell.version), suite.archive_url(cell.version)

    url_folder, _, url_file = url.rpartition("/")
    text = _template(f"{suite.name}.eb.j2")(
        suite=suite,
        version=cell.version,
        release=suite.releases.get(cell.version),
        toolchain=toolchain,
        toolchainopts=_toolchainopts(cell),
        accel=cell.accel,
        hardened=cell.style == "hardened",
        suffix=written_suffix(cell),
        archs=cell.gpu_archs or cell.default_archs,
        url_folder=url_folder + "/",
        url_file=url_file,
        checksum=checksum,
        dependencies=dependencies(cell),
        build_dependencies=build_dependencies(cell),
        root=prefixes(cell),
        options=toolchain.options.get(suite.name),
        benchmarks=[each for each in cell.benchmarks if not each.family.optional],
        required=cell.required,
        ccl_folders=ccl_folders(suite, cell.version, cell.accel),
        c_flags=_c_flags(cell),
        patches=[rule.patch for rule in cell.rules if rule.patch],
        archive="" if suite.bundled else suite.archive_name(cell.version),
    )
    return Recipe(cell, easyconfig_path(cell), bumped(cell, text) if cell.nearest else text, checksum, beside)


def easyconfig_path(cell: Cell) -> PurePosixPath:
    name = cell.suite.easybuild_name
    label = "" if cell.toolchain.is_system else "-" + cell.toolchain.label.replace("/", "-")
    return PurePosixPath(name[0].lower(), name, f"{name}-{cell.version}{label}{version_suffix(cell)}.eb")


def _toolchainopts(cell: Cell) -> dict[str, bool | str]:
    options: dict[str, bool | str] = {}
    # The sources of rccl-tests are HIP, so the compiler must be amdclang++ itself and not the MPI wrapper.
    if cell.toolchain.has_mpi_wrappers and cell.suite.build_file != "CMakeLists.txt":
        options["usempi"] = True
    for name, value in cell.toolchain.toolchainopts.items():
        options[str(name)] = {"true": True, "false": False}.get(value.lower(), str(value))
    if flags := _c_flags(cell):
        options["extra_cflags"] = f"{options.get('extra_cflags', '')} {flags}".lstrip()
    return options


def _c_flags(cell: Cell) -> str:
    return " ".join(rule.cflags for rule in cell.rules if rule.cflags)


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


def _option_lines(words: Iterable[str], parameter: str, end: str = "") -> str:
    """Set a parameter to shell words, with further `+=` lines where they pass the column limit."""
    lines = textwrap.wrap(
        " ".join(words), _COLUMNS - len(f"{parameter} += ' '"), break_long_words=False, break_on_hyphens=False
    )
    texts = [*(f"{line} " for line in lines[:-1]), lines[-1] + end]
    return "\n".join(f"{parameter} {'+=' if index else '='} {_literal(text)}" for index, text in enumerate(texts))


@cache
def _template(name: str) -> Callable[..., str]:
    filters: dict[str, Callable[..., str]] = {"py": _literal, "py_lines": _literals, "py_words": _option_lines}
    return template(Path(__file__).parent / "templates" / name, filters, lstrip_blocks=True)
