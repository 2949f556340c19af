"""What lets a later call take a campaign over, and keeps a new one from burying it."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from benchenv.base.errors import InputError, ToolError
from benchenv.base.files import file_sha256, read_bytes, sha256, write_atomically
from benchenv.campaign.scope import Plan
from benchenv.plan.places import Cluster
from benchenv.record.privacy import is_secret
from benchenv.slurm.commands import Commands
from benchenv.slurm.job import stored_jobs

if TYPE_CHECKING:
    from benchenv.recipes.model import Recipe
RESUME_FILE = "resume.json"


class Saved(msgspec.Struct, frozen=True):
    #: A digest of each part of the plan.
    digests: dict[str, str]
    #: The cluster as it was seen, so that the same runs are planned when its nodes have changed state.
    cluster: Cluster | None = None
    #: The command line's folder and options, if there was one.
    invocation: dict[str, Any] = {}


def digests(plan: Plan, command: str, recipes: Sequence["Recipe"]) -> dict[str, str]:
    env = {name: "" if is_secret(name, value) else value for name, value in plan.options.env.items()}
    site, slurm = plan.config.site, plan.slurm
    parts = {
        "the command": command,
        "the cells or their recipes": [(recipe.cell.name, recipe.sha256, recipe.cell.gpu_archs) for recipe in recipes],
        "the installs": [(each.name, each.location, each.container, each.mpiexec) for each in plan.existing],
        "the run options": (msgspec.structs.replace(plan.options, env=env), site.mpiexec_args, site.srun_args),
        "the rules of the tuner": plan.options.tuner_config and file_sha256(plan.options.tuner_config),
        "the nodes": (
            bool(plan.cluster),
            slurm.partition,
            slurm.partitions,
            slurm.nodelist,
            slurm.gpu_type,
            slurm.constraint,
        ),
    }
    return {name: sha256(repr(part).encode(errors="replace")) for name, part in parts.items()}


def save(out: Path, saved: Saved) -> None:
    write_atomically(out / RESUME_FILE, msgspec.json.encode(saved))


def load(out: Path) -> Saved:
    file = out / RESUME_FILE
    if not file.exists():
        raise InputError("there is no campaign to resume", place=str(out), fix="Give the --out of the first call.")
    try:
        return msgspec.json.decode(read_bytes(file, 2**28), type=Saved)
    except msgspec.DecodeError as error:
        raise InputError(f"it cannot be read: {error}", place=str(file)) from None


def require_same(saved: Saved, now: Mapping[str, str], out: Path) -> None:
    if changed := [name for name, digest in now.items() if saved.digests.get(name) != digest]:
        cause = f"this is not the campaign that was begun here. What differs: {', '.join(changed)}"
        fix = "Give --resume and --out alone, with the config and the release of benchenv that began it."
        raise InputError(cause, place=str(out), fix=fix)


def require_no_live_jobs(out: Path, env: Mapping[str, str]) -> None:
    """Their files are about to be moved away from under them."""
    names = [job.state.name for job in stored_jobs(out) if job.state and job.live]
    live = []
    with suppress(ToolError):
        live = [each.id for each in (Commands(env).statuses(names) if names else {}).values() if not each.ended]
    if live:
        fix = f"Collect them with --resume, end them with `scancel {' '.join(live)}`, or choose another --out."
        raise InputError("jobs of an earlier call are still in the queue", place=str(out), fix=fix)
