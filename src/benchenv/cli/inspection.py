"""`init`, `doctor` and `plan`."""

from pathlib import Path
from typing import Any

import click

from benchenv.cli import options


@click.command("init")
@click.argument("file", type=options.PATH, default="benchenv.yaml")
@click.option("--force", is_flag=True, help="Replace the file if it exists.")
@options.offline
def init_command(file: Path, force: bool, offline: bool) -> int:
    """Write a commented benchenv.yaml for this site."""
    from benchenv.campaign.init import write_config

    text = write_config(file, force=force)
    click.echo(f"Wrote {file}:")
    click.echo("\n".join(f"  {line}" for line in text.splitlines() if line and not line.lstrip().startswith("#")))
    click.echo("Next: `benchenv doctor` says what is missing, and `benchenv test` runs it.")
    return 0


@click.command("doctor")
@options.config
@options.cells
@options.share
@options.slurm
def doctor_command(**flags: Any) -> int:
    """Say what was found and what is missing. Exits 2 if the plan needs something that is missing."""
    from benchenv.campaign.doctor import examine
    from benchenv.cli.flags import plan_of

    items = examine(plan_of(flags, "test"), offline=flags["offline"])
    width = min(14, max(len(item.name) for item in items))
    for item in items:
        word, colour = ("found", "green") if item.found else ("MISSING", "red") if item.needed else ("absent", "yellow")
        click.echo(f"{click.style(f'{word:<7}', fg=colour)}  {item.name:<{width}}  {item.detail}")
    missing = [item.name for item in items if item.needed and not item.found]
    click.echo(f"\nNot ready: {', '.join(missing)}." if missing else "\nReady: the plan needs nothing that is absent.")
    return 2 if missing else 0


@click.command("plan")
@options.config
@options.cells
@options.share
@options.running
@options.slurm
@options.formats("text", "json")
def plan_command(output_format: str, **flags: Any) -> int:
    """List the cells and runs of `test`, and why any were left out."""
    from benchenv.cli.flags import plan_of
    from benchenv.cli.listing import plan_json, plan_text

    plan = plan_of(flags, "test")
    click.echo(plan_json(plan) if output_format == "json" else plan_text(plan), nl=False)
    return 0


COMMANDS = (init_command, doctor_command, plan_command)
