"""The way in: a remote for a URL."""

from pathlib import Path

from memsync.remote.interface import Remote
from memsync.remote.plain import PlainRemote
from memsync.remote.transport import Transport
from memsync.store.layout import MIRROR
from memsync.system.git import Git


def connect(
    url: str,
    *,
    store: Path,
    git: Git,
    scratch: Path,
    key: str | None = None,
    ssh_command: str | None = None,
    timeout: float = 60,
    mirror: str = MIRROR,
) -> Remote:
    """Touches neither the network nor the disk. ``scratch`` may be deleted between uses."""
    transport = Transport(url, git, ssh_command, timeout)
    if key is None:
        return PlainRemote(transport, store, scratch, mirror)
    from memsync.remote.encrypted import EncryptedRemote  # loads pyrage

    return EncryptedRemote(transport, store, scratch, mirror, key)
