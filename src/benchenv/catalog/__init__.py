"""What benchenv knows about suites, toolchains and GPU architectures: validated data that a site can extend."""

from benchenv.catalog.gpus import Accel, Architecture
from benchenv.catalog.loader import Catalog, load_catalog
from benchenv.catalog.programs import Benchmark
from benchenv.catalog.suites import Manager, Profile, Release, Suite
from benchenv.catalog.toolchains import Toolchain

__all__ = [
    "Accel",
    "Architecture",
    "Benchmark",
    "Catalog",
    "Manager",
    "Profile",
    "Release",
    "Suite",
    "Toolchain",
    "load_catalog",
]
