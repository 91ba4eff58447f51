"""The commits of the encrypted branch, as docs/encryption.md describes them."""

import hmac
import re
from collections.abc import Sequence
from dataclasses import dataclass

import pyrage

from memsync.remote import bundles, keys
from memsync.remote.branches import ENCRYPTED_BRANCH, FORMAT, Branches, own, require_known_format
from memsync.remote.interface import AnotherKey, RemoteError
from memsync.remote.repository import Repository, RepositoryError, lines

_README = b"""# Encrypted memsync notes

Each `.age` file is a git bundle, encrypted with age. Change nothing on this branch.
To read the notes without memsync, run this in a clone, with the key in `../key.txt`:

    git init --object-format=sha1 ../notes
    for file in *.age; do
        age --decrypt --identity ../key.txt "$file" > ../bundle
        git -C ../notes fetch ../bundle '+refs/heads/*:refs/remotes/memsync/*'
    done
"""
_BUNDLE = re.compile(r"^100644 blob (\w+) +(\d+)\t(\d+)-(\d+)\.age$", re.MULTILINE)
_SEALED = re.compile(rb"(.*\nKey: (\w+)\n)Seal: (\w+)\n", re.DOTALL)


@dataclass(frozen=True)
class Bundle:
    """One encrypted file, covering the pushes numbered ``first`` to ``last``."""

    first: int
    last: int
    blob: str
    size: int
    tips: Branches


@dataclass(frozen=True)
class Snapshot:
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
                "key",
                f"{self._shown} is encrypted with another key than this machine's, as "
                "after a rotation. `memsync key export` prints it on a machine that syncs.",
                safe="All changes are recorded here, and will be pushed once it has that key.",
                fix="memsync init --key-file KEY_FILE",
            )
        if not found or not hmac.compare_digest(found[3], self._seal(found[1])):
            raise self.tampered()

    def read(self, commit: str, earlier: Snapshot) -> Snapshot:
        """Verify, then decrypt the bundles that ``earlier`` does not have."""
        self.verify(commit)
        seen = {bundle.blob: bundle.tips for bundle in earlier.bundles}
        listed = _BUNDLE.findall(self._repository.run("ls-tree", "--long", commit).decode())
        if new := [blob for blob, *_ in listed if blob not in seen]:
            for blob, content in zip(new, self._repository.read(*new), strict=True):
                seen[blob] = own(bundles.tips(self._decrypt(content)))
        found = (Bundle(int(a), int(z), blob, int(size), seen[blob]) for blob, size, a, z in listed)
        return Snapshot(commit, tuple(found))

    def open(self, bundle: Bundle) -> bytes:
        return self._decrypt(self._repository.read(bundle.blob)[0])

    def encrypt(self, content: bytes, first: int, last: int) -> Bundle:
        ciphertext = pyrage.encrypt(content, [self._identity.to_public()])
        blob = self._repository.write("blob", ciphertext)
        return Bundle(first, last, blob, len(ciphertext), bundles.tips(content))

    def write(self, parent: str | None, content: Sequence[Bundle]) -> Snapshot:
        files = {f"{b.first:010}-{b.last:010}.age": b.blob for b in content}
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
        return Snapshot(commit, tuple(content))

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

    def _decrypt(self, ciphertext: bytes | None) -> bytes:
        if ciphertext is None:
            raise RepositoryError(f"{self._repository.path} has lost a bundle.")
        try:
            return bytes(pyrage.decrypt(ciphertext, [self._identity]))
        except pyrage.DecryptError:
            raise self.tampered() from None
