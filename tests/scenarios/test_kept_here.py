"""What `exclude` and `local_only` keep here stays here, whatever else happens."""

import json
import shutil
import time

import pytest

from memsync import health
from memsync.projects.registry import Registry
from support.world import INDEX, Checkout, git, index_of, token

pytestmark = pytest.mark.ci

ACME, MINE = "git@example.com:acme/app", "git@example.com:me/game"
WITH_PASSWORD = "Start.\n\nThe nickname is hunter2.\n\nEnd.\n"
TICK = 0.02  # file systems stamp by a clock that is coarser than this process's


def in_container(checkout):
    box = Checkout(checkout.host, "/workspaces-of-a-test/shop").open().write("box.md", "Box.\n")
    checkout.host.sync()
    checkout.host.run("link", "--yes", checkout.path, box.folder)
    return box


def replaced(checkout, origin):
    """Another repository at its path."""
    time.sleep(TICK)
    shutil.rmtree(checkout.path)
    return checkout.host.checkout(checkout.path, origin)


def lose(host, what):
    shutil.rmtree(host.paths.data) if what == "data" else host.paths.registry.unlink()


@pytest.mark.parametrize("was", ["always excluded", "excluded later", "empty at the last look"])
def test_notes_that_were_never_recorded_do_not_go_to_the_next_repository_at_the_path(world, was):
    laptop = world.host("laptop")
    acme = laptop.checkout("code/app", ACME).open()
    if was == "excluded later":
        acme.write("first.md", "Recorded.\n").host.sync()
    if was != "empty at the last look":
        laptop.set_patterns(exclude=["example.com/acme"])
    laptop.sync()
    mine = replaced(acme.write("plans.md", "Acme's plans.\n"), MINE).write("new.md", "Mine.\n")
    laptop.sync()
    assert "Mine." in world.everything_pushed() and mine.read("plans.md") == "Acme's plans.\n"
    assert "Acme's plans" not in git(laptop.paths.store, "log", "-p", "--all")
    assert "plans.md" in laptop.attention("other_notes")[0].message


def test_an_excluded_repository_between_two_clones_neither_leaks_nor_loses_a_note(world):
    laptop = world.host("laptop")
    laptop.set_patterns(exclude=["example.com/acme"])
    mine = laptop.checkout("code/app", MINE).fill("game.md")
    laptop.sync()
    before = mine.files()
    acme = replaced(mine, ACME).write("plans.md", "Acme's plans.\n")
    acme.write("game.md", "Acme's game.\n").write(INDEX, index_of("plans.md")).host.sync()
    again = replaced(acme, MINE)
    laptop.sync()
    assert again.files() == before | {"plans.md": b"Acme's plans.\n"}
    assert "Acme's" not in world.everything_pushed() and "plans" not in world.everything_pushed()
    assert "Acme's game" in laptop.run("log", "game.md", "-p", cwd=again.path).text


@pytest.mark.parametrize("setting", ["local_only", "exclude"])
def test_what_one_remote_got_before_the_pattern_does_not_go_to_the_next(world, setting):
    laptop = world.host("laptop")
    laptop.checkout("code/app", ACME).write("a.md", "Acme's plans.\n")
    laptop.checkout("code/game", MINE).write("b.md", "Mine.\n").host.sync()
    laptop.set_patterns(**{setting: ["example.com/acme"]})
    laptop.sync()
    world.remote = world.directory / "new.git"
    git(world.directory, "init", "-q", "--bare", "--template=", world.remote)
    laptop.configure(remote=str(world.remote)).sync()
    assert "Mine." in world.everything_pushed() and "cme" not in world.everything_pushed()
    assert not health.unpushed(laptop.paths)
    laptop.set_patterns(**{setting: []})
    laptop.sync()
    assert "Acme's plans" in world.everything_pushed()


@pytest.mark.parametrize("lost", ["data", "registry"])
def test_strays_are_still_strays_when_the_registry_is_lost(world, lost):
    laptop = world.host("laptop")
    laptop.set_patterns(local_only=["example.com/acme"])
    acme = laptop.checkout("code/app", ACME).write("a.md", "Acme's plans.\n")
    laptop.sync()
    mine = replaced(acme, MINE).write("new.md", "Mine.\n")
    laptop.sync()
    lose(laptop, lost)
    mine.write("later.md", "Later.\n").host.sync()
    assert "Later." in world.everything_pushed() and "Acme" not in world.everything_pushed()
    laptop.run("track", mine.folder, "--checkout", mine.path)
    assert "Acme's plans" in mine.history()


@pytest.mark.parametrize("lost", ["data", "registry"])
@pytest.mark.parametrize("why", ["a former path", "new_projects"])
def test_a_project_stays_here_when_the_reason_is_lost_with_the_registry(world, why, lost):
    laptop = world.host("laptop")
    if why == "new_projects":
        laptop.configure(new_projects="local_only")
    else:
        laptop.set_patterns(local_only=["~/private"])
    app = laptop.checkout("private/app", ACME).write("a.md", "Private.\n")
    laptop.sync()
    if why == "a former path":
        app = app.move("code/app").open()
    laptop.configure(new_projects="sync").sync()
    lose(laptop, lost)
    laptop.sync()
    assert "Private." in app.history() and "Private." not in world.everything_pushed()
    laptop.set_patterns(local_only=[], sync=["example.com/acme"])
    laptop.sync()
    assert "Private." in world.everything_pushed()


def test_keep_notes_clears_the_remote_of_a_project_that_now_stays_here(any_remote):
    world = any_remote
    laptop = world.host("laptop")
    shop = laptop.checkout("code/shop", MINE).write("a.md", WITH_PASSWORD)
    laptop.sync()
    laptop.set_patterns(local_only=["shop"])
    laptop.sync()
    shop.write("a.md", "Start.\n\nEnd.\n").host.sync()
    shop.forget(keep_notes=True)
    third = world.host("third")
    third.sync()
    assert not third.projects() and not health.unpushed(laptop.paths)
    laptop.set_patterns(local_only=[])
    world.sync(shop, third)
    history = git(third.paths.store, "log", "-p", "--all")
    assert (
        shop.read("a.md") == "Start.\n\nEnd.\n" and "End." in history and "hunter2" not in history
    )


@pytest.mark.parametrize("pattern", ["before", "after, offline"])
def test_other_machines_go_on_from_their_own_notes_if_the_kept_ones_are_not_pushed(world, pattern):
    shop, copy = world.pair("a.md")
    world.sync(shop.write("a.md", WITH_PASSWORD), copy)
    world.sync(shop.write("a.md", "Start.\n"), copy)
    copy.write("theirs.md", "Theirs.\n").host.sync()
    if pattern == "before":
        shop.host.set_patterns(local_only=["shop"])
        shop.host.sync()
    away = world.remote.rename(world.directory / "away")
    shop.write("private.md", "Private.\n")
    shop.host.run("forget", "shop", "--keep-notes", "--yes", check=False)
    shop.host.set_patterns(local_only=["shop"])
    away.rename(world.remote)
    world.sync(shop, copy)
    world.sync(copy.write("later.md", "Later.\n"), shop)
    assert copy.notes() == {"a.md", "theirs.md", "later.md"} and "private.md" in shop.notes()
    pushed = world.history_pushed()
    assert "Later." in pushed and "hunter2" not in pushed and "Private." not in pushed
    shop.host.set_patterns(local_only=[])
    world.sync(shop, copy)
    assert shop.notes() == copy.notes() == {"a.md", "theirs.md", "later.md", "private.md"}


def test_a_machine_that_hears_of_a_cut_before_its_branch_goes_on_recording(world):
    shop, copy = world.pair("a.md")
    shop.forget(keep_notes=True)
    git(world.remote, "update-ref", "-d", shop.project().branch.ref)
    copy.write("b.md", "Meanwhile.\n").host.sync()
    assert "Meanwhile." in copy.history() and not copy.host.attention()
    world.sync(shop, copy)
    assert shop.read("b.md") == "Meanwhile.\n" and not copy.host.attention()


@pytest.mark.parametrize("keep_notes", [True, False])
def test_forget_reaches_both_of_two_projects_that_were_linked_while_kept_here(world, keep_notes):
    laptop = world.host("laptop")
    one = laptop.checkout("work/one").write("a.md", "Confidential one.\n")
    two = laptop.checkout("work/two").write("b.md", "Confidential two.\n")
    laptop.sync()
    laptop.set_patterns(local_only=["~/work"])
    laptop.sync()
    laptop.link(one, two)
    laptop.sync()
    one.forget(keep_notes=keep_notes)
    assert "Confidential" not in world.everything_pushed()
    assert one.notes() == two.notes() == ({"a.md", "b.md"} if keep_notes else set())


@pytest.mark.parametrize("keep_notes", [True, False])
@pytest.mark.parametrize("accident", ["lost data", "a restored backup"])
def test_a_folder_that_forget_missed_pushes_nothing_until_it_is_claimed(
    world, accident, keep_notes
):
    shop, copy = world.pair("a.md")
    world.sync(shop.write("a.md", WITH_PASSWORD), copy)
    backup = shutil.copytree(copy.write("own.md", "Unsynced.\n").folder, world.directory / "backup")
    copy.delete("own.md")
    shop.write("a.md", "Start.\n\nEnd.\n").host.sync()
    shop.forget(keep_notes=keep_notes)
    lose(copy.host, "data") if accident == "lost data" else copy.host.sync()
    shutil.copytree(backup, copy.folder, dirs_exist_ok=True)
    world.sync(copy, shop)
    assert "hunter2" not in world.everything_pushed() and "own.md" in copy.notes() - shop.notes()
    copy.host.run("track", copy.folder, "--checkout", copy.path)
    world.sync(copy, shop)
    assert shop.read("own.md") == "Unsynced.\n"


def test_keep_notes_leaves_the_strays_of_another_project_on_disk(world):
    laptop = world.host("laptop")
    acme = laptop.checkout("code/app", ACME).write("a.md", "Acme's plans.\n")
    acme.write("keys.md", f"Use {token()}.\n").host.sync()
    mine = replaced(acme, MINE).write("new.md", "Mine.\n")
    laptop.sync()
    for _ in range(2):
        mine.forget(keep_notes=True)
        assert mine.notes() == {"a.md", "keys.md", "new.md"} and "Acme" not in mine.history()


def test_keep_notes_revives_nothing_on_another_machine_that_keeps_the_project_too(world):
    shop, copy = world.pair("a.md", "gone.md")
    world.sync(shop.write("a.md", WITH_PASSWORD), copy)
    for checkout in (shop, copy):
        checkout.host.set_patterns(local_only=["shop"])
        checkout.write("a.md", "Start.\n").write(INDEX, index_of("a.md")).delete("gone.md")
        checkout.host.sync()
    shop.forget(keep_notes=True)
    copy.host.sync()
    assert (copy.notes(), copy.read("a.md")) == ({"a.md"}, "Start.\n")


@pytest.mark.parametrize("other", ["was offline until the pattern went", "has no checkout"])
def test_another_machine_does_not_push_what_was_forgotten_under_local_only(world, other):
    laptop, desk = world.host("laptop"), world.host("desk")
    shop = laptop.checkout("code/shop", MINE).write("a.md", WITH_PASSWORD)
    if other != "has no checkout":
        desk.checkout("shop", MINE).open()
    world.sync(laptop, desk)
    shop.write("a.md", "Start.\n").host.sync()
    laptop.set_patterns(local_only=["shop"])
    laptop.sync()
    shop.forget(keep_notes=True)
    if other != "has no checkout":
        laptop.set_patterns(local_only=[])
    world.sync(laptop, desk)
    assert "hunter2" not in world.history_pushed() + git(desk.paths.store, "log", "-p", "--all")
    assert shop.read("a.md") == "Start.\n"


def test_no_note_is_lost_when_a_machine_that_was_behind_is_the_first_to_go_on(world):
    shop, copy = world.pair("a.md")
    behind = world.host("third").checkout("shop", "git@example.com:me/shop").open()
    behind.host.sync()
    world.sync(copy.write("b.md", "Not seen by the third.\n"), shop)
    shop.host.set_patterns(local_only=["shop"])
    shop.host.sync()
    shop.forget(keep_notes=True)
    world.sync(behind, copy)
    assert behind.notes() == copy.notes() == {"a.md", "b.md"}


def test_an_unlink_is_pushed_even_if_the_project_that_is_left_stays_here(world):
    shop, copy = world.pair("a.md")
    game = shop.host.checkout("code/game", MINE).write("game.md", "Game.\n")
    shop.host.sync()
    shop.host.link(shop, game)
    world.sync(shop, copy)
    shop.host.set_patterns(local_only=["~/code/shop"])
    shop.host.sync()
    game.unlink()
    world.sync(shop, copy)
    assert (game.notes(), copy.notes()) == ({"game.md"}, {"a.md"})


@pytest.mark.parametrize("lost", ["data", "registry"])
def test_a_dev_containers_folder_stays_here_when_the_registry_is_lost(world, lost):
    laptop = world.host("laptop")
    shop = laptop.checkout("code/shop", MINE).write("a.md", "Public.\n")
    box = in_container(shop)
    laptop.set_patterns(local_only=["~/code/shop"])
    shop.write("b.md", "Private.\n").host.sync()
    lose(laptop, lost)
    laptop.sync()
    assert box.read("b.md") and "Private." not in world.everything_pushed()


def test_a_copy_of_a_folder_that_stays_here_does_not_keep_another_project_here(world):
    laptop = world.host("laptop")
    laptop.set_patterns(local_only=["example.com/acme"])
    acme = laptop.checkout("code/app", ACME).write("style.md", "Style.\n")
    laptop.sync()
    mine = laptop.checkout("code/game", MINE)
    shutil.copytree(acme.folder, mine.folder)
    mine.write("new.md", "Mine.\n").host.sync()
    assert "Mine." in world.everything_pushed()


@pytest.mark.parametrize("setting", ["local_only", "exclude"])
def test_an_older_repository_that_is_moved_onto_the_path_gets_none_of_its_notes(world, setting):
    laptop = world.host("laptop")
    laptop.set_patterns(**{setting: ["example.com/acme"]})
    mine = laptop.checkout("code/game", MINE)
    acme = laptop.checkout("code/app", ACME).write("plans.md", "Acme's plans.\n")
    laptop.sync()
    acme.write("late.md", "Acme's latest.\n")
    time.sleep(TICK)
    acme.move("code/acme")
    moved = mine.move("code/app")
    moved.write("new.md", "Mine.\n", mtime=time.time() + 1).host.sync()
    assert "Mine." in world.everything_pushed() and "Acme's" not in world.everything_pushed()
    assert moved.read("late.md") == "Acme's latest.\n"


@pytest.mark.parametrize("folder", ["is tracked", "has strays", "is a container's"])
def test_a_backup_of_any_kind_of_folder_brings_no_erased_text_back(world, folder):
    laptop = world.host("laptop")
    acme = laptop.checkout("code/shop", ACME)
    if folder == "has strays":
        acme.write("x.md", "Another project's.\n").host.sync()
    shop = replaced(acme, MINE).write("a.md", WITH_PASSWORD)
    laptop.sync()
    if folder == "is tracked":
        laptop.run("track", shop.folder, "--checkout", shop.path)
    restored = in_container(shop) if "container" in folder else shop
    backup = shutil.copytree(restored.folder, world.directory / "backup")
    shop.write("a.md", "Start.\n").host.sync()
    shop.forget(keep_notes=True)
    shutil.copytree(backup, restored.folder, dirs_exist_ok=True)
    laptop.sync()
    assert "hunter2" not in world.history_pushed() and restored.read("a.md") == "Start.\n"


@pytest.mark.parametrize("note", ["keys.md", "a.md"])
def test_a_held_note_is_its_repositorys_again_when_that_returns_to_the_path(world, note):
    laptop, text = world.host("laptop"), f"A new fact. Use {token()}.\n"
    acme = laptop.checkout("code/app", ACME).write("a.md", "First.\n")
    laptop.sync()
    acme.write(note, text).host.sync()
    time.sleep(TICK)
    away = acme.move("code/away")
    mine = laptop.checkout("code/app", MINE).write("new.md", "Mine.\n")
    laptop.sync()
    mine.move("code/game")
    back = away.move("code/app")
    laptop.sync()
    assert back.read(note) == text
    laptop.run("allow", note, cwd=back.path)
    assert "A new fact" in back.history()


def test_a_registry_that_names_one_owner_for_all_strays_is_still_understood(world):
    laptop = world.host("laptop")
    acme = laptop.checkout("code/app", ACME).write("a.md", "Acme's plans.\n")
    laptop.sync()
    mine = replaced(acme, MINE).write("new.md", "Mine.\n")
    laptop.sync()
    before = Registry(laptop.paths.registry).folders
    stored = json.loads(laptop.paths.registry.read_text())
    entry = stored["folders"][str(mine.folder)]
    ((path, blob, whose, *_),) = entry["strays"]
    entry |= {"strays": [[path, blob]], "strays_of": whose}
    laptop.paths.registry.write_text(json.dumps(stored | {"format": 2, "remotes": {}}))
    assert Registry(laptop.paths.registry).folders == before
