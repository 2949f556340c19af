"""Lay the command line over the config file."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click
from msgspec.structs import fields, replace

from benchenv.base.errors import InputError
from benchenv.base.files import absolute
from benchenv.base.names import Name
from benchenv.base.yamlfile import read_scalar, split_words
from benchenv.config import Config, Existing, Matrix, RunOptions, load_config
from benchenv.config.model import FILE_NAME
from benchenv.plan.cells import Selection


def read_config(flags: Mapping[str, Any]) -> Config:
    path = flags.get("config") or _usual_config()
    if path and not flags.get("config"):
        click.echo(f"Using {path}", err=True)
    return load_config(path) if path else Config()


def read_flags(flags: Mapping[str, Any], command: str) -> tuple[Config, Selection]:
    config = read_config(flags)
    selection = Selection(*(_names(flags, flag) for flag in ("suite", "version", "toolchain", "accel", "gpu-arch")))
    mpiexec = None if flags.get("mpiexec") is None else Name(flags["mpiexec"], "--mpiexec")
    named = [Existing(prefix=prefix, mpiexec=mpiexec) for prefix in flags.get("prefix", ())]
    named += [Existing(module=split_words(text, "--module"), mpiexec=mpiexec) for text in flags.get("module", ())]

    site = replace(config.site, sources=(*map(absolute, flags.get("sources", ())), *config.site.sources))
    installs = () if selection or flags.get("files") or (command == "build" and config.matrix) else config.installs
    if mpiexec and not named:
        site = replace(site, mpiexec=mpiexec)
        installs = tuple(replace(install, mpiexec=mpiexec) for install in installs)
    config = replace(config, site=site, run=_run_options(config.run, flags))

    if named and command == "run":
        # Here --suite says which of the install's binaries to test, and no cell is involved.
        for flag in ("version", "toolchain", "accel", "gpu-arch"):
            if _names(flags, flag):
                raise InputError("it selects cells, so it cannot go with --prefix or --module", place=f"--{flag}")
        suites = selection.suites or (None,)
        named = [replace(install, suite=suite) for install in named for suite in suites]
        return replace(config, matrix=None, installs=tuple(named)), Selection()
    if named and not selection and not config.matrix and not config.installs:
        config = replace(config, matrix=Matrix(suites=("canary",)))
    return replace(config, installs=(*installs, *named)), selection


def _usual_config() -> Path | None:
    found = [
        path for path in (Path(FILE_NAME), Path(FILE_NAME).with_suffix(".yml")) if path.is_symlink() or path.exists()
    ]
    if len(found) > 1:
        raise InputError(f"both {found[0]} and {found[1]} exist", fix="Remove one, or name one with --config.")
    return found[0] if found else None


def _names(flags: Mapping[str, Any], flag: str) -> tuple[str, ...]:
    """Each of these options can be repeated, and takes a list with commas."""
    values = flags.get(flag.replace("-", "_"), ())
    return tuple(Name(part, f"--{flag}") for value in values for part in value.split(","))


def _run_options(options: RunOptions, flags: Mapping[str, Any]) -> RunOptions:
    types = {field.name: field.type for field in fields(RunOptions)}
    changes = {
        key: read_scalar(flags[key], types[key], f"--{key}")
        for key in ("profile", "ranks", "repeat", "timeout")
        if flags.get(key) is not None
    }
    if flags.get("args") is not None:
        changes["args"] = split_words(flags["args"], "--args")
    if flags.get("benchmark") or flags.get("profile"):
        changes["benchmarks"] = _names(flags, "benchmark")
    return replace(options, **changes)
