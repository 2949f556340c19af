"""The variables that one run gets from a fabric preset, a tuner and a sweep."""

from collections.abc import Mapping
from itertools import product

from msgspec import Struct

from benchenv.catalog.fabrics import Component, Fabric
from benchenv.catalog.values import within
from benchenv.config import RunOptions

TUNER = "NCCL_TUNER_PLUGIN"
TUNER_CONFIG = "NCCL_TUNER_CONFIG_FILE"


class Preset(Struct, frozen=True):
    env: dict[str, str]
    #: Notes for the user on variables that the preset left unset.
    notes: tuple[str, ...] = ()


def sweep_settings(options: RunOptions) -> list[dict[str, str]]:
    """Every combination of the swept variables. The empty default comes first: the others are compared with it."""
    swept = [dict(zip(axes, values, strict=True)) for axes in options.sweep for values in product(*axes.values())]
    return list({frozenset(setting.items()): setting for setting in [{}, *swept]}.values())


def tuner_settings(options: RunOptions) -> dict[str, str]:
    named = {TUNER: options.tuner, TUNER_CONFIG: options.tuner_config}
    return {name: str(value) for name, value in named.items() if value}


def preset(
    fabric: Fabric,
    library: str,
    nodes: int,
    versions: Mapping[Component, str],
    given: Mapping[str, str],
    options: RunOptions,
) -> Preset:
    """The variables that a fabric preset adds to a run. Those already set in `given`, its environment, are kept."""
    env: dict[str, str] = {}
    notes = []
    for group in fabric.settings:
        if group.library not in (None, library) or (group.between_nodes and nodes == 1):
            continue
        wanted = [name for name in (*group.env, *group.site_values) if name not in (*given, *options.unset)]
        if unknown := [name for name in group.versions if name not in versions]:
            if wanted:
                condition = " and ".join(f"{name} {group.versions[name]}" for name in unknown)
                notes.append(
                    f"{', '.join(wanted)} is for {condition}, and was left out because the version is not known"
                )
        elif all(within(versions[name], bounds) for name, bounds in group.versions.items()):
            env |= {name: value for name, value in group.env.items() if name in wanted}
            if missing := [name for name in group.site_values if name in wanted]:
                notes.append(f"the preset leaves {', '.join(missing)} to the site, and no variable sets it")
    return Preset(env, tuple(notes))
