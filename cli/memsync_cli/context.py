"""The session that the commands hand to ``memsync.api``, from this process's environment."""

import os

TYPE_CHECKING = False  # a hook that the service answers loads neither `typing` nor `Session`
if TYPE_CHECKING:
    from memsync.session import Session

_profile: str | None = None


def use_profile(name: str | None) -> None:
    global _profile
    _profile = name or None


def profile() -> str | None:
    return _profile


def session() -> "Session":
    from pathlib import Path

    from memsync.session import Session

    try:
        directory = Path.cwd()
    except OSError:  # it has been removed
        directory = Path("/")
    return Session(os.environ, _profile, directory)
