from benchenv.record.model import Build, Finding, Record, Run
from support.logs import HOST


def build(status="passed", **more):
    return Build("cell", "canary", "1.0", "host", "none", "easyconfigs/x.eb", "0" * 64, status, **more)


def run(status="passed", reason="", install="cell"):
    failure = {"findings": (Finding("crash", "error", reason, reason),), "log": "logs/a.log", "script": "logs/a.sh"}
    return Run(install, "canary", "canary_mpi", status, 2, reason=reason, **(failure if status == "failed" else {}))


def record(builds=(), runs=(), command="test", finished="later", **more):
    return Record(1, "0.1.0", command, "now", HOST, finished, builds=tuple(builds), runs=tuple(runs), **more)


def is_within(old, new):
    """Whether the JSON value `new` holds all of `old`."""
    if isinstance(old, dict):
        return all(key in new and is_within(value, new[key]) for key, value in old.items())
    if isinstance(old, list):
        return len(old) == len(new) and all(map(is_within, old, new))
    return old == new
