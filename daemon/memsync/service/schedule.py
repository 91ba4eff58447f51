"""The jobs that come round by the clock, through APScheduler."""

import time
from collections.abc import Callable
from datetime import UTC

from apscheduler.executors.debug import DebugExecutor
from apscheduler.schedulers.background import BackgroundScheduler
from apscheduler.triggers.interval import IntervalTrigger

from memsync.service.triggers import Task
from memsync.units import DAY

INTERVALS = {Task.FETCH: 30, Task.EVERYTHING: 1800, Task.READ_AHEAD: 3600, Task.CHECK_STORE: DAY}
_JUMP = 20  # seconds


class Schedule:
    def __init__(self, add: Callable[[Task], None]) -> None:
        # A job only adds to an agenda, so it runs in the scheduler's own thread.
        self._scheduler = BackgroundScheduler(
            timezone=UTC,
            executors={"default": DebugExecutor()},
            job_defaults={"coalesce": True, "misfire_grace_time": None},
        )
        self._add = add
        self._last = (time.time(), time.monotonic())
        self._plan()
        self._scheduler.start()

    def clock_jumped(self) -> bool:
        """Whether the machine slept, or its clock was set, since this was last asked."""
        (wall, steady), self._last = self._last, (time.time(), time.monotonic())
        jumped = abs((self._last[0] - wall) - (self._last[1] - steady)) > _JUMP
        if jumped:
            self._plan()  # a clock that was set back would stall every job
        return jumped

    def close(self) -> None:
        self._scheduler.shutdown(wait=False)

    def _plan(self) -> None:
        for task, seconds in INTERVALS.items():
            trigger = IntervalTrigger(seconds=seconds, timezone=UTC)
            self._scheduler.add_job(self._add, trigger, [task], id=task.name, replace_existing=True)
