"""Cells as Spack specs, and a `spack.yaml` that holds them."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import yaml

from benchenv.catalog.cell import Cell
from benchenv.config import External
from benchenv.recipes.spack_package import NAMESPACE, package_name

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
}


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
    if toolchain.rocm:
        words.append(f"%c,cxx=llvm-amdgpu@{toolchain.rocm.version}")
    elif toolchain.mpi and toolchain.mpi.name == "impi":
        words.append("%c,cxx=intel-oneapi-compilers")
    elif toolchain.gcccore:
        words.append(f"%c,cxx=gcc@{toolchain.gcccore}")
    if toolchain.mpi:
        name = MPIS.get(toolchain.mpi.name.lower(), toolchain.mpi.name.lower())
        # nccl-tests and rccl-tests never give MPI a device buffer. Open MPI's +rocm needs dependencies, which an
        # external cannot have.
        words += [f"^{name}@{toolchain.mpi.version}", gpu if suite.dialect != "nccl" and name not in external else ""]
    if toolkit := toolchain.toolkit(cell.accel):
        _, package, library = GPU_NAMES[cell.accel]
        # Spack numbers RCCL by ROCm's release.
        words += [f"^{package}@{toolkit}", f"^{library}@{toolchain.ccl('cuda') if cell.accel == 'cuda' else toolkit}"]
    return " ".join(filter(None, words))


def environment(specs: Iterable[str], repo: str, externals: Sequence[External], **sections: Mapping[str, Any]) -> str:
    """The text of a `spack.yaml`. `repo` is the folder of benchenv's packages. `sections` are more Spack config."""
    packages: dict[str, Any] = dict(sections.pop("packages", {}))
    for each in externals:
        entry: dict[str, Any] = {"spec": each.spec, "prefix": str(each.prefix)}
        entry |= {"extra_attributes": {"compilers": dict(each.compilers)}} if each.compilers else {}
        # The doubled colon overrides the externals that other configuration files give for this package.
        packages.setdefault(each.package, {}).setdefault("externals:", []).append(entry)
        packages[each.package]["buildable"] = False
    content = {
        "specs": list(specs),
        # With unify, a CUDA and a ROCm cell would become one build. Only dependencies are reused, because a reused root
        # could be from an older recipe.
        "concretizer": {"unify": False, "reuse": "dependencies"},
        # No view, because nccl-tests and rccl-tests have programs of the same names.
        "view": False,
        "repos": {NAMESPACE: repo},
        **({"packages": packages} if packages else {}),
        "modules": {"default": {"enable": ["tcl"], "roots": {"tcl": "$env/modules"}, "arch_folder": False}},
        **sections,
    }
    return as_yaml({"spack": content})


def as_yaml(content: Mapping[str, Any]) -> str:
    text = yaml.safe_dump(dict(content), sort_keys=False, width=10_000)
    return text.replace("'externals:':", "externals::").replace("'mirrors:':", "mirrors::")
