"""The thread that talks to one remote, so that it delays neither recording nor another remote."""

import logging
import math
import threading
import time
from collections import deque
from collections.abc import Callable

from memsync import health
from memsync.errors import MemsyncError
from memsync.health import PASSING, remote_state
from memsync.remote.interface import Remote, RemoteError
from memsync.service.triggers import Agenda, Task
from memsync.sync.cycle import Cycle
from memsync.sync.exchange import Exchange
from memsync.sync.look import Looked
from memsync.sync.machine import Machine
from memsync.sync.remotes import note_remote
from memsync.sync.vetting import Rejected

log = logging.getLogger(__name__)

PUSHES_A_MINUTE = 3  # to a git host; a path, or an account with a shell, has no limit
ALL_PUSHES_A_MINUTE = 6  # from all machines together, which is what GitHub recommends
QUICK_POLL = 2  # seconds; GitHub recommends at most 15 reads a second, room for 25 machines
FIRST_RETRY = 2
LAST_RETRY = 300
FIRST_AFTER_A_REFUSAL = 300
LAST_AFTER_A_REFUSAL = 3600
_LEAST_REST = 20  # after one, even if someone else has got through


class Pace:
    """When the remote may next be tried, and next be pushed to. Times are monotonic."""

    def __init__(self) -> None:
        self.failures = 0
        self.refusals = 0  # those of the failures in which the host answered, and said no
        self._not_before = 0.0
        self._pushes: deque[float] = deque(maxlen=PUSHES_A_MINUTE)
        self._all_pushes: deque[float] = deque(maxlen=ALL_PUSHES_A_MINUTE)

    def until_try(self, now: float) -> float:
        return max(0, self._not_before - now)

    def until_push(self, now: float) -> float:
        """Seconds until the next push to a git host may start.

        It waits while this machine has made 3 pushes in the last minute, or all machines together
        have made 6. But it never waits for more than a minute after its own last push.
        """
        if not self._pushes:
            return 0
        full = (past for past in (self._pushes, self._all_pushes) if len(past) == past.maxlen)
        counted_from = max((past[0] for past in full), default=-math.inf)
        return max(0, min(counted_from, self._pushes[-1]) + 60 - now)

    def note(
        self, now: float, *, pushes: int, failed: bool, refused: bool = False, others: int = 0
    ) -> None:
        """Count a round that has ended. ``others`` are other machines' pushes that it found."""
        self._pushes.extend([now] * pushes)
        self._all_pushes.extend([now] * (pushes + others))
        self.failures = self.failures + 1 if failed else 0
        self.refusals = self.refusals + 1 if refused else 0
        if refused:
            wait = _doubling(self.refusals, FIRST_AFTER_A_REFUSAL, LAST_AFTER_A_REFUSAL)
        elif failed:
            wait = _doubling(self.failures, FIRST_RETRY, LAST_RETRY)
        else:
            wait = 0
        self._not_before = now + wait

    def start_over(self) -> None:
        """Allow a try at once, as after the machine has slept and may be on another network."""
        self._not_before, self.failures = 0, min(self.failures, 1)


class Network:
    def __init__(self, machine: Machine, name: str, on_round: Callable[[Looked], None]) -> None:
        self.machine, self.name = machine, name
        self._cycle = Cycle(machine, name=name)
        self.remote = remote = self._cycle.exchange.remote if self._cycle.exchange else None
        self.pace = Pace()
        self.paused = False
        self.has_handoffs = False  # one has changed, which moves no branch
        self.agenda = Agenda()
        self._is_awaited = False
        self._on_round = on_round
        self._stop = threading.Event()
        self._is_logged_in = threading.Event()  # the last round got through
        self._refused_at = -math.inf
        self._last_error = ""
        self._threads = [threading.Thread(target=self._work, daemon=True)]
        if remote and remote.local_path is None:
            self._threads.append(threading.Thread(target=self._listen, args=[remote], daemon=True))

    def start(self) -> None:
        for thread in self._threads:
            thread.start()

    def stop(self) -> None:
        self._stop.set()
        self._is_logged_in.set()
        self.agenda.add(Task.STOP)
        self._threads[0].join(1)  # time for a push that is under way
        for _ in range(20):
            if self._threads[0].is_alive():
                self.machine.git.interrupt()
                self._threads[0].join(0.1)
        self._cycle.close()

    def set_awaited(self, is_awaited: bool) -> None:
        """While a conversation waits for its notes, a git host is polled quickly."""
        if is_awaited != self._is_awaited:
            self._is_awaited = is_awaited
            self.agenda.add(Task.POLL)

    def _work(self) -> None:
        while not self._stop.is_set():
            due = self.agenda.take()
            try:
                if Task.POLL in due and self._poll():
                    due.add(Task.FETCH)
                if self._cycle.exchange and not self.paused and due & {Task.FETCH, Task.PUSH}:
                    self._round(self._cycle.exchange, fetch=Task.FETCH in due)
            except Exception as error:
                if not self._stop.is_set():
                    log.exception("The exchange with the remote %s failed", self.name)
                    note_remote(self.machine, _failure(error), name=self.name)
                    self.machine.may_be_damaged = True
                    self.pace.note(time.monotonic(), pushes=0, failed=True)
                    self.agenda.add(Task.FETCH, self.pace.until_try(time.monotonic()))
                    self._on_round(Looked())
            if Task.POLL in due and self._is_awaited:
                self.agenda.add(Task.POLL, QUICK_POLL)

    def _poll(self) -> bool:
        """Whether a fetch is due. A host that fails is left to the retries, which back off."""
        if self.remote is None:
            return False
        if self._is_awaited and not (self.paused or self.pace.failures):
            return self.remote.poll()
        self.remote.stop_polling()
        return False

    def _round(self, exchange: Exchange, *, fetch: bool) -> None:
        """Run the cycle once, as far as the pace allows. What must wait goes back on the agenda."""
        now, remote = time.monotonic(), exchange.remote
        if self.pace.refusals and self._may_try_early(now):
            self.pace.start_over()
        if wait := self.pace.until_try(now):
            self.agenda.add(Task.FETCH, wait)
            return
        until_push = 0 if remote.local_path or remote.can_wait else self.pace.until_push(now)
        if until_push:
            self.agenda.add(Task.PUSH, until_push)
        is_due = self.has_handoffs or health.unpushed(self.machine.paths, self.name)
        if not fetch and (until_push or not is_due):
            return
        if not until_push:
            self.has_handoffs = False
        ours, others = exchange.pushes, exchange.others_pushes
        looked, error = self._cycle.run(fetch=fetch, push=not until_push), self._cycle.error
        if self._stop.is_set():
            return  # any error is only that its git was ended
        if error and error.message != self._last_error and not self.pace.failures:
            log.warning("%s", error.message)
        elif not error and self.pace.failures:
            log.info("The remote can be reached again (%s)", self.name)
        self._last_error = error.message if error else ""
        # A branch that is refused holds up no other, so that is no reason to wait.
        failed = error is not None and not isinstance(error, Rejected)
        refused = _is_a_refusal(error, remote)
        ours, others = exchange.pushes - ours, exchange.others_pushes - others
        now = time.monotonic()
        self.pace.note(now, pushes=ours, others=others, failed=failed, refused=refused)
        if refused:
            self._refused_at = now
        if failed:
            self._is_logged_in.clear()
            self.agenda.add(Task.FETCH, self.pace.until_try(now))
        else:
            self._is_logged_in.set()
        self._on_round(looked)

    def _may_try_early(self, now: float) -> bool:
        """Whether a command or a hook has got through since the refusal."""
        state = remote_state(self.machine.paths, self.machine.settings, self.name)
        return now - self._refused_at > _LEAST_REST and state is not None and not state.error

    def _listen(self, remote: Remote) -> None:
        """Ask for a fetch whenever an ssh account with a shell reports a push.

        A git host has no shell and reports nothing, so it is polled by ``_poll`` and by the timer.
        This thread starts only after a round that got through, so it adds no refused login.
        """
        pause = FIRST_RETRY
        while self._is_logged_in.wait() and not self._stop.is_set():
            if remote.wait_for_change(self._stop):
                self.agenda.add(Task.FETCH)
                pause = FIRST_RETRY
                continue
            self._is_logged_in.clear()
            if self._stop.wait(pause):
                break
            if pause == FIRST_RETRY:  # the connection may have been lost, and a push with it
                self.agenda.add(Task.FETCH)
            pause = min(pause * 2, LAST_RETRY)


def _doubling(times: int, first: float, last: float) -> float:
    """The wait after something has gone wrong so many times in a row."""
    return min(last, first * 2.0 ** min(times - 1, 10))


def _is_a_refusal(error: MemsyncError | None, remote: Remote) -> bool:
    """Whether trying again soon could do harm: a host may lock out those that it keeps refusing.

    A repository that is missing, as while the host's drive is away, is no refused login.
    """
    if not isinstance(error, RemoteError) or error.kind in (*PASSING, "missing"):
        return False
    return remote.local_path is None or error.kind == "damaged"


def _failure(error: Exception) -> MemsyncError:
    if isinstance(error, MemsyncError):
        return error
    return MemsyncError(f"The last sync failed ({type(error).__name__}).", fix="memsync sync")
