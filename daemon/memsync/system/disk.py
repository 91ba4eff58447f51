"""Files on a disk: telling that one has changed, giving it one name, and writing it durably."""

import contextlib
import errno
import fcntl
import os
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path

# Telling that a file has changed, without reading it.


Signature = tuple[int, int, int, int]  # the inode, the size, the mtime and the ctime


def signature(path: Path | str) -> Signature | None:
    """None if there is no file to be seen."""
    try:
        return signature_of(os.stat(path))
    except (OSError, ValueError):
        return None


def signature_of(status: os.stat_result) -> Signature:
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


# One name for each directory, on a disk that takes several spellings of it.
#
# A Mac's disk ignores case and Unicode normalisation, and ``realpath`` corrects neither. So
# ``real("/Users/me/CODE")`` asks the disk which entry that is, and gives ``/Users/me/code``.


def real(path: Path | str) -> Path:
    """Without symlinks, and spelt as on disk as far as it exists."""
    return Path(as_stored(os.path.realpath(path)))


def as_stored(path: Path | str) -> str:
    """An absolute path, spelt as on disk. A part that cannot be listed stays as it is given."""
    stored = ""
    for name in filter(None, str(path).split("/")):
        stored += f"/{_stored_name(stored, name)}"
    return stored or "/"


def is_same(one: Path | str, other: Path | str) -> bool:
    """Whether both are there, and are one inode."""
    try:
        return os.path.samestat(os.lstat(one), os.lstat(other))
    except (OSError, ValueError):
        return False


def ignores_case(directory: Path) -> bool:
    """Whether the disk does on which this directory is, or would be made."""
    for up in (directory, *directory.parents):
        if up.name.isascii() and up.name.swapcase() != up.name and os.path.isdir(up):
            return is_same(up, up.with_name(up.name.swapcase()))
    return False


def composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def _stored_name(parent: str, name: str) -> str:
    # Listing is dear, and needless unless the disk also finds the entry under another spelling.
    if any(os.access(f"{parent}/{variant}", os.F_OK) for variant in _variants(name)):
        with contextlib.suppress(OSError):
            entries = os.listdir(f"{parent}/")
            if name not in entries:
                alike = (e for e in entries if composed(e.casefold()) == composed(name.casefold()))
                same = (e for e in alike if is_same(f"{parent}/{e}", f"{parent}/{name}"))
                return next(same, name)
    return name


@lru_cache(maxsize=4096)
def _variants(name: str) -> set[str]:
    other = unicodedata.normalize("NFD", name) if name == composed(name) else composed(name)
    return {name.swapcase(), other} - {name}


# Files that are whole after a crash, and readable by their owner only.


# How a file system says that it does not do such a thing at all.
UNSUPPORTED = (errno.EINVAL, errno.ENOSYS, errno.ENOTSUP, errno.EOPNOTSUPP)


def make_private_directory(path: Path) -> None:
    """Create the directory and any missing parent, each with mode 0700."""
    if not path.is_dir():
        make_private_directory(path.parent)
        path.mkdir(mode=0o700, exist_ok=True)


def write_new(path: Path, data: bytes, *, mode: int = 0o600, mtime: float | None = None) -> None:
    """Create a file that must not exist yet. After an error there is no such file."""
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
    try:
        with open(descriptor, "wb") as file:
            with _where_supported():  # without this, the umask only makes the mode stricter
                os.fchmod(descriptor, mode)
            file.write(data)
            file.flush()
            if mtime is not None:
                with _where_supported():
                    os.utime(descriptor, (mtime, mtime))
            _flush(descriptor)
    except OSError:
        path.unlink(missing_ok=True)
        raise


def replace_file(path: Path, data: bytes, *, mode: int = 0o600) -> None:
    """Give the file this content in one step."""
    draft = path.with_name(f".{path.name.lstrip('.')}.draft-{os.urandom(6).hex()}")
    write_new(draft, data, mode=mode)
    try:
        os.replace(draft, path)
    except OSError:
        draft.unlink(missing_ok=True)
        raise
    flush_directory(path.parent)


def flush_directory(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        with _where_supported():
            _flush(descriptor)
    finally:
        os.close(descriptor)


def barrier(directory: Path) -> None:
    """For a library that knows only ``fsync``: what it flushed on this disk precedes the rest."""
    if hasattr(fcntl, "F_FULLFSYNC"):
        flush_directory(directory)


def _flush(descriptor: int) -> None:
    """On a Mac, ``fsync`` leaves the data in the drive's cache, to be written in any order."""
    if full := getattr(fcntl, "F_FULLFSYNC", None):
        with suppress(OSError):  # a network share lacks it, and fsync reports any real fault
            fcntl.fcntl(descriptor, full)
            return
    os.fsync(descriptor)


@contextmanager
def _where_supported() -> Iterator[None]:
    """Some file systems keep no modes or times, or cannot flush a directory."""
    try:
        yield
    except OSError as error:
        if error.errno not in (*UNSUPPORTED, errno.EPERM):
            raise
