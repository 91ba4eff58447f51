"""A checkout's origin, in a form that is the same for every URL of it and holds no credentials."""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from urllib.parse import unquote

from memsync.notes.secrets import redact
from memsync.remote.url import split, without_credentials

_SSH_HOSTS = re.compile(r"^(ssh|altssh|www)\.(?=.*\.)")
_OTHER_FORMS = (
    (r"^(?:dev\.azure\.com|vs-ssh\.visualstudio\.com)/v3/", "dev.azure.com/"),
    (r"^([^./]+)\.visualstudio\.com(?:/defaultcollection)?(?=/|$)", r"dev.azure.com/\1"),
    (r"^([^/]+)/scm/", r"\1/"),  # Bitbucket Data Center, over https
    (r"^(?:git|ssh|altssh|www)\.(?=[^/]*\.)", ""),  # a host of its own for git
    (r"^([^/]+)\.(?=/)", r"\1"),  # a host name that ends in a dot
)
_NOT_ITS_OWN = ("upstream", "template")  # remotes by these names are what it was made from


def normalise(url: str, checkout: Path) -> str | None:
    """``host/owner/name`` in lower case for a network origin, or else an absolute path."""
    url = re.sub(r"^[a-z]+::", "", url.strip())  # a remote helper's prefix
    url = re.sub(r"(?<=://)[^/@]*:[^/]*@.*@", "", url)  # a password that has both @ and /
    if not url:
        return None
    if url.startswith("file://") or not (found := split(without_credentials(url))):
        return _bare(os.path.normpath(checkout / url.removeprefix("file://"))) or "/"
    path = re.split(r"[?#]", found.path)[0].replace("/_git/", "/")
    return redact(_bare(f"{_SSH_HOSTS.sub('', found.host)}/{path.strip('/')}")).lower()


def stand_in(remotes: Mapping[str, str], before: str | None) -> str | None:
    """For a checkout with no ``origin``, the address of the remote that counts as one.

    That is its only remote, unless it is called ``upstream`` or ``template``. Once chosen, as
    ``before``, it stays so when others are added. ``remotes`` has the addresses by name.
    """
    own = {url for name, url in remotes.items() if name.lower() not in _NOT_ITS_OWN}
    if before in own:
        return before
    return own.pop() if own and len(set(remotes.values())) == 1 else None


def is_network(origin: str | None) -> bool:
    return origin is not None and not origin.startswith("/")


def owner_and_name(origin: str | None) -> str | None:
    """``acme/shop`` for ``github.com/acme/shop``: the part that a host alias or a mirror keeps.

    For an origin with no owner, such as ``example.com/shop``, it is the host and the name.
    """
    return "/".join(origin.split("/")[-2:]) if origin and is_network(origin) else origin


def owner_of(origin: str | None) -> str | None:
    """``github.com/acme`` for ``github.com/acme/shop``."""
    return (origin.rpartition("/")[0] or None) if origin and is_network(origin) else None


def _bare(location: str) -> str:
    return location.rstrip("/").removesuffix(".git").rstrip("/")


def spellings(origin: str) -> set[str]:
    """An origin as ``normalise`` gives it, and as a host that has several forms also writes it."""
    found = {origin, unquote(origin)}
    for pattern, replacement in _OTHER_FORMS:
        found |= {re.sub(pattern, replacement, one) for one in found}
    return found


def rewritten(url: str, rules: Iterable[tuple[str, str]]) -> set[str]:
    """The URL before and after each of git's ``insteadOf`` rules, given as an alias and a base."""
    both_ways = (pair for alias, base in rules for pair in ((alias, base), (base, alias)))
    return {url, *(new + url.removeprefix(old) for old, new in both_ways if url.startswith(old))}
