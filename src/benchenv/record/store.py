"""Read and write `record.json`."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from benchenv.base.files import write_atomically
from benchenv.record.model import SCHEMA, Record, Row
from benchenv.record.versioned import load_versioned

S = TypeVar("S", bound=msgspec.Struct)

RECORD_FILE = "record.json"
MAX_BYTES = 2**30

# These fields hold only benchenv's own words. They are not redacted, so a secret such as "passed" cannot change them.
_VOCABULARY = frozenset(
    {"status", "check", "state", "severity", "cause", "stage", "origin", "buffers", "command", "accel", "suite"}
    | {"benchmark", "better", "scheduler", "manager", "validation", "layout", "named_by", "against", "kind", "metric"}
)


def to_json(value: Any) -> str:
    return msgspec.json.format(msgspec.json.encode(value), indent=2).decode() + "\n"


def save_record(record: Record, folder: Path, *, durable: bool = False) -> None:
    write_atomically(folder / RECORD_FILE, to_json(record), durable=durable)


def load_record(path: str | os.PathLike[str]) -> Record:
    """Read a record from its file or its folder."""
    file = Path(path) / RECORD_FILE if Path(path).is_dir() else Path(path)
    return load_versioned(file, Record, "record", "schema", SCHEMA, MAX_BYTES)


def cleaned(entry: S, redact: Callable[[str], str]) -> S:
    """A copy with its free text redacted and made valid Unicode."""

    def visit(value: Any) -> Any:
        if isinstance(value, str):
            return redact(value).encode(errors="replace").decode()
        # A row without labels has only numbers, and a large record has millions of them.
        if isinstance(value, Row) and not value.labels:
            return value
        if isinstance(value, tuple):
            return tuple(map(visit, value))
        if isinstance(value, dict):
            return {key: visit(item) for key, item in value.items()}
        return cleaned(value, redact) if isinstance(value, msgspec.Struct) else value

    fields = msgspec.structs.asdict(entry)
    changes = {name: visit(value) for name, value in fields.items() if value and name not in _VOCABULARY}
    return msgspec.structs.replace(entry, **changes)
