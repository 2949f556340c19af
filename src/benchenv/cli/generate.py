"""`benchenv generate`."""

from pathlib import Path
from typing import Any

import click

import benchenv
from benchenv.base.names import count
from benchenv.cli.options import CELLS, CONFIG, SOURCES, STYLE, flag, out_folder, request_of, takes
from benchenv.cli.output import left_out_code


@takes(
    out_folder(".", "The folder for both trees."),
    flag("--check", "Write nothing; exit 1 if a file is missing or differs."),
    flag("--force", "Overwrite files that were edited."),
    CONFIG,
    CELLS,
    STYLE,
    SOURCES,
)
def command(out: Path, check: bool, force: bool, **values: Any) -> int:
    """Write DIR/easyconfigs/ in upstream's layout, and DIR/spack-repo/ with its spack.yaml.

    With no matrix it starts from the three suites on every generation and accelerator; options narrow that.
    """
    config, selection = benchenv.resolve_request(request_of(values))
    result = benchenv.generate(config, selection, out=out, check=check, force=force, offline=values["offline"])
    for each in result.excluded:
        click.echo(f"Left out: {each.cell}: {each.reason}", err=True)
    for note in result.notes:
        click.echo(f"Note: {note}", err=True)
    total = count(len(result.easyconfigs), "easyconfig")
    total += f" and {count(len(result.spack_files), 'Spack file')}" if result.spack_files else ""
    stale = [f"stale: {path}" for path in result.stale]
    if check and (result.changed or stale):
        changed = [f"{'differs' if path.exists() else 'missing'}: {path}" for path in result.changed]
        click.echo("\n".join(changed + stale))
        fix = "Run it without --check to update them. An edited file needs --force, and a stale one must be removed."
        click.echo(fix, err=True)
        return 1
    # List the easyconfigs or the Spack files, never both, so that the list can be passed to eb.
    click.echo(f"{total} up to date" if check else "\n".join(map(str, result.easyconfigs or result.spack_files)))
    if result.easyconfigs and result.spack_files and not check:
        click.echo(f"For Spack: {result.spack_files[-1]}", err=True)
    return left_out_code(result.excluded)
