"""`generate`, `check` and `pr`."""

from pathlib import Path
from typing import Any

import click

from benchenv.cli import options


@click.command("generate")
@options.config
@options.cells
@click.option(
    "--out", type=options.PATH, default=".", show_default=True, metavar="DIR", help="The folder for both trees."
)
@click.option("--check", is_flag=True, help="Write nothing; exit 1 if a file is missing or differs.")
@click.option("--force", is_flag=True, help="Overwrite files that were edited.")
def generate_command(out: Path, check: bool, force: bool, **flags: Any) -> int:
    """Write DIR/easyconfigs/ in upstream's layout, and DIR/spack-repo/ with its spack.yaml.

    With no matrix it starts from the three suites on every generation and accelerator; options narrow that.
    """
    from benchenv.base.names import count
    from benchenv.campaign.generate import generate
    from benchenv.cli.flags import read_flags

    result = generate(*read_flags(flags, "generate"), out=out, check=check, force=force)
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
        click.echo(
            "Run it without --check to update them. An edited file needs --force, and a stale one must be removed.",
            err=True,
        )
        return 1
    # One kind of file, so that the list can be handed to eb.
    click.echo(f"{total} up to date" if check else "\n".join(map(str, result.easyconfigs or result.spack_files)))
    if result.easyconfigs and result.spack_files and not check:
        click.echo(f"For Spack: {result.spack_files[-1]}", err=True)
    return 3 if any(each.unmet for each in result.excluded) else 0


@click.command("check")
@click.argument("files", nargs=-1, type=options.PATH)
@click.option(
    "--matrix", is_flag=True, help="Generate and check the recipes of the config's matrix, in place of FILES."
)
@options.trees
@options.formats("text", "json")
@options.config
def check_command(files: tuple[Path, ...], tree: tuple[Path, ...], output_format: str, **flags: Any) -> int:
    """Hold easyconfigs and Spack packages to upstream's rules, each on its own. A folder stands for those in it.

    Recipes are Python code, and checking one runs it.
    """
    from benchenv.campaign.check_matrix import check_matrix
    from benchenv.check import check_files
    from benchenv.cli.findings import findings_json, findings_text
    from benchenv.cli.flags import read_config

    if bool(files) == flags["matrix"]:
        raise click.UsageError("Name either FILES or --matrix.")
    config = read_config(flags)
    site = config.site
    if files:
        results = check_files(files, trees=tree, robot_paths=site.robot_paths, overlay=site.overlay, spack=site.spack)
    elif not (results := check_matrix(config, tree)):
        click.echo("Upstream's rules apply to none of the cells: they are of the canary, or for host.", err=True)
    click.echo(findings_json(results) if output_format == "json" else findings_text(results), nl=False)
    return 0 if all(result.passed for result in results) else 1


@click.command("pr")
@options.config
@options.cells
@options.trees
@click.option(
    "--out", type=options.PATH, default="benchenv-pr", show_default=True, metavar="DIR", help="For the files."
)
@click.option("--record", type=options.PATH, metavar="DIR", help="Results of `benchenv test`, for the description.")
@click.option("--submit", is_flag=True, help="Run the command, which opens the pull request.")
@options.formats("text", "json")
def pr_command(
    tree: tuple[Path, ...], out: Path, record: Path | None, submit: bool, output_format: str, **flags: Any
) -> int:
    """Prepare a pull request with the easyconfigs that upstream lacks. Posts nothing without --submit."""
    from benchenv.base.errors import InputError
    from benchenv.campaign.contribute import prepare_contribution, submit_contribution
    from benchenv.cli.findings import contribution_json, contribution_text
    from benchenv.cli.flags import read_flags
    from benchenv.record.store import load_record

    if submit and flags["offline"]:
        raise InputError("--submit needs the network, which --offline forbids")
    config, selection = read_flags(flags, "pr")
    results = load_record(record) if record else None
    contribution = prepare_contribution(config, selection, out=out, trees=tree, record=results)
    click.echo(
        contribution_json(contribution) if output_format == "json" else contribution_text(contribution), nl=False
    )
    if not contribution.argv:
        return 1 if contribution.checked else 3
    if submit and contribution.first:
        raise InputError("--submit is for EasyBuild", fix="For Spack, take the steps under Command.")
    if submit:
        succeeded, output = submit_contribution(contribution, config.site)
        click.echo(output, nl=False, err=True)
        if not succeeded:
            return 1
    else:
        click.echo("Nothing was posted." + " Run that command, or add --submit." * (not contribution.first), err=True)
    return 3 if any(each.unmet for each in contribution.excluded) else 0


COMMANDS = (generate_command, check_command, pr_command)
