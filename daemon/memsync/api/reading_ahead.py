"""Filling the cache ahead of any question. The service runs this module as a process."""

import os
import sys

from memsync.api import review, search, week
from memsync.session import Session


def read_ahead(session: Session) -> None:
    review.review(session, everywhere=True)
    week.week(session)
    search.search(session, "memory", everywhere=True)


def _main(profile: str) -> None:
    os.nice(10)
    read_ahead(Session(os.environ, profile or None).without_recording())


if __name__ == "__main__":
    _main(*sys.argv[1:])
