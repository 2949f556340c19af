"""The names that a shell can offer for an option."""

from collections.abc import Iterable

from benchenv.catalog import load_catalog
from benchenv.catalog.fabrics import load_fabrics
from benchenv.ci.jobs import ci_work
from benchenv.config import Config
from benchenv.plan.cells import Selection


def known_names(option: str, config: Config) -> Iterable[str]:
    """The names for a field of PlanRequest: cell, suite, version, toolchain, gpu_arch, benchmark or fabric."""
    if option == "cell":
        return [each.name for each in ci_work(config, Selection())]
    catalog = load_catalog(config.site.overlay)
    suites = catalog.suites.values()
    known: dict[str, Iterable[str]] = {
        "suite": catalog.suites,
        "version": [version for suite in suites for version in suite.releases],
        "toolchain": catalog.toolchains,
        "gpu_arch": catalog.architectures,
        "benchmark": dict.fromkeys(name for suite in suites for name in suite.benchmark_names),
        "fabric": load_fabrics(config.site.overlay),
    }
    return known[option]
