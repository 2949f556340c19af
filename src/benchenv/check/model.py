"""The request to the worker process that checks easyconfigs, and its results."""

from msgspec import Struct

from benchenv.record.model import Finding


class CheckRequest(Struct, frozen=True):
    files: list[str]
    #: All the files that were given. They can supply each other's dependencies.
    siblings: list[str]
    robot_paths: list[str]
    #: If given, these replace EasyBuild's robot path.
    trees: list[str]
    overlay: str | None
    answers: str


class EasyconfigFacts(Struct, frozen=True):
    """What an easyconfig says it builds, with its templates resolved."""

    name: str
    version: str
    suffix: str
    toolchain_name: str
    toolchain_version: str
    moduleclass: str
    #: Versions of the run-time dependencies, by name.
    dependencies: dict[str, str]
    #: The checksum that the easyconfig lists for its first source.
    sha256: str | None
    #: The checksums of the patch files on disk, by name.
    patches: dict[str, str]
    #: Whether one of its dependencies is an MPI.
    has_mpi_module: bool = False

    @property
    def toolchain(self) -> str:
        return f"{self.toolchain_name}/{self.toolchain_version}"


class Checked(Struct, frozen=True):
    path: str
    #: Each finding's cause is the name of a rule. An `error` fails the file; a `note` is advice.
    findings: tuple[Finding, ...]
    #: None if the file could not be read.
    facts: EasyconfigFacts | None = None

    @property
    def passed(self) -> bool:
        return not any(finding.severity == "error" for finding in self.findings)
