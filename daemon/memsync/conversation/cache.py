"""The hooks' files under ``paths.derived``. Any of them may be gone at any time."""

import contextlib
import json
import os
import time
import zlib
from pathlib import Path
from typing import Any

from memsync.paths import Paths
from memsync.system.durable import make_private_directory

KEPT_FOR = 30 * 86_400  # as long as the client keeps a conversation


def file_for(paths: Paths, kind: str, subject: str) -> Path:
    """Two subjects can get one file, rarely, so its content must say which it is about."""
    data = subject.encode(errors="replace")
    return paths.derived / "hooks" / f"{kind}-{zlib.crc32(data):08x}{zlib.adler32(data):08x}"


def read(paths: Paths, kind: str, subject: str) -> Any:
    try:
        about, value = json.loads(file_for(paths, kind, subject).read_bytes())
    except (OSError, ValueError, TypeError):
        return None
    return value if about == subject else None


def write(paths: Paths, kind: str, subject: str, value: object) -> None:
    file = file_for(paths, kind, subject)
    make_private_directory(file.parent)
    draft = f"{file}.{os.getpid()}"
    with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w") as opened:
        opened.write(json.dumps([subject, value]))
    os.replace(draft, file)


def prune(paths: Paths) -> None:
    for file in (paths.derived / "hooks").glob("*"):
        with contextlib.suppress(FileNotFoundError):
            if time.time() - file.stat().st_mtime > KEPT_FOR:
                file.unlink()


def signature(path: Path | str) -> str:
    """Changes whenever the file does; "" if there is none."""
    try:
        status = os.stat(path)
    except OSError:
        return ""
    return signature_of(status)


def signature_of(status: os.stat_result) -> str:
    return f"{status.st_ino}:{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"
