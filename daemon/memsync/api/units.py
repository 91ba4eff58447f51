"""For a front end that words what it shows: a day and a week in seconds, and "3 notes"."""

from memsync.units import DAY, WEEK, count

__all__ = ["DAY", "WEEK", "count"]
