"""Cells as Spack specs, and a `spack.yaml` that holds them."""

import json
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import yaml

from benchenv.base.groups import grouped
from benchenv.catalog.cell import Cell
from benchenv.config import External
from benchenv.recipes.spack_package import NAMESPACE, REPO, package_name
from benchenv.recipes.spack_toolchain import Wanted, compiler_of, departures, nccl_of, needs_old_gcc, wanted

ENVIRONMENT_FILE = "spack.yaml"

#: For each accelerator, Spack's names of the architecture variant, the toolkit and the collective library.
GPU_NAMES = {"cuda": ("cuda_arch", "cuda", "nccl"), "rocm": ("amdgpu_target", "hip", "rccl")}
# Spack's name for each MPI, by EasyBuild's name in lower case.
MPIS = {
    "openmpi": "openmpi",
    "mpich": "mpich",
    "impi": "intel-oneapi-mpi",
    "mvapich2": "mvapich2",
    "mvapich": "mvapich",
    "nvhpc": "nvhpc",
}
# These come as binaries, so Spack has no variant that makes them GPU-aware.
_PREBUILT_MPIS = ("intel-oneapi-mpi", "nvhpc")
_ABOUT_GROUPS = """\
# The groups need Spack 1.2. They take each compiler from your Spack, or else build it.
# Spack cannot use a GCC that it built with a newer one, so a GCC older than all of yours must be an external.
"""


def spack_archs(archs: Iterable[str]) -> list[str]:
    return [name.replace(".", "") for name in archs]


def spec_of(cell: Cell, archs: Sequence[str] = (), external: Collection[str] = ()) -> str:
    """The Spack spec of a cell. The spec of a host cell names no compiler and no library.

    `external` are the packages that Spack does not build.
    """
    toolchain, suite = cell.toolchain, cell.suite
    gpu = ""
    if cell.accel != "none":
        listed = ",".join(spack_archs(archs or cell.gpu_archs or cell.default_archs))
        gpu = f"+{cell.accel} {GPU_NAMES[cell.accel][0]}={listed}"
    off = "".join(f"~{accel}" for accel in suite.accels if accel not in ("none", cell.accel))
    words = [f"{NAMESPACE}.{package_name(suite)}@={cell.version}", off, "+mpi" if suite.dialect == "nccl" else "", gpu]
    if compiler := compiler_of(cell, external):
        words.append(f"%c,cxx={compiler.spec}")
    if toolchain.mpi:
        name = MPIS.get(toolchain.mpi.name.lower(), toolchain.mpi.name.lower())
        mpi = wanted(name, toolchain.mpi.version, external).spec
        words.append(f"^mpi={mpi} +mpi" if name == "nvhpc" else f"^{mpi}")
        # Open MPI's +rocm needs dependencies, which an external cannot have.
        words.append(gpu if needs_gpu_aware_mpi(cell) and name not in (*external, *_PREBUILT_MPIS) else "")
    if toolkit := toolchain.toolkit(cell.accel):
        _, package, library = GPU_NAMES[cell.accel]
        # Spack numbers RCCL by ROCm's release.
        ccl = nccl_of(cell, external) or Wanted(library, toolkit if cell.accel == "rocm" else "")
        words += [f"^{package}@{toolkit}", f"^{ccl.spec}"]
    return " ".join(filter(None, words))


def needs_gpu_aware_mpi(cell: Cell) -> bool:
    """nccl-tests and rccl-tests never give MPI a device buffer, and a toolchain may say that its MPI takes none."""
    return cell.suite.dialect != "nccl" and cell.toolchain.is_gpu_aware(cell.accel)


def compiler_groups(compiler: Wanted, specs: Sequence[str]) -> list[dict[str, Any]]:
    """Two groups of an environment: a compiler, and the specs that need it. Groups came with Spack 1.2.

    Spack uses only a compiler that is concrete already, so one that it has to build must be solved first.
    """
    name, preferred = compiler.label + compiler.variants, preference(compiler)
    # Spack deprecates most releases of GCC that EasyBuild's generations have.
    settings = {"config": {"deprecated": True}, "concretizer": {"reuse": True}, **preferred}
    if compiler.name == "gcc":
        # Spack cannot use a GCC that it built with a newer one.
        settings["packages"] = {language: {"prefer": [f"gcc@:{compiler.version}"]} for language in ("c", "cxx")}
    return [
        {"group": name, "explicit": False, "specs": [compiler.spec + compiler.variants], "override": settings},
        {"group": f"with {name}", "needs": [name], "specs": list(specs)}
        | ({"override": preferred} if preferred else {}),
    ]


def preference(compiler: Wanted | None) -> dict[str, Any]:
    """The configuration that steers Spack to the toolchain's version of a compiler whose spec names none."""
    if compiler and compiler.loose and compiler.version:
        return {"packages": {compiler.name: {"prefer": [compiler.versions]}}}
    return {}


def matrix_environment(
    cells: Sequence[Cell], externals: Sequence[External], earlier: str = "", *, implied: bool = False
) -> tuple[str, list[str]]:
    """The `spack.yaml` that lies beside the packages, and the notes on these cells that it starts with.

    It keeps the specs and notes of an `earlier` one. `implied` says that the user did not name the toolchains.
    """
    external = {each.package for each in externals}
    # One spec with no solution would stop the whole environment.
    left_out = [cell for cell in cells if implied and "gcc" not in external and needs_old_gcc(cell)]
    cells = [cell for cell in cells if cell not in left_out]
    notes = [
        f"{toolchain.label} needs gcc@{toolchain.gcccore} as an external for some specs, which are left out of "
        f"{ENVIRONMENT_FILE}; --toolchain {toolchain.label} adds them"
        for toolchain in (cell.toolchain for cell in left_out)
    ]
    notes = list(dict.fromkeys([*notes, *(note for cell in cells for note in departures(cell, external))]))
    by_compiler = grouped((compiler_of(cell, external), spec_of(cell, (), external)) for cell in cells)
    kept = _entries(earlier)
    groups = {each["group"]: each for each in kept if isinstance(each, dict)}
    plain = [each for each in kept if isinstance(each, str)]
    for compiler, specs in by_compiler.items():
        if compiler is None or compiler.name in external:
            plain += specs
            continue
        plain = [spec for spec in plain if spec not in specs]
        for group in compiler_groups(compiler, specs):
            before = groups.get(group["group"], {}).get("specs", [])
            groups[group["group"]] = group | {"specs": list(dict.fromkeys([*before, *group["specs"]]))}
    added = tuple(f"{cell.toolchain.label} needs gcc@" for cell in cells)
    kept_notes = [note for note in re.findall(r"(?m)^# Note: (.*)", earlier) if not note.startswith(added)]
    head = _ABOUT_GROUPS if groups else ""
    head += "".join(f"# Note: {note}\n" for note in dict.fromkeys([*kept_notes, *notes]))
    return head + environment([*dict.fromkeys(plain), *groups.values()], f"$env/{REPO}", externals), notes


def _entries(text: str) -> list[Any]:
    """The specs and groups of a `spack.yaml` that benchenv wrote. A damaged one has none."""
    try:
        entries = yaml.safe_load(text)["spack"]["specs"]
        return [each for each in entries if isinstance(each, str) or ("group" in each and "specs" in each)]
    except (yaml.YAMLError, KeyError, TypeError):
        return []


def environment(
    specs: Iterable[str | dict[str, Any]], repo: str, externals: Sequence[External], **sections: Mapping[str, Any]
) -> str:
    """The text of a `spack.yaml`. `repo` is the folder of benchenv's packages, if any. `sections` are more config."""
    packages: dict[str, Any] = dict(sections.pop("packages", {}))
    for each in externals:
        entry: dict[str, Any] = {"spec": each.spec, "prefix": str(each.prefix)}
        entry |= {"extra_attributes": {"compilers": dict(each.compilers)}} if each.compilers else {}
        # The doubled colon overrides the externals that other configuration files give for this package.
        own = packages.get(each.package, {})
        packages[each.package] = own | {"externals:": [*own.get("externals:", []), entry], "buildable": False}
    content = {
        "specs": list(specs),
        # With unify, a CUDA and a ROCm cell would become one build. Only dependencies are reused, because a reused root
        # could be from an older recipe.
        "concretizer": {"unify": False, "reuse": "dependencies"},
        # No view, because nccl-tests and rccl-tests have programs of the same names.
        "view": False,
        **({"repos": {NAMESPACE: repo}} if repo else {}),
        **({"packages": packages} if packages else {}),
        "modules": {"default": {"enable": ["tcl"], "roots": {"tcl": "$env/modules"}, "arch_folder": False}},
        **sections,
    }
    return as_yaml({"spack": content})


def as_yaml(content: Mapping[str, Any]) -> str:
    # The copy through JSON keeps YAML from writing anchors for values that occur twice.
    text = yaml.safe_dump(json.loads(json.dumps(content)), sort_keys=False, width=10_000)
    return text.replace("'externals:':", "externals::").replace("'mirrors:':", "mirrors::")
