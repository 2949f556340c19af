"""Derive a toolchain's catalog entry from an easyconfigs tree."""

from collections.abc import Iterable

import msgspec
from msgspec.structs import replace
from packaging.version import Version

from benchenv.base.errors import InputError
from benchenv.catalog import Catalog, Suite, Toolchain
from benchenv.catalog.toolchains import Compiler, Mpi
from benchenv.upstream.gpu_stacks import cuda_stacks, rocm_stack
from benchenv.upstream.toolchain_names import mpi_of, toolchain_entry
from benchenv.upstream.tree import Spec, ToolchainId, Tree, TreeEntry, subtoolchain_names

# The variables that name the prefix of these MPIs, which is not their module's $EBROOT.
_MPI_PREFIXES = {"NVHPC": "$MPI_HOME", "cray-mpich": "$MPICH_DIR", "impi": "$I_MPI_ROOT"}
_NVHPC_NCCL = "$EBROOTNVHPC/Linux_%(arch)s/{}/comm_libs/nccl"


def derive_toolchain(label: str, tree: Tree, catalog: Catalog, source: str, cuda: str | None = None) -> Toolchain:
    """Build the catalog entry of the toolchain `label`. `cuda` chooses among several CUDA stacks of one generation."""
    choices = toolchains_of(toolchain_entry(label, tree), tree, catalog, source)
    fitting = [each for each in choices if cuda in (None, each.toolkit("cuda"))]
    if not fitting:
        raise InputError(f"the tree has no NCCL for {choices[0].label} and CUDA {cuda}", place="--cuda")
    if len(fitting) > 1:
        listed = ", ".join(f"CUDA {each.toolkit('cuda')} with NCCL {each.ccl('cuda')}" for each in fitting)
        raise InputError(f"{fitting[0].label} has several CUDA stacks: {listed}", fix="Choose one with --cuda.")
    return fitting[0]


def toolchain_by_name(typed: str, tree: Tree, catalog: Catalog) -> Toolchain:
    """The toolchain that a user names without adding it first. Of several CUDA stacks it gets the newest."""
    *older, toolchain = toolchains_of(toolchain_entry(typed, tree, catalog.toolchains), tree, catalog)
    if older:
        advice = f"`benchenv catalog add-toolchain {toolchain.label} --cuda VERSION` chooses another"
        toolchain = replace(toolchain, note=f"CUDA builds get the newest of {len(older) + 1} CUDA stacks; {advice}")
    with_cuda = [str(node.spec) for node in tree.all_of(toolchain.name, f"-{toolchain.version}-CUDA-")]
    if with_cuda and not toolchain.cuda:
        toolchain = replace(toolchain, note=f"for CUDA builds, use {' or '.join(with_cuda)}")
    return with_usual_versions(toolchain, catalog)


def with_usual_versions(toolchain: Toolchain, catalog: Catalog) -> Toolchain:
    """For the suites that the tree has no version of, take those of the catalog's toolchains of the same GCCcore."""
    kin = [each for each in catalog.toolchains.values() if toolchain.gcccore and each.gcccore == toolchain.gcccore]
    versions = {name: version for each in kin for name, version in each.suites.items()}
    return replace(toolchain, suites=versions | toolchain.suites)


def toolchains_of(
    node: TreeEntry, tree: Tree, catalog: Catalog, source: str = "", mpi: Spec | None = None
) -> list[Toolchain]:
    """The entry of a toolchain's easyconfig: one for each of its CUDA stacks, oldest first.

    `mpi` is the MPI to use with a toolchain that has none.
    """
    own: ToolchainId = (node.spec.name, node.spec.full_version)
    mpi = mpi or mpi_of(node, tree)
    assert mpi is not None
    loaded = [(spec, tree.find(spec)) for spec, _ in tree.walk([node.spec])]
    gcccore = next((spec.version for spec, _ in loaded if spec.name == "GCCcore"), None)
    compilers = [spec for spec, found in loaded if found and found.moduleclass == "compiler"]
    compiler = next((spec for spec in compilers if spec.name in subtoolchain_names().keys() - {"GCC", "GCCcore"}), None)
    rocm = rocm_stack(tree, own)
    plain = Toolchain(
        name=own[0],
        source=source or node.path.name,
        version=own[1],
        gcccore=gcccore,
        compiler=Compiler(compiler.name, compiler.version.partition("-")[0]) if compiler else None,
        mpi=Mpi(mpi.name, mpi.version),
        rocm=rocm,
        prefixes={"mpi": _MPI_PREFIXES[mpi.name]} if mpi.name in _MPI_PREFIXES else {},
    )
    toolchains = []
    for cuda in [*(cuda_stacks(tree, node, mpi, gcccore) if gcccore and not rocm else ())] or [None]:
        toolchain = replace(plain, cuda=cuda)
        if cuda and "NCCL" in cuda.provided:
            toolchain = replace(toolchain, prefixes=plain.prefixes | {"nccl": _NVHPC_NCCL.format(mpi.version)})
        suites = [suite for suite in catalog.suites.values() if any(map(toolchain.supports, suite.accels))]
        toolchains.append(validated(replace(toolchain, suites=_usual_versions(tree, own, gcccore, suites)), node))
    return toolchains


def validated(toolchain: Toolchain, node: TreeEntry) -> Toolchain:
    """Hold derived values to the patterns of catalog files, which keep them from becoming code in a recipe."""
    try:
        return msgspec.convert(msgspec.to_builtins(toolchain), Toolchain)
    except msgspec.ValidationError as error:
        raise InputError(f"benchenv cannot describe this toolchain: {error}", place=str(node.path)) from None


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
