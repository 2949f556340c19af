"""Keep a command's options with its results, so that `--resume` needs no others."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from benchenv.base.files import absolute, explained
from benchenv.campaign import resume
from benchenv.record.model import Command

# These say how to wait and how to end, so they can differ from call to call.
_OF_THE_CALL = ("out", "resume", "detach", "dry_run")
_MAY_CHANGE: tuple[str, ...] = ("allow_skips", "offline", "baseline", "tolerance")
_MAY_CHANGE += ("max_jobs", "queue_timeout", "account", "qos", "reservation", "slurm_option")
_PATHS = ("config", "files", "prefix", "sources", "lock_file", "baseline", "tuner_config")


def remembered(command: Command, flags: Mapping[str, Any]) -> dict[str, Any]:
    kept = {name: _each(value, _stored) for name, value in flags.items() if name not in _OF_THE_CALL}
    return {"command": command, "folder": _stored(Path.cwd()), "flags": kept}


@contextmanager
def resumed(command: Command, flags: dict[str, Any]) -> Iterator[tuple[Command, dict[str, Any]]]:
    """With nothing but --resume, the first call's command and options, and its folder as the current one."""
    context = click.get_current_context()
    given = {name for name in flags if context.get_parameter_source(name) is ParameterSource.COMMANDLINE}
    first = resume.load(absolute(flags["out"])).invocation if flags["resume"] else {}
    if not first or given - {*_OF_THE_CALL, *_MAY_CHANGE}:
        yield command, flags
        return
    stored = {
        name: _each(value, (lambda text: Path(_restored(text))) if name in _PATHS else _restored)
        for name, value in first["flags"].items()
    }
    merged = flags | stored | {name: flags[name] for name in given} | {"out": absolute(flags["out"])}
    merged |= {"baseline": absolute(flags["baseline"])} if "baseline" in given else {}
    here, there = Path.cwd(), Path(_restored(first["folder"]))
    with explained("go to the folder of the first call", there):
        os.chdir(there)
    try:
        yield first["command"], merged
    finally:
        os.chdir(here)


def _each(value: Any, convert: Any) -> Any:
    if isinstance(value, list | tuple):
        return tuple(map(convert, value))
    return convert(value) if isinstance(value, str | Path) else value


def _stored(text: str | Path) -> str:
    """A name need not be valid UTF-8, and JSON must be."""
    return os.fsencode(text).decode("latin-1")


def _restored(text: str) -> str:
    return os.fsdecode(text.encode("latin-1"))
