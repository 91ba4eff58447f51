import os
import re
import shutil
import subprocess

import pyrage
import pytest

from memsync.remote import bundles, encrypted, keys
from memsync.remote.interface import Update
from support.shared import ROOT
from support.sshd import program

pytestmark = pytest.mark.parametrize("world", ["encrypted"], indirect=True)

SHOP, BLOG, BRANCH = "projects/shop-1a", "projects/blog-2b", "memsync-encrypted"


@pytest.fixture
def frequent_checkpoints(monkeypatch):
    monkeypatch.setattr(encrypted, "CHECKPOINT_EVERY", 3)


def spans(world):
    names = world.git(world.path, "ls-tree", "--name-only", BRANCH).decode()
    return [(int(a), int(z)) for a, z in re.findall(r"(\d+)-(\d+)\.age", names)]


def test_the_host_sees_no_content_and_no_names(world):
    a = world.machine()
    commit = a.publish(SHOP, "Deploys go out on Thursday")
    seen = world.git(world.path, "cat-file", "--batch-all-objects", "--batch")
    for private in ("Thursday", "deploy.md", "shop", "laptop", commit, "PACK", "AGE-SECRET"):
        assert private.encode() not in seen
    assert list(world.branches()) == [BRANCH]


def test_what_is_kept_here_is_for_its_owner_only(world):
    a, b = world.machine(), world.machine()
    a.publish(SHOP, "one")
    b.remote.fetch()
    paths = [a.scratch, *a.scratch.rglob("*"), *b.scratch.rglob("*")]
    assert [path for path in paths if path.stat().st_mode & 0o077] == []


@pytest.mark.parametrize("key", ["wrong", "missing"])
def test_a_wrong_or_missing_key_is_refused_and_nothing_changes(world, key):
    world.machine().publish(SHOP, "one")
    before = world.objects()
    b = world.machine(key=keys.generate() if key == "wrong" else None)
    errors = [b.failure("check"), b.failure("fetch"), b.failure("push", [b.update(BLOG, "post")])]
    assert {(error.kind, "--key-file" in error.set_up.options) for error in errors} == {
        ("key", True)
    }
    assert world.objects() == before


def test_plain_history_is_neither_joined_nor_fallen_back_to(world):
    a = world.machine()
    a.publish(SHOP, "one")
    world.empty()
    world.machine(key=None).publish(BLOG, "plain")
    before = world.objects()
    errors = [a.failure("check"), a.failure("fetch"), a.failure("push", [a.update(SHOP, "two")])]
    assert {(error.kind, "not encrypted" in error.message) for error in errors} == {("key", True)}
    assert world.objects() == before


@pytest.mark.ci
@pytest.mark.parametrize("change", ["flip", "drop", "swap", "forge", "unsealed", "format"])
def test_altered_or_forged_data_is_refused(world, change):
    a, b = world.machine(), world.machine()
    a.publish(SHOP, "one")
    b.remote.fetch()
    a.publish(SHOP, "two")
    clone = world.directory / "clone"
    world.git(world.directory, "clone", "--branch", BRANCH, world.path, clone)
    first, second = sorted(clone.glob("*.age"))
    one, two = first.read_bytes(), second.read_bytes()
    if change == "flip":
        second.write_bytes(two[:-1] + bytes([two[-1] ^ 1]))
    elif change == "drop":
        first.unlink()
    elif change == "swap":
        first.write_bytes(two)
        second.write_bytes(one)
    elif change == "forge":  # needs the public key alone
        a.store.joinpath("refs/heads/memsync").write_text(a.commit({"format": "1"}))
        bundle = world.git(a.store, "bundle", "create", "-", "refs/heads/memsync")
        recipient = pyrage.x25519.Identity.from_str(world.options["key"]).to_public()
        second.write_bytes(pyrage.encrypt(bundle, [recipient]))
    elif change == "format":
        (clone / "format").write_text("4\n")
    message = ["-m", "Tidy"] if change == "unsealed" else ["--no-edit"]
    world.git(clone, "commit", "--all", "--amend", *message)
    world.git(clone, "push", "--force")
    update = b.update(BLOG, "post")
    before = world.branches(), world.objects(b.store)
    kinds = {b.failure("fetch").kind, b.failure("check").kind, b.failure("push", [update]).kind}
    assert kinds == {"newer_format" if change == "format" else "tampered"}
    assert (world.branches(), world.objects(b.store)) == before
    world.git(world.path, "branch", "-D", BRANCH)
    b.remote.fetch()
    assert b.remote.push([update]) == {}


@pytest.mark.ci
def test_checkpoints_keep_bundles_few_for_machines_at_any_distance(world, frequent_checkpoints):
    a, b, behind, new = (world.machine() for _ in range(4))
    for number in range(1, 14):
        # Neither writer ever fetches, so each checkpoint holds work that its writer had not seen.
        machine, branch = (a, SHOP) if number % 2 else (b, BLOG)
        machine.publish(branch, str(number))
        if number in (2, 10):
            behind.remote.fetch()
    assert spans(world) == [(1, 9), (10, 12), (13, 13)]
    for machine in (behind, new):
        machine.remote.fetch()
        assert (machine.note(SHOP), machine.note(BLOG)) == ("13", "12")
        machine.assert_whole()
    assert world.git(world.path, "rev-list", "--count", BRANCH) == b"13\n"


def test_a_checkpoint_stays_below_the_size_that_hosts_take(world, monkeypatch):
    monkeypatch.setattr(encrypted, "CHECKPOINT_EVERY", 3)
    monkeypatch.setattr(encrypted, "_CHECKPOINT_BYTES", 5000)
    a, b = world.machine(), world.machine()
    a.publish(SHOP, "".join(keys.generate() for _ in range(200)))
    a.publish(SHOP, "two")
    a.publish(SHOP, "three")
    assert spans(world) == [(1, 1), (2, 3)]
    b.remote.fetch()
    b.assert_whole()


def test_an_erasure_keeps_a_concurrent_push_and_drops_every_old_bundle(world):
    a, b = world.machine(), world.machine()
    a.publish(SHOP, "the contract")
    b.publish(BLOG, "not yet seen by the machine that erases")
    old = world.git(world.path, "ls-tree", BRANCH).decode()
    old = set(re.findall(r"blob (\w+)\t.*\.age", old))
    assert a.remote.push([a.erasure(SHOP)]) == {}
    b.remote.fetch()
    assert list(b.mirror) == [BLOG]
    assert len(old) == 2
    for path in (world.path, a.scratch / "encrypted.git", b.scratch / "encrypted.git"):
        assert not old & world.objects(path)


def test_the_last_branch_can_be_erased(world):
    a, b = world.machine(), world.machine()
    a.publish(SHOP, "one")
    assert a.remote.push([a.erasure(SHOP)]) == {}
    assert spans(world) == []
    b.publish(BLOG, "post")
    a.remote.fetch()
    assert list(a.mirror) == [BLOG]


def test_a_host_that_forbids_rewriting_refuses_only_the_erasure(world):
    world.git(world.path, "config", "receive.denyNonFastForwards", "true")
    world.git(world.path, "config", "receive.denyDeletes", "true")
    a = world.machine()
    a.publish(SHOP, "one")
    refused = a.remote.push([a.erasure(SHOP), a.update("retired/1a", "")])
    assert list(refused) == [SHOP]
    assert (refused[SHOP].stale, "non-fast-forward" in refused[SHOP].reason) == (False, True)
    assert set(a.mirror) == {SHOP, "retired/1a"}


@pytest.mark.ci
@pytest.mark.parametrize("action", ["fetch", "push"])
@pytest.mark.parametrize("damage", ["deleted", "objects", "lock"])
def test_the_cache_may_be_lost_or_damaged(world, damage, action):
    a, b = world.machine(), world.machine()
    a.publish(SHOP, "one")
    cache = a.scratch / "encrypted.git"
    if damage == "deleted":
        shutil.rmtree(a.scratch)
    elif damage == "lock":
        (cache / f"refs/fetched/{BRANCH}.lock").touch()
    else:
        for path in cache.glob("objects/??/*"):
            path.unlink()
            path.touch()
    if action == "fetch":
        b.publish(BLOG, "post")
        a.remote.fetch()
        assert a.note(BLOG) == "post"
    a.publish(SHOP, "two")
    b.remote.fetch()
    assert b.note(SHOP) == "two"


def test_a_long_history_is_split_into_files_that_a_host_takes(world, monkeypatch):
    monkeypatch.setattr(bundles, "FILE_BYTES", 10_000)
    a, b, text = world.machine(), world.machine(), os.urandom(40_000).hex()
    a.publish(SHOP, text)
    a.publish(BLOG, "post")
    assert a.remote.push([a.erasure(BLOG)]) == {}
    files = world.git(world.path, "ls-tree", "--long", BRANCH).splitlines()
    assert max(int(line.split()[3]) for line in files) == 10_000
    b.remote.fetch()
    assert b.note(SHOP) == text


@pytest.mark.ci
@pytest.mark.parametrize("file_bytes", [bundles.FILE_BYTES, 300])
def test_notes_are_recovered_with_age_and_git_by_the_documented_steps(
    world, frequent_checkpoints, monkeypatch, file_bytes
):
    program("age")
    monkeypatch.setattr(bundles, "FILE_BYTES", file_bytes)
    a = world.machine()
    a.publish("projects/gone-3c", "erased")
    a.publish("memsync", "1", "format")
    a.remote.push([a.erasure("projects/gone-3c")])
    shop = a.publish(SHOP, "Tuesday")
    a.publish(BLOG, "post\r\n", "memory/sub/my post.md")
    merged = a.commit({"memory/deploy.md": "Thursday"}, shop, a.mirror[BLOG])
    assert a.remote.push([Update(SHOP, shop, merged)]) == {}
    directory = world.directory / "recovery"
    directory.mkdir()
    (directory / "key.txt").write_text(world.options["key"] + "\n")
    (steps,) = re.findall(r"```sh\n(git clone.*?)```", (ROOT / "docs/remotes.md").read_text(), re.S)
    subprocess.run(["sh", "-ec", f"REMOTE={world.url}\n{steps}"], cwd=directory, check=True)
    notes = directory / "notes"
    assert {str(p.relative_to(notes)): p.read_bytes() for p in notes.rglob("*.md")} == {
        f"{SHOP}/memory/deploy.md": b"Thursday",
        f"{BLOG}/memory/sub/my post.md": b"post\r\n",
    }
    assert world.git(directory / "history", "rev-list", "--count", SHOP) == b"3\n"
