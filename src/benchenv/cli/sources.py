"""`benchenv sources`."""

from pathlib import Path
from typing import Any

import click

import benchenv
from benchenv.base.names import count
from benchenv.cli.options import CELLS, CONFIG, SOURCES, STYLE, flag, out_folder, request_of, takes
from benchenv.cli.output import left_out_code


@takes(
    out_folder("benchenv-sources", "The folder to fill."),
    flag("--dependencies/--no-dependencies", "Also those of the toolchains. [default: on]", default=True),
    SOURCES,
    CONFIG,
    CELLS,
    STYLE,
)
def command(out: Path, dependencies: bool, **values: Any) -> int:
    """Collect the sources of the cells into one folder, for a site with no network."""
    plan = benchenv.plan_cells_only(request_of(values))
    for archive in benchenv.collect_sources(plan, out, offline=values["offline"], dependencies=dependencies):
        click.echo(archive)
    click.echo(f"{out} holds {count(sum(path.is_file() for path in out.rglob('*')), 'file')}.", err=True)
    click.echo(f"At the other site: benchenv test --offline --sources {out}", err=True)
    return left_out_code(plan.excluded)
