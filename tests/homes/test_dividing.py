"""``link`` loses no note, and ``unlink`` gives each side what it had, however it came by that."""

import time

import pytest

from support.world import INDEX, index_of, token

pytestmark = pytest.mark.ci


@pytest.fixture
def apart(world):
    host = world.host("laptop")
    shop = host.checkout("code/shop", "git@example.com:me/shop.git").fill("db.md", "door.md")
    blog = host.checkout("code/blog", "git@example.com:me/blog.git").fill("post.md")
    host.sync()
    world.skip(60)
    return shop, blog


def run(checkout, *arguments):
    checkout.host.run(*arguments, "--yes", cwd=checkout.path)


def link(shop, blog):
    shop.host.run("link", "blog", shop.path, "--yes")


def listed(checkout):
    return sorted(line.partition("](")[2].partition(")")[0] for line in lines(checkout))


def lines(checkout):
    return checkout.read(INDEX).splitlines()


def edit(checkout, note, old, new):
    checkout.host.environment["EDITOR"] = f"sed -i.bak s/{old}/{new}/"
    script = (
        "from memsync_cli import terminal; terminal.is_interactive = lambda: True\n"
        "from memsync_cli.__main__ import main; main()"
    )
    checkout.host.run("edit", note, cwd=checkout.path, script=script)


BEFORE_THE_LINK = {
    "a rename": lambda shop, blog: run(shop, "mv", "db", "database"),
    "a rename there and back": lambda shop, blog: [
        run(shop, "mv", *names) for names in (("db", "x"), ("x", "db"))
    ],
    "a move": lambda shop, blog: run(shop, "mv", "db", "--to", "blog"),
    "a move the other way": lambda shop, blog: run(blog, "mv", "post", "--to", "shop"),
    "a move by hand": lambda shop, blog: [
        (shop.folder / "db.md").rename(blog.folder / "db.md"),
        shop.write(INDEX, index_of("door.md")),
    ],
    "a deletion of a name that both had": lambda shop, blog: [
        blog.fill("post.md", "db.md").host.sync(),
        run(shop, "rm", "db"),
    ],
    "an edit of a name that both have": lambda shop, blog: [
        blog.fill("post.md", "db.md").host.sync(),
        edit(shop, "db", "All", "Walrus"),
    ],
    "archiving": lambda shop, blog: run(shop, "archive", "db"),
    "a cut": lambda shop, blog: run(shop, "forget", "shop", "--keep-notes"),
}


@pytest.mark.parametrize("leaving", [0, 1])
@pytest.mark.parametrize("what", BEFORE_THE_LINK)
def test_unlink_undoes_a_link(apart, what, leaving):
    shop, blog = apart
    BEFORE_THE_LINK[what](shop, blog)
    shop.host.sync()
    before = shop.files(), blog.files()
    link(shop, blog)
    assert shop.files().keys() == before[0].keys() | before[1].keys()
    run(apart[leaving], "unlink")
    assert (shop.files(), blog.files()) == before


def test_two_clones_that_began_apart_keep_both_their_texts(world, apart):
    shop, blog = apart
    blog.fill("post.md", "db.md")
    copy = world.host("workstation").checkout("shop", "git@example.com:me/shop.git")
    world.sync(shop, copy.fill("db.md", "own.md"))
    before = shop.files(), blog.files()
    link(shop, blog)
    run(shop, "unlink")
    world.sync(shop, copy)
    assert (shop.files(), blog.files()) == before and copy.files() == before[0]


@pytest.mark.parametrize("leaving", [0, 1])
def test_what_is_done_to_a_sides_notes_while_they_are_linked_goes_with_them(apart, leaving):
    shop, blog = apart
    link(shop, blog)
    run(shop, "mv", "db", "database")
    run(shop, "rm", "door")
    run(shop, "mv", "post", "posts")
    shop.write(INDEX, shop.read(INDEX).replace("(posts.md)", "(posts.md) walrus")).host.sync()
    run(apart[leaving], "unlink")
    assert (shop.notes(), listed(shop)) == ({"database.md"}, ["database.md"])
    assert (blog.notes(), listed(blog)) == ({"posts.md"}, ["posts.md"])
    assert "walrus" in blog.read(INDEX)


def test_a_second_unlink_brings_back_nothing_from_the_first(apart):
    shop, blog = apart
    blog.fill("post.md", "db.md")
    link(shop, blog)
    run(shop, "unlink")
    run(shop, "rm", "door")
    shop.write("db.md", "Something new.\n").host.sync()
    before = shop.files(), blog.files()
    link(shop, blog)
    run(shop, "unlink")
    assert (shop.files(), blog.files()) == before


LONG = "".join(f"Fact number {number} about the shop.\n\n" for number in range(9))


def test_a_note_that_the_other_side_renames_and_edits_stays_its_writers(apart):
    shop, blog = apart
    shop.write("db.md", LONG)
    link(shop, blog)
    blog.delete("db.md")
    blog.write("database.md", f"{LONG}One more.\n").host.sync()
    run(shop, "unlink")
    assert (shop.notes(), blog.notes()) == ({"database.md", "door.md"}, {"post.md"})


@pytest.mark.parametrize("name", ["db.md", "database.md"])
def test_a_note_of_both_sides_is_parted_after_a_restore_or_a_rename(apart, name):
    shop, blog = apart
    blog.fill("post.md", "db.md")
    before = shop.read("db.md"), blog.read("db.md")
    link(shop, blog)
    for command in [("rm", "db"), ("restore", "db")] if name == "db.md" else [("mv", "db", name)]:
        run(shop, *command)
    run(shop, "unlink")
    assert (shop.read(name), blog.read(name)) == before
    assert (listed(shop), listed(blog)) == ([name, "door.md"], [name, "post.md"])


def test_a_name_that_is_used_again_brings_no_deleted_note_back(apart):
    shop, blog = apart
    link(shop, blog)
    run(shop, "rm", "db")
    blog.write("db.md", "The blog's.\n").host.sync()
    run(shop, "rm", "post")
    run(shop, "mv", "door", "post")
    run(shop, "unlink")
    assert (shop.notes(), listed(shop), blog.notes()) == ({"post.md"}, ["post.md"], {"db.md"})
    assert "door" in shop.read("post.md") and blog.read("db.md") == "The blog's.\n"


def test_an_index_in_a_directory_is_parted_too(apart):
    shop, blog = apart
    for one, name in ((shop, "s.md"), (blog, "b.md")):
        one.write(f"sub/{name}", f"All of {name}.\n").write(f"sub/{INDEX}", index_of(name))
    link(shop, blog)
    run(shop, "mv", "sub/s.md", "sub/store.md")
    run(shop, "unlink")
    assert "(store.md)" in shop.read(f"sub/{INDEX}") and "b.md" not in shop.read(f"sub/{INDEX}")
    assert blog.read(f"sub/{INDEX}") == index_of("b.md")


@pytest.fixture
def late(world, apart):
    """A clone of each, on a machine that has heard of the link."""
    shop, blog = apart
    shop.write("db.md", LONG)
    host = world.host("workstation")
    clones = [host.checkout(name, f"git@example.com:me/{name}.git") for name in ("shop", "blog")]
    world.sync(shop, *(one.open() for one in clones))
    link(shop, blog)
    world.sync(shop, host)
    return clones


@pytest.mark.parametrize("writer", [0, 1])
def test_a_late_edit_is_merged_with_those_before_the_unlink(world, apart, late, writer):
    shop, blog = apart
    late[writer].write("db.md", f"{LONG}Written late.\n").host.look()
    shop.write("db.md", f"Written before.\n\n{LONG}")
    run(shop, "unlink")
    world.sync(late[0], shop)
    assert (
        shop.read("db.md") == late[0].read("db.md") == f"Written before.\n\n{LONG}Written late.\n"
    )
    assert (blog.notes(), listed(blog)) == ({"post.md"}, ["post.md"])


@pytest.mark.parametrize("is_rename_late", [False, True])
def test_a_rename_and_an_edit_on_the_two_sides_of_an_unlink_leave_one_note(
    world, apart, late, is_rename_late
):
    shop, blog = apart
    renaming, editing = (late[0], shop) if is_rename_late else (shop, late[0])
    with world.outage():
        run(renaming, "mv", "db", "database")
        editing.write("db.md", f"{LONG}More.\n").host.look()
    run(shop, "unlink")
    world.sync(late[0], shop)
    assert shop.files() == late[0].files() and listed(shop) == ["database.md", "door.md"]
    assert (shop.notes(), shop.read("database.md")) == ({*listed(shop)}, f"{LONG}More.\n")
    assert (blog.notes(), listed(blog)) == ({"post.md"}, ["post.md"])


@pytest.mark.parametrize("leaving", [0, 1])
def test_a_change_to_a_text_of_both_sides_goes_where_its_lines_came_from(apart, leaving):
    shop, blog = apart
    shop.write("user.md", "Deploy on Fridays.\n").write(
        INDEX, f"Acme pays late.\n\n{shop.read(INDEX)}"
    )
    blog.write("user.md", "Posts have a light tone.\n")
    link(shop, blog)
    edit(shop, "user", "Fridays", "Mondays")
    shop.host.run("guard", "user", "--command", "make deploy", cwd=shop.path)
    blog.write(INDEX, blog.read(INDEX).replace("pays late", "pays very late")).host.sync()
    run(apart[leaving], "unlink")
    assert shop.read("user.md").strip().endswith("Deploy on Mondays.")
    assert all("make deploy" in one.read("user.md") for one in apart)
    assert "very late" in shop.read(INDEX) and "tone" not in shop.read("user.md")
    assert not [text for text in blog.files().values() if b"Acme" in text or b"Deploy" in text]


def test_a_note_that_was_moved_back_after_an_unlink_survives_the_next_link(world, apart):
    shop, blog = apart
    link(shop, blog)
    for checkout, command in ((shop, ["unlink"]), (shop, ["mv", "db", "--to", "blog"])):
        time.sleep(1)  # commands go by the real clock, and commits by whole seconds
        run(checkout, *command)
    link(shop, blog)
    assert shop.notes() == {"db.md", "door.md", "post.md"}


def test_a_note_that_its_side_had_deleted_is_still_that_sides(world, apart, late):
    shop, blog = apart
    late[1].write("db.md", f"{shop.read('db.md')}More.\n").host.look()
    run(blog, "unlink")
    run(shop, "rm", "db")
    world.sync(shop, late[0])
    world.sync(shop, late[0])
    link(shop, blog)
    run(shop, "unlink")
    assert "db.md" in shop.notes() - blog.notes()


def test_a_late_edit_takes_no_note_from_a_project_that_was_cut(world, apart, late):
    shop, blog = apart
    late[0].write("post.md", text := f"{blog.read('post.md')}\nWritten late.\n").host.look()
    run(shop, "unlink")
    run(blog, "forget", "blog", "--keep-notes")
    world.sync(late[0], shop)
    assert (blog.read("post.md"), shop.read("post.md")) == (text, None)


def test_late_notes_of_two_unlinked_checkouts_leave_no_line_behind(world, apart, late):
    shop, blog = apart
    wiki = shop.host.checkout("code/wiki", "git@example.com:me/wiki.git").fill("page.md")
    clone = late[0].host.checkout("wiki", "git@example.com:me/wiki.git").open()
    world.sync(wiki, clone)
    link(wiki, blog)
    world.sync(wiki, clone)
    for one, name in ((late[0], "acme.md"), (clone, "more.md")):
        one.write(name, f"All of {name}.\n").write(INDEX, one.read(INDEX) + index_of(name))
        one.host.look()
    run(shop, "unlink")
    run(wiki, "unlink")
    world.sync(clone, shop)
    assert (listed(blog), listed(wiki)) == (["post.md"], ["more.md", "page.md"])
    assert listed(shop) == sorted(shop.notes()) == ["acme.md", "db.md", "door.md"]


def test_a_deleted_note_stays_so_when_an_old_copy_of_the_folder_is_linked(world, apart):
    shop, _ = apart
    shop.write("later.md", "Added later.\n").host.sync()
    world.skip(60)
    copy = shop.host.checkout("code/old", "git@example.com:me/old.git")
    for name, content in shop.files().items():
        copy.write(name, content)
    shop.host.sync()
    run(shop, "rm", "later")
    shop.host.sync()
    shop.host.run("link", "shop", copy.path, "--yes")
    assert shop.notes() == copy.notes() == {"db.md", "door.md"}


@pytest.mark.parametrize("directory", ["", "sub/"])
def test_a_held_notes_line_outlasts_the_deletion_of_its_index(world, directory):
    shop, copy = world.pair("a.md")
    index, line = directory + INDEX, "- [key](key.md) — the walrus account\n"
    world.sync(shop.write(f"{directory}b.md", "B.\n").write(index, index_of("b.md")), copy)
    shop.write(f"{directory}key.md", f"{token()}\n").write(index, index_of("b.md") + line)
    world.sync(shop, copy)
    (copy.folder / index).unlink()
    world.sync(copy, shop)
    world.sync(copy, shop)
    assert shop.read(index) == line and "walrus" not in world.everything_pushed()
