"""Git bundles (gitformat-bundle(5), version 2), made from and read into the store."""

from collections.abc import Collection, Mapping

from memsync.remote.branches import Branches
from memsync.remote.repository import Repository, RepositoryError, lines

_UNPACK_LIMIT = 100  # git's own: fewer objects than this are not worth a pack


def create(store: Repository, tips: Mapping[str, str], known: Collection[str]) -> bytes:
    """Bundle ``tips`` for a reader who has the ``known`` commits.

    The header is written here because ``git bundle`` takes only refs that exist in the store.
    """
    revisions = [*tips.values(), *(f"^{commit}" for commit in known)]
    command = ("pack-objects", "--revs", "--stdout", "--quiet", "--delta-base-offset")
    try:
        pack = store.run(*command, stdin=lines(revisions))
    except RepositoryError:
        if not known:
            raise
        return create(store, tips, ())  # the store no longer has one of them
    header = [
        "# v2 git bundle",
        *(f"-{commit} " for commit in sorted(known)),
        *(f"{commit} refs/heads/{branch}" for branch, commit in sorted(tips.items())),
        "",
    ]
    return lines(header) + pack


def tips(bundle: bytes) -> Branches:
    header = bundle[: bundle.index(b"\n\n")].decode().splitlines()
    refs = (line.split(" refs/heads/") for line in header if line[0] not in "#-")
    return {branch: commit for commit, branch in refs}


def unpack(store: Repository, bundle: bytes) -> None:
    pack = bundle[bundle.index(b"\n\n") + 2 :]
    if int.from_bytes(pack[8:12]) < _UNPACK_LIMIT:
        store.run("unpack-objects", "-q", stdin=pack)
    else:
        store.run("index-pack", "--stdin", stdin=pack)
