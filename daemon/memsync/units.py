"""Lengths of time in seconds, and saying how many there are of something."""

DAY = 86_400
WEEK = 7 * DAY


def count(number: int, thing: str) -> str:
    """Such as "1 note" or "1,200 notes"."""
    return f"{number:,} {thing}" if number == 1 else f"{number:,} {thing}s"
