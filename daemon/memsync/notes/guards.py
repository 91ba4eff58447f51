"""A guard, as it stands in a note's header. Pure.

    guard: block
    guard_commands:
      - "git push"
    guard_paths:
      - "migrations/**"

The client moves these keys under ``metadata:`` when it saves the note, so they count there too.
"""

import re
import shlex
from typing import NamedTuple

from memsync.notes import front_matter

ONCE, ASK, BLOCK = ACTIONS = ("once", "ask", "block")  # the strictest last
ACTION_KEY, COMMANDS_KEY, PATHS_KEY = KEYS = ("guard", "guard_commands", "guard_paths")

_MOST = 50  # commands and paths in one guard
_LONGEST = 300
_MOST_WILDCARDS = 6  # more would make a match slow


class Guard(NamedTuple):
    action: str
    commands: tuple[str, ...]
    paths: tuple[str, ...]
    expires: float | None = None  # with its note

    def parts(self) -> list["Guard"]:
        """A guard for each of its commands and paths."""
        found = [self._replace(commands=(one,), paths=()) for one in self.commands]
        return found + [self._replace(commands=(), paths=(one,)) for one in self.paths]

    def covers(self, other: "Guard") -> bool:
        """Whether it stops all that the other does, as strictly and for as long."""
        lasts = self.expires is None or self.expires >= (other.expires or float("inf"))
        has_all = {*other.commands} <= {*self.commands} and {*other.paths} <= {*self.paths}
        return lasts and has_all and ACTIONS.index(self.action) >= ACTIONS.index(other.action)

    def fault(self) -> str | None:
        if self.action not in ACTIONS:
            return f"`{ACTION_KEY}:` must be {BLOCK}, {ASK} or {ONCE}."
        every = (*self.commands, *self.paths)
        if not every:
            return "It names no command and no path."
        if len(every) > _MOST or max(map(len, every)) > _LONGEST:
            return f"A guard can have {_MOST} commands and paths, of {_LONGEST} characters each."
        faults = (*map(_fault_of_command, self.commands), *map(_fault_of_path, self.paths))
        return next(filter(None, faults), None)


def as_written(text: str) -> Guard | None:
    """What a note's header says of a guard, which may have a fault."""
    fields = front_matter.fields(text) if ACTION_KEY in text else {}
    if not any(re.match(r"guards?(?:[_-](?:command|path)s?)?$", key) for key in fields):
        return None
    commands, paths = (tuple(front_matter.values(text, key)) for key in (COMMANDS_KEY, PATHS_KEY))
    action = fields.get(ACTION_KEY, BLOCK).partition(" #")[0].strip().lower()
    return Guard(action, commands, paths, front_matter.expires(text))


def guard_of(text: str) -> Guard | None:
    """One with a fault stops nothing."""
    guard = as_written(text)
    return None if guard is None or guard.fault() else guard


def with_guard(text: str, guard: Guard | None) -> str:
    values = (guard.action, guard.commands, guard.paths) if guard else ("", "", "")
    for key, value in zip(KEYS, values, strict=True):
        text = front_matter.with_field(text, key, value)
    return text


def _fault_of_command(command: str) -> str | None:
    try:
        words = shlex.split(command)
    except ValueError:
        return f"The command {command!r} has a quotation that is not closed."
    is_plain = command.isprintable() and not re.search(r"[|&;<>()`*{}]", command)
    if not (words and is_plain and re.fullmatch(r"[\w./~+@][\w./~+@-]*", words[0])):
        return (
            f"{command!r} must be the first words of one command, as in `git push`, "
            "without a pipe, a chain or a wildcard."
        )
    return None


def _fault_of_path(path: str) -> str | None:
    is_plain = path.isprintable() and not re.match(r"[!#\s]|$", path) and not path.endswith("\\")
    if not is_plain or ".." in path.split("/") or len(re.findall(r"\*+", path)) > _MOST_WILDCARDS:
        return (
            f"{path!r} must be a path from the checkout's top, from ~ or from /, with at most "
            f"{_MOST_WILDCARDS} wildcards, as in `migrations/**`."
        )
    return None
