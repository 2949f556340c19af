"""`benchenv build`."""

from typing import Any

from benchenv.cli.campaign_output import run_and_print
from benchenv.cli.options import BUILDING, CAMPAIGN, CELLS, CONFIG, FILES, SCHEDULER, SHARE, STYLE, takes


@takes(FILES, CONFIG, CELLS, STYLE, SHARE, BUILDING, SCHEDULER, CAMPAIGN)
def command(**values: Any) -> int:
    """Build only. `run` with the same selection tests the result later."""
    return run_and_print("build", **values)
