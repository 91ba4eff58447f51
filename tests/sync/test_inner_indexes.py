"""An index in a directory of the folder keeps the same lines private as the folder's own."""

import pytest

from support.world import INDEX, token

INNER = f"sub/{INDEX}"
OLD, NEW = "- [Old](old.md) — plain\n", "- [New](new.md) — plain too\n"


@pytest.mark.parametrize(("note", "link"), [("sub/key.md", "key.md"), ("key.md", "../key.md")])
def test_a_held_notes_line_stays_here_until_it_is_released(world, note, link):
    shop, copy = world.pair("sub/old.md")
    world.sync(shop.write(INNER, OLD), copy)
    line = f"- [Key]({link}) — the walrus account\n"
    world.sync(shop.write(note, f"Key: {token()}\n").write(INNER, line + OLD), copy)
    world.sync(copy.write("sub/new.md", "New.\n").write(INNER, OLD + NEW), shop)
    assert "walrus" not in world.everything_pushed()
    assert (shop.read(INNER), copy.read(INNER)) == (line + OLD + NEW, OLD + NEW)

    world.sync(shop.write(note, "The key is in the vault.\n"), copy)
    assert copy.read(INNER) == line + OLD + NEW


def test_a_secret_in_a_line_holds_only_that_line(world):
    shop, copy = world.pair("sub/old.md", "sub/new.md")
    world.sync(shop.write(INNER, f"{OLD}- [New](new.md) — {token()}\n"), copy)
    assert copy.read(INNER) == OLD and "ghp_" not in world.everything_pushed()


@pytest.mark.parametrize("index", [INDEX, INNER])
def test_an_index_that_is_deleted_under_a_writer_gets_its_line(world, index):
    shop, copy = world.pair("a.md")
    world.sync(shop.write(index, OLD), copy)
    with (copy.folder / index).open("a") as writer:
        shop.delete(index)
        world.sync(shop, copy)
        assert copy.read(index) is None
        writer.write(NEW)
    world.skip(10)
    world.sync(copy.write("b.md", "Later.\n"), shop)
    assert NEW in shop.read(index) and shop.read("b.md") == "Later.\n"


def test_rm_of_a_held_note_takes_its_line_along(world):
    shop, _ = world.pair("sub/old.md")
    shop.write("sub/key.md", f"Key: {token()}\n").write(INNER, f"{OLD}- [Key](key.md) — walrus\n")
    shop.host.run("rm", "sub/key.md", "--yes", cwd=shop.path)
    shop.host.sync()
    assert shop.read(INNER) == OLD and "walrus" not in world.everything_pushed()
