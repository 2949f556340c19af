"""What the checking process is asked, and what it answers."""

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
    #: Of the first source.
    sha256: str | None
    #: The checksums of the patches as they are now, by name.
    patches: dict[str, str]


class Checked(Struct, frozen=True):
    path: str
    #: The cause of each is the name of a rule. An `error` fails the file; a `note` is advice.
    findings: tuple[Finding, ...]
    #: None if the file could not be read.
    facts: EasyconfigFacts | None = None

    @property
    def passed(self) -> bool:
        return not any(finding.severity == "error" for finding in self.findings)
