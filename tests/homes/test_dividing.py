"""``link`` loses no note, and ``unlink`` gives each side what it had, however it came by that."""

import pytest

from support.world import INDEX, index_of


@pytest.fixture
def apart(world):
    host = world.host("laptop")
    shop = host.checkout("code/shop", "git@example.com:me/shop.git").fill("db.md", "door.md")
    blog = host.checkout("code/blog", "git@example.com:me/blog.git").fill("post.md")
    host.sync()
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


@pytest.mark.parametrize("leaving", [0, pytest.param(1, marks=pytest.mark.ci)])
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
