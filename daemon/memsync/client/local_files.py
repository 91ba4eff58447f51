"""Local files: the client's memory that lies in a checkout, and that git is told to ignore.

A project has them among its notes, each under its path from the checkout, as in
``./CLAUDE.local.md``. No note of a folder can have a name that starts like that.
"""

from memsync.notes.names import LOCAL, is_note_path

_AGENTS = f"{LOCAL}.claude/agent-memory-local"
ROOTS = (f"{LOCAL}CLAUDE.local.md", _AGENTS)

_STORED_AGENTS = "agent-memory-local"  # no note's name starts with a dot


def stored_as(path: str) -> str:
    is_an_agents = path.startswith(f"{_AGENTS}/")
    return _STORED_AGENTS + path.removeprefix(_AGENTS) if is_an_agents else path.removeprefix(LOCAL)


def from_stored(name: str) -> str:
    is_an_agents = name.startswith(f"{_STORED_AGENTS}/")
    return _AGENTS + name.removeprefix(_STORED_AGENTS) if is_an_agents else LOCAL + name


def may_be_written(path: str) -> bool:
    """Whether this is a local file. A remote can have no other file of a checkout written."""
    is_an_agents = path.startswith(f"{_AGENTS}/") and is_note_path(stored_as(path))
    return is_an_agents or path == ROOTS[0]
