"""Read a JSON file that states the version of its format."""

from pathlib import Path
from typing import TypeVar

import msgspec

from benchenv.base.errors import InputError
from benchenv.base.files import decode, read_bytes

S = TypeVar("S", bound=msgspec.Struct)


def load_versioned(path: Path, model: type[S], noun: str, key: str, version: int, limit: int) -> S:
    """The version is read first, so that a file from a newer release is not called damaged."""
    text = decode(read_bytes(path, limit))
    try:
        found = getattr(msgspec.json.decode(text, type=msgspec.defstruct("Versioned", [(key, int)])), key)
        if found != version:
            word = "schema" if key == "schema" else "format"
            cause = f"the {noun} has {word} {found}, and this benchenv reads {word} {version}"
            fix = "A newer release wrote it. Upgrade benchenv." if found > version else "No release has written that."
            raise InputError(cause, place=str(path), fix=fix)
        return msgspec.json.decode(text, type=model)
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"not a benchenv {noun}: {error}", place=str(path)) from None
