"""A cell: one combination of the catalog's suites, versions, toolchains and accelerators."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from msgspec import Struct

from benchenv.catalog.gpus import Accel
from benchenv.catalog.programs import Benchmark
from benchenv.catalog.suites import Manager, Rule, Suite
from benchenv.catalog.toolchains import Toolchain


class GivenEasyconfig(Struct, frozen=True):
    path: Path
    text: str
    #: The checksum that it lists for its archive.
    source_sha256: str
    with_ccl: bool
    #: The checksums of its patches, by name.
    patches: Mapping[str, str]


@dataclass(frozen=True)
class Cell:
    """The unit that is built."""

    suite: Suite
    version: str
    toolchain: Toolchain
    accel: Accel
    #: The GPU architectures from the matrix. If empty, EasyBuild's configuration decides, or else `default_archs`.
    gpu_archs: tuple[str, ...] = ()
    default_archs: tuple[str, ...] = ()
    #: An easyconfig that someone else wrote, to build in place of a generated one.
    given: GivenEasyconfig | None = None
    manager: Manager = "easybuild"

    @property
    def rules(self) -> list[Rule]:
        stack = (self.toolchain.toolkit(self.accel), self.toolchain.ccl(self.accel), self.toolchain.gcccore)
        return [rule for rule in self.suite.rules if rule.applies(self.version, self.accel, *stack)]

    @property
    def notes(self) -> tuple[str, ...]:
        """What the user should know before building the cell: warnings, patches and the toolchain's note."""
        notes = [rule.explanation for rule in self.rules if rule.warning]
        for rule, patch in ((rule, rule.patch) for rule in self.rules if rule.patch):
            mend = f"upstream's {patch.name}" if self.manager == "easybuild" else patch.cflags
            notes.append(f"{rule.explanation}, so it takes {mend}")
        return () if self.given else tuple(filter(None, [self.toolchain.note, *notes]))

    @property
    def benchmarks(self) -> list[Benchmark]:
        """The benchmarks that a build holds. A given easyconfig for OSU on GPUs may lack the NCCL or RCCL ones."""
        with_ccl = self.given is None or self.given.with_ccl or self.suite.dialect != "osu"
        return [
            each for each in self.suite.benchmarks(self.version, self.accel) if with_ccl or not each.family.gpu_per_rank
        ]

    @property
    def required(self) -> list[Benchmark]:
        """The benchmarks without which a build is incomplete."""
        return [each for each in self.benchmarks if each.name in self.suite.smoke]

    @property
    def is_for_upstream(self) -> bool:
        """Whether upstream's rules apply to its recipe. EasyBuild would not merge the canary's, or one for `host`."""
        return self.manager == "spack" or not (self.given or self.suite.bundled or self.toolchain.is_host)

    @property
    def name(self) -> str:
        if self.given:
            return self.given.path.stem
        parts = [self.suite.name, self.version, self.toolchain.label.replace("/", "-")]
        return "-".join(part for part in (*parts, self.accel, self.manager) if part not in ("none", "easybuild"))
