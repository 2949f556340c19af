"""Derive a toolchain's catalog entry from an easyconfigs tree."""

from collections.abc import Iterable

from msgspec.structs import replace
from packaging.version import Version

from benchenv.base.errors import InputError
from benchenv.base.names import lookup, place_of
from benchenv.catalog import Catalog, Suite, Toolchain
from benchenv.catalog.toolchains import Cuda, Mpi, Rocm
from benchenv.upstream.tree import Spec, ToolchainId, Tree, TreeEntry

_FAMILIES = ("gompi", "rompi", "iimpi", "gmpich")


def derive_toolchain(label: str, tree: Tree, catalog: Catalog, source: str, cuda: str | None = None) -> Toolchain:
    """Build the catalog entry of the toolchain `label`. `cuda` chooses among several CUDA stacks of one generation."""
    family = label.strip().replace("-", "/").partition("/")[0].lower()
    names = [family] if tree.all_of(family) else _FAMILIES
    nodes = {str(node.spec): node for name in names for node in tree.all_of(name) if node.easyblock == "Toolchain"}
    node = lookup("toolchain in this tree", label, nodes)
    own: ToolchainId = (node.spec.name, node.spec.full_version)
    parts = [(spec, tree.find(spec)) for spec in tree.needs(node)]
    mpi = next((spec for spec, found in parts if found and found.moduleclass == "mpi"), None)
    if mpi is None:
        raise InputError(f"{node.spec} has no MPI whose easyconfig is in this tree", place=place_of(label))
    gcccore = next((spec.version for spec, _ in tree.walk([node.spec]) if spec.name == "GCCcore"), None)
    rocm = _rocm(tree, own)
    # The GPU plugins of UCX and UCC are what makes EasyBuild's Open MPI CUDA-aware. Other MPIs have none.
    with_cuda = mpi.name == "OpenMPI" and gcccore and not rocm
    toolchain = Toolchain(
        name=own[0],
        source=source,
        version=own[1],
        gcccore=gcccore,
        mpi=Mpi(mpi.name, mpi.version),
        cuda=_cuda(tree, own, gcccore or "", cuda) if with_cuda else None,
        rocm=rocm,
    )
    suites = [suite for suite in catalog.suites.values() if any(map(toolchain.supports, suite.accels))]
    return replace(toolchain, suites=_usual_versions(tree, own, gcccore, suites))


def _cuda(tree: Tree, toolchain: ToolchainId, gcccore: str, wanted: str | None) -> Cuda | None:
    """The CUDA stack of a toolchain, or None if the tree has none.

    UCC-CUDA fixes the one NCCL and UCX-CUDA that can be loaded with it. For generations before UCC, the versions come
    from upstream's OSU easyconfig.
    """
    users = tree.all_of("UCC-CUDA", f"-GCCcore-{gcccore}-") or tree.all_of(
        "OSU-Micro-Benchmarks", "-{}-{}-".format(*toolchain)
    )
    stacks = set()
    for node in users:
        versions = _versions([node.spec, *node.dependencies])
        if {"CUDA", "NCCL"} <= set(versions) and wanted in (None, versions["CUDA"]):
            stacks.add(Cuda(versions["CUDA"], versions["NCCL"], versions.get("UCX-CUDA"), versions.get("UCC-CUDA")))
    if len(stacks) > 1:
        listed = ", ".join(sorted(f"CUDA {stack.version} with NCCL {stack.nccl}" for stack in stacks))
        raise InputError(f"GCCcore {gcccore} has several CUDA stacks: {listed}", fix="Choose one with --cuda.")
    if wanted and not stacks:
        raise InputError(f"GCCcore {gcccore} has no UCC-CUDA for CUDA {wanted}", place="--cuda")
    return stacks.pop() if stacks else None


def _rocm(tree: Tree, toolchain: ToolchainId) -> Rocm | None:
    levels = tree.hierarchy(toolchain)
    found = [
        node for node in tree.all_of("RCCL") if node.spec.toolchain in levels and node.spec.toolchain[0] != "GCCcore"
    ]
    if len(found) > 1:
        raise InputError(f"several RCCL easyconfigs fit: {', '.join(node.path.name for node in found)}")
    for node in found:
        versions = _versions([*node.dependencies, *node.build_dependencies])
        if {"HIP", "CMake", "HIPIFY"} <= set(versions):
            return Rocm(versions["HIP"], node.spec.version, versions["CMake"], versions["HIPIFY"])
    return None


def _usual_versions(tree: Tree, toolchain: ToolchainId, gcccore: str | None, suites: Iterable[Suite]) -> dict[str, str]:
    """The newest version of each suite that the tree has for this toolchain, or else for its GCCcore."""

    def same_generation(node: TreeEntry) -> bool:
        return ("GCCcore", gcccore) in tree.hierarchy(node.spec.toolchain or toolchain)

    usual = {}
    for suite in suites:
        nodes = [node for node in tree.all_of(suite.easybuild_name) if node.spec.version in suite.releases]
        fitting = [node for node in nodes if node.spec.toolchain == toolchain] or list(filter(same_generation, nodes))
        if fitting:
            usual[suite.name] = max((node.spec.version for node in fitting), key=Version)
    return usual


def _versions(specs: Iterable[Spec]) -> dict[str, str]:
    return {spec.name: spec.version for spec in specs}
