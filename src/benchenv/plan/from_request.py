"""Make the plan that a request asks for."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from benchenv.config import Config
from benchenv.plan.cells import Selection
from benchenv.plan.filtered_thresholds import narrowed_keys, require_reachable
from benchenv.plan.make import make_plan
from benchenv.plan.model import Plan
from benchenv.plan.overrides import resolve_request, written_config
from benchenv.plan.request import PlanRequest
from benchenv.plan.thresholds import require_known_installs
from benchenv.record.model import Command


def plan_request(request: PlanRequest, command: Command = "test", *, robot_paths: Sequence[Path] = ()) -> Plan:
    """The plan that `command` would carry out for this request. `robot_paths` come before the config's."""
    written, (config, selection) = written_config(request), resolve_request(request, command)
    config = replace(config, site=replace(config.site, robot_paths=(*robot_paths, *config.site.robot_paths)))
    if command == "build":
        run = replace(config.run, benchmarks=(), tuner=None, tuner_config=None)
        config = replace(config, thresholds=(), baseline=None, run=run)
    narrowed = narrowed_keys(request, written, config)
    plan = make_plan(config, selection, request.files, narrowed=narrowed, scheduler=request.scheduler)
    if plan.set_aside:
        require_known_installs(plan.set_aside, (written, Selection()), (config, selection))
        require_reachable(plan, written.run)
    return plan


def plan_cells_only(request: PlanRequest) -> Plan:
    """A plan without the config's installs, run options and scheduler, for `write_lock` and `collect_sources`."""
    config, selection = resolve_request(request, "build")
    return make_plan(Config(matrix=config.matrix, site=config.site), selection, request.files)
