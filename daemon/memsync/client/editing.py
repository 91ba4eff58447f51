"""Editing one of a client's settings files: in one step, through a symlink, keeping all else."""

import contextlib
import errno
import json
import os
import stat
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from memsync.client import json_text, toml_text
from memsync.client.folders import real
from memsync.client.records import MAX_JSON_BYTES
from memsync.errors import MemsyncError
from memsync.notes.text import encoding
from memsync.system import durable, shell

Document = dict[str, Any]

_STALE_LOCK = 10  # seconds after which the client, too, takes a lock for abandoned


class Syntax(NamedTuple):
    name: str
    empty: str  # the text of a file that says nothing
    parse: Callable[[str], Any]
    rewrite: Callable[[str, Document], str]
    render: Callable[[Document], str]


def _parse_json(text: str) -> Any:
    return json.loads(text, parse_constant=_refuse)


JSON = Syntax("JSON", "{}\n", _parse_json, json_text.rewrite, partial(json.dumps, indent=2))
JSON_WITH_COMMENTS = JSON._replace(parse=lambda text: _parse_json(json_text.without_comments(text)))
TOML = Syntax("TOML", "", toml_text.parse, toml_text.rewrite, toml_text.render)


class _File(NamedTuple):
    document: Document
    text: str
    mark: bytes = b""
    codec: str = "utf-8"
    mode: int = 0o600


def read_document(path: Path, syntax: Syntax = JSON) -> Document:
    """A missing or empty file says nothing. One that cannot be understood is an error."""
    return _read(path, syntax).document


class ReadOnly(MemsyncError):
    """The file is managed elsewhere, as by Nix, so the user has to make the change there."""


def edit(path: Path, change: Callable[[Document], Document], syntax: Syntax = JSON) -> bool:
    """Apply ``change``, and return whether the file changed. It must not alter its argument."""
    document = read_document(path, syntax)
    if change(document) == document:
        return False
    if not _read(path, syntax).mode & stat.S_IWUSR:
        raise _read_only(path, document, change(document), syntax)
    try:
        durable.make_private_directory(real(path).parent)
        with _turn(path):
            file = _read(path, syntax)
            text = syntax.rewrite(file.text, change(file.document))
            data = file.mark + text.encode(file.codec, "surrogateescape")
            durable.replace(real(path), data, mode=file.mode)
    except OSError as error:
        if error.errno in (errno.EROFS, errno.EACCES, errno.EPERM):
            raise _read_only(path, document, change(document), syntax) from None
        raise left_alone(path, f"cannot be written ({error.strerror})") from None
    except ValueError as error:
        raise left_alone(path, f"cannot be changed safely ({error})") from None
    return True


def left_alone(path: Path, fault: str) -> MemsyncError:
    fix = shell.to_edit(path)
    return MemsyncError(f"{path} {fault}.", safe="It was left as it is.", fix=fix)


def _read_only(path: Path, old: Document, new: Document, syntax: Syntax) -> ReadOnly:
    lines = ["It was left as it is."]
    for verb, part in (("remove", _beyond(old, new)), ("add", _beyond(new, old))):
        if part:
            lines += [f"Where it is made, {verb} these lines:"]
            lines += ("  " + line for line in syntax.render(part).splitlines())
    return ReadOnly(f"{path} is read-only.", safe=lines)


def _beyond(value: Any, other: Any) -> Any:
    """What one JSON value has, and the other lacks."""
    if isinstance(value, dict) and isinstance(other, dict):
        parts = {key: _beyond(one, other.get(key)) for key, one in value.items()}
        return {key: part for key, part in parts.items() if part}
    if isinstance(value, list) and isinstance(other, list):
        return [item for item in value if item not in other]
    return None if value == other else value


def _read(path: Path, syntax: Syntax) -> _File:
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode) or status.st_size > MAX_JSON_BYTES:
            raise left_alone(path, f"is not a file of at most {MAX_JSON_BYTES >> 20} MiB")
        data = path.read_bytes()
        mark, codec = encoding(data) or (b"", "utf-8")
        text = data[len(mark) :].decode(codec, "surrogateescape")
        text = text if text.strip() else syntax.empty or text
        document = syntax.parse(text)
    except FileNotFoundError:
        return _File({}, syntax.empty)
    except OSError as error:
        raise left_alone(path, f"cannot be read ({error.strerror})") from None
    except (ValueError, RecursionError) as error:
        raise left_alone(path, f"is not valid {syntax.name} ({error})") from None
    if not isinstance(document, dict):
        raise left_alone(path, "does not hold a JSON object")
    return _File(document, text, mark, codec, stat.S_IMODE(status.st_mode))


def _refuse(constant: str) -> None:
    raise ValueError(f"{constant} is no JSON value")


@contextlib.contextmanager
def _turn(path: Path) -> Iterator[None]:
    """Hold the client's own lock, a directory that it makes while it rewrites ``.claude.json``."""
    lock = Path(f"{path}.lock")
    deadline = time.monotonic() + _STALE_LOCK
    while True:
        try:
            lock.mkdir()
            break
        except FileExistsError:
            with contextlib.suppress(FileNotFoundError):
                if time.time() - lock.stat().st_mtime > _STALE_LOCK:
                    lock.rmdir()
            if time.monotonic() > deadline + 1:
                message = f"The client keeps {path} locked. Try again in a moment."
                raise MemsyncError(message, safe="It was left as it is.") from None
            time.sleep(0.05)
    try:
        yield
    finally:
        with contextlib.suppress(OSError):
            os.rmdir(lock)
