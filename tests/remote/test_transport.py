"""What every kind of remote must do alike."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import pygit2
import pytest

from memsync.remote.interface import Update

pytestmark = pytest.mark.ci

KINDS = ["path", "ssh", "encrypted"]
each_kind = pytest.mark.parametrize("world", KINDS, indirect=True)
also_on_hosts = pytest.mark.parametrize(
    "world", [*KINDS, "http", "encrypted-ssh-host"], indirect=True
)

SHOP, BLOG = "projects/shop-1a", "projects/blog-2b"


@also_on_hosts
def test_branches_travel_both_ways_and_only_the_mirror_moves(world):
    a, b = world.machine(), world.machine()
    updates = [a.update("memsync", "1\n", "format"), a.update(SHOP, "Tuesday\r\n")]
    assert a.remote.push(updates) == {}
    b.remote.check()
    b.remote.fetch()
    assert a.mirror == b.mirror == {update.branch: update.new for update in updates}
    assert b.note(SHOP) == "Tuesday\r\n"
    b.publish(SHOP, "Thursday")
    a.remote.fetch()
    assert a.note(SHOP) == "Thursday"
    assert set(a.refs("refs/")) == {"remotes/origin/memsync", f"remotes/origin/{SHOP}"}
    a.assert_whole()


@each_kind
def test_a_fetch_with_nothing_new_writes_nothing(world):
    a, b = world.machine(), world.machine()
    a.publish(SHOP, "one")
    b.remote.fetch()
    paths = [*a.store.parent.rglob("*"), *b.store.parent.rglob("*"), *world.path.rglob("*")]
    for path in paths:
        os.utime(path, (1, 1))
    a.remote.fetch()
    b.remote.fetch()
    assert [path for path in paths if path.stat().st_mtime != 1] == []


@also_on_hosts
def test_a_stale_branch_is_refused_and_the_others_go(world):
    a, b = world.machine(), world.machine()
    first = a.publish(SHOP, "one")
    b.remote.fetch()
    a.publish(SHOP, "two")
    a.publish("retired/3c", "a")
    blog = b.update(BLOG, "post")
    refused = b.remote.push([b.update(SHOP, "other"), blog, b.update("retired/3c", "b")])
    assert {name: r.stale for name, r in refused.items()} == {SHOP: True, "retired/3c": True}
    assert b.mirror == {SHOP: first, BLOG: blog.new}
    b.remote.fetch()
    assert (b.note(SHOP), b.note(BLOG)) == ("two", "post")


@each_kind
def test_a_push_whose_answer_was_lost_can_be_repeated(world):
    a = world.machine()
    update = a.update(SHOP, "one")
    assert a.remote.push([update]) == a.remote.push([update]) == {}


@each_kind
def test_machines_that_push_at_once_lose_nothing(world):
    machines = [world.machine() for _ in range(3)]

    def write(number):
        machine = machines[number]
        for name in (f"memory/{number}a.md", f"memory/{number}b.md"):
            while refused := machine.remote.push([machine.update(SHOP, "text", name)]):
                assert refused[SHOP].stale, refused
                machine.remote.fetch()

    with ThreadPoolExecutor() as pool:
        list(pool.map(write, range(3)))
    machines[0].remote.fetch()
    notes = world.git(machines[0].store, "ls-tree", "-r", f"origin/{SHOP}")
    assert len(notes.splitlines()) == 6


@also_on_hosts
def test_a_rejection_gives_the_hooks_reason(world):
    a = world.machine()
    hook = world.hook("pre-receive", r"printf '\033[2Jover quota\n'; exit 1")
    refusal = a.remote.push([a.update(SHOP, "one")])[SHOP]
    assert (refusal.stale, refusal.reason) == (False, "over quota (pre-receive hook declined)")
    assert a.mirror == world.branches() == {}
    hook.unlink()
    a.publish(SHOP, "one")


@each_kind
def test_a_rewound_or_emptied_remote_is_mirrored_and_can_be_filled_again(world):
    a = world.machine()
    first = a.publish(SHOP, "one")
    earlier = world.branches()
    second = a.publish(SHOP, "two")
    for branch, commit in earlier.items():
        world.git(world.path, "update-ref", f"refs/heads/{branch}", commit)
    a.remote.fetch()
    assert a.mirror == {SHOP: first}
    world.empty()
    assert a.remote.push([Update(SHOP, first, second)])[SHOP].stale
    a.remote.fetch()
    assert a.mirror == {}
    assert a.remote.push([Update(SHOP, None, second)]) == {}
    b = world.machine()
    b.remote.fetch()
    assert b.note(SHOP) == "two"
    b.assert_whole()


@each_kind
def test_a_remote_that_is_gone_is_not_taken_for_an_empty_one(world):
    a = world.machine()
    a.publish(SHOP, "one")
    shutil.rmtree(world.path)
    world.path.mkdir()  # the mount point of a drive that is away
    assert a.failure("fetch").kind == a.failure("check").kind == "missing"
    assert a.failure("push", [a.update(SHOP, "two")]).kind == "missing"


@each_kind
def test_an_erased_branch_is_not_brought_back_by_a_machine_that_was_offline(world):
    a, b = world.machine(), world.machine()
    a.publish(BLOG, "post")
    erased = a.publish(SHOP, "the contract")
    b.remote.fetch()
    assert a.remote.push([a.erasure(SHOP), a.update("retired/1a", "")]) == {}
    refused = b.remote.push([b.update(SHOP, "more"), b.update(BLOG, "second post")])
    assert list(refused) == [SHOP]
    assert refused[SHOP].stale
    c = world.machine()
    for machine in (a, b, c):
        machine.remote.fetch()
        assert set(machine.mirror) == {BLOG, "retired/1a"}
    assert c.note(BLOG) == "second post"
    assert erased not in world.objects(c.store)
    c.assert_whole()


@each_kind
def test_locks_left_by_a_kill_are_cleared(world):
    a, b = world.machine(), world.machine()
    a.publish(SHOP, "one")
    lock = b.store / f"refs/remotes/origin/{SHOP}.lock"
    lock.parent.mkdir(parents=True)
    lock.touch()
    b.remote.fetch()
    assert b.note(SHOP) == "one"
    assert not lock.exists()


@each_kind
def test_an_unsafe_file_name_does_not_stop_the_transport(world, home):
    (home / ".gitconfig").write_text("[transfer]\nfsckObjects = true\n")
    a, b = world.machine(), world.machine()
    store, who = pygit2.Repository(a.store), pygit2.Signature("a", "a@invalid")
    tree = store.write(pygit2.enums.ObjectType.TREE, b"100644 ..\0" + store.create_blob("x").raw)
    commit = str(store.create_commit(None, who, who, "Odd", tree, []))
    assert a.remote.push([Update(SHOP, None, commit)]) == {}
    b.remote.fetch()
    assert b.mirror == {SHOP: commit}


@each_kind
def test_the_users_git_settings_have_no_effect(world, home, monkeypatch):
    (home / "hooks").mkdir()
    for name in ("pre-push", "pre-receive", "update", "reference-transaction"):
        (home / "hooks" / name).write_text("#!/bin/sh\nexit 1\n")
        (home / "hooks" / name).chmod(0o755)
    (home / ".gitconfig").write_text(f"""
        [core]
        hooksPath = {home}/hooks
        autocrlf = true
        logAllRefUpdates = always
        abbrev = 5
        [color]
        ui = always
        [commit]
        gpgSign = true
        [push]
        gpgSign = true
        followTags = true
        pushOption = ci.skip
        recurseSubmodules = only
        negotiate = true
        [fetch]
        prune = true
        pruneTags = true
        recurseSubmodules = true
        [receive]
        denyDeletes = true
        denyNonFastForwards = true
        [init]
        defaultObjectFormat = sha256
        defaultRefFormat = reftable
        [i18n]
        commitEncoding = latin1
        [safe]
        bareRepository = explicit
        [user]
        useConfigOnly = true
        [gc]
        auto = 1
        pruneExpire = now
        [protocol "file"]
        allow = never
    """)
    monkeypatch.setenv("GIT_DIR", str(home))
    monkeypatch.setenv("GIT_DEFAULT_HASH", "sha256")
    a, b = world.machine(), world.machine()
    a.publish("memsync", "1", "format")
    a.publish(SHOP, "one\r\ntwo\n")
    b.remote.check()
    b.remote.fetch()
    assert b.note(SHOP) == "one\r\ntwo\n"
    assert b.remote.push([b.erasure(SHOP)]) == {}
    assert not (b.store / "logs").exists()


@each_kind
def test_somebodys_code_is_refused_but_a_readme_and_licence_are_not(world):
    a = world.machine()
    shutil.rmtree(a.store)
    a.remote.check()
    world.put("main", {"README.md": "Notes", "LICENSE": "MIT", ".gitignore": ""})
    a.remote.check()
    world.put("projects/redesign", {"README.md": "Shop", "src/shop.py": "pass"})
    before = world.branches()
    error = world.machine().failure("check")
    assert error.kind == "foreign"
    assert "'src'" in error.message
    assert world.branches() == before
