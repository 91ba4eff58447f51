"""Reading a remote's URL the way git does."""

import re
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*(://|::)")
_SSH_URL = re.compile(
    r"(?:ssh|git\+ssh|ssh\+git)://(?:(?P<user>[^/]*)@)?"
    r"(?P<host>\[[^]/]+\]|[^:/]+)(?::(?P<port>\d*))?(?P<path>/.*)"
)
_SCP_LIKE = re.compile(r"(?:(?P<user>[^/:]*)@)?(?P<host>\[[^]/]+\]|[^:/]+):(?P<path>.*)")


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
    if not url or _SCHEME.match(url) or _SCP_LIKE.fullmatch(url):
        return None
    try:
        return Path(url).expanduser().absolute()
    except RuntimeError:  # "~name" of no known user is an ordinary name
        return Path(url).absolute()


def ssh_address(url: str) -> SshAddress | None:
    if found := _SSH_URL.fullmatch(unquote(url)):
        path = found["path"][1:] if found["path"].startswith("/~") else found["path"]
        return SshAddress(found["user"], found["host"].strip("[]"), found["port"] or None, path)
    if not _SCHEME.match(url) and (found := _SCP_LIKE.fullmatch(url)):
        return SshAddress(found["user"], found["host"].strip("[]"), None, found["path"])
    return None
