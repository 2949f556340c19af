"""How the ranks of a run are started: by an MPI's own mpiexec or by srun, in a container or not."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from msgspec import Struct

from benchenv.config import RunOptions, Site
from benchenv.host.launch import launch_settings
from benchenv.plan.places import Cluster
from benchenv.plan.runs import RunSpec
from benchenv.run.elf import read_program
from benchenv.run.installs import OPEN_MPI_LAUNCHERS, OPEN_MPI_LIBRARIES, Target

_CRAY = ("libmpi_cray", "libmpi_gnu", "libmpi_nvidia", "libmpi_amd", "libmpi_intel")


class Launcher(Protocol):
    def command(self, spec: RunSpec, options: Sequence[str] = ()) -> list[str]:
        """What starts a program as one MPI job. `options` are those of a container plugin."""

    def settings(self, processes: int) -> dict[str, str]:
        """Variables that it needs, unless the user has set them."""


class Mpiexec(Struct, frozen=True):
    path: Path
    args: tuple[str, ...] = ()
    #: `openmpi`, `hydra`, or empty for one whose options are not known.
    flavour: str = ""
    #: Whether the allocation was made for something else, and may have other slots and more nodes than a run needs.
    borrowed: bool = False

    def command(self, spec: RunSpec, options: Sequence[str] = ()) -> list[str]:
        placing = self._placing(spec) if spec.place.on_cluster else []
        return [str(self.path), *placing, *self.args, "-n", str(spec.processes)]

    def settings(self, processes: int) -> dict[str, str]:
        return launch_settings(processes)

    def _placing(self, spec: RunSpec) -> list[str]:
        """Left to the site's own options where they say how to place ranks."""
        each = spec.processes // spec.nodes
        names = spec.place.names[: spec.nodes] if self.borrowed else ()
        if self.flavour == "hydra":
            return [
                *([] if "-ppn" in self.args else ["-ppn", str(each)]),
                *(["-hosts", ",".join(names)] if names else []),
            ]
        if self.flavour != "openmpi":
            return []
        words = ["--host", ",".join(f"{name}:{each}" for name in names)] if names else []
        given = {word.lstrip("-").partition("=")[0] for word in self.args}
        if not given & {"map-by", "N", "npernode"}:
            words += ["--map-by", f"ppr:{each}:node" + ":OVERSUBSCRIBE" * self.borrowed]
        # By default each rank gets one core, which NCCL's threads would have to share.
        return words + (["--bind-to", "none"] if spec.benchmark.family.gpu_per_rank and "bind-to" not in given else [])


class Srun(Struct, frozen=True):
    #: None leaves it to Slurm's MpiDefault.
    pmi: str | None
    args: tuple[str, ...] = ()
    borrowed: bool = False

    def command(self, spec: RunSpec, options: Sequence[str] = ()) -> list[str]:
        words = srun(spec.nodes, spec.processes // spec.nodes, self.pmi, spec.place.names if self.borrowed else ())
        return [*words, "--kill-on-bad-exit=1", *(["--overcommit"] if self.borrowed else []), *options, *self.args]

    def settings(self, processes: int) -> dict[str, str]:
        return {}


def srun(nodes: int, each: int, pmi: str | None, names: Sequence[str]) -> list[str]:
    """Ranks are numbered node by node and see all the GPUs of their node, as every suite expects."""
    words = ["srun", *([f"--mpi={pmi}"] if pmi else []), f"--nodes={nodes}", f"--ntasks={nodes * each}"]
    words += [f"--ntasks-per-node={each}", "--distribution=block", "--export=ALL"]
    return words + ([f"--nodelist={','.join(names[:nodes])}"] if names else [])


def choose_launcher(target: Target, options: RunOptions, site: Site, cluster: Cluster | None) -> Launcher:
    borrowed = bool(cluster and cluster.allocation)
    # A container has an MPI of its own, which srun can start and the host's mpiexec often cannot.
    wants_srun = options.launcher == "srun" or (options.launcher is None and (options.pmi or target.container))
    if target.mpiexec and not (cluster and wants_srun):
        return Mpiexec(target.mpiexec, site.mpiexec_args, launcher_flavour(target), borrowed)
    return Srun(options.pmi or _pmi(target, cluster.pmi_types if cluster else ()), site.srun_args, borrowed)


def launcher_flavour(target: Target) -> str:
    name = target.mpiexec.resolve().name if target.mpiexec else ""
    mpi = (target.mpi or "").lower().replace(" ", "")
    if "hydra" in name or (target.mpiexec and target.mpiexec.with_name("hydra_bstrap_proxy").exists()):
        return "hydra"
    return (
        "openmpi"
        if name in OPEN_MPI_LAUNCHERS or mpi.startswith("openmpi")
        else "hydra"
        if mpi in ("mpich", "impi")
        else ""
    )


def _pmi(target: Target, offered: Sequence[str]) -> str | None:
    """By the MPI that the binaries are linked to, or else by the launcher that came with them."""
    needed = [name for path in list(target.binaries.values())[:1] for name in read_program(path).needed]
    if any(name.startswith(_CRAY) for name in needed):
        wanted = "cray_shasta"
    elif target.container or any(name.startswith(OPEN_MPI_LIBRARIES) for name in needed):
        wanted = "pmix"
    elif any(name.startswith("libmpi") for name in needed):
        wanted = "pmi2"
    else:
        wanted = {"openmpi": "pmix", "hydra": "pmi2"}.get(launcher_flavour(target), "")
    # An Open MPI before 5 can be built for PMI-2 where Slurm has no PMIx.
    choices = [wanted, *(["pmi2"] if wanted == "pmix" else [])]
    return next((each for each in choices if each and (each in offered or not offered)), None)
