"""`schema` and `completion`: help for editors and shells."""

import click

from benchenv.cli import options


@click.command("schema")
@click.argument(
    "kind", type=click.Choice(("config", "record", "lock", "baseline"), case_sensitive=False), default="config"
)
@options.offline
def schema_command(kind: str, offline: bool) -> int:
    """Print the JSON Schema of the config, or of a file that benchenv writes."""
    from benchenv.campaign.schemas import schemas
    from benchenv.record.store import to_json

    options.emit(to_json(schemas()[kind]))
    return 0


@click.command("completion")
@click.argument("shell", type=click.Choice(("bash", "zsh", "fish"), case_sensitive=False))
@options.offline
def completion_command(shell: str, offline: bool) -> int:
    """Print the script that completes commands, options and names. For bash: eval "$(benchenv completion bash)"."""
    from click.shell_completion import get_completion_class

    completion = get_completion_class(shell)
    assert completion
    click.echo(
        completion(click.get_current_context().find_root().command, {}, "benchenv", "_BENCHENV_COMPLETE").source()
    )
    return 0


COMMANDS = (schema_command, completion_command)
