"""`generate`."""

from pathlib import Path
from typing import Any

import click

from benchenv.cli import options


@click.command("generate")
@options.config
@options.cells
@click.option("--out", type=options.PATH, default=".", show_default=True, metavar="DIR", help="Write DIR/easyconfigs/.")
@click.option("--check", is_flag=True, help="Write nothing; exit 1 if a file is missing or differs.")
@click.option("--force", is_flag=True, help="Overwrite files that were edited.")
def generate_command(out: Path, check: bool, force: bool, **flags: Any) -> int:
    """Write easyconfigs in upstream's layout.

    With no matrix it starts from the three suites on every generation and accelerator; options narrow that.
    """
    from benchenv.base.names import count
    from benchenv.campaign.generate import generate
    from benchenv.cli.flags import read_flags

    result = generate(*read_flags(flags, "generate"), out=out, check=check, force=force)
    for each in result.excluded:
        click.echo(f"Left out: {each.cell}: {each.reason}", err=True)
    total = count(len(result.easyconfigs), "easyconfig")
    if check and result.changed:
        click.echo("\n".join(f"{'differs' if path.exists() else 'missing'}: {path}" for path in result.changed))
        click.echo("Run the same command without --check to bring them up to date.", err=True)
        return 1
    click.echo(f"{total} up to date" if check else "\n".join(map(str, result.easyconfigs)))
    return 3 if any(each.unmet for each in result.excluded) else 0


COMMANDS = (generate_command,)
