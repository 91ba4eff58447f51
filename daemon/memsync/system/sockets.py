"""Telling which user of this machine has connected to a port on loopback."""

import contextlib
import os
from pathlib import Path

_TABLES = (Path("/proc/net/tcp"), Path("/proc/net/tcp6"))


def is_from_another_user(from_port: int, to_port: int) -> bool:
    """Only Linux tells, so elsewhere it never is. Root does not count: it can read every file."""
    ends = f":{from_port:04X}", f":{to_port:04X}"
    for table in _TABLES:
        with contextlib.suppress(OSError):
            for line in table.read_text().splitlines():
                if ends[0] in line:
                    _, source, target, _, _, _, _, user, *_ = line.split()
                    if (source[-5:], target[-5:]) == ends and int(user) not in (0, os.geteuid()):
                        return True
    return False
