"""The script and the request of a job that holds runs on one shape of nodes."""

import math
import shlex
from collections.abc import Sequence

from benchenv.base import shell
from benchenv.base.templates import template
from benchenv.config import Slurm
from benchenv.run.launch import SCRIPTS, SCRIPTS_FOLDER, Launch, Preparer
from benchenv.run.launchers import srun
from benchenv.slurm.job import Job, account_options

# For loading modules, pulling an image and looking at the nodes.
_SPARE_MINUTES = 5
_SPARE_SECONDS_EACH = 15


def request(launches: Sequence[Launch], settings: Slurm, timeout: float) -> list[str]:
    """The sbatch options. GPUs are asked for by node, because each rank must see all those of its node."""
    place = launches[0].spec.place
    tasks = max(launch.spec.processes // launch.spec.nodes for launch in launches)
    minutes = math.ceil(len(launches) * (timeout + _SPARE_SECONDS_EACH) / 60) + _SPARE_MINUTES
    options = [f"--partition={place.partition}"] if place.partition else []
    options += account_options(settings, "account", "qos", "reservation", "constraint")
    options += [f"--nodelist={','.join(place.names)}"] if place.names else []
    options += [f"--nodes={place.nodes}", f"--ntasks-per-node={tasks}"]
    if place.counts_gpus and any(launch.spec.uses_gpus for launch in launches):
        options.append(f"--gpus-per-node={f'{settings.gpu_type}:' if settings.gpu_type else ''}{place.gpus}")
    return [*options, f"--time={settings.time or min(minutes, place.minutes or minutes)}", *settings.options]


def job_script(
    job: Job,
    steps: Sequence[tuple[Launch, Preparer]],
    borrowed: bool,
    patience: float,
    name: str,
    directives: Sequence[str],
) -> str:
    script = template(SCRIPTS / "job.sh.j2", {"quote": lambda value: shlex.quote(str(value)), "join_words": shlex.join})
    launches, preparer = [launch for launch, _ in steps], steps[0][1]
    place = launches[0].spec.place
    preparers = {each.target.name: each for _, each in steps}
    numbers = {name: number for number, name in enumerate(preparers, 1)}
    return script.render(
        purpose=shell.comment(f"Runs {job.label}."),
        name=name,
        directives=[] if borrowed else directives,
        folder=job.folder,
        scripts=preparer.out / SCRIPTS_FOLDER,
        setups=[each.setup(each.settings(1), on_cluster=True) for each in preparers.values()],
        timeout=f"{preparer.options.timeout:.3f}".rstrip("0").rstrip("."),
        patience=math.ceil(patience),
        watch=any(launch.spec.uses_gpus for launch in launches),
        nodes=place.nodes,
        on_each_node=srun(place.nodes, 1, "none", place.names if borrowed else ()),
        borrowed=borrowed,
        names=" ".join(place.names),
        steps=[(launch, numbers[each.target.name]) for launch, each in steps],
        firsts={launch.libraries: launch for launch in reversed(launches)},
    )
