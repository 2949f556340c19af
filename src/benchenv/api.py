"""Typed requests, and the functions that carry them out. __init__.pyi lists the whole public API."""

import dataclasses
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchenv.base.files import absolute, explained
from benchenv.campaign.options import CampaignOptions, NextRound, Progress
from benchenv.campaign.resume import load_resume_file
from benchenv.plan.from_request import plan_request
from benchenv.plan.model import Plan
from benchenv.plan.request import PlanRequest
from benchenv.record.lock import LOCK_FILE
from benchenv.record.model import Command, Record

# These fields say how one call waits and ends, so they are not stored for --resume.
_NOT_STORED = ("command", "out", "resume", "detach")
# With no option but these, --resume takes all the others from the first call.
_MAY_CHANGE: tuple[str, ...] = ("allow_skips", "offline", "baseline", "tolerance")
_MAY_CHANGE += ("max_jobs", "queue_timeout", "account", "qos", "reservation", "slurm_option")


@dataclass(frozen=True, kw_only=True)
class CampaignRequest(PlanRequest, CampaignOptions):
    """All that `benchenv test`, `build` or `run` is asked: the fields of PlanRequest and of CampaignOptions."""

    #: Use ./benchenv.lock, unless `lock_file` names another lock.
    locked: bool = False


def run_campaign(
    request: CampaignRequest, *, progress: Progress | None = None, next_round: NextRound | None = None
) -> Record:
    """Do what `benchenv test`, `build` or `run` does. To resume, a request needs only `out` and `resume`."""
    with _completed(request) as whole:
        plan = plan_request(whole, whole.command)
        # Examining an install while the loop is imported saves 100 ms.
        plan.look_ahead()
        from benchenv.campaign.loop import run_plan

        return run_plan(plan, whole, progress=progress, next_round=next_round, invocation=_invocation(whole))


def dry_run(request: CampaignRequest) -> tuple[Plan, list[str]]:
    """The plan of a request, and the scripts that `run_campaign` would run. Nothing is built, submitted or written."""
    from benchenv.campaign.dry_run import dry_run_scripts

    with _completed(request) as whole:
        plan = plan_request(whole, whole.command)
        return plan, dry_run_scripts(plan, whole)


def execute(
    plan: Plan,
    out: Path,
    command: Command = "test",
    *,
    offline: bool = False,
    robot: bool = False,
    rebuild: bool = False,
    check: bool = True,
    allow_skips: bool = False,
    progress: Progress | None = None,
    detach: bool = False,
    resume: bool = False,
    invocation: Mapping[str, Any] | None = None,
    lock: Path | None = None,
) -> Record:
    """`run_plan`, with the fields of CampaignOptions as arguments."""
    from benchenv.campaign.loop import run_plan

    switches = {"offline": offline, "robot": robot, "rebuild": rebuild, "check": check, "allow_skips": allow_skips}
    switches |= {"detach": detach, "resume": resume}
    options = CampaignOptions(command, out, lock_file=lock, **{name: bool(value) for name, value in switches.items()})
    return run_plan(plan, options, progress=progress, invocation=invocation)


@contextmanager
def _completed(request: CampaignRequest) -> Iterator[CampaignRequest]:
    """Fill in what a request implies. A bare --resume gets the first call's options, and its working folder."""
    here, request = Path.cwd(), dataclasses.replace(request, out=absolute(request.out))
    saved, given = load_resume_file(request.out) if request.resume else None, _given(request)
    submits = request.detach
    if saved and (first := saved.invocation) and given.keys() <= {*_MAY_CHANGE}:
        submits = submits or saved.cluster is not None
        stored = _convert_text(first["flags"], _from_json_text)
        given |= {"baseline": absolute(request.baseline)} if request.baseline else {}
        request = dataclasses.replace(request, command=first["command"], **stored | given)
        with explained("go to the folder of the first call", there := Path(_from_json_text(first["folder"]))):
            os.chdir(there)
    lock_file = request.lock_file or (Path(LOCK_FILE) if request.locked else None)
    scheduler = request.scheduler or ("slurm" if submits else None)
    try:
        yield dataclasses.replace(request, lock_file=lock_file, scheduler=scheduler)
    finally:
        os.chdir(here)


def _given(request: CampaignRequest) -> dict[str, Any]:
    names = [each.name for each in dataclasses.fields(request) if getattr(request, each.name) != each.default]
    return {name: getattr(request, name) for name in names if name not in _NOT_STORED}


def _invocation(request: CampaignRequest) -> dict[str, Any]:
    """The request as resume.json keeps it. Every later release must read these keys."""
    flags = _convert_text(_given(request), _to_json_text)
    return {"command": request.command, "folder": _to_json_text(Path.cwd()), "flags": flags}


def _convert_text(value: Any, convert: Callable[[Any], str]) -> Any:
    if isinstance(value, dict):
        return {key: _convert_text(each, convert) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return tuple(_convert_text(each, convert) for each in value)
    return convert(value) if isinstance(value, str | Path) else value


def _to_json_text(text: str | Path) -> str:
    """Encode text or a path for JSON without loss: a file name need not be valid UTF-8, and JSON must be."""
    return os.fsencode(text).decode("latin-1")


def _from_json_text(text: str) -> str:
    return os.fsdecode(text.encode("latin-1"))
