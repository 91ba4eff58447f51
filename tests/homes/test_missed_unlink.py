"""A machine is offline while shop is unlinked from blog, and blog's past is then erased."""

import itertools

import pytest

from memsync.store.repository import Store
from support.fixing import needs
from support.world import INDEX, traces

pytestmark = pytest.mark.ci

BEFORE = "Port 5432.\n\nThe code is swordfish.\n\nNightly.\n"
LATE = "\nWritten late.\n"


@pytest.fixture(params=["blog", "shop"])
def linked(world, request):
    """Shop and blog on the laptop, and then on the workstation. Either is the older project."""
    laptop, workstation = world.host("laptop"), world.host("workstation")
    notes = {"shop": ["db.md", "door.md"], "blog": ["post.md"]}
    own = {}
    for name in sorted(notes, key=lambda name: name != request.param):
        own[name] = laptop.checkout(name, f"git@example.com:me/{name}.git").fill(*notes[name])
        laptop.sync()
    own["shop"].write("db.md", BEFORE)
    late = [workstation.checkout(name, f"git@example.com:me/{name}.git").open() for name in notes]
    laptop.run("link", "blog", own["shop"].path, "--yes")
    world.sync(laptop, workstation)
    return own["shop"], own["blog"], *late


def run(checkout, *arguments):
    checkout.host.run(*arguments, "--yes", cwd=checkout.path, check=False)


def unlink_and_cut(world, shop):
    with world.outage():
        run(shop, "unlink")
        run(shop, "forget", "blog", "--keep-notes")


def settle(world, *checkouts):
    world.sync(*checkouts)
    world.sync(*checkouts)


def require_parted(linked, db):
    shop, blog, late_shop, late_blog = linked
    for one in (shop, late_shop):
        assert (one.notes(), one.read("db.md")) == ({"db.md", "door.md"}, db)
        assert not needs(one.host)
    for one in (blog, late_blog):
        assert one.notes() == {"post.md"} and "db.md" not in one.read(INDEX)
        assert "Port 5432" not in one.history()


@pytest.mark.parametrize(("writer", "first"), [(2, 0), (3, 2)])
def test_a_late_edit_brings_no_note_back(world, linked, writer, first):
    shop, _, late, _ = linked
    linked[writer].write("db.md", BEFORE + LATE).host.look()
    unlink_and_cut(world, shop)
    shop.write("db.md", "Port 5432.\n\nNightly.\n")
    settle(world, linked[first], shop, late)
    require_parted(linked, f"Port 5432.\n\nNightly.\n{LATE}")


class Killed(BaseException):
    pass


@pytest.mark.parametrize("moves", [1, 3, 4, 5, 6])
def test_nor_does_it_after_a_kill(world, linked, monkeypatch, moves):
    shop, _, late, _ = linked
    late.write("db.md", BEFORE + LATE).host.look()
    unlink_and_cut(world, shop)
    shop.host.sync()
    move, count = Store.move, itertools.count(1)

    def move_and_die(*arguments):
        move(*arguments)
        if next(count) == moves:
            raise Killed

    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(Store, "move", move_and_die)
        late.host.sync()
    settle(world, late, shop)
    require_parted(linked, BEFORE + LATE)


@pytest.mark.parametrize("who", ["before the cut", "after the cut", "the late machine"])
def test_an_erased_note_stays_erased(world, linked, who):
    shop, _, late, _ = linked
    late.write("db.md", BEFORE + LATE).host.look()
    steps = [(shop, "unlink"), (shop, "forget", "blog", "--keep-notes")]
    if who == "the late machine":
        steps.append((late, "forget", "blog", "--note", "db"))
    else:
        steps.insert(1 if who == "before the cut" else 2, (shop, "forget", "shop", "--note", "db"))
    with world.outage():
        for step in steps:
            run(*step)
    settle(world, shop, late)
    assert shop.notes() == late.notes() == {"door.md"}
    assert "swordfish" not in traces(shop.host, late.host) + world.history_pushed()


def test_an_erasure_follows_a_move_that_a_cut_has_dropped(world):
    shop, late = world.pair("a.md", "db.md")
    blog = shop.host.checkout("code/blog", "git@example.com:me/blog.git").fill("post.md")
    world.sync(shop.write("db.md", BEFORE), late)
    with world.outage():
        run(shop, "mv", "db", "--to", "blog")
        run(shop, "forget", "shop", "--keep-notes")
        run(late, "forget", "shop", "--note", "db")
    assert "db.md" in blog.notes()
    settle(world, late, shop)
    assert "swordfish" not in traces(shop.host, late.host) + world.history_pushed()


@pytest.mark.parametrize("edit", ["", LATE])
def test_a_machine_that_never_gets_the_new_project_keeps_its_notes(world, linked, edit):
    shop, _, late, late_blog = linked
    late.write("db.md", BEFORE + edit).host.look()
    with world.outage():
        run(shop, "unlink")
        run(shop, "home", "shop", "here")
        run(shop, "forget", "blog", "--keep-notes")
    settle(world, shop, late)
    assert (late.notes(), late.read("db.md")) == ({"db.md", "door.md"}, BEFORE + edit)
    assert late_blog.notes() == {"post.md"} and "Port 5432" not in world.history_pushed()


def test_a_namesake_that_was_left_alone_is_not_reached_by_its_mark(world, linked):
    shop, blog, late, _ = linked
    run(shop, "unlink")
    for one, text in ((shop, "Invoices go out on Mondays.\n"), (blog, "Write lightly.\n")):
        one.write("prefs.md", text).host.sync()
    shop.host.run("link", "blog", shop.path, "--yes")
    run(shop, "unlink")
    run(blog, "forget", "blog", "--note", "prefs")
    settle(world, late, shop)  # its history has never had the note
    assert "Invoices" in late.read("prefs.md") and blog.read("prefs.md") is None


def test_an_erasure_that_follows_a_move_spares_a_namesake_that_it_was_merged_with(world):
    shop, late = world.pair("a.md", "db.md")
    blog, docs = (
        shop.host.checkout(name, f"git@example.com:me/{name}.git").fill(f"{name}.md")
        for name in ("blog", "docs")
    )
    docs.write("db.md", "The manual is in SQLite.\n")
    world.sync(shop.write("db.md", BEFORE), late)
    with world.outage():
        run(late, "forget", "shop", "--note", "db")
    run(shop, "mv", "db", "--to", "blog")
    shop.host.run("link", "docs", blog.path, "--yes")
    settle(world, late, shop)
    assert docs.read("db.md") == "The manual is in SQLite.\n"
    assert "swordfish" not in world.history_pushed()


def test_a_late_edit_stays_with_a_note_that_was_moved_there_and_back(world, linked):
    shop, blog, _, late = linked
    run(blog, "forget", "blog", "--keep-notes")
    world.sync(late)
    late.write("post.md", text := late.read("post.md") + LATE).host.look()
    run(shop, "unlink")
    run(blog, "mv", "post", "--to", shop.path)
    run(shop, "mv", "post", "--to", blog.path)
    run(blog, "forget", "blog", "--keep-notes")
    settle(world, late, shop)
    assert (blog.read("post.md"), shop.read("post.md")) == (text, None)


@pytest.mark.parametrize("first", [0, 2])
@pytest.mark.parametrize("both_cut", [False, True])
@pytest.mark.parametrize("edit", ["before its cut", "after its cut", "after the others have met"])
def test_a_late_machine_that_cuts_too_keeps_no_note_back(world, linked, edit, both_cut, first):
    shop, _, late, _ = linked
    shop.write("db.md", BEFORE.replace("Nightly", "Hourly")).host.look()
    with world.outage():
        if edit == "before its cut":
            late.write("db.md", LATE + BEFORE)
        run(late, "forget", "blog", "--keep-notes")
        run(shop, "unlink")
        if both_cut:
            run(shop, "forget", "blog", "--keep-notes")
    if edit == "after its cut":
        late.write("db.md", LATE + BEFORE).host.look()
    if edit == "after the others have met":
        late.host.sync()
        shop.host.sync()
        late.write("db.md", LATE + BEFORE).host.look()
    settle(world, linked[first], shop, late)
    for one in (shop, late):
        assert one.read("db.md") == LATE + BEFORE.replace("Nightly", "Hourly")
        assert one.notes() == {"db.md", "door.md"} and not needs(one.host)
    for one in linked[1::2]:
        assert one.notes() == {"post.md"} and "db.md" not in one.read(INDEX)


@pytest.mark.parametrize("first", [0, 2])
def test_a_rename_and_a_deletion_in_the_late_cut_are_handed_over(world, linked, first):
    shop, blog, late, _ = linked
    with world.outage():
        run(late, "rm", "door.md")
        late.host.run("mv", "db.md", "port.md", cwd=late.path)
        run(late, "forget", "blog", "--keep-notes")
        run(shop, "unlink")
    settle(world, linked[first], shop, late)
    for one in (shop, late):
        assert (one.notes(), one.read("port.md")) == ({"port.md"}, BEFORE)
        assert "port.md" in one.read(INDEX) and "door.md" not in one.read(INDEX)
    assert blog.notes() == {"post.md"} and "port.md" not in blog.read(INDEX)


def cut_with_late_work(world, late):
    with world.outage():
        late.write("db.md", BEFORE + LATE).write("fresh.md", "Fresh.\n")
        run(late, "forget", "blog", "--keep-notes")


@pytest.mark.parametrize("then", ["nothing", "forget blog", "home shop acme"])
def test_the_machine_that_cut_still_knows_who_wrote_what(world, linked, then):
    shop, blog, late, _ = linked
    acme = world.directory / "acme.git"
    for one in (shop, late):
        one.host.run("remote", "add", "acme", acme, "--for", "example.com/acme", "--yes")
    cut_with_late_work(world, late)
    run(shop, "unlink")
    if then != "nothing":
        run(shop, *then.split())
    settle(world, shop, late)
    for one in (shop, late):
        assert (one.read("db.md"), one.read("fresh.md")) == (BEFORE + LATE, "Fresh.\n")
    assert blog.notes() <= {"post.md"}


@pytest.mark.parametrize("first", [0, 2])
def test_a_late_cut_brings_back_no_note_of_a_forgotten_project(world, linked, first):
    shop, blog, late, _ = linked
    with world.outage():
        late.write("db.md", BEFORE + LATE)
        run(late, "forget", "blog", "--keep-notes")
        run(shop, "unlink")
        run(shop, "forget", "shop")
    settle(world, linked[first], shop, late)
    assert blog.notes() == {"post.md"}


@pytest.mark.parametrize("late_cuts", [False, True])
@pytest.mark.parametrize("how", ["written", "restored", "moved back"])
def test_a_note_that_the_old_project_has_got_since_keeps_its_lines(world, linked, how, late_cuts):
    shop, blog, late, late_blog = linked
    with world.outage():
        late.write("db.md", BEFORE + LATE).host.look()
        if late_cuts:
            run(late, "forget", "blog", "--keep-notes")
    run(shop, "unlink")
    for note in ("db.md", "door.md"):
        if how == "restored":
            blog.host.run("restore", note, "--yes", cwd=blog.path)
        if how == "moved back":
            shop.host.run("mv", note, "--to", blog.path, "--yes", cwd=shop.path)
    blog.write("db.md", f"Of the blog.\n\n{blog.read('db.md') or ''}")
    settle(world, shop, late)
    for one in (blog, late_blog):
        assert "Of the blog." in one.read("db.md") and not needs(one.host)
        assert ("door.md" in one.notes()) == (how != "written")
    assert LATE in (blog if how == "moved back" else shop).read("db.md")
    assert "Of the blog." not in (shop.read("db.md") or "")


def test_late_edits_reach_two_unlinked_checkouts_that_now_share_a_project(world, linked):
    shop, _, late, _ = linked
    origin = "git@example.com:me/wiki.git"
    wiki = shop.host.checkout("wiki", origin).fill("page.md")
    late_wiki = late.host.checkout("wiki", origin).open()
    world.sync(shop, late)
    run(shop, "link", "blog", wiki.path)
    settle(world, shop, late)
    with world.outage():
        late.write("db.md", BEFORE + LATE)
        late_wiki.write("page.md", wiki.read("page.md") + LATE).host.look()
    run(shop, "unlink")
    run(wiki, "unlink")
    run(shop, "link", wiki.path, shop.path)
    settle(world, shop, late)
    assert shop.project() == wiki.project()
    assert LATE in shop.read("db.md") and LATE in shop.read("page.md")
