"""`benchenv tune`."""

from pathlib import Path
from typing import Any

import click

import benchenv
from benchenv import Tuning
from benchenv.base.names import Name, count
from benchenv.base.quantities import Sizes, read_tolerance
from benchenv.cli.options import OFFLINE, ONLY, PATH, RESULTS, TEXT, flag, formats, option, takes
from benchenv.cli.output import emit, grid, lines_text
from benchenv.record.series import key_text, setting_text
from benchenv.record.store import to_json


@takes(
    RESULTS,
    option("--out", "FILE", "The tuner's config. [default: nccl_tuner.conf]", PATH),
    ONLY,
    option("--tolerance", "5%", "The least gain that is worth a rule. [default: 5%]", TEXT),
    flag("--force", "Replace a file that benchenv did not write."),
    flag("--allow-skips", "Exit 0 and not 3 if some runs failed or are missing."),
    formats("text", "json"),
    OFFLINE,
)
def command(paths: tuple[str, ...], out: Path | None, only: tuple[str, ...], output_format: str, **values: Any) -> int:
    """Find the best setting of a sweep for each collective, node count and range of sizes.

    From a sweep of NCCL_ALGO and NCCL_PROTO it writes the config of NCCL's example tuner plugin.
    """
    tolerance = read_tolerance(Name(values["tolerance"] or "5%", "--tolerance"))
    tuning = benchenv.tune(paths, only=[Name(term, "--only") for term in only], tolerance=tolerance)
    file = out or (Path("nccl_tuner.conf") if tuning.text else None)
    if file:
        benchenv.write_tuner(tuning, file, force=values["force"])
    as_data = {"tuned": tuning.tuned, "gaps": tuning.gaps, "rules": tuning.rules}
    emit(to_json(as_data) if output_format == "json" else _text(tuning))
    if file:
        click.echo(f"Wrote {file} with {count(len(tuning.rules), 'rule')}.", err=True)
    else:
        click.echo("No tuner file: that takes a sweep of both NCCL_ALGO and NCCL_PROTO over a collective.", err=True)
    if tuning.rules:
        click.echo(f"Confirm the gain: add --tuner LIBRARY --tuner-config {file} to a run, and compare.", err=True)
    return 3 if tuning.gaps and not values["allow_skips"] else 0


def _text(tuning: Tuning) -> str:
    lines = []
    for each in tuning.tuned:
        rows = [["sizes", "speed over default", "best"]]
        for choice in each.choices:
            sizes = "" if choice.first is None else str(Sizes(choice.first, choice.last)).removeprefix("from ")
            gains = " to ".join(dict.fromkeys(f"{gain:.2f}" for gain in choice.gains)) if choice.setting else ""
            rows.append(
                [sizes, gains, setting_text(choice.setting) or "the default: no gain beyond noise and tolerance"]
            )
        lines += [f"{key_text(each.key)} of {each.install} {each.place}".strip(), *grid(rows), ""]
    return lines_text([*lines, *(f"Incomplete: {gap}" for gap in tuning.gaps)])
