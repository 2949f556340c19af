"""`benchenv pr`."""

import shlex
from pathlib import Path
from typing import Any

import click

import benchenv
from benchenv import Contribution
from benchenv.base.errors import InputError
from benchenv.cli.check import files_json, findings_text
from benchenv.cli.options import (
    CELLS,
    CONFIG,
    FILES,
    PATH,
    SOURCES,
    STYLE,
    TEXT,
    flag,
    formats,
    option,
    out_folder,
    request_of,
    takes,
)
from benchenv.cli.output import left_out_code
from benchenv.record.store import to_json


@takes(
    FILES,
    out_folder("benchenv-pr", "For the files."),
    option("--record", "DIR", "Results of `benchenv test`, for the description.", PATH),
    flag("--submit", "Run the command, which opens the pull request."),
    option("--update-pr", "N", "Add the files to this open pull request.", click.IntRange(1)),
    option("-m --message", "TEXT", "The title, and the commit message if eb needs one.", TEXT),
    formats("text", "json"),
    CONFIG,
    CELLS,
    STYLE,
    SOURCES,
)
def command(
    out: Path,
    record: Path | None,
    submit: bool,
    update_pr: int | None,
    message: str | None,
    output_format: str,
    **values: Any,
) -> int:
    """Prepare a pull request with the recipes that upstream lacks. Posts nothing without --submit.

    FILES are easyconfigs, patches or folders, and are sent as they are. Selected cells are generated and go with them.
    """
    if submit and values["offline"]:
        raise InputError("--submit needs the network, which --offline forbids")
    config, selection = benchenv.resolve_request(request_of(values))
    results = benchenv.load_record(record) if record else None
    contribution = benchenv.prepare_contribution(
        config,
        selection,
        out=out,
        record=results,
        files=values["files"],
        update_pr=update_pr,
        message=message,
        offline=values["offline"],
    )
    click.echo(_json(contribution) if output_format == "json" else _text(contribution), nl=False)
    if not contribution.argv:
        return 1 if contribution.checked else 3
    if submit and contribution.first:
        raise InputError("--submit is for EasyBuild", fix="For Spack, take the steps under Command.")
    if submit:
        succeeded, output = benchenv.submit_contribution(contribution, config.site)
        click.echo(output, nl=False, err=True)
        if not succeeded:
            return 1
    else:
        click.echo(
            "Nothing was posted." + ("" if contribution.first else " Run that command, or add --submit."), err=True
        )
    return left_out_code(contribution.excluded)


def _text(contribution: Contribution) -> str:
    left_out = [f"{name}: upstream has it" for name in contribution.present]
    left_out += [f"{each.cell}: {each.reason}" for each in contribution.excluded]
    sections = {
        "Patch" if contribution.first else "Diff against the nearest existing easyconfig": contribution.diff,
        "Left out": "\n".join(left_out),
        "Files": "\n".join([*(result.path for result in contribution.checked), *map(str, contribution.patches)])
        or "None: there is nothing to contribute.",
        "Check": findings_text(contribution.checked) if contribution.checked else "",
        "Notes": "\n".join(contribution.notes),
        "Title": contribution.title,
        "Description": contribution.description,
        "Command": f"{contribution.first}\n{shlex.join(contribution.argv)}".lstrip() if contribution.argv else "",
    }
    return "\n".join(f"== {name}\n{text.rstrip()}\n" for name, text in sections.items() if text)


def _json(contribution: Contribution) -> str:
    keys = ("present", "excluded", "title", "description", "diff", "argv", "notes")
    files = {"files": files_json(contribution.checked), "patches": list(map(str, contribution.patches))}
    return to_json(files | {key: getattr(contribution, key) for key in keys})
