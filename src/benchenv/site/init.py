"""Write a first `benchenv.yaml` for this site."""

import os
from pathlib import Path

from benchenv.base.errors import InputError
from benchenv.base.files import write_atomically
from benchenv.catalog import load_catalog
from benchenv.config import Config
from benchenv.plan.host import probe_host
from benchenv.plan.without_config import host_matrix
from benchenv.site.doctor import installed_toolchains

_TEMPLATE = """\
# `benchenv plan` lists what this file asks for, and `benchenv test` builds and runs it.
matrix:
  # The canary needs no download. The others: {other_suites}.
  suites: [canary]
  # host is the compiler and MPI on PATH. Known: {known_toolchains}.
  toolchains: [{toolchains}]
  # none, cuda or rocm
  accelerators: [{accelerators}]
  {archs_comment}gpu_archs: [{archs}]
  # versions: {{osu: [7.5.1]}}
  # include: [{{suite: rccl-tests, toolchain: rompi/2025a}}]
  # exclude: [{{suite: osu, accel: none}}]

# Existing installs to test as well.
# installs:
#   - module: OSU-Micro-Benchmarks/7.5.1-gompi-2025b
#   - {{prefix: /opt/osu, mpiexec: /opt/mpi/bin/mpiexec}}

# run:
#   profile: smoke  # or full
#   timeout: 120    # seconds for each benchmark

# What counts as fast enough, within 5%.
# thresholds:
#   - {{benchmark: osu_bw, size: 64K, value: 10 GB/s}}
# baseline: benchenv-baseline.json

# EasyBuild's own configuration applies. These keys add to it.
# site:
#   prefix: ~/easybuild-test  # build and install here instead
#   sources: [~/archives]     # release archives that are already downloaded
"""


def write_config(path: Path, *, force: bool = False) -> str:
    """Write a first config for this host's GPUs and toolchains, and return its text."""
    if path.exists() and not force:
        raise InputError("the file exists", place=str(path), fix="--force replaces it.")
    config, catalog = Config(), load_catalog()
    host = probe_host(os.environ)
    found = {gpu.architecture for gpu in host.gpus}
    archs = [name for name in catalog.architectures if name in found]
    text = _TEMPLATE.format(
        other_suites=", ".join(name for name, suite in catalog.suites.items() if not suite.bundled),
        known_toolchains=", ".join(catalog.toolchains),
        toolchains=", ".join(installed_toolchains(config.site, catalog) or ["host"]),
        accelerators=", ".join(host_matrix(config, host, os.environ).accelerators),
        archs_comment="" if archs else "# ",
        archs=", ".join(archs or ["sm_90", "gfx942"]),
    )
    write_atomically(path, text)
    return text
