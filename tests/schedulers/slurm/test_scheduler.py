import os

import pytest
from support.scheduler_contract import SchedulerContract

from benchenv import Slurm
from benchenv.schedulers.slurm.scheduler import SlurmScheduler


class TestSlurmScheduler(SchedulerContract):
    @pytest.fixture
    def new_scheduler(self, cluster):
        return lambda: SlurmScheduler(Slurm(), os.environ)
