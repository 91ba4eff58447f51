"""The review that the pages step through.

A whole review of a large memory takes seconds. So after the first, a page gets the last one with
the changed projects gone through again, while a whole one is made in the background.
"""

import contextlib
import threading
import time

from memsync.api import Session, review
from memsync.api.review import Item, Review

_RENEWED = 120  # seconds. Notes also expire, and checkouts change, with no change to a project


class Findings:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._turn = threading.Lock()
        self._last: Review | None = None
        self._whole_until = 0.0
        self._renewal = threading.Thread()

    def current(self) -> list[Item]:
        with self._turn:
            if self._last is None:
                self._last = review.review(self._session, everywhere=True)
                self._whole_until = time.time() + _RENEWED
            elif (updated := review.updated(self._session, self._last)) is not self._last:
                self._last, self._whole_until = updated, 0
            return self._last.pressing

    def renew(self) -> None:
        """Start a whole review if one is due. It slows the page, so call this once that is sent."""
        with self._turn:
            if time.time() > self._whole_until and not self._renewal.is_alive():
                self._whole_until = time.time() + _RENEWED
                self._renewal = threading.Thread(target=self._review, daemon=True)
                self._renewal.start()

    def _review(self) -> None:
        with contextlib.suppress(Exception):  # a project can be erased under it. It is tried again
            whole = review.review(self._session, everywhere=True)
            with self._turn:
                self._last = whole
