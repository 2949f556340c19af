"""Use a container image as an install, with enroot (through pyxis) or Apptainer."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from msgspec import Struct

from benchenv.base.errors import InputError
from benchenv.base.files import absolute, which
from benchenv.catalog import Accel, Benchmark
from benchenv.config import InstallEntry

_GPU_OPTION = {"cuda": ["--nv"], "rocm": ["--rocm"], "none": []}


class Container(Struct, frozen=True):
    runtime: Literal["pyxis", "apptainer"]
    image: str
    #: Each is SOURCE:DESTINATION, with :ro or :rw if wanted.
    mounts: tuple[str, ...] = ()
    options: tuple[str, ...] = ()
    #: Where the suite is in the image, if it is not on the image's PATH.
    path: str | None = None
    program: str = "apptainer"

    def srun_options(self, out: Path) -> list[str]:
        if self.runtime != "pyxis":
            return []
        return [f"--container-image={self.image}", f"--container-mounts={self._mounts(out)}", *self.options]

    def prefix(self, accel: Accel, out: Path) -> list[str]:
        if self.runtime != "apptainer":
            return []
        # Without --no-eval, Apptainer passes values through a shell.
        words = [self.program, "exec", "--no-eval", *_GPU_OPTION[accel], "--bind", self._mounts(out)]
        return [*words, *self.options, self.image]

    def search_path(self, benchmark: Benchmark) -> str:
        """The folders to search for a benchmark in the image, joined as in PATH.

        `self.path` can be an OSU prefix, its libexec/osu-micro-benchmarks, or a folder that holds the binaries directly
        or in bin or build.
        """
        within = ["", "bin", "build", benchmark.family.folder, benchmark.family.folder.partition("benchmarks/")[2]]
        return ":".join(dict.fromkeys(f"{self.path}/{part}".rstrip("/") for part in within)) if self.path else ""

    def _mounts(self, out: Path) -> str:
        """The mounts, joined by commas.

        The results folder is always mounted, for the script that starts each rank and for NCCL's debug output.
        """
        return ",".join([*self.mounts, _mount(str(out), "--out", whole=True)])


def runtime_of(entry: InstallEntry) -> Literal["pyxis", "apptainer"]:
    image = entry.image or ""
    for_apptainer = "://" in image or image.endswith((".sif", ".simg")) or Path(image).is_dir()
    return entry.runtime or ("apptainer" if for_apptainer else "pyxis")


def open_container(entry: InstallEntry, env: Mapping[str, str]) -> Container:
    image, runtime = entry.image or "", runtime_of(entry)
    if not re.fullmatch(r"[^-\s][^\n\r]*", image):
        raise InputError(f"{image!r} is not the name of an image")
    if Path(image).expanduser().exists():
        image = str(absolute(Path(image)))
    elif image.startswith(("/", ".", "~")) or (image.endswith((".sif", ".sqsh")) and "://" not in image):
        raise InputError("there is no such image", place=image, fix="Correct the path.")
    if entry.path and not re.fullmatch(r"/[^:\n]*", entry.path):
        raise InputError(f"{entry.path!r} must be an absolute path in the image, without a colon", place="--image-path")
    # The nodes may have it where this host does not.
    program = which("apptainer", env) or which("singularity", env) or "apptainer"
    mounts = tuple(_mount(text, "--mount") for text in entry.mounts)
    return Container(runtime, image, mounts, entry.options, entry.path, str(program))


def is_download(container: Container) -> bool:
    return not container.image.startswith("/")


def _mount(text: str, place: str, whole: bool = False) -> str:
    """Check a mount and return it as SOURCE:DESTINATION[:MODE]. With `whole`, all of `text` is one path.

    Paths with commas or colons are refused: both runtimes split there, and neither has a dependable way to quote them.
    """
    source, *rest = [text] if whole else text.split(":")
    source = str(absolute(Path(source))) if source else ""
    parts = [source, *(rest or [source])]
    if (
        len(parts) > 3
        or not all(re.fullmatch(r"/[^,:\"\\\n]*", part) for part in parts[:2])
        or parts[2:] not in ([], ["ro"], ["rw"])
    ):
        fix = "Write SOURCE[:DESTINATION[:ro]], with paths that hold no comma, colon, quote or backslash."
        raise InputError(f"{text!r} cannot be mounted in a container", place=place, fix=fix)
    return ":".join(parts)
