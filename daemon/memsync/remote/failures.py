"""Turning what git and ssh said into an error that names the cause."""

import re
import shlex
from urllib.parse import unquote

from memsync.remote.interface import STALE, Refusal, RemoteError
from memsync.remote.url import local_path, ssh_address, without_credentials

_HOST_KEY = "host key verification failed|identification has changed"
_CREDENTIALS = (
    r"permission denied \(|permission denied, please|authentication fail|could not read username"
    r"|could not read password|unable to get password|error: 40[13]|access denied"
    r"|permission to .* denied|marked as read.only|not allowed to push"
)
_MISSING = "not appear to be a git repo|repository.* not found|could not be found|not exported"
_NOISE = re.compile(r"warning:|hint:|to \S+$|please make sure|and the repository|@@@|done$", re.I)


def explain(stderr: bytes, url: str) -> RemoteError:
    shown, said = without_credentials(url), _clean(stderr, url)
    text = " ".join(said).lower()
    address = ssh_address(shown)
    by_hand = shlex.join(["git", "ls-remote", shown])
    if re.search(_HOST_KEY, text):
        state = "has changed" if "has changed" in text else "is not known yet"
        message = f"The host key of {shown} {state}, and memsync never accepts one by itself."
        return RemoteError("host_key", message, fix=by_hand)
    if re.search(_CREDENTIALS, text):
        if address and re.search(r"permission denied[ ,]+(\(|please)", text):
            message = (
                f"{shown} accepted no ssh key, and memsync never asks for a password or a "
                "passphrase. Add your key to the ssh agent, or name one in `ssh_command`."
            )
        elif "could not read" in text and not address:
            message = (
                f"{shown} wants a password or token, and memsync never asks for one. "
                "Keep it in a git credential helper."
            )
        else:
            message = f"{shown} refused the credentials ({_summary(said)})."
        return RemoteError("credentials", message, fix=by_hand)
    if "hash algorithm" in text or "mismatched algorithms" in text:
        return wrong_hash(shown)
    if "dubious ownership" in text:
        trust = ["git", "config", "--global", "--add", "safe.directory", str(local_path(shown))]
        message = f"{shown} belongs to another user, so git does not trust it."
        return RemoteError("credentials", message, fix=None if address else shlex.join(trust))
    if "no space left" in text or "disk quota exceeded" in text:
        return RemoteError(
            "unreachable", f"A disk is too full to sync with {shown} ({_summary(said)})."
        )
    if re.search(_MISSING, text):
        return missing(shown)
    message = f"{shown} cannot be reached ({_summary(said) or 'git was ended'})."
    return RemoteError("timeout" if "timed out" in text else "unreachable", message, fix=by_hand)


def missing(shown: str) -> RemoteError:
    message = f"There is no git repository at {shown}"
    create = ["git", "init", "--bare"]
    if path := local_path(shown):
        message += ". If it is on a drive, mount that; otherwise create it."
        return RemoteError("missing", message, fix=shlex.join([*create, str(path)]))
    return RemoteError("missing", message + ", or this account may not see it.")


def wrong_hash(shown: str) -> RemoteError:
    return RemoteError(
        "foreign",
        f"{shown} is a SHA-256 repository, and memsync needs a SHA-1 one.",
        fix="git init --bare --object-format=sha1 NEW_REMOTE",
    )


def refusal(branch: str, summary: str, stderr: bytes, url: str) -> Refusal:
    """``summary`` is git's verdict on the branch, such as ``[rejected] (stale info)``."""
    if summary == "[rejected] (stale info)":
        return STALE
    said = [line[7:].strip() for line in _clean(stderr, url) if line.startswith("remote:")]
    said = [line for line in said if line and not _NOISE.match(line)]
    about_branch = [line for line in said if f"'refs/heads/{branch}'" in line]
    verdict = " ".join(_clean(summary.encode(), url)).partition("(")[2].removesuffix(")")
    detail = _summary(about_branch or said)
    reason = f"{detail} ({verdict})" if detail else verdict or summary
    # A lock is nearly always another machine's push, caught in the act.
    return Refusal(stale=".lock': File exists" in reason, reason=reason)


def _clean(output: bytes, url: str) -> list[str]:
    """The lines of ``output``, without credentials or anything that a terminal would act on."""
    text = output.decode(errors="replace").replace(url, without_credentials(url))
    text = re.sub(r"(https?://)[^/\s]*@", r"\1", text)
    if found := re.match(r"https?://(?:[^/:]*:)?([^/]{6,})@", url):
        text = text.replace(found[1], "***").replace(unquote(found[1]), "***")
    text = re.sub(r"\x1b\[[0-9;]*[A-Za-z]|[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", text)
    return [line for raw in text.splitlines() if (line := raw.strip()) and not _NOISE.match(line)]


def _summary(said: list[str]) -> str:
    useful = [line for line in said if "Could not read from remote" not in line] or said
    return " ".join(re.sub("^(fatal|error): ", "", line) for line in useful)[:400].rstrip(".")
