"""`benchenv schema`."""

import benchenv
from benchenv.cli.options import OFFLINE, argument, choice, takes
from benchenv.cli.output import emit
from benchenv.record.store import to_json


@takes(argument("kind", choice("config", "record", "lock", "baseline"), default="config"), OFFLINE)
def command(kind: str, offline: bool) -> int:
    """Print the JSON Schema of the config, or of a file that benchenv writes."""
    emit(to_json(benchenv.schemas()[kind]))
    return 0
