"""One launch of a benchmark: its command, its variables, and the files that it leaves."""

import dataclasses
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import msgspec

from benchenv.base import shell
from benchenv.base.files import read_bytes, sha256, write_atomically
from benchenv.catalog.fabrics import Component, Fabric
from benchenv.config import RunOptions
from benchenv.plan.environment import Preset, preset, tuner_settings
from benchenv.plan.runs import RunSpec
from benchenv.record.privacy import is_secret
from benchenv.run.installs import Target
from benchenv.run.launchers import Launcher, srun

SCRIPTS = Path(__file__).parent / "scripts"
#: Where the scripts that run on the nodes are copied to, under the results folder, which the nodes can see.
SCRIPTS_FOLDER = Path("logs", "scripts")

_DEBUG_SUFFIX = ".nccl.%h.%p.log"
# Slurm sets these for each job.
_VISIBILITY = re.compile(r"(export )?(CUDA|HIP|ROCR)_VISIBLE_DEVICES\b")


class Result(msgspec.Struct, frozen=True):
    """How a launch ended. A job's script writes this itself."""

    exit_status: int | None
    started: float = 0.0
    ended: float = 0.0
    #: The limit at which it was stopped.
    stopped: str = ""
    job: str = ""
    #: The name of the file with its nodes' facts and samples.
    nodes: str = ""
    #: How its job ended, if that is what ended the run.
    cause: str = ""
    detail: str = ""
    #: The nodes that it was to run on. A later call may be in another allocation.
    asked: str | None = None


class Launch(msgspec.Struct, frozen=True):
    spec: RunSpec
    argv: tuple[str, ...]
    #: The variables that only this launch gets.
    settings: Mapping[str, str]
    #: Its files start with this.
    stem: Path
    #: The command that lists the libraries of its program, and the file for the answer.
    inspect: tuple[str, ...]
    libraries: Path
    #: Those of its settings that come from workarounds, the fabric preset, the tuner and the sweep.
    environment: dict[str, str] = {}
    #: What the preset leaves open.
    notes: tuple[str, ...] = ()

    def file(self, suffix: str) -> Path:
        return self.stem.with_name(self.stem.name + suffix)

    @property
    def log(self) -> Path:
        return self.file(".log")

    def debug_files(self) -> list[Path]:
        """What NCCL or RCCL wrote beside the log: a file for each process."""
        start, end = (self.stem.name + _DEBUG_SUFFIX).split("%h.%p")
        names = os.listdir(self.stem.parent) if self.stem.parent.is_dir() else ()  # noqa: PTH208
        return [
            self.stem.with_name(name) for name in sorted(n for n in names if n.startswith(start) and n.endswith(end))
        ]

    def result(self) -> Result | None:
        file = self.file(".result")
        try:
            return msgspec.json.decode(read_bytes(file, 2**20), type=Result) if file.exists() else None
        except msgspec.DecodeError as error:
            return Result(None, cause="job-failed", detail=f"{file.name} cannot be read: {error}")

    def save(self, result: Result) -> None:
        write_atomically(self.file(".result"), msgspec.json.encode(result))

    def clear(self) -> None:
        """Remove what a try that never ended has left."""
        for file in (self.log, *self.debug_files()):
            file.unlink(missing_ok=True)


class Preparer(msgspec.Struct, frozen=True):
    """Makes the launches of one install."""

    target: Target
    launcher: Launcher
    options: RunOptions
    out: Path
    folder: Path
    fabric: Fabric | None = None
    versions: Mapping[Component, str] = {}

    def launch(self, spec: RunSpec) -> Launch:
        target, name, place = self.target, spec.benchmark.name, spec.place
        where = [place.partition or "", "_".join(place.names) if self.options.each_node else f"nodes{place.nodes}"]
        where = where if place.on_cluster else []
        where.append(_setting_name(spec.setting))
        repeat = str(spec.repeat) if self.options.repeat > 1 else ""
        stem = self.folder / _plain(name, spec.variant.replace(" ", ""), *where, repeat)

        program = name if target.container else str(target.binaries[name])
        task = ["bash", str(self.out / SCRIPTS_FOLDER / "task.sh")]
        plugin = target.container.srun_options(self.out) if target.container else []
        inside = [*target.container.prefix(target.contents.accel, self.out), *task] if target.container else []
        start = inside or (task if place.on_cluster else [])
        argv = [*self.launcher.command(spec, plugin), *start, program, *spec.args]
        look = [*(srun(1, 1, "none", ()) if plugin else []), *plugin, *inside, "--libraries"] if inside else ["ldd"]

        settings = _debug_settings(stem, target.loaded.env) if spec.benchmark.family.gpu_per_rank else {}
        settings = {key: value for key, value in settings.items() if key not in self.options.env or not spec.timed}
        # A workaround never replaces a variable that the user or the site has set.
        given = {*target.loaded.env, *self.options.env, *spec.setting}
        spec = dataclasses.replace(spec, avoided=tuple(each for each in spec.avoided if given.isdisjoint(each.env)))
        own = self._own(spec)
        settings |= own.env | ({} if spec.timed else {"NCCL_DEBUG_SUBSYS": "INIT,ENV,TUNING"})
        if target.container:
            settings = _passed_in(settings) | {"BENCHENV_PATH": target.container.search_path(spec.benchmark)}
        libraries = self.folder / _plain(name, *where, "libraries.txt")
        return Launch(spec, tuple(argv), settings, stem, (*look, program), libraries, own.env, own.notes)

    def _own(self, spec: RunSpec) -> Preset:
        """A preset is for NCCL and RCCL. Some of its variables would break a GPU-aware MPI."""
        found = Preset({})
        if self.fabric and spec.benchmark.family.gpu_per_rank:
            library = "rccl" if "rocm" in (self.target.contents.accel, spec.suite.accels[0]) else "nccl"
            given = {**self.target.loaded.env, **self.options.env}
            found = preset(self.fabric, library, spec.nodes, self.versions, given, self.options)
            # A container would not see what is only in the environment around it.
            names = [name for group in self.fabric.settings for name in group.env if self.target.container]
            found.env.update(
                {name: given[name] for name in names if name in given and not is_secret(name, given[name])}
            )
        tuner = tuner_settings(self.options) if spec.benchmark.family.gpu_per_rank else {}
        workarounds = {name: value for defect in spec.avoided for name, value in defect.env.items()}
        return Preset({**workarounds, **found.env, **tuner, **spec.setting}, found.notes)

    def settings(self, processes: int) -> dict[str, str]:
        """The variables that all its launches get."""
        env = self.target.loaded.env
        usual = {key: env.get(key, value) for key, value in self.launcher.settings(processes).items()}
        return usual | (_passed_in(self.options.env) if self.target.container else self.options.env)

    def setup(self, settings: Mapping[str, str], on_cluster: bool) -> list[str]:
        """Bash that recreates the install's environment. Secrets stay out of it."""
        secret = [key for key, value in settings.items() if is_secret(key, value)]
        return [
            *(line for line in self.target.loaded.setup if not (on_cluster and _VISIBILITY.match(line))),
            *shell.exports({key: value for key, value in settings.items() if key not in secret}),
            *(f': "${{{key}:?is secret, so it is not stored here}}"' for key in secret),
        ]

    def script(self, launch: Launch, directives: Sequence[str] = ()) -> str:
        """The script that repeats one launch."""
        spec = launch.spec
        setup = self.setup(self.settings(1 if spec.place.on_cluster else spec.processes), spec.place.on_cluster)
        # A repeat by hand must not add to the debug files of the recorded run.
        kept = [key for key in launch.settings if "NCCL_DEBUG" not in key or key in spec.setting]
        setup += shell.exports({key: launch.settings[key] for key in kept})
        return shell.script(f"Runs {spec.benchmark.name} of {self.target.name} again.", setup, launch.argv, directives)

    def write_script(self, launch: Launch, directives: Sequence[str] = ()) -> None:
        write_atomically(launch.file(".sh"), self.script(launch, directives), executable=True)


def copy_scripts(out: Path) -> None:
    for name in ("task.sh", "node.sh"):
        write_atomically(out / SCRIPTS_FOLDER / name, (SCRIPTS / name).read_bytes(), executable=True)


def _plain(*parts: str) -> str:
    return re.sub(r"[^\w.+-]", "-", ".".join(filter(None, parts)), flags=re.ASCII)


def _setting_name(setting: Mapping[str, str]) -> str:
    """For a file name. Where that loses something, a digest keeps settings apart."""
    text = ".".join(f"{name}-{value}" for name, value in setting.items())
    exact = len(text) < 80 and all(re.fullmatch(r"\w+", value, re.ASCII) for value in setting.values())
    return text if exact else f"{text[:70]}-{sha256(repr(setting).encode())[:8]}"


def _passed_in(settings: Mapping[str, str]) -> dict[str, str]:
    """task.sh gives them their own names back inside the container."""
    return {f"BENCHENV_SET_{key}": value for key, value in settings.items()}


def _debug_settings(stem: Path, env: Mapping[str, str]) -> dict[str, str]:
    """Have NCCL or RCCL say which network it uses, in files of their own so that no line breaks into a row."""
    settings = {"NCCL_DEBUG": "INFO", "NCCL_DEBUG_FILE": str(stem).replace("%", "%%") + _DEBUG_SUFFIX}
    # INIT has the lines that are needed. The subsystems that log each operation would slow the run down.
    return settings | ({"NCCL_DEBUG_SUBSYS": "INIT,ENV"} if "NCCL_DEBUG_SUBSYS" in env else {})
