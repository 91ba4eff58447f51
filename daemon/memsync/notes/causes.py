"""Why a note may be held: it seems to have a secret, or it is suspect. Pure."""

from memsync.notes.secrets import Secret, secrets_in
from memsync.notes.suspicion import AFTER_READING_OUTSIDE, Suspicion, suspicions_in

Cause = Secret | Suspicion


def causes_in(name: str, data: bytes) -> list[Cause]:
    return [*secrets_in(name, data), *suspicions_in(data, name)]


def sure_causes_in(name: str, data: bytes) -> list[Cause]:
    """Those that count however the note was written."""
    return [one for one in causes_in(name, data) if one.kind not in AFTER_READING_OUTSIDE]


def in_words(causes: list[Cause]) -> str:
    """What follows a note's name in a message."""
    secrets = [one for one in causes if isinstance(one, Secret)]
    found = ", ".join(f"line {one.line}: {one.kind}" for one in (secrets or causes)[:3])
    return f"seems to hold a secret ({found})" if secrets else f"is suspect ({found})"
