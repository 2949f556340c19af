import os
import shlex
import shutil
import tempfile

import pytest
from support import require
from support.cluster import control, queue, slurm, until


@pytest.fixture(scope="package")
def cluster_folder():
    require(os.geteuid() == 0 and shutil.which("slurmd", path="/usr/sbin"), "Slurm, or root to start it,")
    # The paths of its sockets must be short, and munged wants them in a folder that others can enter.
    with (
        tempfile.TemporaryDirectory(dir="/tmp", prefix="benchenv-slurm-") as folder,
        pytest.MonkeyPatch.context() as patch,
    ):
        try:
            for line in control("start", folder).splitlines():
                patch.setenv(*shlex.split(line)[1].split("=", 1))
            yield folder
        finally:
            control("stop", folder)


@pytest.fixture
def cluster(cluster_folder):
    yield cluster_folder
    control("revive", cluster_folder)
    if jobs := queue():
        slurm("scancel", *jobs)
    until(lambda: not queue())
