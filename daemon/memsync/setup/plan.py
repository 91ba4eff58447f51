"""What ``init`` or ``remote add`` is about to do.

Making a plan changes nothing; ``set_up`` does.
"""

import contextlib
import os
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

from memsync.config.paths import DEFAULT, Paths
from memsync.config.settings import (
    NAME_RULE,
    SYNC,
    RemoteSettings,
    Settings,
    change_settings,
    is_remote_name,
    load_settings,
)
from memsync.errors import MemsyncError
from memsync.health import remote_state
from memsync.projects.registry import Registry
from memsync.remote import directory, failures, keys
from memsync.remote.interface import NoKey, RemoteError
from memsync.remote.plain import remote_at
from memsync.remote.url import local_path, without_credentials
from memsync.setup import keyfile
from memsync.store import layout
from memsync.store.messages import one_line
from memsync.sync.remotes import reword, set_up_command
from memsync.sync.vetting import Unfit, may_be_public, public_error
from memsync.system.disk import real
from memsync.system.git import NO_USER_CONFIG, Git

_UNCHANGED = "Nothing was changed, and nothing was pushed."
_PATIENCE = 30  # seconds for the remote to answer
_SET_BY_INIT = (
    "machine",
    "remote",
    "encrypt",
    "public_remote",
    "ssh_command",
    "remotes",
    "user_memory",
    "local_files",
    "client_directory",
    "throwaway",
)


@dataclass(frozen=True)
class Wishes:
    remote: str | None = None
    machine: str | None = None
    ssh_command: str | None = None
    client_directory: str | None = None
    user_memory: bool = False
    encrypt: bool = False
    key: str | None = None
    allow_public: bool = False
    name: str = DEFAULT  # of the remote that the rest is about
    patterns: tuple[str, ...] = ()
    local_files: bool = False
    throwaway: bool = False
    handoffs: bool = False
    local_only: tuple[str, ...] = ()  # patterns to add


@dataclass(frozen=True)
class InitPlan:
    settings: Settings
    key: str | None
    key_is_new: bool  # it was made here, so there is no other copy
    create: Path | None  # a remote that is a path, and not a repository yet
    first_upload: bool  # something would go where it has not gone before
    is_public: bool | None  # None if that could not be checked
    key_is_given: bool = False
    name: str = DEFAULT
    former: RemoteSettings | None = None  # what that name meant, if it gets another address
    is_checked: bool = False  # the address was, just now
    left_out: tuple[str, ...] = ()  # the patterns that `local_only` gains

    @property
    def remote(self) -> RemoteSettings:
        return self.settings.entry_for(self.name)


def make_plan(paths: Paths, old: Settings, wishes: Wishes, git: Git) -> InitPlan:
    _check_names(old, wishes)
    before = old.entry_for(wishes.name)
    patterns = (_with_tilde(pattern, paths.home) for pattern in wishes.patterns)
    remote = before._replace(
        url=before.url if wishes.remote is None else _absolute(wishes.remote),
        patterns=tuple(dict.fromkeys((*before.patterns, *patterns))),
        encrypt=before.encrypt or wishes.encrypt or wishes.key is not None,
        ssh_command=wishes.ssh_command or before.ssh_command,
    )
    # Each container has a host name of its own, and `projects` would list them all.
    usual_name = (old.machine or "container") if wishes.throwaway else old.machine_name
    new = replace(
        old,
        machine=wishes.machine or usual_name,
        user_memory=old.user_memory or wishes.user_memory,
        local_files=old.local_files or wishes.local_files,
        client_directory=old.client_directory or wishes.client_directory,
        throwaway=old.throwaway or wishes.throwaway,
        handoffs=SYNC if wishes.handoffs else old.handoffs,
        local_only=tuple(dict.fromkeys((*old.local_only, *wishes.local_only))),
    )
    key, key_is_new, same_key = _choose_key(paths, remote, wishes)
    if not remote.url:
        return InitPlan(new.with_remote(remote), key, key_is_new, None, False, is_public=False)

    _require_unused(old, remote)
    state = remote_state(paths, old, remote.name)
    has_synced = remote.url == before.url and state is not None and state.last_sync is not None
    goes_back = wishes.remote is not None and state is not None and state.kind == "left"
    was_unfit = state is not None and state.kind == Unfit.kind
    is_known = has_synced and remote.encrypt == before.encrypt and same_key
    is_known = is_known and not (goes_back or was_unfit)
    create = None
    is_public: bool | None = False
    # A bare `init` on a machine that syncs must work offline too.
    is_asked = wishes.remote is not None or wishes.allow_public
    is_checked = is_asked or not is_known or remote.ssh_command != before.ssh_command
    if is_checked:
        create = _to_create(paths, remote)
        if not (create or wishes.encrypt or wishes.key) and _is_plain_again(
            paths, remote, key, git
        ):
            remote, key = remote._replace(encrypt=False), None
        is_public, is_empty = (False, True) if create else _vet(remote, key, git)
        # Whoever has the key of the former address, such as a lost laptop, must not open this one.
        if key and is_empty and not wishes.key and _is_new_address(paths, before, remote):
            key, key_is_new = keys.generate(), True
    if is_public and not remote.encrypt:
        remote = _allowed_to_be_public(remote, wishes)
    takes_more = (new.user_memory, new.client_directory) != (old.user_memory, old.client_directory)
    takes_more |= (new.local_files, new.handoffs) != (old.local_files, old.handoffs)
    first_upload = takes_more or not is_known or bool(create) or remote.patterns != before.patterns
    is_readdressed = before.url and without_credentials(before.url) != without_credentials(
        remote.url
    )
    return InitPlan(
        new.with_remote(remote),
        key,
        key_is_new,
        create,
        first_upload,
        is_public,
        bool(wishes.key),
        remote.name,
        before if is_readdressed else None,
        is_checked,
        wishes.local_only,
    )


def set_up(paths: Paths, plan: InitPlan, git: Git, now: float) -> Path | None:
    """Returns where a replaced key is kept.

    The settings come last and in one step, because a running service acts on them at once.
    """
    if plan.create:
        _create_repository(plan.create, git)
    kept = keyfile.save_key(paths.key_of(plan.name), plan.key, now) if plan.key else None
    if plan.key_is_given or plan.key_is_new:  # then a rotation that was interrupted is over
        paths.next_key_of(plan.name).unlink(missing_ok=True)
    values = {name: value for name in _SET_BY_INIT if (value := getattr(plan.settings, name))}
    if plan.name == DEFAULT:
        values.pop("remotes", None)
        values |= {"encrypt": plan.settings.encrypt} if plan.former else {}
    if plan.settings.handoffs == SYNC:
        values["handoffs"] = SYNC
    if plan.left_out:  # the user may have added others while being asked
        present = load_settings(paths.settings).local_only
        values["local_only"] = list(dict.fromkeys((*present, *plan.left_out)))
    change_settings(paths.settings, **values)
    return kept


def _check_names(old: Settings, wishes: Wishes) -> None:
    if wishes.machine is not None and not _is_name(wishes.machine):
        message = f"{wishes.machine!r} cannot name a machine. Use one short line, without < or >."
        raise MemsyncError(message, safe=_UNCHANGED)
    if wishes.remote == "" or not all(wishes.patterns):
        message = "An empty argument is not a git URL, nor a pattern."
        raise MemsyncError(message, safe=_UNCHANGED)
    if wishes.name == DEFAULT:
        return
    if not is_remote_name(wishes.name):
        message = f"{wishes.name!r} cannot name a remote. Use {NAME_RULE}."
        raise MemsyncError(message, safe=_UNCHANGED)
    if not (wishes.patterns or wishes.name in old.all_remotes):
        message = "Say with --for which checkouts it is for, by their origin or their path."
        command = set_up_command(RemoteSettings(wishes.name, wishes.remote or "URL"))
        raise MemsyncError(message, safe=_UNCHANGED, fix=f"{command} --for PATTERN")


def _require_unused(old: Settings, remote: RemoteSettings) -> None:
    url = without_credentials(remote.url)
    for other in old.all_remotes.values():
        if other.name != remote.name and without_credentials(other.url) == url:
            message = f"{url} is already the remote {other.name}. Each needs its own repository."
            raise MemsyncError(message, safe=_UNCHANGED, fix="memsync remote list")


def _allowed_to_be_public(remote: RemoteSettings, wishes: Wishes) -> RemoteSettings:
    if not (wishes.allow_public or may_be_public(remote)):
        fix = f"{set_up_command(remote)} --encrypt"
        raise MemsyncError(public_error(remote).message, safe=_UNCHANGED, fix=fix)
    return remote._replace(public_remote=without_credentials(remote.url))


def _with_tilde(pattern: str, home: Path) -> str:
    """The shell has expanded ``~/work``, which must mean the same where the home is another."""
    path = Path(pattern)
    homes = (up for up in (path, *path.parents) if up.is_absolute() and real(up) == home)
    return next((str("~" / path.relative_to(up)) for up in homes), pattern)


def _is_name(name: str) -> bool:
    return 0 < len(name) <= 64 and name == one_line(name).strip() and not {"<", ">"} & set(name)


def _absolute(url: str) -> str:
    path = None if url.startswith(("file://", "-")) else local_path(url)
    return os.path.abspath(path) if path else url


def _choose_key(
    paths: Paths, remote: RemoteSettings, wishes: Wishes
) -> tuple[str | None, bool, bool]:
    """The key, whether it was made just now, and whether it is the one that is here already."""
    file = paths.key_of(remote.name)
    if not remote.encrypt:
        return None, False, True
    if wishes.key:
        with contextlib.suppress(MemsyncError):
            return wishes.key, False, wishes.key == keyfile.read_key_file(file)
        return wishes.key, False, False
    # A key that a removed remote left behind is another customer's.
    is_spare = remote.name != DEFAULT and not _is_known_by(paths, remote)
    if wishes.encrypt and (is_spare or not file.exists()):
        return keys.generate(), True, False
    try:
        return keyfile.read_key_file(file), False, True
    except MemsyncError as error:
        raise reword(NoKey(error.message, safe=_UNCHANGED), remote) from None


def _is_known_by(paths: Paths, remote: RemoteSettings) -> bool:
    """Whether this name has that address now, or had it when it was last used."""
    last = Registry(paths.registry).remotes.get(remote.name)
    is_set = remote.name in load_settings(paths.settings).all_remotes
    return is_set or (last is not None and last.url == without_credentials(remote.url))


def _is_new_address(paths: Paths, before: RemoteSettings, remote: RemoteSettings) -> bool:
    last = Registry(paths.registry).remotes.get(remote.name)
    former = without_credentials(before.url) or (last and last.url)
    return former != without_credentials(remote.url)


def _is_plain_again(paths: Paths, remote: RemoteSettings, key: str | None, git: Git) -> bool:
    """Whether it is one that this machine used in plain text and left, and is still so."""
    url, known = without_credentials(remote.url), Registry(paths.registry).remotes
    formers = (one for name, one in known.items() if name.startswith(f"{remote.name}#"))
    if key and any(one.url == url and not one.is_encrypted for one in formers):
        try:
            _check(remote, key, git)
        except RemoteError as error:
            return error.kind == "key"
    return False


def _to_create(paths: Paths, remote: RemoteSettings) -> Path | None:
    url = remote.url
    path = local_path(url)
    if path is None or url.startswith("-"):
        return None
    if any(path.resolve().is_relative_to(own.resolve()) for own in (paths.store, paths.client)):
        problem = "is inside memsync's data or the client's directory, so it would be no backup"
    elif directory.git_directory(path) or (path / ".git").is_file():
        return None
    elif not path.parent.is_dir():
        problem = (
            f"is not a git URL, and there is no directory {path.parent}. "
            "If that is on a drive, mount it"
        )
    elif os.path.lexists(path) and (not path.is_dir() or any(path.iterdir())):
        problem = "is not a git repository, and is not empty. Name a new directory"
    else:
        return path
    raise MemsyncError(f"{path} {problem}.", safe=_UNCHANGED, fix=set_up_command(remote, "REMOTE"))


def _vet(remote: RemoteSettings, key: str | None, git: Git) -> tuple[bool | None, bool]:
    """Raises unless it is fit for use.

    Returns whether anyone can read it, and whether it is to be encrypted and holds nothing yet.
    """
    try:
        return _check(remote, key, git)
    except MemsyncError as error:
        # The remote is not in the settings, so the next attempt has to name it again.
        reword(error, remote, is_saved=False)
        fix = error.fix and error.fix.removesuffix(failures.AND_SYNC)
        message = error.message.replace(failures.THEN_SYNC, "and then try again.")
        raise MemsyncError(message, safe=_UNCHANGED, fix=fix) from None


def _check(remote: RemoteSettings, key: str | None, git: Git) -> tuple[bool | None, bool]:
    with tempfile.TemporaryDirectory(prefix="memsync-") as scratch:
        opened = remote_at(
            remote.url,
            store=Path(scratch, "unused"),
            git=git,
            scratch=Path(scratch),
            key=key,
            ssh_command=remote.ssh_command,
            timeout=_PATIENCE,
        )
        with contextlib.closing(opened):
            opened.check()
            return opened.is_public(), key is not None and opened.is_empty()


def _create_repository(path: Path, git: Git) -> None:
    options = ("--quiet", "--bare", "--template=", "--object-format=sha1")
    result = git.run(
        *("init", *options, f"--initial-branch={layout.FORMAT_BRANCH}", "--", path),
        # The user's config may name hooks, or a format that another machine's git cannot read.
        environment=NO_USER_CONFIG,
    )
    if result.returncode:
        said = " ".join(result.stderr.decode(errors="replace").split())
        raise MemsyncError(f"{path} could not be created ({said}).", safe=_UNCHANGED)
