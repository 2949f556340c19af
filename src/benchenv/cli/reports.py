"""`report`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from benchenv.cli import options

if TYPE_CHECKING:
    from benchenv.record.model import Record


@click.command("report")
@click.argument("paths", metavar="DIR...", nargs=-1, required=True, type=options.TEXT)
@options.formats("markdown", "easybuild", "junit", "html", "json", "csv")
@click.option("--out", type=options.PATH, metavar="FILE", help="Write it there and not to stdout.")
@click.option("--plots", type=options.PATH, metavar="DIR", help="Also write each plot as a file there.")
@click.option(
    "--plot-format", type=click.Choice(("svg", "png"), case_sensitive=False), default="svg", show_default=True
)
@click.option("--latest", is_flag=True, help="Count only the newest result of each install. The rest make the trend.")
@click.option("-c", "--config", type=options.PATH, metavar="FILE", help="Also judge by its thresholds and baseline.")
@options.judging
@click.option("--user", type=options.TEXT, metavar="NAME", help="For easybuild. [default: EasyBuild's github-user]")
@options.offline
def report_command(paths: tuple[str, ...], output_format: Any, out: Path | None, **flags: Any) -> int:
    """Render or merge records. Exits with their verdict.

    Each DIR is a results folder, a log, or a folder of logs that are repeats.
    The easybuild format prints a comment for a pull request, and writes the full report beside the first record.
    """
    from benchenv.base.files import write_atomically
    from benchenv.campaign.reporting import read_results
    from benchenv.cli.flags import with_judging
    from benchenv.config import Config, load_config
    from benchenv.record.verdict import verdict
    from benchenv.report import render_report

    config = with_judging(load_config(flags["config"]) if flags["config"] else Config(), flags)
    results = read_results(*paths, latest=flags["latest"], config=config)
    record = results.record
    if out and any(out.resolve() in (path.resolve(), path.resolve() / "record.json") for path in map(Path, paths)):
        raise click.UsageError(f"--out {out} would replace what the report is made from")
    if output_format == "easybuild":
        record = _for_easybuild(record, Path(paths[0]), flags["user"])
    text = render_report(record, output_format, history=results.history)
    if out:
        write_atomically(out, text)
        click.echo(f"Wrote {out}", err=True)
    else:
        options.emit(text)
    if flags["plots"]:
        from benchenv.report.plots import plot_files

        files = plot_files(record, results.history, flags["plot_format"])
        for name, data in files.items():
            write_atomically(flags["plots"] / name, data)
        click.echo(f"Wrote the plots ({len(files)}) to {flags['plots']}", err=True)
    return verdict(record).exit_code


def _for_easybuild(record: "Record", path: Path, user: str | None) -> "Record":
    from msgspec.structs import replace

    from benchenv.base.errors import InputError
    from benchenv.base.files import write_atomically
    from benchenv.report import EASYBUILD_FILE, render_report

    if not record.host.name or any(part.host is None for part in record.parts):
        raise InputError("a test report needs records, and plain logs show no build", place="--format easybuild")
    record = replace(record, github_user=user or record.github_user)
    full = (path if path.is_dir() else path.parent) / EASYBUILD_FILE
    write_atomically(full, render_report(record, "easybuild-full"))
    click.echo(f"Wrote the full report to {full}", err=True)
    if not record.github_user:
        click.echo("Your GitHub name is not known: add --user NAME.", err=True)
    return record


COMMANDS = (report_command,)
