"""Lay the command line over the config file."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from msgspec.structs import asdict, fields, replace

from benchenv.base.errors import InputError
from benchenv.base.files import absolute
from benchenv.base.names import Name
from benchenv.base.yamlfile import read_scalar, split_words
from benchenv.cli.run_flags import listed, run_options
from benchenv.config import Config, Existing, Matrix, Slurm, load_config
from benchenv.config.model import FILE_NAME
from benchenv.plan.cells import Selection
from benchenv.plan.shares import read_shard
from benchenv.run.containers import runtime_of

if TYPE_CHECKING:
    from benchenv.campaign.scope import Plan

_AXES = {"suites": "suite", "versions": "version", "toolchains": "toolchain", "accelerators": "accel"}
_AXES |= {"gpu_archs": "gpu-arch", "managers": "manager"}
# The keys of a threshold that each option can leave without a run. `suite` is a benchmark that no install has.
_NARROWING = {
    **dict.fromkeys(("suite", "accel", "prefix", "module", "spec", "image", "files"), ("suite", "install", "buffers")),
    **dict.fromkeys(("version", "toolchain", "manager"), ("install",)),
    **dict.fromkeys(("benchmark", "profile"), ("benchmark",)),
    **dict.fromkeys(("nodes", "each_node"), ("nodes", "ranks")),
    **dict.fromkeys(("partition", "gpu_arch"), ("partition",)),
}


def read_config(flags: Mapping[str, Any]) -> Config:
    path = config_file(flags)
    if path and not flags.get("config"):
        click.echo(f"Using {path}", err=True)
    return with_judging(load_config(path) if path else Config(), flags)


def with_judging(config: Config, flags: Mapping[str, Any]) -> Config:
    if flags.get("tolerance"):
        config = replace(config, tolerance=Name(flags["tolerance"], "--tolerance"))
    return replace(config, baseline=flags.get("baseline") or config.baseline)


def plan_of(flags: Mapping[str, Any], command: str) -> "Plan":
    from benchenv.campaign.expectations import require_known_installs
    from benchenv.campaign.scope import make_plan
    from benchenv.campaign.set_aside import require_reachable

    config, selection = read_flags(flags, command)
    if command == "build":
        config = replace(
            config, thresholds=(), baseline=None, run=replace(config.run, benchmarks=(), tuner=None, tuner_config=None)
        )
    written = load_config(file) if (file := config_file(flags)) else Config()
    given = {flag for flag in _NARROWING if flags.get(flag)}
    if written.installs and not written.matrix and _locations(written) <= _locations(config):
        given -= {"prefix", "module", "spec", "image"}
    narrowed = {key for flag in given for key in _NARROWING[flag]}
    plan = make_plan(config, selection, flags.get("files", ()), narrowed=narrowed)
    if plan.expectations.set_aside:
        require_known_installs(plan.expectations.set_aside, (written, Selection()), (config, selection))
        require_reachable(plan, written.run)
    return plan


def _locations(config: Config) -> set[object]:
    return {(each.prefix and absolute(each.prefix), each.module, each.spec, each.image) for each in config.installs}


def read_flags(flags: Mapping[str, Any], command: str) -> tuple[Config, Selection]:
    config = read_config(flags)
    only_the_share = Selection(
        cells=listed(flags, "cell"), shard=read_shard(Name(flags["shard"], "--shard")) if flags.get("shard") else None
    )
    axes: dict[str, Any] = {field: listed(flags, flag) for field, flag in _AXES.items()}
    selection = dataclasses.replace(only_the_share, **axes)
    mpiexec = None if flags.get("mpiexec") is None else Name(flags["mpiexec"], "--mpiexec")
    named = [Existing(prefix=prefix, mpiexec=mpiexec) for prefix in flags.get("prefix", ())]
    named += [Existing(module=split_words(text, "--module"), mpiexec=mpiexec) for text in flags.get("module", ())]
    named += [Existing(spec=text, mpiexec=mpiexec) for text in flags.get("spec", ())]
    images = _images(flags, mpiexec, selection)

    site = replace(config.site, sources=(*map(absolute, flags.get("sources", ())), *config.site.sources))
    installs = () if selection or flags.get("files") or (command == "build" and config.matrix) else config.installs
    if mpiexec and not (named or images):
        site = replace(site, mpiexec=mpiexec)
        installs = tuple(replace(install, mpiexec=mpiexec) for install in installs)
    config = replace(config, site=site, run=run_options(config.run, flags))
    config = replace(config, slurm=_slurm(config, flags, images))

    if images:
        if named or selection.versions or selection.toolchains:
            raise InputError("it goes with --suite and --accel, and with no other install or cell", place="--image")
        return replace(config, matrix=None, installs=images), only_the_share

    if named and command == "run":
        # Here --suite says which of the install's binaries to test, and no cell is involved.
        for flag in ("version", "toolchain", "accel", "gpu-arch", "manager"):
            if listed(flags, flag):
                raise InputError(
                    "it selects cells, so it cannot go with --prefix, --module or --spec", place=f"--{flag}"
                )
        suites = selection.suites or (None,)
        named = [replace(install, suite=suite) for install in named for suite in suites]
        return replace(config, matrix=None, installs=tuple(named)), only_the_share
    if named and not selection and not config.matrix and not config.installs:
        config = replace(config, matrix=Matrix(suites=("canary",)))
    return replace(config, installs=(*installs, *named)), selection


def config_file(flags: Mapping[str, Any]) -> Path | None:
    if flags.get("config"):
        return Path(flags["config"])
    found = [
        path for path in (Path(FILE_NAME), Path(FILE_NAME).with_suffix(".yml")) if path.is_symlink() or path.exists()
    ]
    if len(found) > 1:
        raise InputError(f"both {found[0]} and {found[1]} exist", fix="Remove one, or name one with --config.")
    return found[0] if found else None


def _slurm(config: Config, flags: Mapping[str, Any], images: tuple[Existing, ...]) -> Slurm | None:
    changes = {
        field.name: read_scalar(flags[field.name], field.type, f"--{field.name.replace('_', '-')}")
        for field in fields(Slurm)
        if isinstance(flags.get(field.name), str)
    }
    settings = config.slurm or Slurm()
    changes |= {"options": (*settings.options, *flags["slurm_option"])} if flags.get("slurm_option") else {}
    changes |= {"submit": True} if flags.get("submit") else {}
    # A partition that is named on the command line is meant for every architecture.
    changes |= {"partitions": {}} if "partition" in changes else {}
    if flags.get("scheduler") == "local":
        if changes or config.run.needs_cluster:
            raise InputError("Slurm's options, srun and several nodes cannot go with it", place="--scheduler local")
        return None
    implied = changes or config.slurm or flags.get("scheduler") or flags.get("detach")
    by_pyxis = any(runtime_of(each) == "pyxis" for each in (*images, *config.installs) if each.image)
    return Slurm(**asdict(settings) | changes) if implied or by_pyxis else None


def _images(flags: Mapping[str, Any], mpiexec: str | None, selection: Selection) -> tuple[Existing, ...]:
    types = {field.name: field.type for field in fields(Existing)}
    if not flags.get("image"):
        for flag in (flag for flag in ("runtime", "image_path", "mount") if flags.get(flag)):
            raise InputError("it goes only with --image", place=f"--{flag.replace('_', '-')}")
        return ()
    runtime = read_scalar(flags["runtime"], types["runtime"], "--runtime") if flags.get("runtime") else None
    accels = [read_scalar(text, types["accel"], "--accel") for text in selection.accelerators]
    common = {"runtime": runtime, "path": flags.get("image_path"), "mounts": flags["mount"], "mpiexec": mpiexec}
    return tuple(
        Existing(image=image, suite=suite, accel=accel, **common)
        for image in flags["image"]
        for suite in selection.suites or (None,)
        for accel in accels or (None,)
    )
