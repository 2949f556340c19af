"""Generate, build and smoke-test OSU-Micro-Benchmarks, nccl-tests and rccl-tests.

The names in `__all__` are the public API; docs/python.md describes them.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from benchenv._version import __version__
from benchenv.base.errors import BenchenvError, InputError, ToolError

if TYPE_CHECKING:
    from benchenv.campaign.comparing import compare, tune, write_baseline
    from benchenv.campaign.execute import execute
    from benchenv.campaign.generate import generate
    from benchenv.campaign.locking import write_lock
    from benchenv.campaign.logs import read_logs
    from benchenv.campaign.reporting import read_results
    from benchenv.campaign.scope import Plan, make_plan
    from benchenv.campaign.sources import collect_sources
    from benchenv.campaign.verify import verify
    from benchenv.check import check_files
    from benchenv.config import Config, load_config
    from benchenv.judge import diagnose
    from benchenv.parse import Log, parse_log
    from benchenv.plan.cells import Selection
    from benchenv.record.model import Record
    from benchenv.record.store import load_record
    from benchenv.record.verdict import verdict
    from benchenv.report import render_report

__all__ = [
    "BenchenvError",
    "Config",
    "InputError",
    "Log",
    "Plan",
    "Record",
    "Selection",
    "ToolError",
    "__version__",
    "check_files",
    "collect_sources",
    "compare",
    "diagnose",
    "execute",
    "generate",
    "load_config",
    "load_record",
    "make_plan",
    "parse_log",
    "read_logs",
    "read_results",
    "render_report",
    "tune",
    "verdict",
    "verify",
    "write_baseline",
    "write_lock",
]

# Each is imported on first use, so that `benchenv --help` does not wait for all of them.
_HOMES = {
    "Config": "config",
    "Log": "parse",
    "Plan": "campaign.scope",
    "Record": "record.model",
    "Selection": "plan.cells",
    "check_files": "check",
    "collect_sources": "campaign.sources",
    "compare": "campaign.comparing",
    "diagnose": "judge",
    "execute": "campaign.execute",
    "generate": "campaign.generate",
    "load_config": "config",
    "load_record": "record.store",
    "make_plan": "campaign.scope",
    "parse_log": "parse",
    "read_logs": "campaign.logs",
    "read_results": "campaign.reporting",
    "render_report": "report",
    "tune": "campaign.comparing",
    "verdict": "record.verdict",
    "verify": "campaign.verify",
    "write_baseline": "campaign.comparing",
    "write_lock": "campaign.locking",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'benchenv' has no attribute {name!r}")
    return getattr(import_module(f"benchenv.{_HOMES[name]}"), name)
