"""Tell a threshold whose runs were left out by a command-line option from one that can never match a run."""

from collections.abc import Iterator

from msgspec.structs import replace

from benchenv.base.errors import InputError
from benchenv.base.files import absolute
from benchenv.base.names import Name, place_of, unknown
from benchenv.config import Config, RunOptions, Threshold
from benchenv.plan.model import Plan
from benchenv.plan.request import PlanRequest
from benchenv.plan.resources import DEFAULT_NODES
from benchenv.plan.run_ids import planned_run
from benchenv.plan.runs import plan_runs

# For each option, the threshold keys that it can leave with no matching run. The key `suite` stands for a benchmark
# that no selected install has.
_NARROWING = {
    **dict.fromkeys(("suite", "accel", "prefix", "module", "spec", "image", "files"), ("suite", "install", "buffers")),
    **dict.fromkeys(("version", "toolchain", "manager"), ("install",)),
    **dict.fromkeys(("benchmark", "profile"), ("benchmark",)),
    **dict.fromkeys(("nodes", "each_node"), ("nodes", "ranks")),
    **dict.fromkeys(("partition", "gpu_arch"), ("partition",)),
}


def narrowed_keys(request: PlanRequest, written: Config, config: Config) -> set[str]:
    """The keys in which a threshold may differ from every run, because the request's options leave runs out."""
    given = {name for name in _NARROWING if getattr(request, name)}
    if written.installs and not written.matrix and _locations(written) <= _locations(config):
        given -= {"prefix", "module", "spec", "image"}
    return {key for name in given for key in _NARROWING[name]}


def _locations(config: Config) -> set[object]:
    return {(each.prefix and absolute(each.prefix), each.module, each.spec, each.image) for each in config.installs}


def require_reachable(plan: Plan, written: RunOptions) -> None:
    """Raise an error if a threshold that was set aside names an unknown partition or an impossible rank count.

    `written` are the config's run options, before the command line changed them.
    """
    partitions = dict.fromkeys(node.partition for node in plan.cluster.nodes) if plan.cluster else {}
    for threshold in plan.set_aside:
        place = place_of(threshold.benchmark).rpartition(".")[0]
        if partitions and plan.cluster and not plan.cluster.allocation and threshold.partition:
            for name in (name for name in threshold.partition.split(",") if name not in partitions):
                raise unknown("partition", Name(name, place_of(threshold.partition)), partitions)
        ranks = sorted(set(_possible_ranks(threshold, plan, written))) if threshold.ranks else []
        if ranks and threshold.ranks not in ranks:
            raise InputError(
                f"no run can have this threshold's {threshold.ranks} ranks: on these nodes {threshold.benchmark} has "
                + " or ".join(map(str, ranks)),
                place=place,
                fix="Correct `ranks`, or give the threshold the `nodes` that it is for.",
            )


def _possible_ranks(threshold: Threshold, plan: Plan, written: RunOptions) -> Iterator[int]:
    """Yield the rank counts that the threshold's runs can have on nodes like those of the plan.

    The node count is the threshold's own, or else each one that the config or the command line asks for.
    """
    counts = [threshold.nodes] if threshold.nodes else {*(written.nodes or DEFAULT_NODES), *plan.options.nodes}
    contents = plan.contents
    for name, specs in plan.runs.items():
        for spec in specs:
            near = threshold.mismatches(planned_run(name, spec, plan.options)) <= {"nodes", "ranks"}
            if near and spec.repeat == 1:
                resources = [replace(spec.resources, nodes=number) for number in counts]
                for ranks in {written.ranks, plan.options.ranks}:
                    options = replace(plan.options, benchmarks=(spec.benchmark.name,), ranks=ranks, repeat=1)
                    yield from (each.ranks for each in plan_runs(contents[name], options, resources))
