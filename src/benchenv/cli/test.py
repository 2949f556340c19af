"""`benchenv test`."""

from typing import Any

from benchenv.cli.campaign_output import run_and_print
from benchenv.cli.options import (
    BUILDING,
    CAMPAIGN,
    CELLS,
    CONFIG,
    FILES,
    FROM_PR,
    RUNNING,
    SCHEDULER,
    SHARE,
    STYLE,
    UPLOAD,
    flag,
    takes,
)

CHECK = flag("--check/--no-check", "Check the easyconfigs by upstream's rules. [default: on]", default=True)


@takes(FILES, CONFIG, CHECK, CELLS, STYLE, SHARE, BUILDING, RUNNING, SCHEDULER, CAMPAIGN, FROM_PR, UPLOAD)
def command(**values: Any) -> int:
    """Generate, check, build, run and report: the main job.

    With no config and no --suite, it tests what this host can do and downloads nothing.
    Easyconfig FILES take the place of the matrix. They are code, so read them first.
    """
    return run_and_print("test", **values)
