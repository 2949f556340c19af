"""`parse` and `diagnose`."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from benchenv.cli import options

if TYPE_CHECKING:
    from benchenv.base.errors import InputError
    from benchenv.parse import Log

_logs = click.argument("logs", metavar="LOG...", nargs=-1, type=options.SOURCE)


@click.command("parse")
@_logs
@options.formats("text", "json", "csv")
@options.config
def parse_command(output_format: str, **flags: Any) -> int:
    """Read the tables in logs of OSU, nccl-tests and rccl-tests.

    A LOG is a file, which may be compressed, a folder, or - for stdin, which is the default.
    It judges nothing, so a failed run exits 0 too: `diagnose` exits 1 for it.
    """
    from benchenv.base.errors import InputError
    from benchenv.cli import tables
    from benchenv.judge import diagnose

    logs, errors = _read(flags)
    for log in logs:
        if not (log.tables or log.network) and (log.name in flags["logs"] or len(logs) == 1):
            found = [finding.cause for finding in diagnose(log) if finding.severity == "error"]
            fix = f"It shows a failure ({found[0]}): `benchenv diagnose` explains it." if found else ""
            errors.append(InputError("the log holds no table", place=log.name, fix=fix))
    if any(log.tables or log.network for log in logs):
        render = {"text": tables.as_text, "json": tables.as_json, "csv": tables.as_csv}[output_format]
        options.emit(render(logs))
        for line in tables.losses(logs):
            click.echo(line, err=True)
    elif not errors:
        errors.append(InputError("none of the logs holds a table", fix="`benchenv diagnose` says why."))
    return _report(errors)


@click.command("diagnose")
@_logs
@options.formats("text", "json")
@click.option("--args", metavar='"..."', help="The options that OSU was given, which its output does not show.")
@options.config
def diagnose_command(output_format: str, args: str | None, **flags: Any) -> int:
    """Name the cause of a failed build or run, and its remedy.

    A LOG is a file, which may be compressed, a folder, or - for stdin, which is the default.
    Exits 1 if a log shows an error, also one of a run that exited 0.
    """
    from benchenv.base.yamlfile import split_words
    from benchenv.cli.diagnoses import as_json, as_text
    from benchenv.judge import diagnose

    words = None if args is None else split_words(args, "--args")
    logs, errors = _read(flags)
    results = [(log, diagnose(log, words)) for log in logs]
    if results:
        options.emit(as_json(results) if output_format == "json" else as_text(results))
    return _report(errors) or int(any(each.severity == "error" for _, findings in results for each in findings))


def _read(flags: Mapping[str, Any]) -> tuple[list[Log], list[InputError]]:
    from benchenv.base.errors import InputError
    from benchenv.campaign.logs import STDIN, each_log
    from benchenv.catalog.causes import load_causes
    from benchenv.cli.flags import read_config
    from benchenv.report.wording import one_line

    others: list[Path] = []
    results = list(each_log(flags["logs"] or [STDIN], load_causes(read_config(flags).site.overlay), others))
    if others:
        names = ", ".join(map(str, others[:10])) + (f" and {len(others) - 10} more" if len(others) > 10 else "")
        click.echo(one_line(f"Passed over as empty or no log: {names}"), err=True)
    errors = [each for each in results if isinstance(each, InputError)]
    return [each for each in results if not isinstance(each, InputError)], errors


def _report(errors: list[InputError]) -> int:
    for error in errors:
        click.echo(f"Error: {error}", err=True)
    return 2 if errors else 0


COMMANDS = (parse_command, diagnose_command)
