"""Find the CUDA and ROCm libraries that an easyconfigs tree has for a toolchain."""

from collections.abc import Iterable

from easybuild.tools import LooseVersion

from benchenv.catalog.toolchains import Cuda, Rocm
from benchenv.upstream.tree import Spec, ToolchainId, Tree, TreeEntry


def cuda_stacks(tree: Tree, toolchain: TreeEntry, mpi: Spec, gcccore: str) -> list[Cuda]:
    """The CUDA stacks of a toolchain, oldest first.

    UCC-CUDA fixes the one NCCL that can be loaded with it. Without UCC-CUDA, upstream's OSU easyconfig says which
    NCCL goes with a CUDA, and without that it is the newest.
    """
    loaded = versions_of(spec for spec, _ in tree.walk([toolchain.spec, mpi]))
    if mpi.name == "NVHPC" and "CUDA" not in loaded:
        # A CUDA build on NVHPC/25.9 would have the name of one on NVHPC/25.9-CUDA-12.9.1.
        return []
    core = f"-GCCcore-{gcccore}-"

    def of_generation(name: str, containing: str = core) -> list[dict[str, str]]:
        """The versions in each easyconfig of this name that can be loaded with the toolchain, oldest first."""
        nodes = sorted(tree.all_of(name, containing), key=lambda node: LooseVersion(node.spec.version))
        found = [versions_of([node.spec, *node.dependencies]) for node in nodes]
        return [each for each in found if "CUDA" in each and loaded.get("CUDA", each["CUDA"]) == each["CUDA"]]

    own = f"-{toolchain.spec.name}-{toolchain.spec.full_version}-"
    # Later entries win, so each CUDA gets its NCCL from the best source that has one.
    sources = [*of_generation("NCCL"), *of_generation("OSU-Micro-Benchmarks", own), *of_generation("UCC-CUDA")]
    by_cuda = {each["CUDA"]: each for each in sources if "NCCL" in each}
    # A generation's own CUDA is that of its UCC-CUDA. Other CUDAs only serve single programs.
    by_cuda = {cuda: each for cuda, each in by_cuda.items() if "UCC-CUDA" in each} or by_cuda
    if mpi.name == "NVHPC" and not by_cuda:
        return [Cuda(loaded["CUDA"], provided=("CUDA", "NCCL"))]
    mpi_has_cuda = any(spec.name == "CUDA" for spec, _ in tree.walk([mpi]))
    stacks = []
    for cuda in sorted(by_cuda, key=LooseVersion):
        # The GPU plugins of UCX and UCC are what makes EasyBuild's Open MPI CUDA-aware. Other MPIs have none.
        plugins = {}
        if mpi.name == "OpenMPI":
            ucx = [each for each in of_generation("UCX-CUDA") if each["CUDA"] == cuda and _can_load(each, loaded)]
            plugins = by_cuda[cuda] if "UCX-CUDA" in by_cuda[cuda] and _can_load(by_cuda[cuda], loaded) else {}
            plugins = plugins or (ucx[-1] if ucx else {})
        stacks.append(
            Cuda(
                cuda,
                by_cuda[cuda]["NCCL"],
                plugins.get("UCX-CUDA"),
                plugins.get("UCC-CUDA"),
                gpu_aware_mpi=bool(plugins) or mpi_has_cuda,
                provided=("CUDA",) if any(spec.name == "CUDA" for spec in toolchain.dependencies) else (),
            )
        )
    return stacks


def _can_load(plugins: dict[str, str], loaded: dict[str, str]) -> bool:
    """Whether the CUDA plugins are for the UCX and UCC that the MPI uses. A plugin has the version of its library."""
    return all(plugins.get(f"{name}-CUDA", loaded[name]) == loaded[name] for name in ("UCX", "UCC") if name in loaded)


def rocm_stack(tree: Tree, toolchain: ToolchainId) -> Rocm | None:
    levels = tree.hierarchy(toolchain)
    found = [
        node for node in tree.all_of("RCCL") if node.spec.toolchain in levels and node.spec.toolchain[0] != "GCCcore"
    ]
    # Several are there while a contribution adds a new one.
    return next(filter(None, map(rocm_of, sorted(found, key=lambda node: LooseVersion(node.spec.version))[::-1])), None)


def rocm_of(rccl: TreeEntry) -> Rocm | None:
    versions = versions_of([*rccl.dependencies, *rccl.build_dependencies])
    if {"HIP", "CMake", "HIPIFY"} <= set(versions):
        return Rocm(versions["HIP"], rccl.spec.version, versions["CMake"], versions["HIPIFY"])
    return None


def versions_of(specs: Iterable[Spec]) -> dict[str, str]:
    return {spec.name: spec.version for spec in specs}
