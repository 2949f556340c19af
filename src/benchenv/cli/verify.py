"""`benchenv verify`."""

from pathlib import Path
from typing import Any

import click

import benchenv
from benchenv.cli.options import CONFIG, PATH, argument, config_of, formats, takes
from benchenv.record.store import to_json
from benchenv.report.wording import one_line


@takes(argument("path", PATH, metavar="[LOCK_OR_RESULTS]", default="benchenv.lock"), formats("text", "json"), CONFIG)
def command(path: Path, output_format: str, **values: Any) -> int:
    """Compare installs with a lock or a record, and name each drift. Exits 1 if there is one.

    Loading an install runs the commands that the record holds for it, so verify only your own records.
    """
    results = benchenv.verify(path, config_of(values), offline=values["offline"])
    if output_format == "json":
        click.echo(to_json({"installs": results}), nl=False)
    for each in results if output_format == "text" else ():
        word = "DRIFTED" if each.drifts else "not verified in full" if each.unverified else "unchanged"
        lines = [f"{each.name}: {word}", *(f"  {text}" for text in (*each.drifts, *each.unverified))]
        click.echo("\n".join(map(one_line, lines)))
    return 1 if any(each.drifts for each in results) else 3 if any(each.unverified for each in results) else 0
