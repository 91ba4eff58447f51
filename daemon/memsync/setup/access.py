"""Asking the running service which checkouts it can read, for ``doctor``.

macOS lets a terminal into ``~/Documents`` and keeps a LaunchAgent out, so only the service can say.
``doctor`` makes an empty file that the service watches for, and the service answers in it.
"""

import contextlib
import json
import os
import sys
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from memsync.clients.checkout import git_directory
from memsync.config.installation import is_running
from memsync.config.paths import Paths
from memsync.projects.registry import Registry
from memsync.system import disk, platform, stored

if TYPE_CHECKING:
    from memsync.setup.checks import Verdict

PATIENCE = 15  # seconds


class Access(NamedTuple):
    program: str  # the one that was let in or kept out
    checkouts: int
    denied: list[str]


def question(paths: Paths) -> Path:
    return paths.data / "access-question"


def answer(paths: Paths) -> None:
    """In the service. It never makes the file, so nothing stays if ``doctor`` has given up."""
    with contextlib.suppress(OSError):
        if question(paths).stat().st_size == 0:
            found = json.dumps(_try_all(paths))
            with question(paths).open("r+") as file:
                file.write(found)


def check(paths: Paths) -> "Verdict":
    from memsync.setup.checks import Verdict  # the service does without all that doctor needs

    is_served = is_running(paths)
    who, found = ("The service", _ask(paths)) if is_served else ("This shell", _try_all(paths))
    if found is None:
        message = f"The service did not say within {PATIENCE} s what it can read"
        advice = "Unless it is busy with a first import, or the system is asking you about it:"
        return Verdict("failed", f"{message}. {advice}", "memsync service restart")
    if not found.denied:
        state = "" if is_served else "; the service is not running, so it was not asked"
        return Verdict("ok", f"{who} can read every checkout ({found.checkouts}){state}")
    places = Counter(platform.guarded_place(Path(path), paths.home) for path in found.denied)
    listed = ", ".join(f"{count} in {place}" for place, count in places.items() if place)
    message = f"{who} cannot read {len(found.denied)} of {found.checkouts} checkouts"
    if not listed:
        advice = "Make them readable; `memsync projects --json` lists them"
        return Verdict("failed", f"{message}, so it does not follow them. {advice}")
    program = found.program if is_served else "your terminal"
    advice = (
        f"In System Settings, under Privacy & Security, add {program} to Full Disk Access. "
        "Then run `memsync service restart`. This opens that page:"
    )
    return Verdict("failed", f"{message} ({listed}). {advice}", platform.OPEN_PRIVACY_SETTINGS)


def _ask(paths: Paths) -> Access | None:
    from memsync.setup.managers import wait_until

    file = question(paths)

    def answered() -> Access | None:
        try:
            return stored.decode(file.read_bytes(), Access)
        except (OSError, ValueError):
            return None

    try:
        for _ in range(PATIENCE // 3):  # a service that has only just started watches nothing yet
            disk.replace_file(file, b"")
            if wait_until(lambda: answered() is not None, 3):
                return answered()
        return None
    finally:
        file.unlink(missing_ok=True)


def _try_all(paths: Paths) -> Access:
    registry = Registry(paths.registry)
    used = {folder.checkout for folder in registry.folders.values() if not folder.untracked}
    present, denied = 0, []
    for checkout in map(registry.checkouts.__getitem__, sorted(used)):
        # Of one that was never read, only its path is known.
        unread = checkout.former_paths[0] if checkout.is_orphan and checkout.unreadable else None
        if path := checkout.path or (unread and Path(unread)):
            try:
                _read(path)
            except (FileNotFoundError, NotADirectoryError):
                continue
            except OSError:
                denied.append(str(path))
            present += 1
    return Access(os.path.realpath(sys.executable), present, denied)


def _read(checkout: Path) -> None:
    os.listdir(checkout)
    if repository := git_directory(checkout):
        (repository / "HEAD").read_bytes()
