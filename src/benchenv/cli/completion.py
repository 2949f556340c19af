"""`benchenv completion`."""

import click
from click.shell_completion import get_completion_class

from benchenv.cli.options import OFFLINE, argument, choice, takes


@takes(argument("shell", choice("bash", "zsh", "fish")), OFFLINE)
def command(shell: str, offline: bool) -> int:
    """Print the script that completes commands, options and names. For bash: eval "$(benchenv completion bash)"."""
    completion, root = get_completion_class(shell), click.get_current_context().find_root().command
    assert completion
    click.echo(completion(root, {}, "benchenv", "_BENCHENV_COMPLETE").source())
    return 0
