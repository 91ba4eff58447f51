"""``unlink``, crossed with moves, erasures and a machine that hears of it late."""

import os

import pytest

from memsync.notes.names import MAX_BYTES
from support.person import answering
from support.remotes import Repository
from support.world import INDEX, git, token, traces

BLOG = "git@example.com:me/blog.git"
LATE = "The walrus pays late.\n"


@pytest.fixture
def linked(world):
    """The shop and the blog are one project on the laptop. The workstation has the shop."""
    shop, copy = world.pair("keep.md", "old.md")
    blog = shop.host.checkout("code/blog", BLOG).fill("post.md")
    shop.host.run("sync")
    shop.host.run("link", "blog", shop.path, "--yes")
    world.sync(shop, copy)
    return shop, copy, blog


@pytest.fixture
def acme(world):
    return Repository(world, "acme")


def add(host, acme):
    host.run("remote", "add", "acme", acme.url, "--for", "example.com/acme", "--yes")


def unlink(checkout):
    checkout.host.run("unlink", checkout.path, "--yes")


def unlink_and_move(shop, acme):
    add(shop.host, acme)
    unlink(shop)
    shop.host.run("home", "shop", "acme", "--yes")


def questions(host):
    return [item.message for item in host.attention("home")]


def forget(host, project, *options):
    return host.run("forget", project, *options, "--yes").text


def test_a_machine_that_lacks_the_new_remote_keeps_its_notes_until_it_has_it(world, linked, acme):
    shop, copy, blog = linked
    unlink_and_move(shop, acme)
    copy.host.sync()
    assert copy.notes() == {"keep.md", "old.md"}
    copy.write("late.md", LATE)
    shop.delete("old.md")
    world.sync(copy, shop)
    assert "walrus" not in world.everything_pushed() and blog.notes() == {"post.md"}
    (question,) = questions(copy.host)
    assert "it lives on acme" in question

    add(copy.host, acme)
    world.sync(copy, shop)
    assert shop.notes() == copy.notes() == {"keep.md", "late.md"}
    assert "walrus" not in world.everything_pushed() and not questions(copy.host)


@pytest.mark.parametrize("has_acme", [True, False])
def test_what_was_written_before_hearing_of_it_goes_only_to_the_new_home(
    world, linked, acme, has_acme
):
    shop, copy, blog = linked
    if has_acme:
        add(copy.host, acme)
    unlink_and_move(shop, acme)
    copy.write("late.md", LATE)
    world.sync(copy, shop)
    assert copy.read("late.md") == LATE and bool(shop.read("late.md")) == has_acme
    assert "walrus" not in world.everything_pushed()
    assert any("--keep-notes" in question for question in questions(copy.host))

    forget(copy.host, "blog", "--keep-notes")
    blog.write("next.md", "The next post.\n")
    world.sync(blog, copy)
    assert "walrus" not in world.everything_pushed() and copy.read("late.md") == LATE
    assert len(questions(copy.host)) == (0 if has_acme else 1)


@pytest.mark.ci
def test_a_checkout_leaves_even_if_its_new_project_was_forgotten(world, linked):
    shop, copy, blog = linked
    unlink(shop)
    shop.host.sync()
    said = forget(shop.host, "shop")
    assert "The history of blog still has" in said and "forget blog --keep-notes" in said
    copy.host.sync()
    copy.write("late.md", LATE)
    world.sync(copy, shop)
    assert blog.notes() == {"post.md"} and shop.notes() == copy.notes() == {"late.md"}


@pytest.mark.ci
def test_a_clone_that_this_machine_has_not_heard_of_goes_along(world, linked):
    shop, _, blog = linked
    third = world.host("server").checkout("shop", "https://example.com/me/shop", clone=shop).open()
    third.host.sync()
    unlink(shop)
    world.sync(shop, third)
    assert third.notes() == {"keep.md", "old.md"} and blog.notes() == {"post.md"}


def test_a_note_that_was_handed_over_is_erased_from_both_projects(world, linked):
    shop, copy, _ = linked
    unlink(shop)
    copy.write("late.md", LATE)
    world.sync(shop, copy)
    assert shop.read("late.md") == LATE
    forget(shop.host, "shop", "--note", "late")
    world.sync(shop, copy)
    assert "walrus" not in traces(shop.host, copy.host) + world.readable()


@pytest.mark.parametrize("options", [("--note", "held"), ()], ids=["note", "project"])
def test_what_was_held_goes_along_and_is_erased_there(linked, options):
    shop, _, blog = linked
    earlier, secret, others = token(), token(), token()
    for text in (earlier, secret):
        shop.write("held.md", f"Use {text}\n").host.sync()
    blog.write("other.md", f"Use {others}\n").host.sync()
    unlink(shop)
    assert len(shop.host.json("log", "held", cwd=shop.path)) == 2
    forget(shop.host, "shop", *options)
    left = traces(shop.host)
    assert earlier.lower() not in left and secret.lower() not in left
    assert blog.read("other.md") and shop.host.json("log", "other", cwd=blog.path)


@pytest.mark.ci
def test_a_note_of_the_same_name_that_stayed_behind_is_named(world):
    host = world.host("laptop")
    shop = host.checkout("code/shop", "git@example.com:me/shop.git").write("db.md", LATE)
    blog = host.checkout("code/blog", BLOG).write("db.md", "Posts are flat files.\n")
    host.run("sync")
    host.run("link", "blog", shop.path, "--yes")
    unlink(shop)
    assert "memsync forget blog --note db" in forget(host, "shop", "--note", "db")
    assert blog.read("db.md") == "Posts are flat files.\n"
    forget(host, "blog", "--note", "db")
    assert "walrus" not in traces(host) + world.readable()


@pytest.mark.ci
def test_an_erasure_follows_moves_through_a_project_that_was_forgotten(world):
    host = world.host("laptop")
    shop, blog, _ = (
        host.checkout(name, f"git@example.com:me/{name}.git").fill("a.md")
        for name in ("shop", "blog", "wiki")
    )
    shop.write("late.md", LATE).host.run("sync")
    host.run("mv", "late", "--to", "blog", "--yes", cwd=shop.path)
    host.run("mv", "late", "--to", "wiki", "--yes", cwd=blog.path)
    forget(host, "blog")
    forget(host, "wiki", "--note", "late")
    assert "walrus" not in traces(host) + world.readable()


@pytest.mark.ci
def test_forget_says_that_a_note_has_been_where_this_machine_cannot_see(world, acme):
    shop, copy = world.pair("keep.md")
    add(shop.host, acme)
    api = shop.host.checkout("api", "git@example.com:acme/api.git").write("late.md", LATE)
    api.host.run("sync")
    api.host.run("mv", "late", "--to", "shop", "--yes", cwd=api.path)
    world.sync(shop, copy)
    assert "cannot see" in forget(copy.host, "shop", "--note", "late")
    shop.host.sync()
    assert "walrus" not in world.readable(acme.path)


@pytest.mark.ci
def test_an_index_line_goes_in_either_unicode_form_and_a_rule_is_named(world):
    shop = world.host("laptop").checkout("shop").write("cafe\u0301.md", "Ring twice.\n")
    shop.write(INDEX, "- [Door](caf\u00e9.md) — the walrus\n").host.run("sync")
    shop.host.run("promote", "cafe\u0301", cwd=shop.path)
    assert ".claude/rules/" in forget(shop.host, "shop", "--note", "cafe\u0301")
    assert "walrus" not in traces(shop.host) + git(world.remote, "log", "-p", "--all")


@pytest.mark.parametrize("has_heard", [True, False])
def test_forgetting_the_new_project_uploads_nothing_of_it(world, linked, acme, has_heard):
    shop, copy, _ = linked
    add(copy.host, acme)
    unlink_and_move(shop, acme)
    copy.write("late.md", LATE).host.look()
    if has_heard:
        world.sync(copy, shop)
    forget(shop.host, "shop")
    world.sync(copy, shop)
    assert "walrus" not in world.everything_pushed()


@pytest.mark.parametrize("has_moved", [True, False])
@pytest.mark.parametrize("options", [("--keep-notes",), ()], ids=["past", "project"])
def test_forgetting_the_old_project_leaves_late_notes_to_the_new(
    world, linked, acme, options, has_moved
):
    shop, copy, blog = linked
    add(copy.host, acme)
    unlink_and_move(shop, acme) if has_moved else unlink(shop)
    world.skip(60)
    edited, secret = copy.read("keep.md") + "And the heron.\n", token()
    copy.write("late.md", LATE).write("keep.md", edited).write("held.md", f"Use {secret}\n")
    forget(shop.host, "blog", *options)
    world.sync(copy, shop)
    if has_moved and not options and copy.home().asks:  # it heard of the end before the move
        copy.host.run("home", copy.project().branch.key, "acme", "--yes")
        world.sync(copy, shop)
    assert shop.notes() == copy.notes() - {"held.md"} == {"keep.md", "old.md", "late.md"}
    assert shop.read("keep.md") == edited and secret in copy.read("held.md")
    assert blog.notes() == ({"post.md"} if options else set())
    assert ("walrus" in world.everything_pushed()) != has_moved
    assert not questions(copy.host)


@pytest.mark.ci
def test_two_machines_that_unlink_at_once_end_in_one_project(world, linked):
    shop, copy, _ = linked
    with world.outage():
        for checkout, name in ((shop, "a.md"), (copy, "b.md")):
            unlink(checkout)
            checkout.write(name, f"Written as {name}.\n")
    world.sync(shop, copy, shop)
    assert shop.notes() == copy.notes() == {"keep.md", "old.md", "a.md", "b.md"}
    assert len(shop.host.projects()) == 2


@pytest.mark.ci
@pytest.mark.parametrize("projects", [("shop", "blog"), ("blog", "shop")], ids=" then ".join)
def test_nothing_is_kept_if_both_projects_were_forgotten(world, linked, projects):
    shop, copy, _ = linked
    unlink(shop)
    copy.write("late.md", LATE)
    for project in projects:
        forget(shop.host, project)
    world.sync(copy, shop)
    assert not copy.notes() and "walrus" not in traces(shop.host, copy.host) + world.readable()


@pytest.fixture
def parted(world, linked, acme):
    """The shop's history has a note of the blog, which stays on ``default``."""
    shop, copy, blog = linked
    blog.write("late.md", LATE)
    unlink(blog)
    world.sync(shop, copy)
    return shop, copy


@pytest.mark.parametrize("has_the_blog", [True, False])
def test_a_move_takes_no_past_of_an_unlinked_checkout_along(world, parted, acme, has_the_blog):
    mover, other = parted if has_the_blog else parted[::-1]
    add(mover.host, acme), add(other.host, acme)
    refused = mover.host.run("home", "shop", "acme", "--yes", check=False)
    assert refused.returncode == 1 and "has notes of blog from before `unlink`" in refused.text
    world.sync(mover, other)
    assert [one.host.json("home", "shop")["home"] for one in parted] == ["default", "default"]

    mover.host.run(*refused.text.splitlines()[-1].split()[1:], "--yes")
    assert "syncs through acme" in mover.host.run("home", "shop", "acme", "--yes").text
    world.sync(mover.write("new.md", "New.\n"), other)
    assert other.notes() == {"keep.md", "old.md", "new.md"} and not questions(other.host)
    assert "walrus" not in world.readable(acme.path)


@pytest.mark.ci
@pytest.mark.parametrize("has_the_blog", [True, False])
def test_at_a_terminal_that_past_may_go_along(world, parted, acme, has_the_blog):
    mover, other = parted if has_the_blog else parted[::-1]
    add(mover.host, acme), add(other.host, acme)
    with answering("yes", "yes", "no") as asked:
        assert "syncs through acme" in mover.host.run("home", "shop", "acme").text
    assert "has notes of blog" in asked[0] and "walrus" in world.readable(acme.path)
    world.sync(other.write("new.md", "New.\n"), mover)
    assert "new.md" in mover.notes() and questions(mover.host) == questions(other.host) == []


@pytest.mark.ci
@pytest.mark.parametrize("has_the_blog", [True, False])
def test_a_new_remote_s_pattern_takes_no_such_past_either(world, parted, acme, has_the_blog):
    mover, other = parted if has_the_blog else parted[::-1]
    for host in (mover.host, other.host):
        host.run("remote", "add", "acme", acme.url, "--for", "shop", "--yes")
    world.sync(mover, other)
    assert "walrus" not in world.readable(acme.path)
    assert any("patterns of acme cover it" in one for one in questions(mover.host))


@pytest.mark.parametrize("how", ["cut", "mv"])
def test_that_past_is_known_whatever_put_it_there(world, acme, how):
    host = world.host("laptop")
    shop, blog, wiki = (
        host.checkout(name, f"git@example.com:me/{name}.git") for name in ("shop", "blog", "wiki")
    )
    shop.fill("keep.md"), wiki.fill("page.md"), blog.write("first.md", "First.\n")
    (blog if how == "cut" else wiki).write("late.md", LATE).host.run("sync")
    forget(host, "blog", "--note", "first")
    if how == "cut":
        forget(host, "blog", "--keep-notes")
    else:
        host.run("mv", "late", "--to", blog.path, "--yes", cwd=wiki.path)
    host.run("link", "shop", blog.path, "--yes")
    unlink(blog)
    add(host, acme)
    refused = host.run("home", "shop", "acme", "--yes", check=False)
    assert refused.returncode == 1 and "has notes of blog" in refused.text
    forget(host, "shop", "--keep-notes")
    assert "syncs through acme" in host.run("home", "shop", "acme", "--yes").text
    assert "walrus" not in world.readable(acme.path) and blog.read("late.md") == LATE


def test_yes_does_not_upload_that_past_to_the_usual_remote_either(world, linked):
    shop, _, blog = linked
    shop.host.run("home", "blog", "here")
    blog.write("late.md", LATE)
    unlink(blog)
    refused = shop.host.run("home", shop.path, "default", "--yes", check=False)
    assert refused.returncode == 1 and "--keep-notes" in refused.text
    shop.host.sync()
    assert "walrus" not in world.everything_pushed()


@pytest.mark.parametrize("is_unlinked", [True, False])
def test_a_remote_that_covers_only_one_side_is_not_suggested(linked, acme, is_unlinked):
    shop, _, blog = linked
    if is_unlinked:
        unlink(shop)
    shop.host.run("remote", "add", "acme", acme.url, "--for", "shop", "--yes")
    (question,) = shop.host.attention("home")
    assert "patterns of acme cover ~/" in question.message and "acme" not in question.fix
    assert ("--keep-notes" in question.message) == is_unlinked
    if is_unlinked:
        forget(shop.host, blog.path, "--keep-notes")
        assert not questions(shop.host)


@pytest.mark.ci
def test_a_machine_that_has_only_the_side_that_left_sends_the_other_nowhere(world, linked, acme):
    shop, copy, blog = linked
    blog.write("late.md", LATE)
    unlink(shop)
    world.sync(shop, copy)
    for _ in range(2):
        copy.host.run("remote", "add", "acme", acme.url, "--for", "shop", "--yes")
    assert "walrus" not in world.readable(acme.path) and "keep.md" in world.readable(acme.path)
    (question,) = copy.host.attention("home")
    assert "acme" not in question.fix


@pytest.mark.parametrize("fault", ["held", "too large"])
@pytest.mark.parametrize("leaves", ["shop", pytest.param("blog", marks=pytest.mark.ci)])
def test_a_note_that_no_pass_can_remove_does_not_change_sides(world, linked, acme, fault, leaves):
    shop, copy, blog = linked
    world.sync(blog.write("late.md", LATE), copy)
    for one in (shop, copy):
        if fault == "held":
            one.write("late.md", f"{LATE}Use {token()}\n")
        else:
            os.truncate(one.folder / "late.md", MAX_BYTES + 1)
        add(one.host, acme)
    unlink(shop if leaves == "shop" else blog)
    if leaves == "blog":
        forget(shop.host, shop.path, "--keep-notes")
    shop.host.run("home", "shop", "acme", "--yes")
    world.sync(shop, copy)
    world.sync(shop.write("late.md", LATE), copy.write("late.md", f"{LATE}Or never.\n"))
    assert "walrus" not in world.readable(acme.path) and blog.read("late.md") == LATE
