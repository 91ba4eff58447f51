"""JSON files under ``paths.derived``. A missing, damaged or unwritable one only costs time."""

import contextlib
import json
import os
import sys
import zlib
from pathlib import Path
from typing import Any

from memsync.system.durable import make_private_directory

_FORMAT = b"5"  # raise it whenever what is cached changes its shape or its meaning


def read(file: Path) -> Any:
    """None unless the file is just as ``write`` left it."""
    try:
        seal, _, data = file.read_bytes().partition(b"\n")
    except OSError:
        return None
    return json.loads(data) if seal == _seal(data) else None


def write(file: Path, content: object) -> None:
    data = json.dumps(content, separators=(",", ":")).encode()
    draft = file.with_name(f".{os.urandom(6).hex()}")
    with contextlib.suppress(OSError):
        make_private_directory(file.parent)
        try:
            with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as opened:
                opened.write(b"%b\n%b" % (_seal(data), data))
            draft.replace(file)
        finally:
            draft.unlink(missing_ok=True)


def _seal(data: bytes) -> bytes:
    # Names are decoded as the locale says, so what one locale cached is wrong in another.
    return b"%b %b %d" % (_FORMAT, sys.getfilesystemencoding().encode(), zlib.crc32(data))
