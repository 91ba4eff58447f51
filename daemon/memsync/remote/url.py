"""Reading a remote's URL the way git does."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*(://|::)")
_USER_AND_HOST = r"(?:(?P<user>[^/]*)@)?(?P<host>\[[^]/]*\]|[^:/]*)"
_URL = re.compile(
    rf"(?is)(?P<scheme>[a-z][a-z0-9+.-]*)://{_USER_AND_HOST}(?::(?P<port>\d*))?(?P<path>.*)"
)
_SCP_LIKE = re.compile(rf"(?s){_USER_AND_HOST}(?<=[^@]):(?P<path>.*)")
_SSH = ("ssh", "git+ssh", "ssh+git")


class Url(NamedTuple):
    scheme: str | None  # None for ``user@host:path``
    user: str | None
    host: str
    port: str | None
    path: str


def split(url: str) -> Url | None:
    """None for a path."""
    if not (found := _URL.fullmatch(url) or _SCP_LIKE.fullmatch(url)):
        return None
    parts = found.groupdict()
    return Url(
        parts.get("scheme"), found["user"], found["host"], parts.get("port") or None, found["path"]
    )


@dataclass(frozen=True)
class SshAddress:
    user: str | None
    host: str
    port: str | None
    path: str

    @property
    def arguments(self) -> list[str]:
        """What names this account on ssh's command line."""
        port = ["-p", self.port] if self.port else []
        return [*port, f"{self.user}@{self.host}" if self.user else self.host]


def without_credentials(url: str) -> str:
    """The URL as it may be shown. An ssh user name stays; any other may be a token."""
    scheme, separator, rest = url.partition("://")
    if not separator or scheme == "file":
        return url
    authority = rest.partition("/")[0]
    # A password pasted with a bare "/" in it looks like a port that is not a number.
    broken = "@" not in authority and re.fullmatch(r"[^\[:]*:(?!\d+$).*", authority)
    end = (rest if broken else authority).rfind("@")
    user, rest = rest[: max(end, 0)].partition(":")[0], rest[end + 1 :]
    if "ssh" in scheme:
        return f"{scheme}://{user}@{rest}" if user else f"{scheme}://{rest}"
    return f"{scheme}://{rest.partition('?')[0]}"


def local_path(url: str) -> Path | None:
    """The absolute path that the URL names, if it is on this machine."""
    if url.startswith("file://"):
        return Path("/", unquote(url.removeprefix("file://")).partition("/")[2])
    if not url or _SCHEME.match(url) or split(url):
        return None
    try:
        return Path(url).expanduser().absolute()
    except RuntimeError:  # "~name" of no known user is an ordinary name
        return Path(url).absolute()


def ssh_address(url: str) -> SshAddress | None:
    found = split(unquote(url) if _SCHEME.match(url) else url)
    if found is None or not found.host:
        return None
    scheme, user, host, port, path = found
    if scheme in _SSH and path.startswith("/"):
        return SshAddress(user, host.strip("[]"), port, path[1:] if path.startswith("/~") else path)
    return None if _SCHEME.match(url) else SshAddress(user, host.strip("[]"), None, path)
