"""Check the values that a Python program passes in, so that a wrong one is refused before anything runs."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import fields
from typing import Any

import msgspec

from benchenv.base.errors import InputError


def checked(name: str, value: object, kind: Any) -> Any:
    """Return `value` as the type `kind`, or raise an InputError that names the argument."""
    try:
        return msgspec.convert(value, kind, dec_hook=lambda path_type, text: path_type(text))
    except msgspec.ValidationError as error:
        raise InputError(str(error), place=name) from None


def check_fields(request: Any) -> None:
    """Check each field of a frozen dataclass. One value stands for a sequence of one, and a path may be text."""
    for each in fields(request):
        if (value := getattr(request, each.name)) is each.default:
            continue
        if each.default != ():
            value = checked(each.name, _path_as_text(value), each.type)
        elif value is None:
            value = ()
        else:
            items = value if isinstance(value, Iterable) and not isinstance(value, str | Mapping) else [value]
            value = tuple(checked(each.name, [*map(_path_as_text, items)], each.type))
        object.__setattr__(request, each.name, value)


def _path_as_text(value: object) -> object:
    return os.fspath(value) if isinstance(value, os.PathLike) else value
