"""Keeping a token that is part of an http address off git's command line.

Every user of a machine can read the command lines of all its processes, but not their environment.
So for ``https://me:TOKEN@example.com/memory.git``, git is given ``https://example.com/memory.git``,
and a credential helper that reads the rest from two variables.
"""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple
from urllib.parse import unquote

_WITH_CREDENTIALS = re.compile(r"(https?://)([^/:@]*)(?::([^/@]*))?@([^/@=]+)(/[^=]*)?")
_ALIAS = "memsync-remote"  # given the address itself, git would apply the user's rules again
# With no password in the address, the user's own helpers may have one. If they do not, the name is
# itself a token, as GitHub takes them.
_HELPER = (
    '!f() { test "$1" = get || return 0; unset GIT_CONFIG_PARAMETERS; '
    'test -z "$MEMSYNC_PASSWORD" && { cat; printf "username=%s\\n" "$MEMSYNC_USER"; } | '
    "git -c credential.interactive=false credential fill 2>/dev/null || "
    'printf "username=%s\\npassword=%s\\n" "$MEMSYNC_USER" "$MEMSYNC_PASSWORD"; }; f'
)


class Login(NamedTuple):
    """How git is told of a remote."""

    name: str  # what a fetch or a push is given
    url: str
    settings: Sequence[str] = ()
    environment: Mapping[str, str] = {}


def hidden(url: str) -> Login | None:
    """None if it has no credentials. The user's ``insteadOf`` rules have been applied to it."""
    if not (found := _WITH_CREDENTIALS.fullmatch(url)):
        return None
    scheme, user, password, host, path = found.groups("")
    bare = scheme + host + path
    settings = (
        "credential.helper=",
        f"credential.{scheme}{host}.helper={_HELPER}",  # so a redirect elsewhere gets nothing
        f"url.{bare}.insteadOf={_ALIAS}",
    )
    variables = {"MEMSYNC_USER": user, "MEMSYNC_PASSWORD": password}
    environment = {name: unquote(it, errors="surrogateescape") for name, it in variables.items()}
    return Login(_ALIAS, bare, settings, environment)
