"""Carry out `test`, `build` or `run`, and print the outcome."""

from typing import Any

import click

import benchenv
from benchenv.cli.options import announce_config
from benchenv.cli.output import show
from benchenv.cli.progress import open_progress
from benchenv.record.model import Command
from benchenv.report.terminal import summary


def run_and_print(command: Command, dry_run: bool, **values: Any) -> int:
    request = benchenv.CampaignRequest(command=command, **values)
    if not request.resume:
        announce_config(request.config)
    if dry_run:
        plan, scripts = benchenv.dry_run(request)
        click.echo("\n".join(scripts).encode(errors="surrogateescape"), nl=False)
        for reason in dict.fromkeys(spec.skip for specs in plan.runs.values() for spec in specs if spec.skip):
            click.echo(f"Some runs would be skipped: {reason}", err=True)
        return 0 if scripts else 3
    with open_progress() as progress:
        record = benchenv.run_campaign(request, progress=progress)
    show(summary(record, request.out))
    return benchenv.verdict(record).exit_code
