"""What an agent's settings were like before installing, so that uninstalling leaves them so.

Removing our entries cannot tell whether the user had written ``"hooks": {}``, or whether a file
or directory was there at all. Only that is kept here, and none of the user's settings.
"""

import contextlib
from pathlib import Path

import msgspec

from memsync.client.editing import Document
from memsync.client.extensions import FILLED_KEYS
from memsync.paths import Paths
from memsync.system import durable, stored

_FILE = "agent-originals.json"


class _Original(msgspec.Struct):
    missing: list[str] = []  # the file, and the directories above it, that were not there
    empty: Document = {}  # its parts that were there and held nothing


def remember(paths: Paths, file: Path, document: Document) -> None:
    """Call this before the file is changed. The first call counts."""
    known = _load(paths)
    if str(file) not in known:
        target = file.resolve()
        missing = [str(path) for path in (target, *target.parents) if not path.exists()]
        _store(paths, known | {str(file): _Original(missing, _empty_parts(document))})


def with_empty_parts(paths: Paths, file: Path, document: Document) -> Document:
    return _merged(_load(paths).get(str(file), _Original()).empty, document)


def remove_what_was_made(paths: Paths, file: Path) -> None:
    """The file and its directories, if installing made them and they hold nothing. Then forget."""
    known = _load(paths)
    if original := known.pop(str(file), None):
        for path in map(Path, original.missing):
            with contextlib.suppress(OSError):  # it is gone, or in use
                if path.is_dir():
                    path.rmdir()
                elif path.read_bytes().strip() in (b"", b"{}"):
                    path.unlink()
        _store(paths, known)


def _empty_parts(document: Document) -> Document:
    """Two levels deep, which is as far as installing fills anything."""
    parts = {key: value for key, value in document.items() if value in ({}, [], None)}
    if isinstance(hooks := document.get("hooks"), dict):
        parts["hooks"] = {event: groups for event, groups in hooks.items() if groups in ([], None)}
        if hooks and not parts["hooks"]:
            del parts["hooks"]
    return {key: parts[key] for key in FILLED_KEYS if key in parts}


def _merged(empty: Document, document: Document) -> Document:
    merged = empty | document
    if isinstance(empty.get("hooks"), dict) and isinstance(document.get("hooks"), dict):
        merged["hooks"] = empty["hooks"] | document["hooks"]
    return merged


def _load(paths: Paths) -> dict[str, _Original]:
    return stored.read(paths.data / _FILE, dict[str, _Original]) or {}


def _store(paths: Paths, known: dict[str, _Original]) -> None:
    durable.make_private_directory(paths.data)
    durable.replace(paths.data / _FILE, f"{stored.encode(known)}\n".encode())
