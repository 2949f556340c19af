"""Write Bash scripts with every value quoted, so that none is run as code."""

import re
import shlex
from collections.abc import Iterable, Mapping

from benchenv.base.errors import InputError


def require_plain(path: str, what: str, fix: str) -> None:
    """Refuse a path with spaces or shell characters: EasyBuild and make put paths into shell commands unquoted."""
    if re.search(r"[^\w@%+=,./-]", path):
        raise InputError(f"{what} holds a space or a character that is special to the shell: {path}", fix=fix)


def exports(env: Mapping[str, str]) -> list[str]:
    return [f"export {name}={shlex.quote(value)}" for name, value in env.items()]


def comment(text: str) -> str:
    return "".join(char if char.isprintable() else " " for char in text)


def script(purpose: str, setup: Iterable[str], argv: Iterable[str], directives: Iterable[str] = ()) -> str:
    head = ["#!/usr/bin/env bash", f"# {comment(purpose)}", *(f"#SBATCH {each}" for each in directives)]
    return "\n".join([*head, "set -e", *setup, f"exec {shlex.join(argv)}", ""])
