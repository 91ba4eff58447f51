"""Whether a remote is fit for notes: meant for memsync, private, and whole."""

import contextlib
import hashlib
import json
import os
import re
import stat
import subprocess
import tempfile
import zlib
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from memsync.remote import directory, failures
from memsync.remote.interface import (
    FORMAT_BRANCH,
    Branches,
    RemoteError,
    SetUp,
    is_own,
    require_known_format,
)
from memsync.remote.repository import Mirror, Repository, as_options, lines
from memsync.remote.transport import AS_A_PACK, Transport, is_for_memsync
from memsync.remote.url import SshAddress, without_credentials
from memsync.store import board, layout
from memsync.system import disk, stored
from memsync.system.git import NO_USER_CONFIG
from memsync.system.refs import read_refs
from memsync.units import DAY

# Telling a repository that is meant for memsync from somebody's code.


_OWN_FILES = [
    name.encode() for name in (layout.MEMORY, layout.LOCAL_FILES, layout.RECORDS, board.FILE)
]

# What a git host offers to put in a new repository.
_STARTER = re.compile(
    rb"(readme|licen[cs]e|unlicense|copying)(-\w+)?(\.(md|markdown|txt|rst|adoc|org))?"
    rb"|\.git(ignore|attributes|keep)",
    re.IGNORECASE,
)


@contextmanager
def temporary_repository(transport: Transport, scratch: Path) -> Iterator[Repository]:
    scratch.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="check-", dir=scratch) as path:
        yield Repository(transport.git, Path(path)).create()


def fetch_tips(transport: Transport, into: Repository, names: list[str]) -> Branches:
    try:
        return transport.fetch(into, names, "--depth=1")
    except RemoteError as error:
        if "shallow" not in error.message:
            raise
        return transport.fetch(into, names)  # a plain web server sends all or nothing


def require_not_foreign(transport: Transport, branches: Branches, scratch: Path) -> None:
    with temporary_repository(transport, scratch) as repository:
        if FORMAT_BRANCH in branches:
            fetch_tips(transport, repository, [FORMAT_BRANCH])
            tip = f"refs/fetched/{FORMAT_BRANCH}"
            (number,) = repository.read(f"{tip}:format")
            if number is not None and number.strip().isdigit():
                require_known_format(number, transport.shown)
                return
        # One branch first, which is enough to know a large code repository by.
        names = sorted(
            (b for b in branches if not b.startswith(("entries/", "retired/"))), key=is_own
        )
        for group in (names[:1], names[1:]):
            for branch, commit in fetch_tips(transport, repository, group).items():
                expected = _OWN_FILES if is_own(branch) else ()
                for name in repository.run("ls-tree", "-z", "--name-only", commit).split(b"\0"):
                    if name and name not in expected and not _STARTER.fullmatch(name):
                        raise RemoteError(
                            "foreign",
                            f"{transport.shown} holds other work "
                            f"({name.decode(errors='replace')!r} on branch {branch!r}). "
                            "memsync needs a repository of its own.",
                            safe="Nothing was pushed.",
                            set_up=SetUp("EMPTY_REMOTE"),
                        )


# Whether a remote can be read without credentials.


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


# Finding a remote's damage, and mending what a power cut leaves in a remote that is a path.
#
# A power cut leaves files that have their name and no content. Git takes an empty object for one
# that it has, so no push replaces it, and the machine that pushed it would never notice.


_OBJECT_FILE = re.compile(r"[0-9a-f]{38}|pack-\w+\.(pack|idx)")
_SIGNS = re.compile(
    r"is corrupt|repository corruption|corrupt (loose|packed)|is empty|bad (\w+ )?object|inflate"
    r"|not our ref|necessary objects|unable to (read|unpack)|did not receive expected object"
    r"|too small|does not match index|hash mismatch|unresolved delta|missing (blob|tree|commit)"
    r"|reference broken",
    re.I,
)


def confirm_damage(transport: Transport, scratch: Path, said: str) -> None:
    """If git's words suggest damage, check whether it is the remote's, and raise if so.

    Git uses the same words for damage in this machine's store, so a whole fetch has to tell.
    """
    if _SIGNS.search(said):
        require_whole(transport, scratch)


def require_whole(transport: Transport, scratch: Path) -> None:
    """Raise if the remote is damaged. To find out, fetch all that a new machine would."""
    _require_readable_refs(transport)
    with temporary_repository(transport, scratch) as empty:
        require_fetched(transport, empty, list(filter(is_for_memsync, transport.branches())))


def require_fetched(transport: Transport, into: Repository, branches: Collection[str]) -> None:
    """Fetch into a repository that has only what this remote gave it, so any damage is there."""
    try:
        transport.fetch(into, branches, AS_A_PACK)
    except RemoteError as error:
        if _SIGNS.search(error.said):
            raise failures.damaged(transport.shown, transport.local_path, error.said) from None
        raise


def object_files(repository: Path) -> list[Path]:
    files = [*repository.glob("objects/??/*"), *repository.glob("objects/pack/*")]
    return [file for file in files if _OBJECT_FILE.fullmatch(file.name)]


def mend(transport: Transport, copy: Mirror, scratch: Path) -> None:
    """Leave no empty file in a path remote, or raise. ``copy`` is this machine's copy of it."""
    if (remote := _git_directory(transport)) is None:
        return
    try:
        for file in _empty_refs(remote):
            file.unlink(missing_ok=True)  # the branch is pushed again, as after a rewind
        _require_readable_refs(transport)
        if _is_empty(remote / "HEAD"):
            _fill(remote / "HEAD", f"ref: refs/heads/{FORMAT_BRANCH}\n".encode())
        empty = _empty_objects(remote)
        for file, content in _replacements(remote, empty, copy):
            _fill(file, content)
        if any(map(_is_empty, empty)):
            # While a branch needs them they stay, for a machine that has them to find.
            require_whole(transport, scratch)
            for file in filter(_is_empty, empty):
                file.unlink(missing_ok=True)
    except OSError as error:
        raise failures.unusable(transport.shown, error) from error


def require_nothing_to_mend(transport: Transport, copy: Mirror) -> None:
    """Raise if ``mend`` has work to do that it can finish. This changes nothing."""
    if (remote := _git_directory(transport)) is None:
        return
    empty = _empty_objects(remote)
    has_them_all = bool(empty) and len(list(_replacements(remote, empty, copy))) == len(empty)
    if has_them_all or _empty_refs(remote) or _is_empty(remote / "HEAD"):
        message = f"{transport.shown} has empty files, as after a power cut. This mends it:"
        raise RemoteError("damaged", message, fix="memsync sync")


def _require_readable_refs(transport: Transport) -> None:
    """Reading a path's branches skips these, so they would pass for absent or for older."""
    if (remote := _git_directory(transport)) is None:
        return
    for file in (heads := remote / "refs/heads").rglob("*"):
        with contextlib.suppress(FileNotFoundError, IsADirectoryError):
            is_ours = is_for_memsync(str(file.relative_to(heads)))
            if is_ours and not re.match(rb"[0-9a-f]{40}|ref:|\Z", file.read_bytes()):
                raise failures.damaged(transport.shown, remote, "a branch's file is unreadable")


def _git_directory(transport: Transport) -> Path | None:
    return transport.local_path and directory.git_directory(transport.local_path)


def _empty_refs(remote: Path) -> list[Path]:
    files = (remote / "refs/heads").rglob("*")
    return [file for file in files if file.suffix != ".lock" and _is_empty(file)]


def _empty_objects(remote: Path) -> list[Path]:
    return list(filter(_is_empty, object_files(remote)))


def _is_empty(file: Path) -> bool:
    try:
        status = os.lstat(file)
    except FileNotFoundError:
        return False
    return stat.S_ISREG(status.st_mode) and status.st_size == 0


def _replacements(
    remote: Path, empty: Collection[Path], copy: Mirror
) -> Iterator[tuple[Path, bytes]]:
    """The content of each of these files that ``copy`` has.

    Only what the remote's branches lead to, now or when last seen. Anything else may be part of a
    push that never arrived, from a project that has since been told to stay on this machine.
    """
    if not empty:
        return
    walk = ("rev-list", "--objects", "--no-object-names", "--ignore-missing", "--stdin")
    tips = lines(read_refs(remote, "refs/heads/").values())
    shared = copy.store.attempt(*walk, f"--glob={copy.prefix}*", stdin=tips).stdout
    files = {file.parent.name + file.name: file for file in empty}
    names = sorted(files.keys() & shared.decode().split())
    for name, content in zip(names, copy.store.read(*names) if names else (), strict=True):
        for kind in (b"blob", b"tree", b"commit"):
            whole = b"%s %d\0%s" % (kind, len(content or b""), content or b"")
            if hashlib.sha1(whole).hexdigest() == name:
                yield files[name], zlib.compress(whole)


def _fill(file: Path, content: bytes) -> None:
    disk.replace_file(file, content, mode=stat.S_IMODE(file.stat().st_mode))


# Checking each day that a remote could still give a new machine everything.
#
# A fetch reads only what is new, so it never meets the damage in an old object. Only fetching into
# an empty repository does. To keep that cheap, the branches of a long history take turns. In a
# remote that is a path, each file that is new or has changed since the day before is read as well.


BYTES_A_DAY = 8 << 20
BRANCHES_AT_ONCE = 32
_FILE = "verified.json"


class _Verified(NamedTuple):
    time: float
    days: float = 1  # until the next turn: more, after one that fetched more than a day's share
    last_branch: str = ""
    files: Mapping[str, str] = {}  # of a path: the size and times of each file that was read


def verify_if_due(transport: Transport, scratch: Path, now: float) -> None:
    """Raise if the remote is damaged. It then stays due."""
    last = stored.read(scratch / _FILE, _Verified)
    if last is None:
        _save(scratch, _Verified(now))  # the first turn is tomorrow's
    elif abs(now - last.time) >= DAY:
        files = _check_files(transport, scratch, last.files)
        if last.days > 1:
            _save(scratch, _Verified(now, last.days - 1, last.last_branch, files))
            return
        branch, size = _fetch_a_share(transport, scratch, last.last_branch)
        _save(scratch, _Verified(now, size // BYTES_A_DAY, branch, files))


def _fetch_a_share(transport: Transport, scratch: Path, after: str) -> tuple[str, int]:
    """Fetch the branches whose turn it is. Returns the last of them, and how many bytes came."""
    names = sorted(filter(is_for_memsync, transport.branches()), key=lambda b: (b <= after, b))
    size = 0
    with temporary_repository(transport, scratch) as empty:
        while names and size < BYTES_A_DAY:
            some, names = names[:BRANCHES_AT_ONCE], names[BRANCHES_AT_ONCE:]
            try:
                require_fetched(transport, empty, some)
            except RemoteError as error:
                if error.kind != "timeout":  # a host that is slow to start is not damaged
                    raise
                return some[-1], size
            after = some[-1]
            size = sum(file.stat().st_size for file in object_files(empty.path))
    return after, size


def _check_files(transport: Transport, scratch: Path, known: Mapping[str, str]) -> dict[str, str]:
    """Files go when git packs them, and one that is broken may be needed by no branch.

    So neither proves damage, but each is a reason to fetch everything.
    """
    found, is_suspect = {}, False
    if transport.local_path:
        for file in object_files(transport.local_path):
            with contextlib.suppress(FileNotFoundError):
                name, status = f"{file.parent.name}/{file.name}", file.stat()
                found[name] = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
                if known.get(name) != found[name] and not _is_intact(file):
                    is_suspect = True
    if is_suspect or known.keys() - found.keys():
        require_whole(transport, scratch)
    return found


def _is_intact(file: Path) -> bool:
    """A pack and its index end in their own checksum, and a loose object is named by it."""
    try:
        data = file.read_bytes()
        if file.suffix:
            return hashlib.sha1(data[:-20]).digest() == data[-20:]
        return hashlib.sha1(zlib.decompress(data)).hexdigest() == file.parent.name + file.name
    except (OSError, zlib.error):
        return False


def _save(scratch: Path, verified: _Verified) -> None:
    disk.make_private_directory(scratch)
    disk.replace_file(scratch / _FILE, json.dumps(verified).encode())
