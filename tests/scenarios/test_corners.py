"""Where two features meet: forgetting, keeping a project here, holding and strays."""

import errno
import shutil

import pytest

from memsync.folder import writes
from support.world import INDEX, Checkout, index_of, token

pytestmark = pytest.mark.ci

TOKEN = token()


@pytest.mark.parametrize("keep_notes", [True, False])
def test_a_machine_that_missed_two_forgets_goes_by_the_last(world, keep_notes):
    shop, copy = world.pair("a.md", "b.md")
    copy.write("c.md", "Written offline.\n")
    shop.forget(keep_notes=True)
    shop.delete("b.md")
    shop.host.look()
    shop.forget(keep_notes=keep_notes)
    world.sync(copy, shop)
    assert shop.notes() == copy.notes() == ({"a.md", "c.md"} if keep_notes else set())


@pytest.mark.parametrize("keep_notes", [True, False])
@pytest.mark.parametrize("how", ["untrack", "exclude"])
def test_forget_neither_reads_nor_empties_a_folder_that_is_left_alone(world, how, keep_notes):
    shop, copy = world.pair("a.md")
    if how == "untrack":
        copy.host.run("untrack", copy.folder)
    else:
        copy.host.set_patterns(exclude=["~/src"])
    copy.host.sync()
    before = copy.write("own.md", "Never recorded.\n").files()
    shop.forget(keep_notes=keep_notes)
    world.sync(copy, shop)
    assert copy.files() == before and "Never recorded." not in world.everything_pushed()
    if how == "exclude":
        copy.host.set_patterns(exclude=[])
        world.sync(copy, shop)
        assert shop.notes() == ({"a.md", "own.md"} if keep_notes else {"own.md"})


def test_a_folder_that_was_away_brings_no_erased_text_back(world):
    shop, copy = world.pair("a.md")
    world.sync(shop.write("a.md", "Start.\n\nThe nickname is hunter2.\n"), copy)
    away = copy.folder.rename(world.directory / "away")
    shop.write("a.md", "Start.\n").host.look()
    shop.forget(keep_notes=True)
    copy.host.sync()
    away.rename(copy.folder)
    world.sync(copy, shop)
    assert shop.read("a.md") == copy.read("a.md") == "Start.\n"


def test_a_folder_that_cannot_be_emptied_stops_no_other_and_is_not_pushed(world, monkeypatch):
    def refuse(*_, **__):
        raise OSError(errno.EROFS, "Read-only file system")

    shop, copy = world.pair("a.md")
    shop.forget()
    copy.host.checkout("src/blog").write("b.md", "Another project.\n")
    with monkeypatch.context() as patch:
        patch.setattr(writes, "delete", refuse)
        copy.host.sync(may_fail=True)
    assert "Another project." in world.everything_pushed()
    world.sync(copy.write("new.md", "A new start.\n"), shop)
    assert shop.notes() == {"new.md"} and "a.md" in copy.host.run("status").text


def test_keep_notes_keeps_the_index_lines_that_are_held(world):
    shop, copy = world.pair("a.md", "b.md")
    index = f"- [a.md](a.md) — use {TOKEN}\n" + index_of("b.md", "keys.md")
    world.sync(shop.write("keys.md", f"Use {TOKEN}.\n").write(INDEX, index), copy)
    shop.forget(keep_notes=True)
    world.sync(shop, copy)
    assert (shop.read(INDEX), copy.read(INDEX)) == (index, index_of("a.md", "b.md"))
    assert TOKEN not in world.everything_pushed()


@pytest.mark.parametrize("other", ["a dev container", "a deleted clone"])
def test_local_only_covers_the_folders_that_have_no_checkout_of_their_own(world, other):
    laptop = world.host("laptop", remote=False)
    acme = laptop.checkout("clients/acme", "git@example.com:acme/app").write("a.md", "Private.\n")
    if other == "a dev container":
        second = Checkout(laptop, "/workspaces/acme").write("b.md", "Private too.\n")
        laptop.sync()
        laptop.run("link", acme.path, second.folder, "--yes")
    else:
        second = laptop.checkout("tmp/acme", "git@example.com:acme/app")
        second.write("b.md", "Private too.\n").host.sync()
        shutil.rmtree(second.path)
    laptop.set_patterns(local_only=["~/clients"])
    laptop.connect().sync()
    world.sync(second.write("c.md", "Private, later.\n"))
    assert "Private" not in world.everything_pushed()
    assert acme.notes() == {"a.md", "b.md", "c.md"}

    shop = laptop.checkout("code/shop").write("d.md", "Shared.\n")
    laptop.sync()
    refused = laptop.run("link", shop.path, second.folder, "--yes", check=False)
    assert "keep only one" in refused.text and "Private" not in world.everything_pushed()
    laptop.set_patterns(local_only=[])
    laptop.sync()
    assert "Private, later." in world.everything_pushed()


def test_a_local_only_checkout_that_turns_up_for_an_orphan_pushes_nothing(world):
    laptop = world.host("laptop")
    laptop.set_patterns(local_only=["example.com/acme"])
    Checkout(laptop, laptop.home / "code/app").write("a.md", "From before.\n").host.sync()
    app = laptop.checkout("code/app", "git@example.com:acme/app").write("b.md", "Private.\n")
    laptop.sync()
    assert "Private." in app.history() and "Private." not in world.everything_pushed()


def test_a_history_stays_here_while_a_checkout_that_has_left_it_does(world):
    laptop = world.host("laptop")
    laptop.set_patterns(local_only=["~/clients", "~/code"])
    acme = laptop.checkout("clients/acme").write("a.md", "Private.\n")
    shop = laptop.checkout("code/shop").write("b.md", "Harmless.\n")
    laptop.sync()
    laptop.link(shop, acme)
    laptop.sync()
    acme.unlink()
    laptop.set_patterns(local_only=["~/clients"])
    laptop.sync()
    assert "Private." not in world.everything_pushed()
    shop.forget(keep_notes=True)
    assert "Harmless." in world.everything_pushed() and "Private." not in world.everything_pushed()


def test_undoing_the_edit_of_a_stray_is_an_edit_and_no_deletion(world):
    laptop = world.host("laptop")
    old = laptop.checkout("code/app", "git@example.com:me/old").write("a.md", "First.\n")
    laptop.sync()
    shutil.rmtree(old.path)
    new = laptop.checkout("code/app", "git@example.com:me/new").write("b.md", "New.\n")
    copy = world.host("workstation").checkout("app", "git@example.com:me/new").open()
    laptop.sync()
    world.sync(new.write("a.md", "Second.\n"), copy)
    world.sync(new.write("a.md", "First.\n"), copy)
    assert new.read("a.md") == copy.read("a.md") == "First.\n"
