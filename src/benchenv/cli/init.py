"""`benchenv init`."""

from pathlib import Path

import click

import benchenv
from benchenv.cli.options import OFFLINE, PATH, argument, flag, takes


@takes(argument("file", PATH, default="benchenv.yaml"), flag("--force", "Replace the file if it exists."), OFFLINE)
def command(file: Path, force: bool, offline: bool) -> int:
    """Write a commented benchenv.yaml for this site."""
    text = benchenv.write_config(file, force=force)
    click.echo(f"Wrote {file}:")
    click.echo("\n".join(f"  {line}" for line in text.splitlines() if line and not line.lstrip().startswith("#")))
    click.echo("Next: `benchenv doctor` says what is missing, and `benchenv test` runs it.")
    return 0
