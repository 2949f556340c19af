"""Ask Slurm what nodes there are."""

import re
import time

from msgspec.structs import replace

from benchenv.base.errors import InputError, ToolError
from benchenv.config import Slurm
from benchenv.schedulers.protocol import Cluster, ClusterNode
from benchenv.schedulers.slurm.commands import ControllerAway, SlurmCommands

_UNUSABLE = re.compile(r"down|drain|fail|maint|future|inval|unknown")
_RETRY_SECONDS = 5
_MAX_START_WAIT = 60


def list_nodes(commands: SlurmCommands, settings: Slurm) -> Cluster:
    """Ask sinfo for the nodes; inside an allocation, keep only its nodes unless jobs are to be submitted.

    Without sinfo, return an empty cluster, which is enough to print scripts.
    """
    if not commands.has("sinfo"):
        return Cluster()
    listing = _call_until_answered(
        commands, settings, "sinfo", "--noheader", "--all", "--Node", "--format=%N|%P|%c|%G|%T|%l|%f"
    )
    rows = [line.split("|") for line in listing.splitlines() if line.count("|") == 6]
    nodes = tuple(map(_node, rows))
    default = next((row[1].rstrip("*") for row in rows if row[1].endswith("*")), None)
    chosen = _names(commands, settings.nodelist) if settings.nodelist else ()
    cluster = Cluster(nodes, commands.env.get("SBATCH_PARTITION") or default, chosen, pmi_types=_pmi_types(commands))
    allocation = commands.env.get("SLURM_JOB_ID")
    if settings.submit or not allocation or "SLURM_JOB_NODELIST" not in commands.env:
        return cluster
    by_name = {node.name: node for node in nodes}
    cpus = min(map(int, re.findall(r"(?<![x\d])\d+", commands.env.get("SLURM_JOB_CPUS_PER_NODE", ""))), default=1)
    gpus = _allocated_gpus(commands, allocation)
    names = _names(commands, commands.env["SLURM_JOB_NODELIST"])
    own = [replace(by_name[name], cpus=cpus, gpus={"": gpus}, obstacle="") for name in names if name in by_name]
    return replace(cluster, nodes=tuple(own), allocation=allocation)


def _call_until_answered(commands: SlurmCommands, settings: Slurm, *argv: str) -> str:
    deadline = time.monotonic() + min(settings.controller_timeout, _MAX_START_WAIT)
    while True:
        try:
            return commands.call(*argv)
        except ControllerAway as error:
            if time.monotonic() > deadline:
                raise ToolError(error.cause, fix="Try again when `sinfo` answers.") from None
            time.sleep(_RETRY_SECONDS)


def _node(row: list[str]) -> ClusterNode:
    name, partition, cpus, gres, state, limit, features = row
    gpus: dict[str, int] = {}
    for kind, number in re.findall(r"(?:^|,)gpu(?::([^:,(]+))?:(\d+)", gres):
        gpus[kind] = gpus.get(kind, 0) + int(number)
    obstacle = state if _UNUSABLE.match(state) else "not responding" if state.endswith("*") else ""
    counted = int(cpus.rstrip("+")) if cpus.rstrip("+").isdigit() else 1
    return ClusterNode(
        name, partition.rstrip("*"), counted, gpus, obstacle, _minutes(limit), tuple(features.split(","))
    )


def _minutes(limit: str) -> int | None:
    parts = re.fullmatch(r"(?:(\d+)-)?(?:(\d+):)?(\d+):\d+", limit)
    return int(parts[1] or 0) * 1440 + int(parts[2] or 0) * 60 + int(parts[3]) if parts else None


def _names(commands: SlurmCommands, nodelist: str) -> tuple[str, ...]:
    try:
        names = tuple(dict.fromkeys(commands.call("scontrol", "show", "hostnames", nodelist).split()))
    except ToolError:
        names = ()
    if not names:
        raise InputError(f"Slurm cannot read the node list {nodelist!r}", fix="Write it as n[01-04],n07.")
    return names


def _pmi_types(commands: SlurmCommands) -> tuple[str, ...]:
    try:
        return tuple(
            dict.fromkeys(re.findall(r"\b(?:pmix\w*|pmi2|cray_shasta|none)\b", commands.call("srun", "--mpi=list")))
        )
    except ToolError:
        return ()


def _allocated_gpus(commands: SlurmCommands, job: str) -> int:
    """The GPUs per node of an allocation. salloc's shell is not on a node and lacks the variable, so ask scontrol."""
    if (number := commands.env.get("SLURM_GPUS_ON_NODE", "")).isdigit():
        return int(number)
    shown = commands.call("scontrol", "--oneliner", "show", "job", job)
    total, nodes = re.search(r"gres/gpu=(\d+)", shown), re.search(r"NumNodes=(\d+)", shown)
    if total and nodes:
        return int(total[1]) // max(1, int(nodes[1]))
    each = re.search(r"TresPerNode=\S*gpu(?::[^:\s]+)?[:=](\d+)", shown)
    return int(each[1]) if each else 0
