"""The values that a shell offers for an option. Each is looked up only when Tab is pressed."""

from collections.abc import Iterable
from contextlib import suppress

import click

from benchenv.base.errors import BenchenvError


def names(context: click.Context, parameter: click.Parameter, start: str) -> list[str]:
    """After a comma, the last part is completed."""
    head, comma, part = start.rpartition(",")
    with suppress(BenchenvError):
        return [head + comma + name for name in _known(context, parameter) if name.lower().startswith(part.lower())]
    return []


def _known(context: click.Context, parameter: click.Parameter) -> Iterable[str]:
    if parameter.metavar and "|" in parameter.metavar:
        return parameter.metavar.split("|")
    from benchenv.catalog import load_catalog
    from benchenv.catalog.fabrics import load_fabrics
    from benchenv.cli.flags import config_file
    from benchenv.config import Config, load_config
    from benchenv.plan.cells import Selection
    from benchenv.plan.jobs import work_of

    file = config_file(context.params)
    config = load_config(file) if file else Config()
    if parameter.name == "cell":
        return [each.name for each in work_of(config, Selection())]
    catalog = load_catalog(config.site.overlay)
    suites = catalog.suites.values()
    known: dict[str | None, Iterable[str]] = {
        "suite": catalog.suites,
        "version": [version for suite in suites for version in suite.releases],
        "toolchain": catalog.toolchains,
        "gpu_arch": catalog.architectures,
        "benchmark": dict.fromkeys(name for suite in suites for name in suite.benchmark_names),
        "fabric": load_fabrics(config.site.overlay),
    }
    return known[parameter.name]
