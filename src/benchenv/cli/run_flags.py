"""Lay the options of the runs over the config's `run` section."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, get_args

from msgspec.structs import asdict, fields

from benchenv.base.errors import InputError
from benchenv.base.files import absolute
from benchenv.base.names import Name
from benchenv.base.yamlfile import read_scalar, split_words
from benchenv.catalog.values import Variable
from benchenv.config import RunOptions
from benchenv.record.privacy import is_secret


def listed(flags: Mapping[str, Any], flag: str) -> tuple[str, ...]:
    """Each of these options can be repeated, and takes a list with commas."""
    values = flags.get(flag.replace("-", "_"), ())
    return tuple(Name(part, f"--{flag}") for value in values for part in value.split(","))


def run_options(options: RunOptions, flags: Mapping[str, Any]) -> RunOptions:
    types = {field.name: field.type for field in fields(RunOptions)}
    changes = {
        key: read_scalar(flags[key], types[key], f"--{key.replace('_', '-')}")
        for key in (
            "profile",
            "ranks",
            "repeat",
            "timeout",
            "gpus_per_node",
            "task_per",
            "launcher",
            "pmi",
            "transport",
        )
        if flags.get(key) is not None
    }
    if flags.get("nodes"):
        changes["nodes"] = tuple(
            read_scalar(text, get_args(types["nodes"])[0], "--nodes") for text in listed(flags, "nodes")
        )
    if flags.get("each_node"):
        changes |= {"each_node": True, "nodes": changes.get("nodes", ())}
    if flags.get("args") is not None:
        changes["args"] = split_words(flags["args"], "--args")
    if flags.get("benchmark") or flags.get("profile"):
        changes["benchmarks"] = listed(flags, "benchmark")
    if flags.get("fabric"):
        changes["fabric"] = Name(flags["fabric"], "--fabric")
    if flags.get("interleave") is not None:
        changes["interleave"] = flags["interleave"]
    if tuner := flags.get("tuner"):
        changes["tuner"] = str(absolute(Path(tuner))) if "/" in tuner or Path(tuner).exists() else tuner
    if flags.get("tuner_config"):
        changes["tuner_config"] = absolute(flags["tuner_config"])
    changes["env"] = options.env | dict(_assignment(text, "--env") for text in flags.get("env", ()))
    if flags.get("sweep"):
        changes["sweep"] = (_sweep(flags["sweep"]),)
    return RunOptions(**asdict(options) | changes)


def _assignment(text: str, option: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise InputError(f"{text!r} has no value", place=option, fix="Write NAME=VALUE.")
    if is_secret(name, value):
        raise InputError(
            f"{name} looks like a secret, and options are stored with the results", place=option, fix="Export it."
        )
    return read_scalar(name, Variable, option), value


def _sweep(texts: Sequence[str]) -> dict[str, tuple[str, ...]]:
    axes: dict[str, tuple[str, ...]] = {}
    for name, text in (_assignment(each, "--sweep") for each in texts):
        values = (value.strip() for value in text.split("|" if "|" in text else ","))
        axes[name] = (*axes.get(name, ()), *filter(None, values))
    return axes
