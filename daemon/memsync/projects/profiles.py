"""Keeping profiles apart: a client directory belongs to one profile.

Two stores over one directory would each upload the other's notes, and fill its folders with their
own. So every transaction asks here first, whether a command, a hook or the service began it.
"""

import contextlib
import shlex
from enum import IntEnum
from pathlib import Path

from memsync.clients import directory
from memsync.config.paths import Paths
from memsync.config.settings import Settings, load_settings
from memsync.errors import NOTHING_CHANGED, ForeignClient, MemsyncError
from memsync.projects.registry import Registry
from memsync.system.disk import real


class _Claim(IntEnum):
    NONE = 0
    RECORDED = 1  # it has recorded folders there
    USUAL = 2  # it is the default profile, and that is the client's usual directory
    STATED = 3  # its settings name the directory


def require_own_client(paths: Paths, settings: Settings) -> None:
    """Raises unless this profile may record ``paths.client``."""
    own = _claim(paths, settings, paths.client)
    rival, claim = _strongest_rival(paths)
    if claim and claim >= own:
        raise _taken(paths, rival)
    is_usual = real(paths.client) == real(directory.usual(paths.home))
    if not own and not is_usual and Registry(paths.registry).folders:
        raise _another_directory(paths, str(paths.client), "another directory")


def require_free_client(paths: Paths, settings: Settings, asked: str | None) -> None:
    """For ``init``, which gives this profile the directory that the environment asks for."""
    if asked and settings.client_directory and real(asked) != real(paths.client):
        raise _another_directory(paths, asked, str(paths.client))
    rival, claim = _strongest_rival(paths)
    if claim > _Claim.RECORDED and claim >= _claim(paths, settings, paths.client):
        raise _taken(paths, rival)


def is_anothers(paths: Paths, folder: Path) -> bool:
    """Whether a folder lies in a client directory that the settings give to another profile."""
    stated = (_settings_of(other).client_directory for other in paths.of_other_profiles())
    clients = {real(paths.with_client(one).client) for one in stated if one} - {real(paths.client)}
    return any(map(folder.is_relative_to, clients))


def others(paths: Paths) -> list[str | None]:
    """The other profiles that have recorded something."""
    return [other.profile for other in paths.of_other_profiles() if other.store.exists()]


def _strongest_rival(paths: Paths) -> tuple[Paths, _Claim]:
    claims = [
        (other, _claim(other, _settings_of(other), paths.client))
        for other in paths.of_other_profiles()
    ]
    return max(claims, key=lambda pair: pair[1], default=(paths, _Claim.NONE))


def _claim(paths: Paths, settings: Settings, client: Path) -> _Claim:
    client = real(client)
    if settings.client_directory:
        is_stated = real(paths.with_client(settings.client_directory).client) == client
        return _Claim.STATED if is_stated else _Claim.NONE
    if paths.profile is None and client == real(directory.usual(paths.home)):
        return _Claim.USUAL if settings.all_remotes or paths.store.exists() else _Claim.NONE
    with contextlib.suppress(MemsyncError):
        if any(folder.is_relative_to(client) for folder in Registry(paths.registry).folders):
            return _Claim.RECORDED
    return _Claim.NONE


def _settings_of(paths: Paths) -> Settings:
    try:
        return load_settings(paths.settings)
    except MemsyncError:
        return Settings()  # its own commands say what is wrong, and its registry speaks for it


def _taken(paths: Paths, rival: Paths) -> ForeignClient:
    use = f"--profile {rival.profile}" if rival.profile else "no --profile"
    option = f" --profile {shlex.quote(paths.profile)}" if paths.profile else ""
    return ForeignClient(
        f"{paths.client} is already recorded by {_called(rival)}, and each profile needs a client "
        f"directory of its own. To work with it, give {use}. To set up {_called(paths)}:",
        safe=NOTHING_CHANGED,
        fix=f"{directory.VARIABLE}=DIRECTORY memsync{option} init",
    )


def _another_directory(paths: Paths, asked: str, recorded: str) -> ForeignClient:
    return ForeignClient(
        f"{directory.VARIABLE} is {asked}, but {_called(paths)} records {recorded}. Give {asked} a "
        f"profile of its own, or, if it has moved, change `client_directory` in {paths.settings}.",
        safe=NOTHING_CHANGED,
        fix="memsync --profile NAME init",
    )


def _called(paths: Paths) -> str:
    return f"the profile {paths.profile}" if paths.profile else "the default profile"
