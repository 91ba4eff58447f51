import contextlib
import os
import shutil
import subprocess
import sys
import threading
import time
import zlib

import pygit2
import pytest

from memsync.errors import MemsyncError
from memsync.remote import directory, transport
from memsync.remote.interface import RemoteError, Update

SHOP, BLOG = "projects/shop-1a", "projects/blog-2b"
both = pytest.mark.parametrize("world", ["path", "encrypted"], indirect=True)


def test_only_memsyncs_branches_are_mirrored_or_pushed(world):
    world.put("main", {"README.md": "Notes"})
    world.put("projects/Odd/name", {"README.md": "Notes"})
    a = world.machine()
    commit = a.publish(SHOP, "one")
    a.remote.fetch()
    assert list(a.mirror) == [SHOP]
    with pytest.raises(ValueError, match="main"):
        a.remote.push([Update("main", None, commit)])


def test_packed_branches_are_read_and_a_loose_one_outranks_them(world):
    a, b = world.machine(), world.machine()
    a.publish(SHOP, "one")
    a.publish(BLOG, "post")
    b.remote.fetch()
    for path in (world.path, a.store, b.store):
        world.git(path, "gc")
    a.publish(SHOP, "two")
    b.remote.fetch()
    assert b.mirror == a.mirror == world.branches()


def test_many_branches_go_in_one_push(world):
    world.hook("pre-receive", "cat >/dev/null; echo push >> pushes")
    a, b = world.machine(), world.machine()
    assert a.remote.push([a.update(f"projects/p-{n}", str(n)) for n in range(40)]) == {}
    b.remote.fetch()
    assert len(b.mirror) == 40
    assert (world.path / "pushes").read_text() == "push\n"


def test_a_ref_cut_short_by_a_crash_is_fetched_again(world):
    a = world.machine()
    a.publish(SHOP, "one")
    (a.store / "refs/remotes/origin" / SHOP).write_text("")
    a.remote.fetch()
    assert a.note(SHOP) == "one"


@pytest.mark.ci
@both
def test_a_lock_that_a_killed_push_left_on_the_remote_is_cleared_once_old(world):
    a = world.machine()
    a.publish(SHOP, "one")
    (branch,) = world.branches()
    lock = world.path / f"refs/heads/{branch}.lock"
    lock.touch()
    assert SHOP in a.remote.push([a.update(SHOP, "two")])
    os.utime(lock, (1, 1))
    a.publish(SHOP, "two")


def test_every_way_to_name_a_path_works(world, home):
    checkout = home / "my notes; $(x) 'é'"
    world.git(home, "init", checkout)
    for number, url in enumerate([str(checkout), checkout.as_uri(), f"~/{checkout.name}"]):
        a = world.machine(url)
        a.publish(f"projects/p-{number}", "one")
        a.remote.fetch()
        assert len(a.mirror) == number + 1
        assert a.remote.local_path == checkout / ".git"
    assert world.machine(str(world.path.with_suffix(""))).remote.local_path == world.path


def test_insteadof_is_followed(world, home):
    (home / ".gitconfig").write_text(f'[url "{world.directory}/"]\ninsteadOf = mine:\n')
    a = world.machine("mine:remote.git")
    assert a.publish(SHOP, "one") == world.branches()[SHOP]
    assert a.remote.local_path == world.path


@pytest.mark.parametrize("url", ["--upload-pack=true", "ssh://-oFoo=bar/x", "me@-v:x", "a\nb"])
def test_a_url_is_never_taken_as_an_option(world, url):
    with pytest.raises(RemoteError, match="not a git URL"):
        world.machine(url)


def test_a_path_is_neither_public_nor_waited_on(world):
    remote = world.machine().remote
    assert not remote.is_public()
    assert not remote.wait_for_change(threading.Event())
    assert not remote.can_wait


def test_a_sha256_remote_is_refused_with_the_cause(world):
    world.git(world.directory, "init", "--bare", "--object-format=sha256", "new.git")
    assert "SHA-256" in world.machine(str(world.directory / "new.git")).failure("check").message


def test_a_newer_format_is_refused(world):
    world.put("memsync", {"format": "4\n"})
    assert world.machine().failure("check").kind == "newer_format"


def test_code_on_a_branch_named_memsync_is_still_code(world):
    world.put("memsync", {"setup.py": ""})
    assert world.machine().failure("check").kind == "foreign"


def test_a_remote_that_lost_its_format_branch_is_still_ours(world):
    world.machine().publish(SHOP, "one")
    assert world.machine().remote.check() is None


def test_the_remotes_own_hooks_path_counts(world):
    world.hook("pre-receive", "exit 1").parent.rename(world.path / "elsewhere")
    world.git(world.path, "config", "core.hooksPath", "elsewhere")
    a = world.machine()
    assert "declined" in a.remote.push([a.update(SHOP, "one")])[SHOP].reason


def test_the_receiving_git_is_told_to_fsync(world):
    world.hook("pre-receive", "git config core.fsync > fsync")
    world.machine().publish(SHOP, "one")
    assert {"objects", "reference"} < set((world.path / "fsync").read_text().strip().split(","))


def test_the_remote_is_packed_once_it_has_many_loose_objects(world, monkeypatch):
    monkeypatch.setattr(directory, "_LOOSE_OBJECTS", 256)
    world.git(world.path, "config", "gc.autoDetach", "false")
    a = world.machine()
    for text in ("note 14", "note 182"):  # their ids start with 17, which git samples
        a.publish(SHOP, text)
    assert not list(world.path.glob("objects/pack/*"))
    a.publish(SHOP, "three")
    assert not list(world.path.glob("objects/??/*"))


def test_git_has_nothing_to_warn_of_since_a_warning_stops_packing_for_a_day(world):
    world.hook("pre-receive", "git count-objects 2> warnings")
    world.machine().publish(SHOP, "one")
    assert (world.path / "warnings").read_text() == ""


@pytest.mark.ci
@both
@pytest.mark.parametrize("packed", [False, True])
def test_erased_history_leaves_the_remotes_disk(world, packed):
    a = world.machine()
    a.publish(SHOP, "the contract")
    a.publish(SHOP, "the price")
    erased = world.objects()
    (tip,) = world.branches().values()
    if "key" in world.options:  # what a push leaves behind when it loses a race
        world.git(world.path, "commit-tree", "-p", tip, "-m", "Late", f"{tip}^{{tree}}")
    a.publish(BLOG, "post")
    if packed:
        world.git(world.path, "gc")
    under_way = world.git(world.path, "hash-object", "-w", "--stdin", stdin=b"another push")
    assert a.remote.push([a.erasure(SHOP)]) == {}
    reachable = world.git(world.path, "rev-list", "--objects", "--no-object-names", "--all")
    assert world.objects() == set((reachable + under_way).decode().split())
    assert tip in erased - world.objects()
    world.git(world.path, "fsck")


def test_an_erasure_spares_what_another_branch_shares(world):
    a, b = world.machine(), world.machine()
    a.publish(SHOP, "kept")
    assert a.remote.push([a.erasure(SHOP), a.update(BLOG, "kept")]) == {}
    b.remote.fetch()
    assert b.note(BLOG) == "kept"


def test_an_erasure_spares_a_push_that_is_under_way(world):
    a, b = world.machine(), world.machine()
    a.publish(SHOP, "kept")
    b.remote.fetch()
    wait = "touch waiting; while test ! -e go; do sleep 0.05; done"
    world.hook("update", f"case $1 in *blog*) {wait};; esac")
    joined = Update(BLOG, None, b.commit({"memory/new.md": "new"}, b.mirror[SHOP]))
    pushing = threading.Thread(target=b.remote.push, args=([joined],))
    pushing.start()
    while pushing.is_alive() and not (world.path / "waiting").exists():
        time.sleep(0.01)
    try:
        assert a.remote.push([a.erasure(SHOP)]) == {}
    finally:
        (world.path / "go").touch()
        pushing.join()
    a.remote.fetch()
    assert a.note(BLOG) == "kept"
    world.git(world.path, "fsck")


def test_erased_text_that_a_lost_push_keeps_alive_goes_once_that_is_old(world, monkeypatch):
    a = world.machine()
    a.publish(BLOG, "kept")
    secret = a.publish(SHOP, "swordfish")
    a.publish(SHOP, "a later version")
    lost = a.commit({"memory/other.md": "it lost a race"}, secret)
    world.git(a.store, "push", world.path, f"{lost}:refs/heads/lost")
    world.git(world.path, "update-ref", "-d", "refs/heads/lost")
    assert a.remote.push([a.erasure(SHOP)]) == {}
    assert lost in world.objects()

    monkeypatch.setattr(directory, "_IN_FLIGHT", 0)
    a.remote.fetch()

    assert b"swordfish" not in world.git(world.path, "cat-file", "--batch-all-objects", "--batch")


def test_a_small_change_takes_nothing_else_from_the_store(world):
    a = world.machine()
    a.publish(SHOP, "one")
    a.commit({"memory/deploy.md": "held back"}, a.mirror[SHOP])
    a.publish(SHOP, "two")
    reachable = world.git(world.path, "rev-list", "--objects", "--no-object-names", "--all")
    assert world.objects() == set(reachable.decode().split())


@pytest.mark.parametrize("guard", ["hook", "setting"])
def test_a_small_change_obeys_the_remotes_hooks_and_settings(world, guard):
    a = world.machine()
    first = a.publish(SHOP, "one")
    if guard == "hook":
        world.hook("update", "exit 1")
    else:
        world.git(world.path, "config", "receive.maxInputSize", "1")
    with contextlib.suppress(RemoteError):
        a.remote.push([a.update(SHOP, "two")])
    assert world.branches() == a.mirror == {SHOP: first}


def test_a_damaged_object_on_the_remote_does_not_enter_the_store(world):
    a, b = world.machine(), world.machine()
    a.publish(SHOP, "one")
    b.remote.fetch()
    a.publish(SHOP, "two")
    name = str(pygit2.hash("two"))
    file = world.path / "objects" / name[:2] / name[2:]
    file.unlink()
    file.write_bytes(zlib.compress(b"blob 3\0owt"))
    b.failure("fetch")
    assert b.note(SHOP) == "one" and name not in world.objects(b.store)


def test_a_store_that_is_removed_during_a_push_is_not_made_again_in_part(world, monkeypatch):
    a, push = world.machine(), transport.Transport.push
    a.publish(SHOP, "one")

    def push_and_lose_the_store(*arguments):
        done = push(*arguments)
        shutil.rmtree(a.store)
        return done

    monkeypatch.setattr(transport.Transport, "push", push_and_lose_the_store)
    with pytest.raises(MemsyncError):
        a.remote.push([a.update(SHOP, "two")])
    assert not a.store.exists()


def test_many_branches_are_packed_into_one_file(world):
    a = world.machine()
    assert a.remote.push([a.update(f"projects/p-{n}", str(n)) for n in range(40)]) == {}
    assert not list(world.path.glob("refs/heads/projects/*"))
    assert a.publish("projects/p-0", "two") == world.branches()["projects/p-0"]


def test_a_plain_remote_loads_neither_pygit2_nor_pyrage():
    code = "import sys, memsync.remote.plain; print({'pygit2', 'pyrage'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code]) == b"set()\n"
