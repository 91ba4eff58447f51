"""Which files count as notes, on disk and in a tree from the remote alike."""

import re
from collections.abc import Mapping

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
_LIKE_GIT = re.compile(r"(^|\\)(git~1|\.git)[ .]*($|[:\\])", re.IGNORECASE)
_UNSTORABLE = "[\ud800-\udfff]|^[\u200c-\u200f\u202a-\u206f\ufeff]+\\."  # slow to compile


def is_ignored(name: str, depth: int) -> bool:
    """For one file or directory, ``depth`` directories below the folder."""
    is_shared_area = depth == 0 and name == TEAM  # the client syncs that itself
    return is_shared_area or bool(_NOT_A_NOTE.fullmatch(name))


def is_note_name(name: str, depth: int) -> bool:
    if not name.isascii() and re.search(_UNSTORABLE, name):
        return False
    return depth <= MAX_DEPTH and not is_ignored(name, depth) and not _LIKE_GIT.search(name)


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


# What other sync tools and other operating systems leave in a folder.
#
# A *conflict copy*, such as ``deploy (laptop's conflicted copy 2026-12-01).md``, has somebody's
# text. It is recorded and synced, and kept from the model. *Litter*, such as ``Thumbs.db``, has
# none. It is neither recorded nor written, and any that a history has stays there.
#
# iCloud makes names like ``deploy 2.md``, and so do people. So such a file is a copy only if its
# header gives it the same name as ``deploy.md``.


_CONFLICT = re.compile(
    r"""
      \.sync-conflict-\d{8}-\d{6}(-\w{7})?                      # Syncthing
    | \ [(\[]([^()/]*\ )?conflicted(\ copy[^()/]*|\ \d+)?[)\]]  # Dropbox, Nextcloud, pCloud
    | \ \((case|selective\ sync|unicode\ encoding|whitespace)\ conflict[^()/]*\)   # Dropbox
    | \ \((SFConflict\ |conflict(\ \#\d+)?_on_|conflict\ \d)[^()/]*\)  # Seafile, Unison, Tresorit
    | \ \(\#\ (edit|name)\ (conflict|clash)[^()/]*\)            # Proton Drive
    | _conflict-\d{8}-\d{6}                                     # ownCloud
    | _[^_/]+_[a-z]{3}-\d\d-\d{6}-\d{4}_(case)?conflict         # Synology Drive
    | (?<=\.md)(\.conflict\d*|\.\.path[12]|\.orig|\.rej)$       # rclone, Resilio, git, patch
    | (?-i:_(BACKUP|BASE|LOCAL|REMOTE)_\d+)(?=\.md$)            # git mergetool
    """,
    re.VERBOSE | re.IGNORECASE,
)
_LITTER = re.compile(
    r"""
      (eh)?thumbs\.db | desktop\.ini | \$RECYCLE\.BIN | System\ Volume\ Information | ~\$.*
    | .*[:\uf03a](Zone\.Identifier|com\.dropbox\.attrs)      # Windows' streams, as WSL shows them
    | Icon\r | __MACOSX | @eaDir | lost\+found | .*\.!sync
    """,
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)


def copied_from(path: str) -> str | None:
    """For a conflict copy, or a file in one of a directory: the path of the note that it rivals."""
    original = _CONFLICT.sub("", path)
    return None if original == path else original


def conflict_copies(titles: Mapping[str, str]) -> dict[str, str]:
    """As ``copied_from``, for a folder's notes. Each is given with the `name` in its header."""
    found = {}
    for path, title in titles.items():
        unnumbered = re.sub(r" (?:\d{1,2}|\(\d{1,2}\))(?=\.md$)", "", path) if " " in path else path
        if original := copied_from(path):
            found[path] = original
        elif unnumbered != path and title and titles.get(unnumbered) == title:
            found[path] = unnumbered
    return found


def is_litter(path: str) -> bool:
    if "/" not in path:  # as for each file that a folder is listed with
        return _LITTER.fullmatch(path) is not None
    return any(map(is_litter, path.split("/")))


# Whom a note is for.


PROJECT = "project"  # one project, on all of the user's machines
EVERYWHERE = "everywhere"  # all of the user's projects. It is also the name of their project
ALL_PROJECTS = "all-projects"  # the project of a folder that the client uses in every checkout

# No note of a folder can be under `team/`, so that names the team's where two have one name.
TEAM_PREFIX = f"{TEAM}/"


USER_PLACE = "client:"  # then the client's directory: what user memory has for a checkout's path


def is_user_place(place: str | None) -> bool:
    return place is not None and place.startswith(USER_PLACE)


def place_of(scope: str) -> str:
    """What the notes of a wider scope have in the place of a checkout's path."""
    return f"{scope}:"
