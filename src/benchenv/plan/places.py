"""Where runs take place: on this host, or on some number of a cluster's nodes."""

from collections.abc import Sequence

from msgspec import Struct

from benchenv.base.errors import InputError
from benchenv.base.names import Name, count, unknown
from benchenv.catalog import Accel, Catalog
from benchenv.config import RunOptions, Slurm
from benchenv.record.model import Host

DEFAULT_NODES = (1, 2)


class Place(Struct, frozen=True):
    """The shape of a job. `cpus` and `gpus` are those of each node."""

    nodes: int
    cpus: int
    gpus: int
    on_cluster: bool = False
    partition: str | None = None
    #: The nodes, if they are chosen here and not by the scheduler.
    names: tuple[str, ...] = ()
    #: Whether the scheduler must be asked for the GPUs.
    counts_gpus: bool = False
    #: The partition's time limit.
    minutes: int | None = None
    #: Why nothing can run here.
    skip: str = ""


class ClusterNode(Struct, frozen=True):
    name: str
    partition: str
    cpus: int
    #: By type, which may be empty.
    gpus: dict[str, int]
    #: Its state, if that keeps jobs from it.
    obstacle: str = ""
    minutes: int | None = None
    features: tuple[str, ...] = ()


class Cluster(Struct, frozen=True):
    """What the scheduler says that it has. With no nodes, it could not be asked."""

    nodes: tuple[ClusterNode, ...] = ()
    default_partition: str | None = None
    #: The names in `slurm.nodelist`.
    chosen: tuple[str, ...] = ()
    #: The job whose nodes are to be used. `nodes` are then those.
    allocation: str | None = None
    #: What srun accepts for --mpi.
    pmi_types: tuple[str, ...] = ()


def local_place(host: Host, accel: Accel, most_gpus: int | None) -> Place:
    gpus = sum(accel in (gpu.accel, "none") for gpu in host.gpus)
    return Place(1, host.cpus, min(gpus, most_gpus or gpus))


def partitions_for(accel: Accel, archs: Sequence[str], slurm: Slurm, catalog: Catalog) -> list[str | None]:
    """Those that `slurm.partitions` has for an install's architectures, or for any if they are not known."""
    mapped = [(catalog.architecture(typed), partition) for typed, partition in slurm.partitions.items()]
    wanted = {name.rstrip("af") if name[0].isdigit() else name for name in archs}
    found = [name for arch, name in mapped if arch.accel == accel and (not wanted or arch.name in wanted)]
    return [*dict.fromkeys(found)] or [slurm.partition]


def cluster_places(
    cluster: Cluster, partition: str | None, slurm: Slurm, options: RunOptions, gpu: bool
) -> list[Place]:
    """`gpu` says whether the runs can use GPUs."""
    partition = None if cluster.allocation else partition
    nodes = _candidates(cluster, partition, slurm, gpu)

    def place(number: int, among: Sequence[ClusterNode], names: Sequence[str] = (), skip: str = "") -> Place:
        present = min((_gpus(node, slurm) for node in among), default=0)
        gpus = (options.gpus_per_node or (present if cluster.nodes else 1)) if gpu else 0
        limits = [node.minutes for node in among if node.minutes]
        cpus = min((node.cpus for node in among), default=options.ranks or 4)
        counted = bool(present or not cluster.nodes)
        return Place(number, cpus, gpus, True, partition, tuple(names), counted, min(limits, default=None), skip)

    if options.each_node:
        if not nodes:
            raise InputError(
                "Slurm lists no node to test", place="--each-node", fix="Check --partition and --nodelist."
            )
        return [
            place(1, [node], [node.name], f"{node.name} is {node.obstacle}" * bool(node.obstacle)) for node in nodes
        ]
    usable = [node for node in nodes if not node.obstacle]
    places = []
    for number in options.nodes or (DEFAULT_NODES if len(nodes) > 1 or not cluster.nodes else (1,)):
        if not (cluster.allocation or cluster.chosen):
            places.append(place(number, nodes))
        elif number > len(usable):
            owner = "the allocation" if cluster.allocation else "the node list"
            places.append(
                place(number, nodes, skip=f"needs {count(number, 'node')} and {owner} has {len(usable)} usable")
            )
        else:
            places.append(place(number, usable[:number], [node.name for node in usable[:number]]))
    return places


def _gpus(node: ClusterNode, slurm: Slurm) -> int:
    return node.gpus.get(slurm.gpu_type, 0) if slurm.gpu_type and "" not in node.gpus else sum(node.gpus.values())


def _candidates(cluster: Cluster, partition: str | None, slurm: Slurm, gpu: bool) -> list[ClusterNode]:
    nodes = list(cluster.nodes)
    if not nodes:
        return []
    if not cluster.allocation:
        known = dict.fromkeys(node.partition for node in nodes)
        names = (partition or cluster.default_partition or "").split(",")
        for name in (name for name in names if name not in known):
            if not name:
                raise InputError(
                    "Slurm has no default partition", fix=f"Name one with --partition: {', '.join(known)}."
                )
            raise unknown("partition", Name(name, "--partition (slurm.partition)"), known)
        nodes = [node for node in nodes if node.partition in names]
    by_name = {node.name: node for node in nodes}
    for name in (name for name in cluster.chosen if name not in by_name):
        owner = "allocation" if cluster.allocation else "partition"
        raise unknown(f"node of this {owner}", Name(name, "--nodelist (slurm.nodelist)"), by_name)
    if cluster.chosen:
        return [by_name[name] for name in cluster.chosen]
    nodes = list(by_name.values())
    # A constraint with operators is left to Slurm.
    nodes = [node for node in nodes if slurm.constraint in node.features] or nodes
    with_gpus = [node for node in nodes if _gpus(node, slurm)] if gpu else nodes
    types = [name for node in nodes for name in node.gpus if name]
    if slurm.gpu_type and types and not with_gpus:
        raise unknown("GPU type", Name(slurm.gpu_type, "--gpu-type (slurm.gpu_type)"), dict.fromkeys(types))
    return with_gpus or nodes
