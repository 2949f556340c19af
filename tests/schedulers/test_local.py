import pytest
from support.logs import HOST
from support.scheduler_contract import SchedulerContract

from benchenv.schedulers.local import LocalScheduler


class TestLocalScheduler(SchedulerContract):
    @pytest.fixture
    def new_scheduler(self):
        return lambda: LocalScheduler(HOST)
