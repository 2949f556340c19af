"""How EasyBuild's compilers and versions map to Spack's builtin packages."""

from functools import cache
from pathlib import Path

from msgspec import Struct

from benchenv.base import yamlfile
from benchenv.catalog.values import Number, Word


class SpackFacts(Struct, frozen=True):
    #: Spack's package, by EasyBuild's name in lower case. Any other compiler has the same name in both.
    compilers: dict[Word, Word]
    #: For a toolchain file with no `compiler`: how the names of each compiler's toolchains start, in lower case.
    toolchains: dict[Word, tuple[Word, ...]]
    #: Compilers that Spack can use, but cannot install.
    vendor_only: tuple[Word, ...]
    #: Spack cannot use a GCC that it built with a newer one. The default environment is made for a host with this GCC.
    system_gcc: Number
    #: By major version of Clang: the first CUDA that takes it as its host compiler.
    cuda_for_clang: dict[Number, Number]
    #: By package: each version of a generation that builtin lacks, and the nearest one that it has.
    substitutes: dict[Word, dict[Number, Number]]


@cache
def spack_facts() -> SpackFacts:
    return yamlfile.load(Path(__file__).with_name("data") / "spack.yaml", SpackFacts)
