"""Keeping a token that is part of an http address off git's command line.

Every user of a machine can read the command lines of all its processes, but not their
environment. So for ``https://me:TOKEN@example.com/memory.git``, git is given the address without
``:TOKEN``, and a credential helper that reads it from a variable. The name stays in the address,
since the user's git settings and ``.netrc`` go by it.
"""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple
from urllib.parse import unquote

from memsync.notes.secrets import find_secrets
from memsync.remote.url import without_credentials

_WITH_CREDENTIALS = re.compile(r"(https?://)([^/:@=]+)(?::([^/]*))?@([^/@=]+)(/.*)?")
_ALIAS = "memsync-remote:"  # given the address itself, git would apply the user's rules again
_HELPER = r'!f() { printf "username=%s\npassword=%s\n" "$MEMSYNC_USER" "$MEMSYNC_PASSWORD"; }; f'
_LONGEST_NAME = 31  # a longer one is taken for a token, whatever its shape


class Login(NamedTuple):
    """How git is told of a remote."""

    name: str  # what a fetch or a push is given
    url: str
    settings: Sequence[str] = ()
    environment: Mapping[str, str] = {}


def shows_a_secret(url: str) -> bool:
    """Whether git, given this address, would have more than a user's name on its command line."""
    shown = without_credentials(url)
    if shown == url:
        return False
    found = _WITH_CREDENTIALS.fullmatch(url)
    return not found or "?" in url or hidden_login(url) is not None


def aliased_login(url: str) -> Login:
    """For an address with nothing to hide, to which the user's rules have been applied."""
    return Login(_ALIAS, url, [f"url.{url}.insteadOf={_ALIAS}"])


def hidden_login(url: str) -> Login | None:
    """None if it has nothing to hide. The user's ``insteadOf`` rules have been applied to it."""
    if not (found := _WITH_CREDENTIALS.fullmatch(url)):
        return None
    scheme, user, password, host, path = found.groups("")
    is_token = bool(find_secrets(user)) or (len(user) > _LONGEST_NAME and user.isalnum())
    if not (password or is_token):
        return None
    start = f"{scheme}{'token' if is_token else user}@{host}"
    helper = f"credential.{scheme}{host}.helper"  # so a redirect elsewhere does not get the token
    settings = (f"{helper}=", f"{helper}={_HELPER}", f"url.{start}.insteadOf={_ALIAS}")
    variables = {"MEMSYNC_USER": user, "MEMSYNC_PASSWORD": password}
    environment = {name: unquote(it, errors="surrogateescape") for name, it in variables.items()}
    return Login(_ALIAS + path, start + path, settings, environment)
