"""Notes never reach another project, and the user can correct what no rule can know."""

import itertools
import json
import os
import re
import shutil

import pytest

from memsync.projects.evidence import Sighting
from memsync.projects.reader import Reader
from memsync.sync import applying
from memsync.system.git import Git
from support.world import INDEX, Checkout, git, index_of

pytestmark = pytest.mark.ci


@pytest.fixture
def laptop(world):
    return world.host("laptop")


def origin(name):
    return f"git@example.com:{name}.git"


@pytest.mark.parametrize("origins", [(origin("acme/app"), origin("globex/app")), (None, None)])
def test_two_repositories_from_one_template_stay_separate(world, laptop, origins):
    template = laptop.checkout("template")
    one = laptop.checkout("acme/app", origins[0], clone=template).fill("acme.md")
    other = laptop.checkout("globex/app", origins[1], clone=template).fill("globex.md")
    third = world.host("workstation").checkout("app", origins[1], clone=template).open()
    world.sync(one, third)
    assert (one.notes(), other.notes()) == ({"acme.md"}, {"globex.md"})
    assert third.notes() == ({"globex.md"} if origins[1] else set())


def test_a_clone_that_gets_a_new_origin_beside_its_template_is_set_apart(laptop):
    template = laptop.checkout("code/template", origin("me/template")).fill("template.md")
    copy = laptop.checkout("code/acme", origin("me/template"), clone=template)
    laptop.look()
    copy.write("early.md", "Before the new origin.\n").host.look()
    git(copy.path, "remote", "set-url", "origin", origin("acme/app"))
    copy.write("acme.md", "For one customer.\n").host.look()
    assert copy.notes() == {"early.md", "acme.md"} and "acme.md" not in template.history()
    [question] = laptop.attention("link")
    assert "new origin" in question.message
    laptop.run("unlink", copy.path, "--yes")
    assert not laptop.attention()


def test_two_clones_that_are_told_of_a_rename_one_after_the_other_end_together(laptop):
    one = laptop.checkout("code/one", origin("me/shop")).fill("a.md", "b.md")
    two = laptop.checkout("code/two", origin("me/shop"), clone=one)
    laptop.look()
    expected = one.files()
    for checkout in (one, two):
        git(checkout.path, "remote", "set-url", "origin", origin("me/store"))
        laptop.look()
    assert one.files() == two.files() == expected and not laptop.attention()


def test_a_templates_origin_does_not_lead_to_a_project_that_has_left_it(laptop):
    one = laptop.checkout("code/acme", origin("me/template")).fill("acme.md")
    laptop.look()
    git(one.path, "remote", "set-url", "origin", origin("acme/app"))
    other = laptop.checkout("code/globex", origin("me/template"), clone=one).open()
    laptop.look()
    assert one.notes() == {"acme.md"} and not other.files()


def test_copies_of_a_template_on_two_machines_part_when_their_origins_do(world):
    one, other = world.pair("template.md")
    git(one.path, "remote", "set-url", "origin", origin("acme/app"))
    world.sync(one, other)
    git(other.path, "remote", "set-url", "origin", origin("globex/app"))
    world.sync(other.write("globex.md", "For one customer.\n"), one)
    assert "globex.md" not in one.history() and other.read("globex.md")


@pytest.mark.parametrize("names", [("x/api-proxy", "x/api/proxy"), ("x/项目", "x/商店")])
def test_a_shared_slug_is_reported_and_neither_history_gets_the_others_notes(world, laptop, names):
    one = laptop.checkout(names[0], origin("me/one")).open().fill("one.md")
    laptop.sync()
    other = laptop.checkout(names[1], origin("me/other")).open().write("other.md", "Theirs.\n")
    laptop.sync()
    assert one.folder == other.folder and "Theirs." in other.history()
    assert laptop.attention("shared_slug") and "Theirs." not in world.everything_pushed()
    other.move("x/renamed").host.sync()
    assert not laptop.attention("shared_slug") and "Theirs." not in world.everything_pushed()
    assert one.notes() == {"one.md", "other.md"}


def test_an_unrelated_repository_at_a_known_path_is_a_new_project(laptop):
    old = laptop.checkout("code/shop").fill("a.md", "b.md")
    laptop.look()
    first = old.project().branch
    old.write("unrecorded.md", "Still the old one's.\n", mtime=laptop.clock() - 60)
    shutil.rmtree(old.path)
    new = laptop.checkout("code/shop").write("new.md", "The new one's.\n")
    new.write(INDEX, index_of("a.md", "b.md", "new.md")).host.look()
    assert new.notes() == {"a.md", "b.md", "unrecorded.md", "new.md"}
    assert laptop.attention("other_notes") and new.project().branch != first
    assert not any(name in new.history() for name in ("a.md", "b.md", "unrecorded.md"))
    old_history = git(laptop.paths.store, "log", "-p", first.ref)
    assert "Still the old" in old_history and "new.md" not in old_history
    new.write("a.md", "Edited, and so the new one's.\n").host.look()
    assert index_of("a.md").strip() in new.history() and "b.md" not in new.history()


def test_when_the_old_repository_moved_away_its_notes_leave_the_folder(laptop):
    old = laptop.checkout("code/shop").fill("a.md", "b.md")
    laptop.look()
    expected, moved = old.files(), old.move("code/archive")
    new = laptop.checkout("code/shop").write("new.md", "The new one's.\n")
    laptop.look()
    assert (set(new.files()), moved.files()) == ({"new.md"}, expected)


def test_a_folder_copied_with_its_marker_into_another_project_is_new_notes_there(laptop):
    one = laptop.checkout("code/one").fill("a.md", "b.md")
    other = laptop.checkout("code/other").fill("c.md")
    laptop.look()
    before = one.files()
    shutil.copytree(one.folder, other.folder, dirs_exist_ok=True)
    laptop.look()
    other.write("a.md", "Changed in the copy.\n").host.look()
    assert other.notes() == {"a.md", "b.md", "c.md"} and one.files() == before


def test_a_token_in_the_origin_is_stored_nowhere(world, laptop):
    token = os.urandom(12).hex()
    laptop.checkout("shop", f"https://me:{token}@example.com/me/shop.git?key={token}").fill("a.md")
    said = laptop.run("sync").text + laptop.run("projects", "--json").text
    stored = [path.read_bytes() for path in laptop.home.glob(".[lc]*/**/*") if path.is_file()]
    assert token not in said + world.everything_pushed()
    assert stored and not any(token.encode() in content for content in stored)


def test_a_dead_folder_from_before_memsync_gets_a_suggestion_and_others_stay_quiet(laptop):
    names = [f"note{number}.md" for number in range(6)]
    dead = Checkout(laptop, laptop.home / "code/first-idea").open().fill(*names)
    shop = laptop.checkout("code/shop")
    shutil.copytree(dead.folder, shop.folder)
    dead.write("note0.md", dead.read("note0.md") + "\nAdded in the old one.\n")
    shop.write("note1.md", shop.read("note1.md") + "\nAdded in the new one.\n")
    Checkout(laptop, laptop.home / "code/abandoned").fill("unrelated.md")
    laptop.look()
    [suggestion] = laptop.attention()
    assert (
        suggestion.message
        == "~/code/first-idea is gone, and its 6 notes look like those of ~/code/shop"
    )
    assert suggestion.fix in laptop.run("link", "--dry-run").text
    assert "--yes" in laptop.run("link", check=False).text and len(laptop.projects()) == 3
    laptop.run("link", "--yes")
    assert "the old one" in shop.read("note0.md") and "the new one" in shop.read("note1.md")
    assert sorted(project.name for project in laptop.projects()) == ["abandoned", "shop"]


def test_unlink_gives_each_side_its_own_notes_on_every_machine_until_linked_again(world):
    shop, shop_copy = world.pair("shop.md", "user.md")
    blog = shop.host.checkout("code/blog", origin("me/blog")).fill("blog.md", "user.md")
    blog_copy = shop_copy.host.checkout("src/blog", origin("me/blog")).open()
    world.sync(shop, shop_copy)
    own = shop.files(), blog.files()
    shop.host.link(shop, blog)
    world.sync(shop, shop_copy)
    assert blog_copy.notes() == {"shop.md", "blog.md", "user.md"}
    blog_copy.write("later.md", "Written in the blog.\n")
    world.sync(shop_copy, shop)
    blog.unlink()
    world.sync(shop, shop_copy)
    assert shop.files() == shop_copy.files() == own[0]
    assert blog.files() == blog_copy.files() == own[1] | {"later.md": b"Written in the blog.\n"}
    shop.host.link(shop, blog)
    world.sync(shop, shop_copy)
    assert shop_copy.notes() == {"shop.md", "blog.md", "user.md", "later.md"}
    assert "blog.md" in shop_copy.read(INDEX) and "shop.md" in blog_copy.read(INDEX)


@pytest.mark.parametrize("first_to_sync", ["the one that unlinked", "the one that wrote"])
def test_what_was_written_before_news_of_an_unlink_arrived_goes_with_its_checkout(
    world, first_to_sync
):
    shop, shop_copy = world.pair("shop.md")
    blog = shop.host.checkout("code/blog", origin("me/blog")).fill("blog.md", "old.md")
    blog_copy = shop_copy.host.checkout("src/blog", origin("me/blog")).open()
    world.sync(shop, shop_copy)
    own = shop.files()
    shop.host.link(shop, blog)
    world.sync(shop, shop_copy)
    blog.unlink()
    blog.host.look()
    blog.write(INDEX, blog.read(INDEX) + index_of("new.md")).write("new.md", "Newer.\n")
    blog_copy.write("late.md", "The walrus.\n").write("blog.md", "The walrus again.\n")
    blog_copy.write(INDEX, blog_copy.read(INDEX) + index_of("late.md")).delete("old.md")
    shop_copy.write("mine.md", "The shop's.\n").host.look()
    order = (shop, shop_copy) if "unlinked" in first_to_sync else (shop_copy, shop)
    world.sync(*order, *order)
    assert shop.files() == shop_copy.files() == own | {"mine.md": b"The shop's.\n"}
    assert blog.files() == blog_copy.files()
    assert blog.notes() == {"blog.md", "late.md", "new.md"}
    assert blog.read("blog.md") == "The walrus again.\n"
    assert {"late.md", "new.md"} <= set(re.findall(r"\w+\.md", blog.read(INDEX)))
    assert "shop.md" not in blog.read(INDEX)
    commits = shop.host.commits()
    world.sync(*order)
    assert shop.host.commits() == commits


def test_unlink_outranks_equal_origins(world):
    shop, copy = world.pair("a.md")
    world.sync(copy.write("b.md", "Its own.\n"), shop)
    assert "1 note" in copy.host.run("unlink", "--yes", cwd=copy.path).text
    world.sync(copy, shop)
    assert (shop.notes(), copy.notes()) == ({"a.md"}, {"b.md"})


@pytest.mark.parametrize("keep_notes", [False, True])
@pytest.mark.parametrize("forgotten", ["left", "taken", "left taken", "taken left", "taken taken"])
def test_forget_does_not_undo_an_unlink(world, forgotten, keep_notes):
    shop, copy = world.pair("a.md")
    world.sync(copy.write("b.md", "Its own.\n"), shop)
    copy.unlink()
    world.sync(copy, shop)
    for turn, side in enumerate(forgotten.split()):
        (shop if side == "left" else copy).forget(keep_notes=keep_notes and turn == 0)
        world.sync(shop, copy)
        world.sync(shop.write(f"shop{turn}.md", "Shop.\n"), copy.write(f"copy{turn}.md", "Copy.\n"))
    assert shop.notes() and copy.notes() and shop.notes().isdisjoint(copy.notes())
    shop.host.run("link", copy.project().branch.key, shop.path, "--yes")
    world.sync(shop, copy)
    assert shop.notes() == copy.notes()


@pytest.mark.parametrize("step", [1, -1], ids=["shop survives the link", "blog does"])
def test_a_forgotten_project_starts_afresh_in_all_its_clones_and_not_where_it_once_was(
    world, monkeypatch, step
):
    ids = (f"{number:012x}" for number in itertools.count(1 << 20, step))
    monkeypatch.setattr(applying, "new_id", lambda: next(ids))
    shop, shop_copy = world.pair("shop.md")
    blog = shop.host.checkout("code/blog", origin("me/blog")).fill("blog.md")
    blog_copy = shop_copy.host.checkout("src/blog", origin("me/blog")).open()
    world.sync(shop, shop_copy)
    shop.host.link(shop, blog)
    world.sync(shop, shop_copy)
    blog.unlink()
    world.sync(shop, shop_copy)
    blog.forget()
    world.sync(shop, shop_copy)
    assert blog.files() == blog_copy.files() == {} and len(shop.host.projects()) == 1
    third = world.host("third").checkout("blog", origin("me/blog")).open()
    world.sync(third.write("third.md", "From a new clone.\n"), shop)
    world.sync(blog.write("new.md", "Afresh.\n"), blog_copy, third)
    assert shop.notes() == shop_copy.notes() == {"shop.md"}
    assert blog.notes() == blog_copy.notes() == third.notes() == {"new.md", "third.md"}


def test_forget_does_not_send_a_copy_of_a_template_back_to_the_template(laptop):
    template = laptop.checkout("code/template", origin("me/template")).fill("a.md")
    app = laptop.checkout("code/app", origin("me/template"), clone=template).open()
    laptop.sync()
    git(app.path, "remote", "set-url", "origin", origin("acme/app"))
    laptop.sync()
    app.write("b.md", "The app's.\n").host.sync()
    app.forget()
    app.write("c.md", "Afresh.\n").host.sync()
    assert (template.notes(), app.notes()) == ({"a.md"}, {"c.md"})


def test_a_dev_containers_folder_is_an_orphan_until_one_link_joins_it(laptop):
    shop = laptop.checkout("code/shop").fill("a.md")
    inside = Checkout(laptop, "/workspaces-of-a-test/shop").open().fill("b.md")
    laptop.look()
    assert len(laptop.projects()) == 2 and laptop.attention("link")
    laptop.run("link", shop.path, inside.folder, "--yes")
    assert inside.files() == shop.files() and shop.notes() == {"a.md", "b.md"}


def test_a_folder_that_the_checkouts_git_tracks_rolls_no_other_machine_back(world):
    shop, copy = world.pair("a.md")
    inside = Checkout(shop.host, shop.path)
    inside.folder = shop.path / ".memory"
    for version in ("old", "new"):
        inside.write("team.md", f"The {version} text.\n")
        git(shop.path, "add", ".")
        git(shop.path, "commit", "-qm", version)
    shop.host.run("track", inside.folder)
    git(shop.path, "switch", "-q", "--detach", "HEAD~")
    world.sync(shop, copy.write("b.md", "New.\n"), shop)
    assert git(shop.path, "status", "--porcelain") == ""
    assert "The old text." in inside.history() and "text." not in world.everything_pushed()


def test_a_tracked_folder_in_a_checkout_syncs_until_it_is_untracked(world):
    shop, copy = world.pair("a.md")
    inside = Checkout(shop.host, shop.path)
    inside.folder = shop.path / ".memory"
    inside.write("b.md", "Kept in the checkout.\n").host.run("track", ".memory", cwd=shop.path)
    copy.host.sync()
    assert inside.notes() == copy.notes() == {"a.md", "b.md"}
    inside.folder = shop.move("code/store").path / ".memory"
    world.sync(inside.write("b.md", "It moved along.\n"), copy)
    assert copy.read("b.md") == "It moved along.\n"
    shop.host.run("untrack", inside.folder)
    world.sync(inside.write("c.md", "No longer.\n"), copy)
    assert copy.notes() == {"a.md", "b.md"}


def test_a_checkouts_git_config_runs_nothing(laptop):
    shop, ran = laptop.checkout("shop", f"ext::touch {laptop.home}/ran"), laptop.home / "ran"
    for key in ("core.fsmonitor", "core.sshCommand", "core.pager", "core.alternateRefsCommand"):
        git(shop.path, "config", key, f"touch {ran}")
    git(shop.path, "config", "protocol.ext.allow", "always")
    git(shop.path, "config", "remote.origin.promisor", "true")
    git(shop.path, "config", "extensions.partialClone", "origin")
    reader = Reader(Git(laptop.environment))
    assert reader.read(shop.path, None).root
    assert not reader.holds(shop.path, "1" * 40) and not reader.tracks(shop.path, shop.path / "m")
    assert not ran.exists()


def test_a_path_on_a_disk_that_is_not_mounted_is_not_gone(laptop):
    reader, disk = Reader(Git(laptop.environment)), laptop.home / "disk"
    disk.mkdir()
    assert not reader.is_gone(Sighting(str(disk / "shop"), mount=str(disk)))
    assert reader.is_gone(Sighting(str(disk / "shop"), mount="/"))


def test_broken_client_records_are_skipped_and_a_huge_transcript_is_not_read(laptop):
    lost = Checkout(laptop, laptop.home / "code/my.lost_one").fill("a.md")
    laptop.paths.client_record.write_text('{"projects": {"/half": ')
    (laptop.paths.client / "history.jsonl").write_bytes(
        b'\xff{"project": "\\ud800"}\n{"project": 3}'
    )
    (lost.folder.parent / "broken.jsonl").write_bytes(b'{"cwd": "/half')
    os.mkfifo(lost.folder.parent / "pipe.jsonl")
    with open(lost.folder.parent / "huge.jsonl", "w") as file:
        file.write(json.dumps({"type": "summary"}) + "\n" + json.dumps({"cwd": str(lost.path)}))
        file.truncate(1 << 40)  # sparse; reading it all would never end
    laptop.sync()
    assert [project.name for project in laptop.projects()] == ["my.lost_one"]
