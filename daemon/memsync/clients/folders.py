"""Where the client keeps a checkout's folder."""

import os
import re
import struct
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path

from memsync.clients.directory import settings_in
from memsync.clients.settings import checkout_files, managed_files, read_json, transcript_paths
from memsync.config.paths import Paths
from memsync.system.disk import composed, is_same, real

# With `user_memory`, these and nothing else in the client's directory are notes.
USER_MEMORY = ("CLAUDE.md", "rules", "agent-memory")
DIRECTORY_KEY = "autoMemoryDirectory"  # the setting that gives a checkout another folder
_RECENT_SLUGS = 30


def default_folder(paths: Paths, checkout: Path) -> Path:
    directories = [(paths.moved_projects or paths.projects) / s for s in slugs_of(checkout)]
    return folder_in(next(filter(os.path.isdir, directories), directories[0]))


def folder_in(slug_directory: Path) -> Path:
    return slug_directory / "memory"


def slug_of_folder(roots: Iterable[Path], folder: Path) -> str | None:
    """The slug that a folder lies under, or None if it is not in the client's usual place."""
    slug = folder.parent.name
    return slug if any(folder == folder_in(root / slug) for root in roots) else None


def usual_folders(paths: Paths) -> list[Path]:
    """Where a folder would be for each directory that the client has run in."""
    return folders_under(paths.projects)


def folders_under(root: Path) -> list[Path]:
    try:
        return [folder_in(root / slug) for slug in os.listdir(root) if _is_slug(slug)]
    except OSError:
        return []


def has_started_in(paths: Paths, directory: Path) -> bool:
    return any(any((paths.projects / slug).glob("*.jsonl")) for slug in slugs_of(directory))


def touched_by(paths: Paths, inside: str) -> tuple[Path, str] | None:
    """The folder that a path below ``paths.projects`` touches, and the path inside that folder.

    It is None for any other path, such as a transcript's.
    """
    slug, _, rest = inside.partition("/")
    name, _, note = rest.partition("/")
    folder = folder_in(paths.projects / slug)
    return (folder, note) if name in ("", folder.name) and _is_slug(slug) else None


def _is_slug(name: str) -> bool:
    """Names with a leading dot are no slugs: Finder's ``.DS_Store``, or ``doctor``'s trials."""
    return not name.startswith(".")


def is_named(slug: str) -> bool:
    """Whether it is from ``CLAUDE_CODE_PROJECT_DIR_NAME``. A path's slug starts with "-"."""
    return not slug.startswith("-")


def name_in_use(paths: Paths, transcript: str) -> str | None:
    """The name that the user chose for the directory of this conversation, if there is one."""
    directory = Path(transcript).parent
    is_ours = real(directory.parent) == real(paths.projects) and _is_slug(directory.name)
    return directory.name if is_ours and is_named(directory.name) else None


def transcript_directories(paths: Paths) -> re.Pattern[str]:
    """A slug's directory and those of its conversations. Neither ever becomes a folder."""
    return re.compile(re.escape(str(real(paths.projects))) + "/[^/]+(/[0-9a-f-]{36}(/.*)?)?")


def count_slugs(paths: Paths) -> tuple[int, int]:
    """Count the latest slugs that fit their conversations, and those that fit no directory."""
    recent = sorted(filter(os.path.isdir, paths.projects.glob("*")), key=os.path.getmtime)
    fitting = strange = 0
    for directory in recent[-_RECENT_SLUGS:]:
        started, slug = transcript_paths(directory), directory.name
        if any(fits(path, slug) or fits(real(path), slug) for path in started):
            fitting += 1
        elif started and not is_named(slug) and not directories_with(slug):
            strange += 1
    return fitting, strange


def managed_folder(paths: Paths) -> Path | None:
    """The one folder that an administrator gives to every checkout, whatever others ask for."""
    return _memory_directory(paths, managed_files())


def user_wide_folder(paths: Paths) -> Path | None:
    """The one folder that the user's own settings give to every checkout."""
    return _memory_directory(paths, [settings_in(paths.client)])


def checkout_folder(paths: Paths, checkout: Path, started: Path | None = None) -> Path | None:
    """The folder that a checkout's settings ask for, if the client starts in this directory."""
    return _memory_directory(paths, checkout_files(started or checkout, checkout))


def holds_more_than_notes(paths: Paths, folder: Path) -> bool:
    """Whether recording this directory would take in a home, the client's files or our own."""
    wholes, private = _guarded(paths)
    inside = f"{str(folder).rstrip('/')}/"
    return any(whole.startswith(inside) for whole in wholes) or inside.startswith(private)


@lru_cache(maxsize=8)
def _guarded(paths: Paths) -> tuple[tuple[str, ...], tuple[str, ...]]:
    wholes = (paths.home, paths.client, paths.projects, paths.data, paths.config)
    private = (paths.home / ".ssh", paths.home / ".gnupg", paths.home / ".aws", paths.data)
    return tuple(f"{real(p)}/" for p in wholes), tuple(f"{real(p)}/" for p in private)


def _memory_directory(paths: Paths, files: Iterable[Path]) -> Path | None:
    """The first file with the setting decides, even if its value is of no use."""
    values = (read_json(file).get(DIRECTORY_KEY) for file in files)
    given = next((value for value in values if isinstance(value, str)), "")
    if not given.startswith(("/", "~/")):
        return None
    try:
        return real(paths.home / given.removeprefix("~/"))
    except ValueError:
        return None


def name_for(folder: Path) -> str:
    """What to call a folder that has no checkout: "shop" for ``shop/.memory``."""
    return folder.parent.name if folder.name.strip(".") == "memory" else folder.name


# The client's name for a checkout's directory under ``projects/``. It is lossy.


MAX_LENGTH = 200
MAX_VISITS = 2000
_DIGITS = "0123456789abcdefghijklmnopqrstuvwxyz"
_REPLACED = re.compile(r"[^A-Za-z0-9]")
_TWO_UNITS = re.compile("[\U00010000-\U0010ffff]")


def slug_of(path: Path | str) -> str:
    text = os.fsencode(path).decode(errors="replace")
    dashed = _dashed(text)
    return dashed if len(dashed) <= MAX_LENGTH else f"{dashed[:MAX_LENGTH]}-{_hash(text)}"


def slugs_of(path: Path | str) -> list[str]:
    """The slugs that a path may have, the likeliest first.

    On a Mac, the client is reported to compose a path's letters.
    """
    own, other = str(path), composed(str(path))
    if own == other:
        return [slug_of(own)]
    if is_same(own, other):
        return [slug_of(other), slug_of(own)]
    return [slug_of(own)] if os.path.lexists(other) else [slug_of(own), slug_of(other)]


def fits(path: Path | str, slug: str, *, any_case: bool = False) -> bool:
    """Whether this client gives the path that slug, or an older one did, which kept _ and dots."""
    fold = str.lower if any_case else str
    if fold(slug) in map(fold, slugs_of(path)):
        return True
    text = str(path)
    return len(text) == len(slug) and all(
        fold(kept) == fold(own) or (kept == "-" and _REPLACED.match(own))
        for kept, own in zip(slug, text, strict=True)
    )


def directories_with(slug: str, *, any_case: bool = False) -> list[Path]:
    """Every directory with this slug, found by entering only those that the slug allows.

    ``any_case`` is for a disk on which slugs that differ only in case name one directory.
    """
    fold = str.lower if any_case else str
    wanted = fold(_dashed(slug)[:MAX_LENGTH])
    cut = len(slug) > MAX_LENGTH
    found = [Path("/")] if slug == "-" else []
    pending = [("", "")]
    for _ in range(MAX_VISITS):
        if not pending:
            break
        parent, spelt = pending.pop(0)
        initial = wanted[len(spelt) + 1 : len(spelt) + 2].strip("-")
        for name in _subdirectories(parent or "/", (initial, initial.upper())):
            for form in {name, composed(name)}:
                path, longer = f"{parent}/{name}", f"{spelt}-{fold(_dashed(form))}"
                past_the_cut = cut and longer.startswith(wanted)
                if (longer == wanted or past_the_cut) and fits(path, slug, any_case=any_case):
                    found.append(Path(path))
                elif past_the_cut or wanted.startswith(longer + "-"):
                    pending.append((path, longer))
    return list(dict.fromkeys(found))


def _subdirectories(parent: str, initials: tuple[str, ...]) -> Iterator[str]:
    try:
        with os.scandir(parent) as entries:
            for entry in entries:
                if entry.name.startswith(initials) and entry.is_dir(follow_symlinks=False):
                    yield entry.name
    except OSError:
        return


def _dashed(text: str) -> str:
    return _REPLACED.sub("-", text if text.isascii() else _TWO_UNITS.sub("--", text))


def _hash(text: str) -> str:
    value = 0
    for (unit,) in struct.iter_unpack("<H", text.encode("utf-16-le")):
        value = (value * 31 + unit) % 2**32
    value = min(value, 2**32 - value)  # the absolute value of a signed 32-bit number
    digits = ""
    while value or not digits:
        value, digit = divmod(value, 36)
        digits = _DIGITS[digit] + digits
    return digits


# The traces of Claude Code's cloud memory, which moves a folder's notes to the user's account.
#
# These names are in the client's program, but the feature needs an account and was never seen to
# run. So each likely place is searched.


_BACKUPS = ".cloud-memory-backups"  # where the notes that were moved are set aside
_OPTED_OUT = ".keep-local"


def cloud_trace_of(paths: Paths, folder: Path) -> Path | None:
    """The directory whose backups show that this folder's notes may have moved."""
    if os.path.lexists(folder / _OPTED_OUT):
        return None
    places = (folder, folder.parent, paths.projects, paths.client)
    return next((place for place in places if os.path.lexists(place / _BACKUPS)), None)
