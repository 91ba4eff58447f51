"""A person's action stands, or ``status`` names what was done about it, and how to insist."""

import os
import shutil
import time

import pytest

from support.fixing import follow_fix, needs
from support.release import send_to_hook
from support.world import INDEX, MEMSYNC, eventually, index_of

pytestmark = pytest.mark.ci


def age(checkout):
    """As notes are that were not written a moment ago."""
    for name in checkout.files():
        os.utime(checkout.folder / name, (time.time() - 3600,) * 2)


def after_an_arrival(world, seconds):
    """The workstation saves its copy with a new line, that long after the laptop's line came."""
    shop, copy = world.pair("a.md")
    read = copy.read("a.md")
    shop.write("a.md", f"{read}From the laptop.\n")
    world.sync(shop, copy)
    world.skip(seconds)
    copy.write("a.md", f"{read}From the workstation.\n")
    world.sync(copy, shop)
    return shop, copy, read


def test_a_write_that_races_an_arrival_keeps_both_lines(world):
    shop, copy, read = after_an_arrival(world, 0)
    assert sorted(shop.read("a.md").splitlines()[1:]) == [
        "From the laptop.",
        "From the workstation.",
    ]
    assert copy.files() == shop.files()

    assert "a.md" in follow_fix(copy.host, "stale_write")
    world.sync(copy, shop)
    assert shop.read("a.md") == f"{read}From the workstation.\n"


def test_a_save_minutes_after_an_arrival_stands_and_the_dropped_text_is_offered(world):
    shop, copy, read = after_an_arrival(world, 300)
    assert shop.read("a.md") == copy.read("a.md") == f"{read}From the workstation.\n"

    assert "a.md" in follow_fix(copy.host, "dropped")
    world.sync(copy, shop)
    assert shop.read("a.md") == f"{read}From the laptop.\nFrom the workstation.\n"


@pytest.mark.parametrize("edit", ["{read}One.\nThree.\n", "Two.\nSomething else.\n"])
def test_an_edit_that_answers_what_arrived_stands_unannounced(world, edit):
    shop, copy = world.pair("a.md")
    read = copy.read("a.md")
    shop.write("a.md", f"{read}One.\nTwo.\n")
    world.sync(shop, copy)
    copy.write("a.md", edit.format(read=read))
    world.sync(copy, shop)
    assert shop.read("a.md") == edit.format(read=read) and needs(copy.host) == []


def test_an_index_from_a_stale_read_is_named_and_can_be_insisted_on(world):
    shop, copy = world.pair("a.md")
    shop.write("b.md", "B.\n").write(INDEX, index_of("a.md", "b.md"))
    world.sync(shop, copy)
    world.skip(600)
    copy.write("c.md", "C.\n").write(INDEX, index_of("a.md", "c.md"))
    copy.host.sync()
    assert "b.md" in copy.read(INDEX)
    follow_fix(copy.host, "stale_write")
    assert copy.read(INDEX) == index_of("a.md", "c.md")


@pytest.mark.parametrize("how", ["trash", "cp -p", "another project"])
def test_one_note_that_is_put_back_stands_beside_a_deletion(world, how):
    shop, copy = world.pair("a.md", "b.md", "c.md")
    age(shop)
    blog = shop.host.checkout("blog").fill("x.md")
    aside = (blog.folder if how == "another project" else shop.host.home) / "a.md"
    text = shop.read("a.md")
    shutil.copy2(shop.folder / "a.md", aside)
    shop.write("a.md", "Changed.\n") if how == "cp -p" else shop.delete("a.md")
    world.sync(shop, copy)

    aside.rename(shop.folder / "a.md")
    shop.delete("b.md")
    world.sync(shop, copy)
    assert copy.read("a.md") == text and shop.notes() == copy.notes() == {"a.md", "c.md"}
    assert needs(shop.host) == []


@pytest.mark.parametrize("marker", ["today's", "its own", "none"])
def test_files_that_are_taken_for_a_backup_are_named_and_can_be_kept(world, marker):
    shop, copy = world.pair("a.md", "b.md")
    age(shop)
    os.utime(shop.folder / ".memsync", (time.time() - 3600,) * 2)
    backup, before = shutil.copytree(shop.folder, shop.host.home / "backup"), shop.files()
    shop.write("a.md", "Changed.\n").write("b.md", "This too.\n").write("c.md", "New.\n")
    world.sync(shop, copy)
    latest = shop.files()

    shop.delete("c.md", *[".memsync"] * (marker == "none"))
    for name in [*before, *[".memsync"] * (marker == "its own")]:
        shutil.copy2(backup / name, shop.folder)
    world.sync(shop, copy)
    assert shop.files() == copy.files() == latest

    assert "a.md, b.md, c.md" in follow_fix(shop.host, "backup")
    world.sync(shop, copy)
    assert shop.files() == copy.files() == before


@pytest.mark.parametrize("with_marker", [False, True])
def test_insisting_on_a_wipe_removes_only_what_came_back(world, with_marker):
    shop, copy = world.pair("a.md", "b.md")
    shop.delete("a.md", "b.md", *[".memsync"] * with_marker)
    shop.write("both.md", "The two in one.\n").write(INDEX, index_of("both.md"))
    world.sync(shop, copy)
    assert copy.notes() == {"a.md", "b.md", "both.md"}
    shop.write("later.md", "Written since.\n")

    follow_fix(shop.host, "refilled")
    world.sync(shop, copy)
    assert copy.notes() == {"both.md", "later.md"} and copy.read(INDEX) == index_of("both.md")


def test_five_deletions_are_announced_in_status_and_at_the_next_start(world):
    names = [f"note-{number}.md" for number in range(20)]
    shop, copy = world.pair(*names)
    shop.delete(*names[:4])
    world.sync(shop, copy)
    assert needs(copy.host) == []
    world.skip(3600)
    shop.delete(*names[4:9])
    world.sync(shop, copy)

    said = send_to_hook([*MEMSYNC, "hook"], copy, "SessionStart", source="startup")
    assert "5 of the 16 notes" in said and needs(copy.host)[0]["fix"] in said
    follow_fix(copy.host, "mass_deletion")
    assert copy.notes() == set(names[4:])


def test_edits_that_merge_past_the_size_limit_are_reported_with_a_way_out(world):
    shop, copy = world.pair("a.md")
    read = shop.read("a.md")
    shop.write("a.md", f"{read}\n{'a' * (3 << 20)}\n")
    copy.write("a.md", f"{'b' * (3 << 20)}\n\n{read}")
    for checkout in (shop, copy, shop):
        checkout.host.sync(may_fail=True)

    for checkout in (shop, copy):
        status = checkout.host.run("status", "--check", check=False)
        assert status.returncode == 1 and "✓" not in status.text and "5 MiB" in status.text
    mine = copy.read("a.md")
    follow_fix(copy.host, "unwritten")
    world.sync(copy, shop)
    assert shop.read("a.md") == copy.read("a.md") == mine


def test_forgetting_erases_what_was_overruled(world):
    _, copy, _ = after_an_arrival(world, 0)
    copy.forget()
    objects = copy.host.paths.store / "refs/local"
    assert not [path for path in objects.rglob("*") if path.is_file()]
    assert needs(copy.host) == []


def test_correcting_a_line_that_arrived_is_not_taken_for_dropping_it(world):
    shop, copy = world.pair("a.md")
    world.sync(shop.write("a.md", shop.read("a.md") + "The gateway listens on port 8080.\n"), copy)
    world.skip(600)
    copy.write("a.md", copy.read("a.md").replace("port 8080", "port 8081")).host.sync()
    assert "port 8080" not in copy.read("a.md") and needs(copy.host) == []


def test_insisting_on_a_wipe_spares_a_note_that_was_rewritten_since(world):
    shop, copy = world.pair("a.md", "b.md")
    shop.delete(*shop.files())
    world.sync(shop, copy)
    world.sync(copy.write("a.md", "Written since.\n"), shop)
    follow_fix(shop.host, "refilled")
    assert shop.notes() == {"a.md"} and shop.read("a.md") == "Written since.\n"


def test_a_restore_of_only_what_differs_is_a_backup(world):
    shop, copy = world.pair("a.md", "b.md")
    age(shop)
    backup = shutil.copytree(shop.folder, shop.host.home / "backup")
    world.sync(shop.write("a.md", "Changed.\n").fill("c.md"), copy)
    shop.delete("c.md")
    for name in ("a.md", INDEX):
        shutil.copy2(backup / name, shop.folder)
    world.sync(shop, copy)
    assert copy.read("a.md") == "Changed.\n" and copy.read("c.md") and needs(shop.host, "backup")


def test_a_chmod_under_a_running_service_is_no_backup(world):
    shop, copy = world.pair("a.md")
    shop.host.start()
    os.utime(shop.folder / ".memsync", (time.time() - 3600,) * 2)  # as `chmod` leaves it, later
    copy.write("b.md", "New.\n").host.sync()
    eventually(lambda: shop.read("b.md"))
    assert needs(shop.host) == []


def test_keeping_notes_elsewhere_is_no_wipe_of_a_folder_that_had_none(world):
    shop, copy = world.pair()
    shop.write("a.md", "New.\n").host.sync()
    shop.forget(keep_notes=True)
    copy.host.sync()
    assert copy.notes() == {"a.md"} and needs(copy.host) == []
