"""`report`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from benchenv.cli import options

if TYPE_CHECKING:
    from benchenv.record.model import Record


@click.command("report")
@click.argument("paths", metavar="DIR...", nargs=-1, required=True, type=options.SOURCE)
@options.formats("markdown", "summary", "easybuild", "junit", "html", "json", "csv")
@click.option("--out", type=options.PATH, metavar="FILE", help="Write it there and not to stdout.")
@click.option("--into", type=options.PATH, metavar="DIR", help="Write junit.xml, summary.md and report.html there.")
@click.option(
    "--plan", type=options.PATH, metavar="FILE", help="The JSON of `matrix` or `plan`. Each cell needs a record."
)
@click.option("--builds-only", is_flag=True, help="With --plan: a record of `build` is enough.")
@click.option("--partial", is_flag=True, help="Do not fail for planned cells that have no record.")
@click.option("--plots", type=options.PATH, metavar="DIR", help="Also write each plot as a file there.")
@click.option("--plot-format", type=click.Choice(("svg", "png"), case_sensitive=False), help="[default: svg]")
@click.option(
    "--latest", is_flag=True, help="Count only the newest result of each build and run. The rest make the trend."
)
@click.option("-c", "--config", type=options.PATH, metavar="FILE", help="Also judge by its thresholds and baseline.")
@options.judging
@click.option("--user", type=options.TEXT, metavar="NAME", help="For easybuild. [default: EasyBuild's github-user]")
@options.offline
def report_command(paths: tuple[str, ...], output_format: Any, out: Path | None, **flags: Any) -> int:
    """Render or merge records. Exits with their verdict.

    Each DIR is a results folder, a folder of such folders, a log, or a folder of logs that are repeats.
    The easybuild format prints a comment for a pull request, and writes the full report beside the first record.
    """
    from benchenv.base.files import write_atomically
    from benchenv.campaign.reporting import load_planned, read_results
    from benchenv.cli.flags import with_judging
    from benchenv.config import Config, load_config
    from benchenv.record.verdict import verdict
    from benchenv.report import MERGED_FILES, render_report
    from benchenv.report.wording import one_line

    if flags["plot_format"] and not flags["plots"]:
        raise click.UsageError("--plot-format needs --plots DIR")
    config = with_judging(load_config(flags["config"]) if flags["config"] else Config(), flags)
    planned, built = load_planned(flags["plan"]) if flags["plan"] else (None, [])
    choices = {name: flags[name] for name in ("latest", "partial", "builds_only")}
    results = read_results(*paths, config=config, planned=planned, built=built, **choices)
    record = results.record
    inputs = [*map(Path, paths), *filter(None, [config.baseline, flags["config"], flags["plan"]])]
    if out and (out.name == "record.json" or any(out.resolve() == path.resolve() for path in inputs)) and out.exists():
        raise click.UsageError(f"--out {out} would replace what the report is made from")
    if output_format == "easybuild":
        record = _for_easybuild(record, Path(paths[0]), flags["user"])
    into = flags["into"]
    if into and (into / "record.json").exists():
        raise click.UsageError(f"--into {into} would replace the reports of the record there")
    targets = {into / name: kind for name, kind in MERGED_FILES.items()} if into else {}
    for file, kind in (targets | ({out: output_format} if out else {})).items():
        write_atomically(file, render_report(record, kind, history=results.history))
        click.echo(f"Wrote {file}", err=True)
    if into:
        click.echo(one_line(f"{verdict(record).word}: {verdict(record).reason}"))
        for note in record.notes:
            click.echo(one_line(f"Note: {note}"), err=True)
    elif not out:
        options.emit(render_report(record, output_format, history=results.history))
    if flags["plots"]:
        from benchenv.report.plots import plot_files

        files = plot_files(record, results.history, flags["plot_format"] or "svg")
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
