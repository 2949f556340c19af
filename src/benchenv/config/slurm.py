"""The keys under `slurm`."""

import re
from typing import Annotated

from msgspec import Meta, Struct
from typing_extensions import Doc

from benchenv.base.errors import InputError
from benchenv.base.yamlfile import Text, Words

MAX_SECONDS = 7 * 24 * 3600

Seconds = Annotated[float, Meta(gt=0, le=MAX_SECONDS, description=f"a number of seconds above 0, up to {MAX_SECONDS}")]
SlurmName = Annotated[str, Meta(pattern=r"^\w[\w.,:+@=-]{0,199}\Z", description="a plain name")]
_Expression = Annotated[str, Meta(pattern=r"^[\w\[(][\w.,:&|*+()\[\]=-]{0,9999}\Z", description="a Slurm expression")]
_Time = Annotated[str, Meta(pattern=r"^(\d+-)?\d+(:\d+){0,2}\Z", description="a Slurm time, such as 30 or 1:00:00")]
_Jobs = Annotated[int, Meta(ge=1, le=1000, description="a whole number from 1 to 1000")]
_NodeJobs = Annotated[int, Meta(ge=1, le=4096, description="a whole number from 1 to 4096")]

# The sbatch options that a user may not set. benchenv finds its jobs and their results by them.
_OURS = "array chdir clusters error export job-name nodelist nodes ntasks ntasks-per-node output requeue test-only"
_OURS += " wait wrap nodefile partition"
_OURS_SHORT = "aDMeJwNnoWFp"


class Slurm(Struct, frozen=True):
    partition: SlurmName | None = None
    account: SlurmName | None = None
    qos: SlurmName | None = None
    reservation: SlurmName | None = None
    constraint: _Expression | None = None
    gpu_type: SlurmName | None = None
    nodelist: Annotated[_Expression | None, Doc("The nodes to choose from.")] = None
    options: Annotated[Words, Doc("More options for sbatch.")] = ()
    partitions: Annotated[dict[Text, SlurmName], Doc("By GPU architecture.")] = {}
    time: _Time | None = None
    build_partition: Annotated[
        SlurmName | None, Doc("Builds go to this partition, with these options in place of `options`.")
    ] = None
    build_options: Words = ()
    max_jobs: _Jobs = 4
    queue_timeout: Annotated[
        Seconds, Doc("How long a job may be pending, and how long the controller may be silent.")
    ] = 3600.0
    controller_timeout: Seconds = 600.0
    submit: Annotated[bool, Doc("Submit jobs even from inside an allocation.")] = False
    max_node_jobs: Annotated[
        _NodeJobs,
        Doc("With each_node, the most jobs for one install. If there are more nodes, several share each job."),
    ] = 512

    def __post_init__(self) -> None:
        for word in (*self.options, *self.build_options):
            name = word.partition("=")[0].removeprefix("--")
            ours = word.startswith("--") and any(each.startswith(name) for each in _OURS.split())
            if ours or re.match(f"-[hHkOQsvV]*[{_OURS_SHORT}]", word):
                raise InputError(
                    f"benchenv sets the sbatch option {word} itself", fix="Leave it out, or use benchenv's own option."
                )
            if not re.fullmatch(r"--?\w[^\n\r]*", word):
                raise InputError(f"{word!r} is not one sbatch option", fix="Write each as --name=value, on one line.")
