"""What other sync tools and other operating systems leave in a folder.

A *conflict copy*, such as ``deploy (laptop's conflicted copy 2026-12-01).md``, has somebody's text.
It is recorded and synced, and kept from the model. *Litter*, such as ``Thumbs.db``, has none. It is
neither recorded nor written, and any that a history has stays there.

Names like ``deploy 2.md`` are left out: iCloud makes them, and so do people.
"""

import re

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


def is_litter(path: str) -> bool:
    if "/" not in path:  # as for each file that a folder is listed with
        return _LITTER.fullmatch(path) is not None
    return any(map(is_litter, path.split("/")))
