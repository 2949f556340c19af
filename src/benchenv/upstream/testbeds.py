"""Find a toolchain on which a benchmark really uses a contributed MPI or library."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from easybuild.tools import LooseVersion
from msgspec.structs import replace

from benchenv.base.files import sha256, write_atomically
from benchenv.catalog import Accel, Catalog, Toolchain
from benchenv.catalog.toolchains import Cuda, Dependency
from benchenv.config.model import cache_folder
from benchenv.upstream.generations import toolchains_of, validated, with_usual_versions
from benchenv.upstream.gpu_stacks import rocm_of, versions_of
from benchenv.upstream.toolchain_names import mpi_of, mpi_toolchains
from benchenv.upstream.tree import SYSTEM, Spec, Tree, TreeEntry

_CUDA_LIBRARIES = ("NCCL", "UCX-CUDA", "UCC-CUDA")


@dataclass(frozen=True)
class Testbed:
    toolchain: Toolchain
    accel: Accel
    #: The modules that a build on it loads.
    loads: tuple[Spec, ...]
    #: Easyconfigs that benchenv wrote: the MPI and what lies between it and the library, built on that library.
    rebuilt: tuple[Path, ...] = ()


class Testbeds:
    def __init__(self, tree: Tree, catalog: Catalog) -> None:
        self.tree, self.catalog = tree, catalog

    def of(self, node: TreeEntry) -> Testbed | None:
        """The testbed of an easyconfig, or None if no MPI benchmark would load it."""
        if mpi_of(node, self.tree):
            return self.named(self._toolchain(node))
        if user := next((each for each in self._toolchains if node.spec in self._loaded(each.spec)), None):
            return self.named(self._toolchain(user))
        if node.moduleclass == "mpi":
            return self._on_mpi(node)
        level = node.spec.toolchain or SYSTEM
        above = [each for each in self._toolchains if level in self.tree.hierarchy(_id(each))]
        if node.spec.name in (*_CUDA_LIBRARIES, "RCCL"):
            return self._on_gpu_library(node, above[0]) if above else None
        return next(filter(None, (self._on_new_library(node, each) for each in above)), None)

    def named(self, toolchain: Toolchain, accel: Accel = "none") -> Testbed:
        loads = [Spec(toolchain.name, toolchain.version)] if toolchain.version else []
        if (cuda := toolchain.cuda) and (accel == "cuda" or "CUDA" in cuda.provided):
            accel, core = "cuda", ("GCCcore", toolchain.gcccore or "")
            versions = zip(_CUDA_LIBRARIES, (cuda.nccl, cuda.ucx_cuda, cuda.ucc_cuda), strict=True)
            loads += [Spec(name, version, f"-CUDA-{cuda.version}", core) for name, version in versions if version]
        return Testbed(toolchain, accel, tuple(loads))

    @cached_property
    def _toolchains(self) -> list[TreeEntry]:
        """The tree's MPI toolchains. Those of the catalog come first, as they load the least, and Open MPI's first."""

        def rank(node: TreeEntry) -> tuple[bool, bool, bool]:
            known = self.catalog.toolchains.get(str(node.spec))
            return not (known and known.default), not node.spec.name.endswith("ompi"), node.spec.name != "gompi"

        return sorted(mpi_toolchains(self.tree), key=rank)

    def _loaded(self, spec: Spec) -> list[Spec]:
        return [each for each, _ in self.tree.walk([spec])]

    def _toolchain(self, node: TreeEntry, mpi: Spec | None = None) -> Toolchain:
        return with_usual_versions(toolchains_of(node, self.tree, self.catalog, mpi=mpi)[-1], self.catalog)

    def _on_mpi(self, mpi: TreeEntry, rebuilt: tuple[Path, ...] = ()) -> Testbed | None:
        """An MPI that is in no toolchain becomes a dependency of a build with the MPI's own compiler."""
        spec = mpi.spec
        if spec.toolchain in (None, SYSTEM):
            toolchain = replace(self._toolchain(mpi, spec), name="system", version=None, compiler=None, cuda=None)
        elif compiler := self.tree.find(Spec(*spec.toolchain or SYSTEM)):
            toolchain = self._toolchain(compiler, spec)
        else:
            return None
        has_cuda = toolchain.cuda is not None and "CUDA" in versions_of(mpi.dependencies)
        suffix = spec.suffix.removesuffix(f"-CUDA-{toolchain.toolkit('cuda')}") if has_cuda else spec.suffix
        toolchain = replace(
            toolchain,
            dependencies=(Dependency(spec.name, spec.version, spec.suffix),),
            versionsuffix=f"-{spec.name}-{spec.version}{suffix}",
        )
        bed = self.named(validated(toolchain, mpi), "cuda" if has_cuda else "none")
        return Testbed(bed.toolchain, bed.accel, (*bed.loads, spec), rebuilt)

    def _on_gpu_library(self, library: TreeEntry, toolchain_node: TreeEntry) -> Testbed | None:
        toolchain, spec = self._toolchain(toolchain_node), library.spec
        versions = versions_of([spec, *library.dependencies])
        accel: Accel = "rocm" if spec.name == "RCCL" else "cuda"
        stack = rocm_of(library) if accel == "rocm" else self._cuda(toolchain, versions)
        if stack is None:
            return None
        # The suffix keeps this build apart from the one on the generation's usual libraries.
        changed = validated(replace(toolchain, **{accel: stack}, versionsuffix=f"-{spec.name}-{spec.version}"), library)
        return Testbed(changed, accel, (*self.named(changed, accel).loads, spec))

    def _cuda(self, toolchain: Toolchain, versions: dict[str, str]) -> Cuda | None:
        """A CUDA stack with these versions, and for the rest the newest that the tree has for the same CUDA."""
        if "CUDA" not in versions:
            return None
        suffix = f"-GCCcore-{toolchain.gcccore}-CUDA-{versions['CUDA']}."

        def version_of(name: str) -> str | None:
            others = (node.spec.version for node in self.tree.all_of(name, suffix))
            return versions.get(name) or max(others, key=LooseVersion, default=None)

        nccl, ucx = version_of("NCCL"), version_of("UCX-CUDA")
        # UCC-CUDA loads the NCCL that it was built with, so it is used only if it is the library under test.
        return Cuda(versions["CUDA"], nccl, ucx, versions.get("UCC-CUDA"), gpu_aware_mpi=bool(ucx)) if nccl else None

    def _on_new_library(self, library: TreeEntry, toolchain: TreeEntry) -> Testbed | None:
        """For a new version of a library such as UCX, build the toolchain's MPI again on that version.

        Loading it beside the existing MPI would test nothing, because the MPI's RPATH names the old version.
        """
        new, mpi = library.spec, mpi_of(toolchain, self.tree)
        if mpi is None:
            return None
        compiler = self._loaded(Spec(*mpi.toolchain or SYSTEM))
        below = [spec for spec in self._loaded(mpi) if spec not in compiler]
        old = next((spec for spec in below if spec.name == new.name and spec.toolchain == new.toolchain), None)
        if old is None:
            return None
        users = [spec for spec in below if spec != old and old in self._loaded(spec)]
        renamed = {spec.name: spec._replace(suffix=f"{spec.suffix}-{new.name}-{new.version}") for spec in users}
        paths = tuple(self._write_variant(spec, renamed | {new.name: new}) for spec in users)
        return self._on_mpi(self.tree.read(paths[users.index(mpi)]), paths)

    def _write_variant(self, spec: Spec, replacements: dict[str, Spec]) -> Path:
        original, own = self.tree.locate(spec), replacements[spec.name]
        assert original is not None
        entries = {name: (name, each.version, each.suffix, each.toolchain) for name, each in replacements.items()}
        text = original.read_text(errors="replace") + (
            "\n# added by benchenv, to test a new version of a dependency\n"
            f"versionsuffix = {own.suffix!a}\n"
            f"dependencies = [{entries!a}.get(x[0], x) for x in dependencies]\n"
        )
        path = cache_folder() / "easyconfigs" / sha256(text.encode())[:16] / own.file_name
        write_atomically(path, text)
        self.tree.add(path)
        return path


def _id(toolchain: TreeEntry) -> tuple[str, str]:
    return toolchain.spec.name, toolchain.spec.full_version
