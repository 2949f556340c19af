"""The JSON Schemas of the files that benchenv reads and writes."""

from typing import Any

import msgspec

from benchenv.catalog import load_catalog
from benchenv.config.schema import config_schema
from benchenv.record.baseline import Baseline
from benchenv.record.lock import Lock
from benchenv.record.model import Record


def schemas() -> dict[str, dict[str, Any]]:
    draft = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    written = {model.__name__.lower(): draft | msgspec.json.schema(model) for model in (Record, Lock, Baseline)}
    return {"config": config_schema(load_catalog()), **written}
