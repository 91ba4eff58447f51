"""Whether a remote can be read without credentials."""

import os
import subprocess

from memsync.remote import failures
from memsync.remote.repository import as_options
from memsync.remote.transport import Transport
from memsync.remote.url import SshAddress, without_credentials
from memsync.system.git import NO_USER_CONFIG

# Of the user's git config, only what it takes to reach the host.
_KEPT = ("http.proxy", "http.sslcainfo", "http.sslcapath", "http.sslverify", "http.sslbackend")


def is_public(transport: Transport) -> bool | None:
    """None if that could not be checked, as for an ssh host that has no web server."""
    if transport.local_path:
        return False
    url: str | None = without_credentials(transport.target)
    if transport.ssh:
        url = web_address(transport.ssh.address, transport.ssh.host_name())
    if url is None or not url.startswith(("http://", "https://", "git://")):
        return None
    git, nowhere = transport.git, f"--git-dir={os.devnull}"
    configured = git.run(nowhere, "config", "--get-urlmatch", "http", url).stdout
    pairs = (line.split(" ", 1) for line in os.fsdecode(configured).splitlines())
    settings = ["=".join(pair) for pair in pairs if pair[0] in _KEPT]
    # No home means no .netrc; no config means no credential helper, header or certificate.
    nobody = dict.fromkeys(("HOME", "XDG_CONFIG_HOME", "NETRC"), os.devnull)
    nobody |= {**NO_USER_CONFIG, "GIT_ASKPASS": ""}
    try:
        result = git.run(
            *(nowhere, *as_options(settings), "ls-remote", "--heads", "--", url),
            environment=nobody,
            timeout=min(transport.timeout, 5) if transport.ssh else transport.timeout,
        )
    except subprocess.TimeoutExpired:
        return None
    if result.returncode == 0:
        return True
    was_refused = failures.explain(result.stderr, url).kind in ("credentials", "missing")
    return False if was_refused else None


def web_address(address: SshAddress, host: str) -> str | None:
    """Git hosts serve ``user@host:owner/name`` at ``https://host/owner/name`` as well."""
    if host in ("localhost", "::1") or host[:4] == "127.":
        return None
    host = host.removeprefix("ssh.").removeprefix("altssh.")  # their names for ssh on port 443
    return f"https://{f'[{host}]' if ':' in host else host}/{address.path.lstrip('/')}"
