"""`benchenv lock`."""

from pathlib import Path
from typing import Any

import click

import benchenv
from benchenv.base.names import count
from benchenv.cli.options import CELLS, CONFIG, FILES, LOCK, SOURCES, STYLE, request_of, takes
from benchenv.cli.output import left_out_code


@takes(FILES, LOCK, CONFIG, CELLS, STYLE, SOURCES)
def command(lock_file: Path | None, **values: Any) -> int:
    """Write all that each cell is built from into benchenv.lock. `--locked` then builds that or refuses.

    With a selecting option it updates those cells of the lock, and without one it writes the lock anew.
    """
    plan, lock_file = benchenv.plan_cells_only(request_of(values)), lock_file or Path("benchenv.lock")
    selects = any(values[each.name or ""] for each in FILES + CELLS)
    lock = benchenv.write_lock(plan, lock_file, offline=values["offline"], extend=selects)
    for cell in plan.cells:
        click.echo(f"{cell.name}: {len(lock.cells[cell.name].resolved.dependencies)} in its dependency list")
    click.echo(f"Wrote {lock_file} with {count(len(lock.cells), 'cell')}.")
    return left_out_code(plan.excluded)
