"""The commits of an encrypted remote's branch, and the git bundles in them (docs/format.md)."""

import contextlib
import hmac
import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import pyrage

from memsync.remote import keys
from memsync.remote.interface import (
    ENCRYPTED_BRANCH,
    FORMAT,
    AnotherKey,
    Branches,
    RemoteError,
    own,
    require_known_format,
)
from memsync.remote.repository import Repository, RepositoryError, lines

_UNPACK_LIMIT = 100  # git's own: fewer objects than this are not worth a pack


def create_bundle(store: Repository, tips: Mapping[str, str], known: Collection[str]) -> bytes:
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
        return create_bundle(store, tips, ())  # the store no longer has one of them
    header = [
        "# v2 git bundle",
        *(f"-{commit} " for commit in sorted(known)),
        *(f"{commit} refs/heads/{branch}" for branch, commit in sorted(tips.items())),
        "",
    ]
    return lines(header) + pack


def tips_of_bundle(bundle: bytes) -> Branches:
    header = bundle[: bundle.index(b"\n\n")].decode().splitlines()
    refs = (line.split(" refs/heads/") for line in header if line[0] not in "#-")
    return {branch: commit for commit, branch in refs}


def unpack_bundle(store: Repository, bundle: bytes) -> None:
    pack = bundle[bundle.index(b"\n\n") + 2 :]
    if int.from_bytes(pack[8:12]) < _UNPACK_LIMIT:
        store.run("unpack-objects", "-q", stdin=pack)
    else:
        store.run("index-pack", "--stdin", stdin=pack)


# The commits of the encrypted branch, as docs/format.md describes them.


_README = b"""# Encrypted memsync notes

Each `.age` file is a git bundle, encrypted with age. A large one goes on in `.age.001` and so on.
Change nothing on this branch.
To read the notes without memsync, run this in a clone, with the key in `../key.txt`:

    git init --object-format=sha1 ../notes
    for file in *.age; do
        cat "$file"* | age --decrypt --identity ../key.txt > ../bundle
        git -C ../notes fetch ../bundle '+refs/heads/*:refs/remotes/memsync/*'
    done
"""
FILE_BYTES = 48 << 20  # GitHub warns of a file over 50 MiB, and refuses one over 100
_BUNDLE = re.compile(r"^100644 blob (\w+) +(\d+)\t(\d+)-(\d+)\.age(?:\.\d+)?$", re.MULTILINE)
_SEALED = re.compile(rb"(.*\nKey: (\w+)\n)Seal: (\w+)\n", re.DOTALL)


@dataclass(frozen=True)
class Bundle:
    """One encrypted bundle, covering the pushes numbered ``first`` to ``last``."""

    first: int
    last: int
    blobs: tuple[str, ...]  # its files, in order
    size: int
    tips: Branches


@dataclass(frozen=True)
class SealedCommit:
    """One commit of the encrypted branch, or the lack of one."""

    commit: str | None = None
    bundles: tuple[Bundle, ...] = ()

    @property
    def branches(self) -> Branches:
        return branches_after(self.bundles)


def branches_after(applied: Sequence[Bundle]) -> Branches:
    return {branch: commit for bundle in applied for branch, commit in bundle.tips.items()}


class Sealer:
    """Writes and verifies snapshots in ``repository``, which only ever holds ciphertext."""

    def __init__(self, repository: Repository, key: str, shown: str) -> None:
        key = keys.parse(key)
        self._repository = repository
        self._shown = shown
        self._identity = pyrage.x25519.Identity.from_str(key)
        # Anyone who learns the public key can make a valid age file, but not a valid seal.
        self._seal_key = hmac.digest(key.encode(), b"memsync seal", "sha256")
        self.key_id = hmac.digest(key.encode(), b"memsync key id", "sha256")[:8].hex()

    def verify(self, commit: str) -> None:
        content, number = self._repository.read(commit, f"{commit}:format")
        if content is None:
            raise RepositoryError(f"{self._repository.path} has lost commit {commit}.")
        require_known_format(number or b"", self._shown)
        found = _SEALED.fullmatch(content)
        if found and found[2] != self.key_id.encode():
            raise AnotherKey(
                f"{self._shown} is encrypted with another key than this machine's, as "
                "after a rotation.",
                safe="All changes are recorded here, and will be pushed once it has that key.",
            )
        if not found or not hmac.compare_digest(found[3], self._seal(found[1])):
            raise self.tampered()

    def read(self, commit: str, earlier: SealedCommit) -> SealedCommit:
        """Verify, then decrypt the bundles that ``earlier`` does not have."""
        self.verify(commit)
        seen = {bundle.blobs: bundle.tips for bundle in earlier.bundles}
        listed = _BUNDLE.findall(self._repository.run("ls-tree", "--long", commit).decode())
        files: dict[tuple[int, int], dict[str, int]] = defaultdict(dict)  # the size of each blob
        for blob, size, first, last in listed:
            files[int(first), int(last)][blob] = int(size)
        new = [tuple(sizes) for sizes in files.values() if tuple(sizes) not in seen]
        wanted = [blob for blobs in new for blob in blobs]
        contents = dict(zip(wanted, self._repository.read(*wanted), strict=True)) if new else {}
        for blobs in new:
            seen[blobs] = own(tips_of_bundle(self._decrypt([contents[blob] for blob in blobs])))
        found = (
            Bundle(first, last, tuple(sizes), sum(sizes.values()), seen[tuple(sizes)])
            for (first, last), sizes in files.items()
        )
        return SealedCommit(commit, tuple(found))

    def open(self, bundle: Bundle) -> bytes:
        return self._decrypt(self._repository.read(*bundle.blobs))

    def encrypt(self, content: bytes, first: int, last: int) -> Bundle:
        ciphertext = pyrage.encrypt(content, [self._identity.to_public()])
        blobs = tuple(
            self._repository.write("blob", ciphertext[start : start + FILE_BYTES])
            for start in range(0, len(ciphertext), FILE_BYTES)
        )
        return Bundle(first, last, blobs, len(ciphertext), tips_of_bundle(content))

    def write(self, parent: str | None, content: Sequence[Bundle]) -> SealedCommit:
        files = {}
        for bundle in content:
            name = f"{bundle.first:010}-{bundle.last:010}.age"
            files[name], *rest = bundle.blobs
            files |= {f"{name}.{number:03}": blob for number, blob in enumerate(rest, 1)}
        files["README.md"] = self._repository.write("blob", _README)
        files["format"] = self._repository.write("blob", b"%d\n" % FORMAT)
        listing = lines(f"100644 blob {blob}\t{name}" for name, blob in files.items())
        # The date only counts pushes: git wants it to rise, and it should tell nothing.
        person = f"memsync <memsync@invalid> {10**9 + (content[-1].last if content else 0)} +0000"
        body = lines(
            [
                f"tree {self._repository.run('mktree', stdin=listing).decode().strip()}",
                *([f"parent {parent}"] if parent else []),
                f"author {person}",
                f"committer {person}",
                "\nUpdate encrypted notes\n",
                f"Key: {self.key_id}",
            ]
        )
        commit = self._repository.write("commit", body + b"Seal: %s\n" % self._seal(body))
        return SealedCommit(commit, tuple(content))

    def seal_file(self, content: bytes) -> bytes:
        """An age file, whose first line inside is the seal of the rest."""
        sealed = self._seal(b"file " + content) + b"\n" + content
        return bytes(pyrage.encrypt(sealed, [self._identity.to_public()]))

    def open_file(self, data: bytes) -> bytes:
        """Empty if it was made with another key, or with none."""
        with contextlib.suppress(RemoteError):
            seal, _, content = self._decrypt([data]).partition(b"\n")
            if hmac.compare_digest(seal, self._seal(b"file " + content)):
                return content
        return b""

    def tampered(self) -> RemoteError:
        return RemoteError(
            "tampered",
            f"The branch {ENCRYPTED_BRANCH} of {self._shown} was altered by someone without the "
            "key. Find out who can write there. Once the branch is deleted, memsync fills it "
            "again.",
            safe="Nothing was taken from it, and nothing was pushed.",
        )

    def _seal(self, body: bytes) -> bytes:
        return hmac.digest(self._seal_key, body, "sha256").hex().encode()

    def _decrypt(self, parts: Sequence[bytes | None]) -> bytes:
        if None in parts:
            raise RepositoryError(f"{self._repository.path} has lost a bundle.")
        try:
            return bytes(pyrage.decrypt(b"".join(filter(None, parts)), [self._identity]))
        except pyrage.DecryptError:
            raise self.tampered() from None
