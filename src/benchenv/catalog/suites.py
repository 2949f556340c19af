"""A benchmark suite: its releases, its binaries and how each is run."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from benchenv.base.errors import InputError
from benchenv.base.names import lookup
from benchenv.base.yamlfile import Words
from benchenv.catalog.gpus import ACCELS, Accel
from benchenv.catalog.programs import Benchmark, Defect, Family, Variation, covers
from benchenv.catalog.values import Commit, Number, Range, Sha256, Url, Word, within

Profile = Literal["smoke", "full"]
Manager = Literal["easybuild", "spack"]
#: `minimal` is upstream's nearest easyconfig, bumped. `hardened` is benchenv's own, with stricter checks.
Style = Literal["minimal", "hardened"]
MANAGERS: tuple[Manager, ...] = ("easybuild", "spack")
#: Which options a suite's programs take and which output they print.
Dialect = Literal["osu", "nccl", "canary"]
_Flag = Annotated[str, Meta(pattern=r"^-[\w=+.-]{1,60}\Z", description="a compiler flag")]
_Folder = Annotated[str, Meta(pattern=r"^(\w[\w-]*(/\w[\w-]*)*)?\Z", description="a folder such as projects/tests")]
CmakeOption = Literal[
    "NO_MPI", "MPI_PATH", "USE_MPI", "AMDGPU_TARGETS", "GPU_TARGETS", "EXPLICIT_ROCM_VERSION", "CMAKE_TOOLCHAIN_FILE"
]


class Release(Struct, frozen=True, omit_defaults=True):
    #: Absent if no checksum is known. It is then computed from the archive when a recipe is written.
    sha256: Sha256 | None = None
    #: `published`: recorded by a package repository. `computed`: worked out from an archive or a git tree.
    checksum: Literal["published", "computed", "unknown"] | None = None
    source: str = ""
    #: Replaces the suite's URL.
    url: Url | None = None
    commit: Commit | None = None
    #: For rccl-tests, whose CMake options vary between commits: the options that this commit accepts.
    cmake_options: tuple[CmakeOption, ...] = ()
    #: The folder of the suite, in an archive that holds other projects too.
    start_dir: _Folder = ""

    def __post_init__(self) -> None:
        for key in ("checksum", "source") if self.checksum == "unknown" else ("sha256", "checksum", "source"):
            if not getattr(self, key):
                raise InputError(f"the key '{key}' is missing")


class Patch(Struct, frozen=True):
    """A patch of upstream's easyconfigs tree, or of the overlay's `patches` folder."""

    name: Word
    sha256: Sha256
    #: A C flag that fixes the same fault. Spack cannot find the patch, so its package uses this flag.
    cflags: _Flag | None = None


class Rule(Struct, frozen=True, omit_defaults=True):
    """A combination that does not work as it is. The rule applies when all its conditions hold."""

    reason: str
    source: str
    versions: Range = ""
    accels: tuple[Accel, ...] = ACCELS
    #: Versions of CUDA or ROCm, of NCCL or RCCL, and of GCC.
    toolkits: Range = ""
    ccls: Range = ""
    gccs: Range = ""
    #: The cell is left out, unless this patch or C flag mends it or the rule is only a warning.
    patch: Patch | None = None
    warning: bool = False
    cflags: _Flag | None = None
    #: Whether only OSU's NCCL and RCCL programs are affected, so that Spack can build the rest with `~xccl`.
    ccl_only: bool = False

    @property
    def excludes(self) -> bool:
        """Whether the rule leaves the cell out under every package manager."""
        return not (self.patch or self.cflags or self.warning)

    def stops(self, manager: Manager) -> bool:
        return not (self.warning or self.c_flag(manager) or (self.patch and manager == "easybuild"))

    def c_flag(self, manager: Manager) -> str | None:
        """The C flag that mends the cell under this package manager."""
        return self.cflags or (self.patch.cflags if self.patch and manager == "spack" else None)

    @property
    def explanation(self) -> str:
        return f"{self.reason} (source: {self.source})"

    def applies(self, version: str, accel: Accel, toolkit: str | None, ccl: str | None, gcc: str | None) -> bool:
        conditions = ((version, self.versions), (toolkit, self.toolkits), (ccl, self.ccls), (gcc, self.gccs))
        return accel in self.accels and all(within(*condition) for condition in conditions)


class Suite(Struct, frozen=True):
    name: Word
    easybuild_name: Word
    homepage: str
    description: str
    moduleclass: Word
    source: str
    dialect: Dialect
    #: The accelerators that the suite can be built for. The first is the default.
    accels: tuple[Accel, ...]
    default_version: Number
    #: The options of each profile.
    profiles: dict[Profile, Words]
    #: The benchmarks of the smoke profile. An install must hold those that apply to it.
    smoke: tuple[Word, ...]
    families: tuple[Family, ...]
    aliases: tuple[Word, ...] = ()
    #: The file at the top of its archive that the build starts from.
    build_file: Word = "Makefile"
    #: Absent for the canary, whose sources ship in this package.
    url: Url | None = None
    releases: dict[Number, Release] = {}
    rules: tuple[Rule, ...] = ()
    #: Where several variations set the same key of a program, the last one wins.
    variations: tuple[Variation, ...] = ()
    defects: tuple[Defect, ...] = ()

    @property
    def bundled(self) -> bool:
        """Whether its source ships with benchenv. Only the canary's does."""
        return self.url is None

    @property
    def benchmark_names(self) -> list[str]:
        return list(dict.fromkeys(name for family in self.families for name in family.names))

    def version(self, typed: str) -> str:
        """Resolve a version as typed: `7.5`, `v2.13.6`, or a pinned commit in full or by its first seven digits."""
        versions = {version: version for version in self.releases or [self.default_version]}
        text = typed.strip().lower()
        for version, release in self.releases.items():
            if text == f"v{version}" or (len(text) >= 7 and (release.commit or "").startswith(text)):
                return version
        return lookup(f"{self.name} version", typed, versions)

    def checksum(self, version: str) -> str:
        """The sha256 of a release's archive."""
        if digest := self.releases[version].sha256:
            return digest
        raise InputError(
            f"no checksum of {self.name} {version} is published, and its archive is in no source folder",
            fix=f"Save {self.archive_url(version)} as {self.archive_name(version)} in a folder, and name that with "
            "--sources or site.sources. Or let `benchenv sources` download it.",
        )

    def archive_url(self, version: str) -> str:
        release = self.releases[version]
        return (release.url or self.url or "").replace("{version}", version).replace("{commit}", release.commit or "")

    def archive_name(self, version: str) -> str:
        """The name under which EasyBuild looks for the archive. A commit's hash would not say what it is."""
        return (
            f"{self.name}-{version}.tar.gz"
            if self.releases[version].commit
            else self.archive_url(version).rpartition("/")[2]
        )

    def benchmarks(self, version: str, accel: Accel) -> list[Benchmark]:
        return [
            self._in_version(name, family, version)
            for family in self.families
            if accel in family.accels and within(version, family.versions)
            for name in family.names
        ]

    def benchmark(self, name: str, version: str) -> Benchmark | None:
        """Look a binary up by name, preferring its description for this version."""
        families = [family for family in self.families if name in family.names]
        families.sort(key=lambda family: not within(version, family.versions))
        return self._in_version(name, families[0], version) if families else None

    def _in_version(self, name: str, family: Family, version: str) -> Benchmark:
        for variation in self.variations:
            if covers(variation, name, version):
                family = variation.applied_to(family)
        return Benchmark(name, family)


class SuiteOverlay(Struct, frozen=True, omit_defaults=True):
    """What a site adds to a suite."""

    releases: dict[Number, Release] = {}
    rules: tuple[Rule, ...] = ()
