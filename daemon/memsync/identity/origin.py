"""A checkout's origin, in a form that is the same for every URL of it and holds no credentials."""

import os
import re
from pathlib import Path

from memsync.notes.secrets import redact
from memsync.remote.url import without_credentials

_URL = re.compile(r"[a-z][a-z0-9+.-]*://(?:[^/]*@)?(\[[^]]*\]|[^:/]*)(?::\d*)?(.*)", re.I | re.S)
_SCP_LIKE = re.compile(r"(?:[^/]*@)?(\[[^]]*\]|[^:/]+):(.*)", re.S)
_SSH_HOSTS = re.compile(r"^(ssh|altssh|www)\.(?=.*\.)")


def normalise(url: str, checkout: Path) -> str | None:
    """``host/owner/name`` in lower case for a network origin, or else an absolute path."""
    url = re.sub(r"^[a-z]+::", "", url.strip())  # a remote helper's prefix
    url = re.sub(r"(?<=://)[^/@]*:[^/]*@.*@", "", url)  # a password that has both @ and /
    if not url:
        return None
    if url.startswith("file://") or not (
        found := _URL.fullmatch(without_credentials(url)) or _SCP_LIKE.fullmatch(url)
    ):
        return _bare(os.path.normpath(checkout / url.removeprefix("file://"))) or "/"
    path = re.split(r"[?#]", found[2])[0].replace("/_git/", "/")
    return redact(_bare(f"{_SSH_HOSTS.sub('', found[1])}/{path.strip('/')}")).lower()


def is_network(origin: str | None) -> bool:
    return origin is not None and not origin.startswith("/")


def owner_and_name(origin: str | None) -> str | None:
    """What an ssh host alias or a mirror leaves unchanged. Without an owner, the host counts."""
    return "/".join(origin.split("/")[-2:]) if origin and is_network(origin) else origin


def _bare(location: str) -> str:
    return location.rstrip("/").removesuffix(".git").rstrip("/")
