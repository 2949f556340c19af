"""Add to a builtin package what benchenv's has and it lacks. Each step skips what is there already."""

import ast
import re
from collections.abc import Collection
from dataclasses import dataclass, field

from msgspec.structs import replace

from benchenv.catalog import Suite
from benchenv.contribute.spack_source import PackageSource, argument
from benchenv.recipes.spack_package import c_flags, conflict_directives, package_part, version_directives
from benchenv.recipes.spack_toolchain import version_key

_BUILD_SYSTEMS = "spack_repo.builtin.build_systems"


@dataclass
class Additions:
    source: PackageSource
    suite: Suite
    #: A few words on each addition, for the title.
    topics: list[str] = field(default_factory=list)
    #: A sentence on each addition, and on each that did not fit, for the description.
    facts: list[str] = field(default_factory=list)

    def add_all(self, asked: Collection[str]) -> None:
        """`asked` are versions to add even if builtin has a newer one."""
        new = self._new_versions(asked)
        if self.suite.name == "rccl-tests":
            new = self._add_cmake_options(new)
        self._add_versions(new)
        self._add_conflicts()
        self._add_c_flags()
        self._hand_down_archs()
        if self.suite.dialect == "osu":
            self._add_rocm_switches()
        if not any(name.startswith("test_") for name in self.source.names) and self._add_methods(self.suite, "tests"):
            self._say("stand-alone tests", "Adds stand-alone tests, which need a GPU if the package was built for one")

    def _new_versions(self, asked: Collection[str]) -> list[str]:
        theirs = {argument(call): argument(call, "sha256") for call in self.source.calls("version")}
        newest = max(map(version_key, theirs), default=())
        ours = list(version_directives(self.suite))
        for version in ours:
            if theirs.get(version) not in (None, "", self.suite.checksum(version)):
                self.facts.append(f"Left alone: {version}, for which benchenv has another checksum")
        # A version may come from a table that a loop reads.
        absent = [
            version
            for version in ours
            if version not in theirs and self.suite.checksum(version) not in self.source.text
        ]
        return [version for version in absent if version in asked or version_key(version) > newest]

    def _add_versions(self, versions: list[str]) -> None:
        folders = [version for version in versions if self.suite.releases[version].start_dir]
        if folders and not self._add_methods(self._with_only(folders), "start_dir"):
            self._leave_out(", ".join(folders), "the package already chooses its source folder")
            versions = [version for version in versions if version not in folders]
        for version in versions:
            text, release = version_directives(self.suite)[version], self.suite.releases[version]
            older = [
                call for call in self.source.calls("version") if () < version_key(argument(call)) < version_key(version)
            ]
            if older:
                self.source.add_before(older[0], text)
            else:
                self.source.add_directive(text, after=["version"])
            named = f", named after the month of commit {release.commit}" if release.commit else ""
            self.facts.append(f"Adds {version}{named}. Checksum {release.checksum}: {release.source}")
        self.topics += [", ".join(f"v{version}" for version in reversed(versions))] if versions else []

    def _add_cmake_options(self, versions: list[str]) -> list[str]:
        """Give rccl-tests GPU targets, and the options of its new versions. Returns the versions that can be added."""
        suite = self._with_only(versions)
        if not versions and self._has_variant("amdgpu_target"):
            return []
        if "_release_args" in self.source.names or not self.source.extend_result("cmake_args", "self._release_args()"):
            self._leave_out(", ".join(versions) or "amdgpu_target", "cmake_args would have to be rewritten")
            return []
        self._add_methods(suite, "release_args")
        if not self._has_variant("amdgpu_target"):
            self.source.add_import(f"{_BUILD_SYSTEMS}.rocm", "ROCmPackage")
            self.source.add_directive(package_part(suite, "amdgpu_target"), after=["variant"])
            self._say("amdgpu_target", "Adds the variant `amdgpu_target`. Without it, all default targets are built")
        if versions:
            self.source.add_directive(package_part(suite, "rocm_tools"), after=["depends_on"])
            self.facts.append("The new versions are compiled with hipcc, and get ROCm's tools as build dependencies")
        return versions

    def _add_conflicts(self) -> None:
        theirs = [_words(f"{argument(call)} {argument(call, 'when')}") for call in self.source.calls("conflicts")]
        for spec, text in conflict_directives(self._with_only(self._versions)).items():
            if _words(spec) not in theirs and ("+xccl" not in spec or self._has_variant("xccl")):
                self.source.add_directive(text, after=["conflicts"])
                self._say("conflicts", f"Adds a conflict for `{spec}`")

    def _add_c_flags(self) -> None:
        suite = self._with_only(self._versions)
        flags = ", ".join(dict.fromkeys(f"`{flag}`" for _, flag in c_flags(suite) if flag not in self.source.text))
        if flags and self._add_methods(suite, "flags"):
            reasons = "; ".join(rule.reason for rule in suite.rules if rule.c_flag("spack"))
            self._say("C flags", f"Adds {flags} where needed: {reasons}")
        elif flags:
            self._leave_out(flags, "the package has its own flag_handler")

    def _hand_down_archs(self) -> None:
        dependencies = [argument(call) for call in self.source.calls("depends_on")]
        for accel, library, variant, mixin in (
            ("cuda", "nccl", "cuda_arch", "CudaPackage"),
            ("rocm", "rccl", "amdgpu_target", "ROCmPackage"),
        ):
            fits = accel in self.suite.accels and self._has_variant(variant)
            fits = fits and (self.suite.dialect != "osu" or self._has_variant("xccl"))
            if fits and not any(library in each and variant in each for each in dependencies):
                self.source.add_import(f"{_BUILD_SYSTEMS}.{accel}", mixin)
                self.source.add_directive(package_part(self.suite, f"{library}_archs"), after=["depends_on"])
                self._say(
                    "GPU targets of dependencies",
                    f"Hands `{variant}` down to {library}. The spec of an external {library} must then name it too",
                )

    def _add_rocm_switches(self) -> None:
        if '"--enable-rocm"' in self.source.text or not self._has_variant("amdgpu_target"):
            return
        if self.source.extend_result("configure_args", '["--enable-rocm"]', 'self.spec.satisfies("+rocm ~cuda")'):
            self._say("--enable-rocm", "Passes `--enable-rocm`: in configure.ac, `--with-rocm` alone leaves ROCm off")
        else:
            self._leave_out("`--enable-rocm`", "configure_args would have to be rewritten")

    def _add_methods(self, suite: Suite, part: str) -> bool:
        """Add a part, unless the class already defines one of its names."""
        text = package_part(suite, part)
        if self.source.names & set(re.findall(r"(?m)^    def (\w+)", text)):
            return False
        self.source.add_methods(text)
        return True

    def _has_variant(self, name: str) -> bool:
        mixin = {"cuda_arch": "CudaPackage", "amdgpu_target": "ROCmPackage"}.get(name)
        classes = (each for each in ast.parse(self.source.text).body if isinstance(each, ast.ClassDef))
        inherited = any(ast.unparse(base) == mixin for each in classes for base in each.bases)
        return inherited or name in map(argument, self.source.calls("variant"))

    @property
    def _versions(self) -> list[str]:
        """The catalog's versions that the package has by now."""
        return [version for version in self.suite.releases if f'"{version}"' in self.source.text]

    def _with_only(self, versions: Collection[str]) -> Suite:
        return replace(self.suite, releases={version: self.suite.releases[version] for version in versions})

    def _say(self, topic: str, fact: str) -> None:
        self.topics += [] if topic in self.topics else [topic]
        self.facts.append(fact)

    def _leave_out(self, what: str, why: str) -> None:
        self.facts.append(f"Left out: {what}, because {why}")


def _words(spec: str) -> set[str]:
    """The parts of a spec, whatever their order and spacing."""
    return set(re.findall(r"[\^%][\w-]+(?:@[^\s+~^%]+)?|[@+~]?[^\s@+~^%]+", spec))
