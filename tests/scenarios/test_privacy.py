"""What must not leave the machine does not, and what is forgotten is gone."""

import os
import shlex
import shutil
import stat
import time

import pytest

from memsync.review import answers
from support.world import INDEX, eventually, git, index_of, token


def stored(host):
    """Every object in the store, and every other file that memsync keeps."""
    own = [*host.paths.data.rglob("*"), *host.paths.cache.rglob("*")]
    files = "".join(path.read_bytes().decode("latin-1") for path in own if path.is_file())
    return files + git(host.paths.store, "cat-file", "--batch-all-objects", "--batch")


def test_a_note_with_a_secret_is_held_with_its_index_line_and_all_others_flow(world):
    shop, copy = world.pair("a.md")
    secret = token()
    shop.write("keys.md", f"First line.\nUse {secret}.\n").write("b.md", "Harmless.\n")
    shop.write(INDEX, index_of("a.md", "keys.md", "b.md"))
    copy.write("c.md", "Theirs.\n").write(INDEX, index_of("c.md", "a.md"))
    world.sync(shop, copy)
    assert copy.notes() == {"a.md", "b.md", "c.md"}
    assert shop.read(INDEX) == index_of("c.md", "a.md", "keys.md", "b.md")
    assert secret not in world.everything_pushed() and "keys.md" not in world.everything_pushed()
    said = shop.host.run("status").text
    assert "keys.md" in said and "line 2" in said and "GitHub" in said and secret[4:] not in said
    assert secret in git(shop.host.paths.store, "log", "-p", shop.project().branch.held_ref)

    world.sync(shop.write("keys.md", "The token is in the vault.\n"), copy)
    assert shop.files() == copy.files() and index_of("keys.md") in copy.read(INDEX)
    assert secret not in world.everything_pushed() and not shop.host.attention()


def test_a_held_note_is_not_overwritten_and_is_merged_when_it_is_allowed(world):
    shop, copy = world.pair("a.md")
    world.sync(shop.write("a.md", "Middle.\n"), copy)
    first, second = token(), token()
    shop.write("a.md", f"Middle.\n\nUse {first}.\n").host.look()
    world.sync(
        shop.write("a.md", f"Middle.\n\nUse {second}.\n"), copy.write("a.md", "Start.\n\nMiddle.\n")
    )
    assert (shop.read("a.md"), copy.read("a.md")) == (
        f"Middle.\n\nUse {second}.\n",
        "Start.\n\nMiddle.\n",
    )
    shop.host.run(*shlex.split(shop.host.attention("secret")[0].fix)[1:])
    copy.host.sync()
    assert copy.read("a.md") == f"Start.\n\nMiddle.\n\nUse {second}.\n"
    assert first not in world.everything_pushed()
    world.sync(copy.write("a.md", copy.read("a.md") + "\nEnd.\n"), shop)
    assert shop.read("a.md").endswith("End.\n")  # allowed once, it is not held on the next machine
    assert "is not held" in shop.host.run("allow", "a", check=False).text


def test_a_secret_in_an_index_line_holds_that_line_alone(world):
    shop, copy = world.pair("a.md")
    line = f"- [a.md](a.md) — use {token()}\n"
    world.sync(shop.write("b.md", "New.\n").write(INDEX, line + index_of("b.md")), copy)
    assert copy.read(INDEX) == index_of("a.md", "b.md") and "ghp_" not in world.everything_pushed()
    world.sync(copy.write(INDEX, index_of("a.md", "b.md", "c.md")), shop)
    assert shop.read(INDEX) == line + index_of("b.md", "c.md")


@pytest.mark.parametrize("where", ["the index's prose", "UTF-16", "a file name", "a binary file"])
def test_a_secret_is_held_wherever_it_is(world, where):
    shop, copy = world.pair("a.md")
    secret = token()
    name, content = {
        "the index's prose": (INDEX, f"Use {secret}.\n".encode()),
        "UTF-16": ("b.md", f"Use {secret}.\n".encode("utf-16")),
        "a file name": (f"{secret}.md", b"Text.\n"),
        "a binary file": ("b.bin", bytes(range(32)) * 9 + secret.encode()),
    }[where]
    before = copy.files()
    world.sync(shop.write(name, content), copy)
    assert copy.files() == before and secret not in shop.host.run("status").text


def test_the_old_name_of_a_held_note_waits_with_it(world):
    shop, copy = world.pair("a.md", "b.md")
    text = "We deploy on Tuesdays. The smoke test comes first. Then we tell the team.\n"
    world.sync(shop.write("a.md", text), copy)
    shop.write("deploy.md", f"{text}Use {token()}.\n").delete("a.md")
    world.sync(shop, copy)
    assert (shop.notes(), copy.notes()) == ({"deploy.md", "b.md"}, {"a.md", "b.md"})
    world.sync(shop.write("deploy.md", text), copy)
    assert copy.notes() == {"deploy.md", "b.md"}


@pytest.mark.parametrize("old_checkout", ["deleted", "moved"])
@pytest.mark.parametrize("note", ["keys.md", "a.md"])
def test_a_held_note_is_never_released_into_an_unrelated_repository_at_its_path(
    world, old_checkout, note
):
    laptop, secret = world.host("laptop"), token()
    old = laptop.checkout("code/app", "git@example.com:acme/app").fill("a.md", "b.md")
    laptop.sync()
    text = f"Acme's plans. Use {secret}.\n"
    old.write(note, text, mtime=time.time() - 60).host.sync()
    if old_checkout == "moved":
        old.move("code/archive")
    else:
        shutil.rmtree(old.path)
    new = laptop.checkout("code/app", "git@example.com:me/game").write("new.md", "Mine.\n")
    laptop.sync()
    assert "is not held" in laptop.run("allow", note, cwd=new.path, check=False).text
    assert note in laptop.attention("other_notes")[0].message

    new.write("token.md", f"The same {secret}.\n").host.sync()
    laptop.run("allow", "token.md", cwd=new.path)
    laptop.sync()
    assert "The same" in new.history() and "Acme's plans" not in world.everything_pushed()
    assert new.read(note) == text and ("b.md" in new.notes()) == (old_checkout == "deleted")


def test_a_held_note_can_still_be_allowed_after_its_past_is_forgotten(world):
    shop, copy = world.pair("a.md")
    shop.write("keys.md", f"Use {token()}.\n").host.sync()
    shop.forget(keep_notes=True)
    shop.host.run("allow", "keys.md", cwd=shop.path)
    world.sync(shop, copy)
    assert copy.read("keys.md") == shop.read("keys.md") is not None


@pytest.mark.parametrize(
    "pattern", ["~/clients", "~/clients/*", "example.com/acme", "git@example.com:acme/*"]
)
def test_local_only_is_recorded_and_never_pushed_even_after_a_move(world, pattern):
    laptop = world.host("laptop", remote=False)
    acme = laptop.checkout("clients/acme", "git@example.com:acme/app.git").write("a.md", "Early.\n")
    laptop.checkout("code/shop").write("b.md", "Shared.\n")
    laptop.sync()
    laptop.set_patterns(local_only=[pattern])
    laptop.connect().sync()
    moved = acme.move("code/acme").write("a.md", "Late.\n")
    laptop.sync()
    assert "Early." in moved.history() and "Late." in moved.history()
    pushed = world.everything_pushed()
    assert "Shared." in pushed and not any(word in pushed for word in ("Early", "Late", "acme"))
    laptop.set_patterns(local_only=[])
    laptop.sync()
    assert "Early." in world.everything_pushed() and len(laptop.projects()) == 2


def test_a_synced_project_that_becomes_local_only_stops_and_later_catches_up(world):
    shop, copy = world.pair("a.md")
    shop.host.start()
    shop.host.set_patterns(local_only=["shop"])
    eventually(lambda: "settings changed" in (shop.host.home / "service.log").read_text())
    world.sync(shop.write("b.md", "Kept here.\n"), copy.write("c.md", "Theirs.\n"))
    assert "Kept here." in shop.history() and "Kept here." not in world.everything_pushed()
    world.close()
    shop.host.set_patterns(local_only=[])
    world.sync(shop, copy)
    assert shop.notes() == copy.notes() == {"a.md", "b.md", "c.md"}


def test_what_is_excluded_is_neither_recorded_nor_written_even_as_an_orphan(world):
    laptop = world.host("laptop")
    laptop.set_patterns(exclude=["~/scratch"])
    scratch = laptop.checkout("scratch/try").fill("a.md")
    shutil.rmtree(laptop.checkout("scratch/gone").fill("b.md").path)
    laptop.sync()
    assert not laptop.projects() and sorted(os.listdir(scratch.folder)) == [INDEX, "a.md"]


def test_new_projects_can_stay_local_until_named_and_known_ones_still_sync(world):
    shop, copy = world.pair("a.md")
    host = shop.host.configure(new_projects="local_only")
    host.checkout("code/new").write("b.md", "Not yet.\n")
    clone = host.checkout("code/clone", "git@example.com:me/shop").write("c.md", "Known.\n")
    world.sync(clone, copy)
    host.configure(new_projects="sync").sync()
    assert copy.read("c.md") and "Not yet." not in world.everything_pushed()
    host.set_patterns(sync=["~/code/new"])
    host.sync()
    assert "Not yet." in world.everything_pushed()


def test_forget_erases_everywhere_even_on_a_machine_that_was_offline_with_edits(any_remote):
    world = any_remote
    shop, copy = world.pair("a.md")
    other = shop.host.checkout("code/other").write("o.md", "Another project.\n")
    world.sync(shop.write("b.md", "Confidential one.\n"), copy)
    copy.write("c.md", "Confidential two.\n").write(
        "held.md", f"Confidential {token()}\n"
    ).host.look()
    assert shop.host.json("search", "confidential", "--all")
    said = shop.host.run("forget", "shop", "--yes").text
    world.sync(copy, shop)
    assert shop.files() == copy.files() == {} and "git host" in said
    third = world.host("third")
    third.sync()
    for host in (shop.host, copy.host, third):
        assert "onfidential" not in stored(host) and "Another project." in stored(host)
        assert [project.name for project in host.projects()] == ["other"]
    assert world.url.startswith("ssh") or "onfidential" not in world.everything_pushed()
    assert "projects/shop" not in git(world.remote, "for-each-ref") and other.read("o.md")
    world.sync(shop.write("new.md", "A new start.\n"), copy)
    assert copy.notes() == {"new.md"}


def test_forget_asks_first(world):
    shop, _ = world.pair("a.md")
    refused = shop.host.run("forget", "shop", check=False)
    assert refused.returncode == 1 and "--yes" in refused.text and shop.notes() == {"a.md"}


def test_keep_notes_drops_only_the_past_and_carries_unsynced_edits_over(any_remote):
    world = any_remote
    shop, copy = world.pair("a.md", "b.md", "c.md")
    world.sync(shop.write("a.md", "Start.\n\nThe nickname is hunter2.\n\nEnd.\n"), copy)
    copy.write("a.md", "Start.\n\nThe nickname is hunter2.\n\nEnd.\n\nOffline.\n").delete("c.md")
    copy.host.look()
    copy.write("d.md", "Not even recorded.\n")
    shop.write("a.md", "Start.\n\nEnd.\n").host.look()
    shop.forget(keep_notes=True)
    world.sync(copy, shop)
    assert shop.files() == copy.files() and shop.notes() == {"a.md", "b.md", "d.md"}
    assert shop.read("a.md") == "Start.\n\nEnd.\n\nOffline.\n"
    third = world.host("third")
    third.sync()
    assert not any("hunter2" in stored(host) for host in (shop.host, copy.host, third))
    assert len(copy.host.projects()) == 1


def test_a_forgotten_project_takes_those_joined_into_it_along(world):
    shop, copy = world.pair("a.md")
    blog = shop.host.checkout("code/blog").write("b.md", "Confidential.\n")
    shop.host.sync()
    shop.host.link(shop, blog)
    world.sync(shop, copy)
    shop.forget()
    copy.host.sync()
    assert "Confidential" not in stored(copy.host) + stored(shop.host) + world.everything_pushed()


def test_a_folder_that_was_away_when_its_project_was_forgotten_is_emptied_on_return(world):
    shop, copy = world.pair("a.md")
    away = copy.folder.rename(world.directory / "away")
    shop.forget()
    copy.host.sync()
    away.rename(copy.folder)
    world.sync(copy, shop)
    assert not copy.files() and not shop.host.projects()


def test_a_running_service_erases_what_another_machine_forgot(world):
    shop, copy = world.pair("a.md")
    world.sync(shop.write("a.md", "Confidential.\n"), copy)
    copy.host.start()
    shop.forget()
    objects = ("cat-file", "--batch-all-objects", "--batch")
    eventually(lambda: "Confidential" not in git(copy.host.paths.store, *objects, check=False))
    assert not copy.files()


def test_all_that_memsync_stores_is_its_owners_alone(world):
    laptop = world.host("laptop")
    shop = laptop.checkout("shop").fill("a.md")
    laptop.run("sync")
    laptop.run("search", "about", "--all")
    roots = [laptop.paths.data, laptop.paths.cache, laptop.paths.config]
    paths = [
        shop.folder / ".memsync",
        *roots,
        *(path for root in roots for path in root.rglob("*")),
    ]
    assert [path for path in paths if stat.S_IMODE(path.stat().st_mode) & 0o077] == []


def test_forget_also_drops_what_a_review_was_told_to_keep(world):
    shop, _ = world.pair("a.md")
    answers.keep(shop.host.paths, shop.project().branch.id, "fingerprint")
    shop.forget()
    assert not list(shop.host.paths.kept.iterdir())
