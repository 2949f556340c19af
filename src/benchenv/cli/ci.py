"""`matrix`."""

from typing import Any

import click

from benchenv.cli import options

_PASSED_ON = ("suite", "version", "toolchain", "accel", "gpu_arch", "manager")


@click.command("matrix")
@options.formats("github", "gitlab")
@options.config
@options.cells
@options.cell
@click.option("--shards", type=click.IntRange(1), metavar="N", help="At most N jobs. [default: one for each cell]")
@click.option("--changed-since", type=options.TEXT, metavar="REF", help="Only what has changed since this git commit.")
def matrix_command(output_format: Any, shards: int | None, changed_since: str | None, **flags: Any) -> int:
    """Print the CI jobs: a matrix for GitHub Actions, or a child pipeline for GitLab.

    Cells are packed into shards where there are more than the service allows.
    Exits 3 if something that the matrix lists has no cell.
    """
    from benchenv.base.names import count
    from benchenv.campaign import changes, ci_matrix
    from benchenv.campaign.expectations import require_known_installs
    from benchenv.cli.flags import config_file, read_flags
    from benchenv.config import load_config
    from benchenv.plan.cells import Selection
    from benchenv.plan.jobs import work_of

    config, selection = read_flags(flags, "test")
    if file := config_file(flags):
        require_known_installs(config.thresholds, (load_config(file), Selection()), (config, selection))
    unmet = ci_matrix.unmet_combinations(config, selection)
    for left in unmet:
        click.echo(f"Left out: {left.cell}: {left.reason}", err=True)
    work = work_of(config, selection)
    if changed_since:
        reasons = changes.changed_since(changed_since, config, file, selection)
        total, work = len(work), [each for each in work if each.name in reasons]
        for each in work:
            click.echo(f"{each.name}: {reasons[each.name]}", err=True)
        click.echo(f"{len(work)} of {count(total, 'cell')} changed since {changed_since}.", err=True)
    args = [f"--config={flags['config']}"] if flags["config"] else []
    args += [f"--{name.replace('_', '-')}={value}" for name in _PASSED_ON for value in flags[name]]
    options.emit(ci_matrix.render_matrix(work, config, output_format, shards, args))
    return 3 if unmet else 0


COMMANDS = (matrix_command,)
