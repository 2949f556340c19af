"""Bash scripts in which every value stays a value."""

import shlex
from collections.abc import Iterable, Mapping


def exports(env: Mapping[str, str]) -> list[str]:
    return [f"export {name}={shlex.quote(value)}" for name, value in env.items()]


def script(purpose: str, setup: Iterable[str], argv: Iterable[str]) -> str:
    comment = "".join(char if char.isprintable() else " " for char in purpose)
    return "\n".join(["#!/usr/bin/env bash", f"# {comment}", "set -e", *setup, f"exec {shlex.join(argv)}", ""])
