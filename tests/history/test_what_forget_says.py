"""``forget`` names all that is left, and nothing that is not."""

import os
import shutil

import pytest

from memsync.history import reached
from memsync.notes.names import MAX_BYTES
from memsync.sync import rewriting
from support.remotes import Repository
from support.world import git, token, traces


def forget(checkout, *options):
    return checkout.host.run("forget", checkout.path.name, *options, "--yes", check=False)


def test_notes_that_are_too_large_to_be_removed_are_named(world):
    shop, _ = world.pair("grown.md", "a.md")
    for name in ("grown.md", "large.md"):
        shop.write(name, b"x" * (MAX_BYTES + 1))
    said = forget(shop).text
    assert "Erased on this machine." not in said and "/a.md" not in said
    assert "/grown.md" in said and "/large.md" in said


@pytest.mark.parametrize("options", [[], ["--note", "a"]])
def test_an_editors_copies_are_named(world, options):
    shop, _ = world.pair("a.md")
    copies = ["a.md~", ".a.md.swp", "#a.md#"]
    for name in [*copies, "data.md~"]:
        shop.write(name, shop.read("a.md"))
    said = forget(shop, *options).text
    assert all(f"/{name}" in said for name in copies) and "data.md" not in said


@pytest.mark.parametrize("options", [[], ["--note", "a"], ["--keep-notes"]])
def test_only_a_remote_that_may_have_it_is_said_to(world, options):
    shop, _ = world.pair("a.md")
    acme = Repository(world, "acme")
    shop.host.run("remote", "add", "acme", acme.url, "--for", "example.com/acme", "--yes")
    with world.outage(acme.path):
        done = forget(shop, *options)
    assert done.returncode == 0 and "Erased on the remote" in done.text


def test_it_fails_if_the_project_that_a_note_came_from_is_not_rewritten(world, monkeypatch):
    shop, _ = world.pair("a.md", "b.md")
    blog = shop.host.checkout("code/blog", "git@example.com:me/blog.git").fill("post.md")
    shop.host.sync()
    shop.host.run("mv", "a", "--to", "blog", "--yes", cwd=shop.path)
    stuck, apply_entries = shop.project().branch, rewriting.apply_entries

    def fail_in_one(tx, branch, wanted):
        if branch == stuck:
            raise OSError("No space left on device")
        apply_entries(tx, branch, wanted)

    monkeypatch.setattr(rewriting, "apply_entries", fail_in_one)
    done = forget(blog, "--note", "a")
    assert done.returncode == 1 and "shop could not be rewritten" in done.text


def test_the_other_notes_keep_their_uses(world):
    shop, _ = world.pair("walrus.md", "b.md")
    key, paths = shop.project().branch.key, shop.host.paths
    reached.add(paths, [(key, "walrus.md"), (key, "b.md")], reached.Use("c", reached.OPENED, 1.0))
    forget(shop, "--note", "walrus")
    assert reached.times(paths) == {(key, "b.md"): 1.0}
    assert reached.counts(paths) == {(key, "b.md", reached.OPENED): 1}
    assert "walrus" not in traces(shop.host)


def test_an_editors_copy_of_a_held_note_is_named(world):
    shop, _ = world.pair("a.md")
    shop.write("key.md", text := f"Key: {token()}\n").write("key.md~", text)
    assert "/key.md~" in forget(shop).text


def test_a_remote_with_a_work_tree_keeps_nothing_in_its_reflogs(world):
    shutil.rmtree(world.remote)
    git(world.directory, "init", "-q", "--template=", world.remote)
    shop, _ = world.pair("walrus.md", "b.md")
    assert "Erased on the remote" in forget(shop, "--note", "walrus").text
    assert "walrus" not in world.everything_pushed()


def test_a_lock_that_a_killed_git_left_on_the_remote_keeps_nothing(world):
    shop, _ = world.pair("walrus.md", "b.md")
    (lock := world.remote / "packed-refs.lock").touch()
    os.utime(lock, (1, 1))
    assert "Erased on the remote" in forget(shop, "--note", "walrus").text
    assert "walrus" not in world.everything_pushed()


@pytest.mark.ci
def test_it_fails_while_a_push_keeps_the_remotes_files_from_going(world):
    shop, _ = world.pair("walrus.md", "b.md")
    (incoming := world.remote / "objects/tmp_objdir-incoming-x").mkdir()
    done = forget(shop, "--note", "walrus")
    assert done.returncode == 1 and "The remote still has it" in done.text
    incoming.rmdir()
    shop.host.run("sync")
    assert "walrus" not in world.everything_pushed()


def test_it_fails_on_a_copy_that_a_move_left_before_this_machine_came(world):
    shop, _ = world.pair("walrus.md", "b.md")
    add_acme = "remote", "add", "acme", Repository(world, "acme").url, "--for", "example.com/me"
    shop.host.run(*add_acme, "--keep-copy", "--yes")
    new = world.host("new", remote=False)
    clone = new.checkout("shop", "git@example.com:me/shop.git").open()
    new.run(*add_acme, "--yes")
    new.run("init", world.url, "--yes", "--no-service", "--no-hooks")
    done = forget(clone, "--note", "walrus")
    assert done.returncode == 1 and "A copy is still on default" in done.text
    shop.host.run("sync")
    assert "walrus" not in world.everything_pushed()


def test_the_other_machine_does_not_repeat_itself(world):
    shop, copy = world.pair("keep.md", "one.md", "two.md")
    for note in ("one", "two"):
        shop.host.run("forget", "shop", "--note", note, "--yes")
    copy.host.sync()
    assert copy.host.run("status").text.count("laptop erased a note of shop") == 1
