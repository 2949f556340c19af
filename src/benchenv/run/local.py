"""Run a launch on this host, and wait for it."""

import time

from benchenv.base import process
from benchenv.base.files import require_room, write_atomically
from benchenv.base.later import Later
from benchenv.run.launch import SCRIPTS, Launch, Preparer, Result

_FACTS_FILE = "node.txt"


def run_here(launch: Launch, preparer: Preparer) -> None:
    """Leaves the same files as a job's script does."""
    spec = launch.spec
    env = {**preparer.target.loaded.env, **preparer.settings(spec.processes), **launch.settings}
    node, argv = ["bash", str(SCRIPTS / "node.sh")], list(launch.argv)
    facts = launch.stem.with_name(_FACTS_FILE)
    seen = None if spec.uses_gpus or facts.exists() else Later(lambda: process.capture([*node, "facts"], env=env))
    if not launch.libraries.exists():
        write_atomically(launch.libraries, process.capture(launch.inspect, env=env, timeout=600).stdout)
    if spec.uses_gpus:
        facts = launch.file(".node.txt")
        argv = [*node, "around", str(facts), *argv]
    elif seen:
        write_atomically(facts, seen.result().stdout)
    started = time.time()
    outcome = process.run_logged(argv, launch.log, env=env, timeout=preparer.options.timeout)
    # A log that a full disk has cut short must not become the verdict of its run.
    require_room(launch.log.parent, 2**13)
    launch.save(
        Result(outcome.exit_status, started, started + outcome.seconds, outcome.stopped_by or "", nodes=facts.name)
    )
