"""Bash scripts in which every value stays a value."""

import re
import shlex
from collections.abc import Iterable, Mapping

from benchenv.base.errors import InputError


def require_plain(path: str, what: str, fix: str) -> None:
    """EasyBuild and make put paths into shell commands unquoted."""
    if re.search(r"[^\w@%+=,./-]", path):
        raise InputError(f"{what} holds a space or a character that is special to the shell: {path}", fix=fix)


def exports(env: Mapping[str, str]) -> list[str]:
    return [f"export {name}={shlex.quote(value)}" for name, value in env.items()]


def script(purpose: str, setup: Iterable[str], argv: Iterable[str]) -> str:
    comment = "".join(char if char.isprintable() else " " for char in purpose)
    return "\n".join(["#!/usr/bin/env bash", f"# {comment}", "set -e", *setup, f"exec {shlex.join(argv)}", ""])
