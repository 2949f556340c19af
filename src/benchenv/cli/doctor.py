"""`benchenv doctor`."""

from typing import Any

import click

import benchenv
from benchenv.cli.options import CELLS, CONFIG, SCHEDULER, SHARE, request_of, takes


@takes(CONFIG, CELLS, SHARE, SCHEDULER)
def command(**values: Any) -> int:
    """Say what was found and what is missing. Exits 2 if the plan needs something that is missing."""
    items = benchenv.examine_site(benchenv.plan_request(request_of(values)), offline=values["offline"])
    width = min(14, max(len(item.name) for item in items))
    for item in items:
        word, colour = ("found", "green") if item.found else ("MISSING", "red") if item.needed else ("absent", "yellow")
        click.echo(f"{click.style(f'{word:<7}', fg=colour)}  {item.name:<{width}}  {item.detail}")
    missing = [item.name for item in items if item.needed and not item.found]
    click.echo(f"\nNot ready: {', '.join(missing)}." if missing else "\nReady: the plan needs nothing that is absent.")
    return 2 if missing else 0
