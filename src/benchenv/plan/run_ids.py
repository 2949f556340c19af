"""The id of a run, the names of its files, and its entry in the record before it has run."""

import re
from collections.abc import Mapping, Sequence

from benchenv.base.digest import digest_of
from benchenv.config import RunOptions
from benchenv.plan.runs import RunSpec
from benchenv.record.model import Run

NOT_REACHED = "not reached"
_LONGEST_PART = 80


def planned_run(install: str, spec: RunSpec, options: RunOptions) -> Run:
    resources = spec.resources
    return Run(
        install,
        spec.suite.name,
        spec.benchmark.name,
        "skipped",
        spec.ranks,
        spec.repeat,
        spec.skip or NOT_REACHED,
        variant=spec.variant,
        nodes=spec.nodes,
        scheduler=resources.scheduler,
        partition=resources.partition,
        node=resources.hosts[0] if options.each_node and spec.round == 1 else None,
        setting=dict(spec.setting),
        timed=spec.timed,
        id=f"{install}/{_name(spec, options, _nodes_part(spec, by_name=True))}/round{spec.round}",
        state="impossible" if spec.skip else "planned",
        round=spec.round,
        asked_hosts=resources.hosts if spec.round > 1 else (),
    )


def file_stem(spec: RunSpec, options: RunOptions) -> str:
    name = _name(spec, options, _nodes_part(spec, targets_named_hosts(spec, options)))
    return f"{name}.round{spec.round}" if spec.round > 1 else name


def targets_named_hosts(spec: RunSpec, options: RunOptions) -> bool:
    """Whether a run's file names hold its hosts. Any other run keeps its files if it is resumed on other nodes."""
    return bool(spec.resources.hosts) and (options.each_node or spec.round > 1)


def libraries_file(spec: RunSpec, options: RunOptions) -> str:
    """The name of the file that lists a program's libraries. Runs with the same nodes and setting share it."""
    nodes = _nodes_part(spec, targets_named_hosts(spec, options))
    return plain_name(spec.benchmark.name, nodes, _setting_part(spec.setting), "libraries.txt")


def plain_name(*parts: str) -> str:
    return re.sub(r"[^\w.+-]", "-", ".".join(filter(None, parts)), flags=re.ASCII)


def hosts_part(hosts: Sequence[str]) -> str:
    text = "_".join(hosts)
    return _with_digest(text, text) if len(text) > _LONGEST_PART else text


def _name(spec: RunSpec, options: RunOptions, nodes: str) -> str:
    variant, repeat = spec.variant.replace(" ", ""), str(spec.repeat) if options.repeat > 1 else ""
    return plain_name(spec.benchmark.name, variant, nodes, _setting_part(spec.setting), repeat)


def _nodes_part(spec: RunSpec, by_name: bool) -> str:
    """The part of a name that says where a run is: the partition, then the hosts (`by_name`) or the node count."""
    resources = spec.resources
    if not resources.on_cluster:
        return ""
    return plain_name(
        resources.partition or "", hosts_part(resources.hosts if by_name else ()) or f"nodes{resources.nodes}"
    )


def _setting_part(setting: Mapping[str, str]) -> str:
    text = ".".join(f"{name}-{value}" for name, value in setting.items())
    exact = len(text) < _LONGEST_PART and all(re.fullmatch(r"\w+", value, re.ASCII) for value in setting.values())
    return text if exact else _with_digest(text, dict(setting))


def _with_digest(text: str, value: object) -> str:
    """Shorten `text` for a file name, and add a digest of `value` so that different values keep different names."""
    return f"{text[:70]}-{digest_of(value)[:8]}"
