"""Write docs/record.schema.json from the record's types."""

from pathlib import Path

from benchenv.record.store import record_schema, to_json

(Path(__file__).parents[1] / "docs/record.schema.json").write_text(to_json(record_schema()))
