"""Digests that users have stored. They must stay the same when a class is renamed, moved or given more fields."""

from collections.abc import Sequence

import msgspec

from benchenv.base.files import sha256


class _Verbatim(str):
    def __repr__(self) -> str:
        return str(self)


def digest_of(value: object) -> str:
    """The sha256 of a value's repr. The value may hold only Python's own types, paths, and what `pinned` returns."""
    return sha256(repr(value).encode(errors="replace"))


def pinned(struct: msgspec.Struct, name: str, first_fields: Sequence[str]) -> object:
    """A stand-in for a struct, with the repr that the struct had in its first release.

    A field that is not in `first_fields` is included only if it differs from its default.
    """
    added = [each.name for each in msgspec.structs.fields(struct) if getattr(struct, each.name) != each.default]
    names = dict.fromkeys([*first_fields, *added])
    return _Verbatim(f"{name}({', '.join(f'{field}={getattr(struct, field)!r}' for field in names)})")
