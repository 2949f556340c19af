"""The errors that a user can fix. The command prints them without a traceback and exits 2."""


class BenchenvError(Exception):
    """An error with its cause, the place where it was found (such as a file or an option), and the fix."""

    def __init__(self, cause: str, *, place: str = "", fix: str = "") -> None:
        self.cause = cause
        self.place = place
        self.fix = fix
        super().__init__((f"{place}: " if place else "") + cause + (f"\n{fix}" if fix else ""))


class InputError(BenchenvError, ValueError):
    """A config, option, file or folder cannot be used as given."""


class ToolError(BenchenvError):
    """An external program is missing or does not work."""
