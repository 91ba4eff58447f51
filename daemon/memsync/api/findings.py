"""A review that stays up to date, for a front end that keeps running, such as the web page.

A whole review of a large memory takes seconds. So after the first, a page gets the last one with
the changed projects gone through again, and a whole one is made in the background now and then.
"""

import contextlib
import threading
import time

from memsync.api import review
from memsync.api.review import Item, Review
from memsync.session import Session

_LASTS = 120  # seconds. Notes also expire, and checkouts change, with no change to a project
_REST = 10  # times as long as a whole review took, before the next one


class Findings:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._turn = threading.Lock()
        self._last: Review | None = None
        self._due = self._rested = 0.0
        self._renewal = threading.Thread()

    def current(self) -> list[Item]:
        with self._turn:
            if self._last is None:
                self._last = self._whole()
            elif (updated := review.updated(self._session, self._last)) is not self._last:
                self._last, self._due = updated, 0
            return self._last.pressing

    def renew(self) -> None:
        """Start a whole review if one is due. It slows a page, so call this once that is sent."""
        with self._turn:
            if time.time() > max(self._due, self._rested) and not self._renewal.is_alive():
                self._renewal = threading.Thread(target=self._replace, daemon=True)
                self._renewal.start()

    def _replace(self) -> None:
        with contextlib.suppress(Exception):  # a project can be erased under it. It is tried again
            whole = self._whole()
            with self._turn:
                self._last = whole

    def _whole(self) -> Review:
        start, used = time.time(), time.thread_time()
        whole = review.review(self._session, everywhere=True)
        self._due = start + _LASTS
        self._rested = time.time() + _REST * (time.thread_time() - used)
        return whole
