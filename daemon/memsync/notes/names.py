"""Which files count as notes, on disk and in a tree from the remote alike."""

import re

MAX_BYTES = 5 << 20
MAX_NOTES = 20_000
MAX_DEPTH = 32
TEAM = "team"
LOCAL = "./"  # before the path of a file that lies in the checkout, and not in the folder

_NOT_A_NOTE = re.compile(
    r"""
      \..*                          # dot entries, and so `..` and `.git`
    | .*\.tmp\.\d+\.[0-9a-f]+       # the client's temp files
    | .*(~|\.sw[a-p]|\.tmp|\.kate-swp|\.crswap|___jb_(tmp|old)___) | \#.*\# | 4913   # editors
    | .*/.* |
    """,
    re.VERBOSE | re.DOTALL,
)
# Names that are not UTF-8, and those that some file system takes for `.git`: git refuses them.
_UNSTORABLE = re.compile(
    "[\ud800-\udfff]|(^|\\\\)(git~1|\\.git)[ .]*($|[:\\\\])"
    "|^[\u200c-\u200f\u202a-\u206f\ufeff]+\\.",
    re.IGNORECASE,
)


def is_ignored(name: str, depth: int) -> bool:
    """For one file or directory, ``depth`` directories below the folder."""
    is_shared_area = depth == 0 and name == TEAM  # the client syncs that itself
    return is_shared_area or bool(_NOT_A_NOTE.fullmatch(name))


def is_note_name(name: str, depth: int) -> bool:
    return depth <= MAX_DEPTH and not is_ignored(name, depth) and not _UNSTORABLE.search(name)


def is_note_path(path: str) -> bool:
    return all(is_note_name(name, depth) for depth, name in enumerate(path.split("/")))


def is_worth_a_look(path: str) -> bool:
    """Whether a file there would be a note, or be named for not being one."""
    return not any(map(_NOT_A_NOTE.fullmatch, path.split("/")))


def is_local(path: str) -> bool:
    return path.startswith(LOCAL)


def as_argument(note: str) -> str:
    """A note's name, as a command takes it."""
    return f"./{note}" if note.startswith("-") else note
