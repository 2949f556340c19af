"""`compare`, `baseline` and `tune`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click

from benchenv.cli import options

_results = click.argument("paths", metavar="RESULTS...", nargs=-1, required=True, type=options.SOURCE)
_WHICH = "part of an install's name, easybuild or spack, NAME=VALUE of a sweep, default, a node or a partition"
_only = click.option("--only", multiple=True, type=options.TEXT, metavar="WHICH", help=f"Take only {_WHICH}.")


@click.command("compare")
@click.argument("a", type=options.SOURCE)
@click.argument("b", type=options.SOURCE, required=False)
@options.tolerance
@click.option("--a", "a_only", multiple=True, type=options.TEXT, metavar="WHICH", help=f"Of A, only {_WHICH}.")
@click.option("--b", "b_only", multiple=True, type=options.TEXT, metavar="WHICH", help="The same for B.")
@click.option("--benchmark", multiple=True, metavar="NAME", help="Compare only these.")
@click.option("--metric", type=options.TEXT, metavar="NAME", help="[default: each benchmark's main ones]")
@click.option("--sizes", type=options.TEXT, metavar="MIN:MAX", help="Compare only these sizes, such as 1M:1G.")
@click.option("--allow-skips", is_flag=True, help="Exit 0 and not 3 for what is undecided, unless all of it is.")
@options.formats("text", "json")
@options.config
def compare_command(a: str, b: str | None, output_format: str, **flags: Any) -> int:
    """Judge B against A. Exits 1 if B is slower, and 3 if that is undecided.

    Each is a results folder, a baseline, a log, or a folder of logs that are repeats.
    With no B, --a and --b choose both sides from A.
    """
    from benchenv.base.names import Name
    from benchenv.campaign.comparing import compare
    from benchenv.cli import comparisons
    from benchenv.cli.flags import read_config
    from benchenv.cli.run_flags import listed

    config = read_config(flags)
    found = compare(
        a,
        b,
        tolerance=config.usual_tolerance,
        a_only=_terms(flags, "a_only", "--a"),
        b_only=_terms(flags, "b_only", "--b"),
        benchmarks=listed(flags, "benchmark"),
        metric=flags["metric"] and Name(flags["metric"], "--metric"),
        sizes=flags["sizes"] and Name(flags["sizes"], "--sizes"),
        overlay=config.site.overlay,
    )
    options.emit(comparisons.as_json(found) if output_format == "json" else comparisons.as_text(found))
    decided = any(step.verdict != "undecided" for pair in found.pairs for own in pair.steps.values() for step in own)
    return 0 if found.exit_code == 3 and flags["allow_skips"] and decided else found.exit_code


@click.command("baseline")
@_results
@click.option(
    "--out", type=options.PATH, metavar="FILE", help="[default: the config's baseline, or benchenv-baseline.json]"
)
@_only
@click.option("--force", is_flag=True, help="Save the passed runs of results that failed or were stopped.")
@options.config
def baseline_command(paths: tuple[str, ...], out: Path | None, force: bool, **flags: Any) -> int:
    """Save results, with their spread, to judge later runs against.

    RESULTS are results folders or logs. They replace their like in the file, which keeps the rest.
    """
    from benchenv.base.names import count
    from benchenv.campaign.comparing import write_baseline
    from benchenv.cli.comparisons import saved_text
    from benchenv.cli.flags import read_config
    from benchenv.record.baseline import BASELINE_FILE, load_baseline

    config = read_config(flags)
    out = out or config.baseline or Path(BASELINE_FILE)
    earlier = load_baseline(out).results if out.exists() else ()
    saved = write_baseline(
        paths,
        out,
        only=_terms(flags, "only", "--only"),
        force=force,
        overlay=config.site.overlay,
        warn=lambda text: click.echo(f"Warning: {text}.", err=True),
    )
    options.emit(saved_text(saved, earlier, config.usual_tolerance))
    click.echo(f"Saved {count(len(saved), 'result')} in {out}. Judge later runs with --baseline {out}.", err=True)
    return 0


@click.command("tune")
@_results
@click.option("--out", type=options.PATH, metavar="FILE", help="The tuner's config. [default: nccl_tuner.conf]")
@_only
@click.option("--tolerance", type=options.TEXT, metavar="5%", help="The least gain that is worth a rule. [default: 5%]")
@click.option("--force", is_flag=True, help="Replace a file that benchenv did not write.")
@click.option("--allow-skips", is_flag=True, help="Exit 0 and not 3 if some runs failed or are missing.")
@options.formats("text", "json")
@options.offline
def tune_command(paths: tuple[str, ...], out: Path | None, output_format: str, **flags: Any) -> int:
    """Find the best setting of a sweep for each collective, node count and range of sizes.

    From a sweep of NCCL_ALGO and NCCL_PROTO it writes the config of NCCL's example tuner plugin.
    """
    from benchenv.base.names import Name, count
    from benchenv.base.quantities import read_tolerance
    from benchenv.campaign.comparing import tune, write_tuner
    from benchenv.cli.comparisons import tuning_text
    from benchenv.record.store import to_json
    from benchenv.speed.tuner_file import TUNER_FILE

    tolerance = read_tolerance(Name(flags["tolerance"] or "5%", "--tolerance"))
    tuning = tune(paths, only=_terms(flags, "only", "--only"), tolerance=tolerance)
    file = out or (Path(TUNER_FILE) if tuning.text else None)
    if file:
        write_tuner(tuning, file, force=flags["force"])
    as_data = {"tuned": tuning.tuned, "gaps": tuning.gaps, "rules": tuning.rules}
    options.emit(to_json(as_data) if output_format == "json" else tuning_text(tuning))
    if file:
        click.echo(f"Wrote {file} with {count(len(tuning.rules), 'rule')}.", err=True)
    else:
        click.echo("No tuner file: that takes a sweep of both NCCL_ALGO and NCCL_PROTO over a collective.", err=True)
    if tuning.rules:
        click.echo(f"Confirm the gain: add --tuner LIBRARY --tuner-config {file} to a run, and compare.", err=True)
    return 3 if tuning.gaps and not flags["allow_skips"] else 0


def _terms(flags: Mapping[str, Any], key: str, option: str) -> list[str]:
    from benchenv.base.names import Name

    return [Name(term, option) for term in flags[key]]


COMMANDS = (compare_command, baseline_command, tune_command)
