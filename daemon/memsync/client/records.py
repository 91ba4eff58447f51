"""What the client has on record. A broken or half-written record is skipped."""

import contextlib
import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from memsync.notes.text import decode
from memsync.paths import Paths

MAX_JSON_BYTES = 64 << 20
MAX_TRANSCRIPT_BYTES = 16 << 20  # a transcript with no `cwd` by then has none
MAX_TRANSCRIPTS = 20
_CHUNK = 1 << 16


def read_json(path: Path) -> dict[str, Any]:
    try:
        if not path.is_file() or path.stat().st_size > MAX_JSON_BYTES:
            return {}
        value = json.loads(decode(path.read_bytes()) or "")
    except (OSError, ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


def listed_paths(paths: Paths) -> dict[str, bool]:
    """Each directory in the client's lists, and whether the user has trusted it there."""
    listed = dict.fromkeys(
        _values(paths.client / "history.jsonl", "project", MAX_JSON_BYTES), False
    )
    return listed | _projects(paths)


def trusted(paths: Paths) -> set[Path]:
    return {Path(path) for path, is_trusted in _projects(paths).items() if is_trusted}


def _projects(paths: Paths) -> dict[str, bool]:
    projects = read_json(paths.client_record).get("projects")
    return {
        path: isinstance(about, dict) and about.get("hasTrustDialogAccepted") is True
        for path, about in (projects.items() if isinstance(projects, dict) else ())
        if _is_path(path)
    }


def transcript_paths(slug_directory: Path) -> set[str]:
    """Where the latest conversations under this slug started."""
    try:
        with os.scandir(slug_directory) as entries:
            transcripts = sorted(
                (entry.stat().st_mtime, entry.path)
                for entry in entries
                if entry.name.endswith(".jsonl")
            )
    except OSError:
        return set()
    firsts = (
        next(_values(Path(path), "cwd", MAX_TRANSCRIPT_BYTES), None)
        for _, path in transcripts[-MAX_TRANSCRIPTS:]
    )
    return {path for path in firsts if path}


def _values(file: Path, key: str, limit: int) -> Iterator[str]:
    """The key's values in a file of JSON lines, read in pieces, as one line can be huge."""
    pattern = re.compile(rb'(?<!\\)"%s": ?("(?:[^"\\\n]|\\.){1,4096}")' % key.encode())
    try:
        if not file.is_file():
            return
        with file.open("rb") as opened:
            window = b""
            while opened.tell() < limit and (chunk := opened.read(_CHUNK)):
                window = window[-8192:] + chunk
                for found in pattern.finditer(window):
                    try:
                        path = json.loads(found[1])
                    except ValueError:
                        continue
                    if _is_path(path):
                        yield path
    except OSError:
        return


def _is_path(text: str) -> bool:
    try:
        return text.startswith("/") and b"\0" not in os.fsencode(text)
    except UnicodeError:
        return False


def index_loaded(transcript: str) -> str | None:
    """The index as a conversation's first request had it. None until that has been answered."""
    loaded = ""
    with (
        contextlib.suppress(OSError, ValueError, LookupError, TypeError),
        open(transcript, "rb") as file,
    ):
        for line in file.readlines(MAX_TRANSCRIPT_BYTES):
            record = json.loads(line)
            if record["type"] == "assistant":
                return loaded
            if record["type"] == "attachment" and record["attachment"]["type"] == "instructions":
                files = record["attachment"]["files"]
                loaded += "\n".join(one["content"] for one in files if one["type"] == "AutoMem")
    return None
