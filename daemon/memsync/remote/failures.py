"""Turning what git and ssh said into an error that names the cause.

Only known network trouble is "unreachable" or "timeout", which ``status`` waits out. Words that
are not known here, such as "Your SSH key has expired", are "refused", and need a person at once.
An error has a ``fix`` only where that command cures it. Otherwise its message says what to do.
"""

import errno
import itertools
import os
import re
import shlex
from pathlib import Path
from urllib.parse import unquote

from memsync.remote.interface import STALE, Refusal, RemoteError
from memsync.remote.url import local_path, without_credentials

THEN_SYNC = "and then run `memsync sync`."
AND_SYNC = " && memsync sync"

# Whatever the user's defaults are, this makes a repository that every machine's git can use.
_CREATE = "git -c init.defaultRefFormat=files init --bare --template= --object-format=sha1"

_HOST_KEY = "host key verification failed|identification has changed"
_CREDENTIALS = (
    r"permission denied \(|permission denied, please|authentication fail|could not read username"
    r"|could not read password|unable to get password|error: 40[13]|access denied"
    r"|permission to \S+ denied|marked as read.only|not allowed to push"
)
_MISSING = (
    "not appear to be a git repo|repository.{0,300} not found|could not be found|not exported"
    "|cannot find repository"
)
_NO_NETWORK = re.compile(
    r"could(n't| not) resolve (host|proxy)|unable to look up|name resolution|no route to host"
    r"|network is (unreachable|down)|host is (unreachable|down)|connect to host \S+ port \d+:"
    r"|(failed|couldn't|could not) (to )?connect to|connection (refused|reset)|timed out"
    r"|timeout, server \S+ not responding|(error:|http|response) (408|429|50[234]|52[0-4])\b"
    r"|empty reply from server|(recv|send) failure|transfer closed|was not closed cleanly"
    r"|non-properly terminated|error in the pull function|ssl_error_syscall|eof while reading",
    re.I,
)
# A host that refuses hangs up too, so these count only where nothing else was said.
_HUNG_UP = re.compile(
    r"connection (to \S+ )?closed|closed by remote host|broken pipe|hung up|unexpected disconnect"
    r"|early eof|index-pack (failed|output)|unpack-objects failed|failed to push some refs",
    re.I,
)
_OF_A_REFUSAL = 1200  # characters: push protection ends with the file, and a link that lets it in
_NO_ANSWER = "Could not read from remote"
_NETWORK_DRIVE = (errno.EHOSTDOWN, errno.EHOSTUNREACH, errno.ENETUNREACH, errno.ETIMEDOUT)
_NOISE = re.compile(
    r"(remote: *)?(warning:|hint:|(error:|remote:|=*)$)"
    r"|to \S+$|please make sure|and the repository|@@@|done$"
    # What `--progress` adds.
    r"|(remote: *)?([a-z ]{1,30}: +\d+(% \(\d+/\d+\)|, done|$)|total \d+ \(|delta compression)"
    r"|from \S+$|\* \[new |\+? ?[0-9a-f]{7,40}\.\.",
    re.I,
)


def explain(stderr: bytes, url: str, ssh: str | None = None) -> RemoteError:
    """``ssh`` is the user's command for OpenSSH, if that is what reaches the host."""
    shown, said = without_credentials(url), _clean(stderr, url)
    text, words = " ".join(said).lower(), _summary(said)
    if re.search(_HOST_KEY, text):
        return _host_key(shown, text, ssh)
    if re.search(_CREDENTIALS, text):
        return _credentials(shown, text, words)
    if "hash algorithm" in text or "mismatched algorithms" in text:
        return wrong_hash(shown)
    if "dubious ownership" in text:
        return _not_trusted(shown)
    if "no space left" in text or "disk quota exceeded" in text:
        message = f"A disk is too full to sync with {shown} ({words}). Free some space, {THEN_SYNC}"
        return RemoteError("refused", message)
    if not said or (_is_network_trouble(said) and not local_path(shown)):
        message = f"{shown} cannot be reached ({words or 'git was ended'})."
        return RemoteError("timeout" if "timed out" in text else "unreachable", message)
    if re.search(_MISSING, text):
        return _missing(shown, words)
    return refused(shown, words, said="\n".join(said))


def _is_network_trouble(said: list[str]) -> bool:
    if any(_NO_NETWORK.search(line) for line in said if not line.startswith("remote:")):
        return True
    rest = [line for line in said if _NO_ANSWER not in line]
    return bool(rest) and all(_HUNG_UP.search(line) for line in rest)


def refused(shown: str, words: str, *, said: str = "") -> RemoteError:
    message = f"Syncing with {shown} is refused ({words}). Put that right, {THEN_SYNC}"
    return RemoteError("refused", message, said=said)


def unusable(shown: str, error: OSError) -> RemoteError:
    """For a path, whose files memsync reads itself."""
    if error.errno in _NETWORK_DRIVE:
        return RemoteError("unreachable", f"{shown} cannot be reached ({error.strerror}).")
    return refused(shown, error.strerror or type(error).__name__)


def _host_key(shown: str, text: str, ssh: str | None) -> RemoteError:
    state = "has changed" if "has changed" in text else "is not known yet"
    message = f"The host key of {shown} {state}, and memsync never accepts one by itself."
    if ssh is None or "has changed" in text or "strict checking" in text:  # ssh would not ask
        message += f" Check it with the host's owner, put it in ssh's known_hosts, {THEN_SYNC}"
        return RemoteError("host_key", message)
    chosen = [] if ssh == "ssh" else ["env", f"GIT_SSH_COMMAND={ssh}"]
    ask = shlex.join([*chosen, "git", "ls-remote", shown, "HEAD"])
    return RemoteError("host_key", f"{message} This shows it, and asks you:", fix=ask + AND_SYNC)


def _credentials(shown: str, text: str, words: str) -> RemoteError:
    if re.search(r"permission denied[ ,]+(\(|please)", text):
        message = (
            f"{shown} accepted no ssh key ({words}), and memsync never asks for a password or a "
            "passphrase. Add your key at the host and to the ssh agent, or name one in "
            "`ssh_command`"
        )
    elif re.search("could not read (username|password)|unable to get password", text):
        message = (
            f"{shown} wants a password or token, and memsync never asks for one. "
            "Keep it in a git credential helper"
        )
    else:
        message = f"{shown} refused the credentials ({words}). Put that right at the host"
    return RemoteError("credentials", f"{message}, {THEN_SYNC}")


def _not_trusted(shown: str) -> RemoteError:
    message = f"{shown} belongs to another user, so git does not trust it."
    if path := local_path(shown):
        trust = shlex.join(["git", "config", "--global", "--add", "safe.directory", str(path)])
        return RemoteError("credentials", message, fix=trust + AND_SYNC)
    message += f" Add it to git's safe.directory at the host, {THEN_SYNC}"
    return RemoteError("credentials", message)


def _missing(shown: str, words: str) -> RemoteError:
    message = f"There is no git repository at {shown}"
    if path := local_path(shown):
        message += ". If it is on a drive, mount that; otherwise create it."
        return RemoteError("missing", message, fix=_create(path) + AND_SYNC)
    message += f", or this account may not see it ({words}). Put that right at the host"
    return RemoteError("missing", f"{message}, {THEN_SYNC}")


def wrong_hash(shown: str) -> RemoteError:
    return RemoteError(
        "foreign",
        f"{shown} is a SHA-256 repository, and memsync needs a SHA-1 one. Put a new one in its "
        f"place, as `git init --bare --object-format=sha1` makes it, {THEN_SYNC}",
    )


def damaged(shown: str, path: Path | None, said: str) -> RemoteError:
    """``path`` is the git directory of a remote that is a path."""
    message = f"{shown} is damaged ({_summary(said.splitlines()[:2])})."
    refill = "Each machine fills a new one with what it has."
    if path is None:
        advice = f"Move it aside at the host, create an empty one in its place, {THEN_SYNC}"
        return RemoteError("damaged", f"{message} {refill} {advice}")
    path = path.resolve()
    names = (f"{path}.damaged-{number}" for number in itertools.count(1))
    aside = next(name for name in names if not os.path.lexists(name))
    return RemoteError(
        "damaged",
        f"{message} {refill} This moves the old one aside, to be deleted once all have synced:",
        fix=f"{shlex.join(['mv', str(path), aside])} && {_create(path)}{AND_SYNC}",
    )


def _create(path: Path) -> str:
    return f"{_CREATE} {shlex.quote(str(path))}"


def refusal(branch: str, summary: str, stderr: bytes, url: str) -> Refusal:
    """``summary`` is git's verdict on the branch, such as ``[rejected] (stale info)``."""
    if summary == "[rejected] (stale info)":
        return STALE
    said = [line[7:].strip() for line in _clean(stderr, url) if line.startswith("remote:")]
    said = [line for line in said if line and not _NOISE.match(line)]
    about_branch = [line for line in said if f"'refs/heads/{branch}'" in line]
    verdict = " ".join(_clean(summary.encode(), url)).partition("(")[2].removesuffix(")")
    unruled = (re.sub("[—=_-]{4,}|—{2}", "", line).strip() for line in about_branch or said)
    detail = _summary(list(filter(None, unruled)), _OF_A_REFUSAL)
    reason = f"{detail} ({verdict})" if detail else verdict or summary
    # A lock is nearly always another machine's push, caught in the act.
    return Refusal(stale=".lock': File exists" in reason, reason=reason, said="\n".join(said))


def forbids_force(refusal: Refusal | None) -> bool:
    """Whether a host has refused a push for being forced, and not for what it holds."""
    return refusal is not None and bool(
        re.search(r"non-fast-forward|\bforce", refusal.reason, re.I)
    )


def _clean(output: bytes, url: str) -> list[str]:
    """The lines of ``output``, without credentials or anything that a terminal would act on."""
    text = output.decode(errors="replace").replace(url, without_credentials(url))
    text = re.sub(r"(https?://)[^/\s]*@", r"\1", text)
    if found := re.match(r"https?://(?:[^/:]*:)?([^/]{6,})@", url):
        text = text.replace(found[1], "***").replace(unquote(found[1]), "***")
    text = re.sub(r"(\x1b|\^\[)\[[0-9;]*[A-Za-z]|[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", text)
    return [line for raw in text.splitlines() if (line := raw.strip()) and not _NOISE.match(line)]


def _summary(said: list[str], most: int = 400) -> str:
    useful = [line for line in said if _NO_ANSWER not in line] or said
    bare = (re.sub("^(remote: *)?((fatal|error): )?", "", line) for line in useful)
    return " ".join(dict.fromkeys(bare))[:most].rstrip(".")
