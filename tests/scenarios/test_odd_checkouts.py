"""Checkouts that have no ``origin``, or no ``.git``."""

import shutil
import subprocess

import pytest

from support.shared import ROOT
from support.world import Checkout, git

pytestmark = pytest.mark.ci

ORIGIN, URL = "git@example.com:me/shop.git", "https://example.com/me/shop"


@pytest.fixture
def shop(world):
    shop = world.host("laptop").checkout("code/shop", ORIGIN).open().fill("a.md")
    shop.host.sync()
    return shop


def clone_with(host, source, name="src/webshop", **remotes):
    clone = host.checkout(name, clone=source).open()
    for remote, url in remotes.items():
        git(clone.path, "remote", "add", remote, url)
    return clone


@pytest.mark.parametrize("is_recorded_first", [True, False])
def test_the_only_remote_is_as_good_as_an_origin(world, shop, is_recorded_first):
    copy = clone_with(world.host("workstation"), shop, vendor=URL).fill("b.md")
    if is_recorded_first:
        copy.host.look()
    world.sync(copy, shop)
    assert shop.notes() == copy.notes() == {"a.md", "b.md"} and not copy.host.attention()
    git(copy.path, "remote", "add", "backup", "git@example.com:me/backup.git")
    second = clone_with(copy.host, shop, "src/second", vendor=URL)
    world.sync(copy.write("c.md", "More.\n"), shop)
    assert shop.notes() == second.notes() == {"a.md", "b.md", "c.md"}


@pytest.mark.parametrize("has_notes", [True, False])
@pytest.mark.parametrize(
    "remotes",
    [
        {"upstream": URL},
        {"Template": URL},
        {"vendor": URL, "mine": "git@example.com:acme/fork.git"},
        {"origin": "git@example.com:acme/fork.git", "upstream": URL},
    ],
)
def test_any_other_remote_is_enough_to_suggest_a_link(world, shop, remotes, has_notes):
    copy = clone_with(world.host("workstation"), shop, **remotes).fill(*["b.md"] * has_notes)
    copy.delete(*["MEMORY.md"] * (not has_notes))
    world.sync(copy, shop)
    assert shop.notes() == {"a.md"} and "a.md" not in copy.notes()
    [hint] = copy.host.json("status")["attention"]
    assert hint["kind"] == "link" and "example.com/me/shop" in hint["message"]
    copy.host.run(*hint["fix"].split()[1:], "--yes")
    assert "a.md" in copy.notes() and not copy.host.attention()


def test_two_without_an_origin_meet_by_remotes_that_are_not_told_to_the_remote(world, shop):
    remotes = {"one": "git@example.com:acme/secret.git", "other": "git@example.org:acme/secret.git"}
    first = clone_with(shop.host, shop, "code/first", **remotes).fill("b.md")
    second = clone_with(world.host("workstation"), shop, **remotes).fill("c.md")
    world.sync(first, second)
    assert len(first.host.attention("link")) == len(second.host.attention("link")) == 1
    assert "acme/secret" not in world.everything_pushed()


def test_copies_of_a_template_with_origins_of_their_own_are_not_asked_about(world, shop):
    template = "git@example.com:me/template.git"
    for name in ("acme", "globex"):
        origin = f"git@example.com:{name}/app.git"
        clone_with(shop.host, shop, f"code/{name}", origin=origin, template=template).fill("b.md")
    shop.host.sync()
    assert len(shop.host.projects()) == 3 and not shop.host.attention()


def test_namesakes_from_one_template_whose_only_remotes_differ_stay_apart(world, shop):
    other = clone_with(world.host("workstation"), shop, "shop", work="git@example.com:acme/x.git")
    world.sync(other.fill("acme.md"), shop)
    assert shop.notes() == {"a.md"} and other.notes() == {"acme.md"}


@pytest.mark.parametrize("how", [("set-url", "vendor"), ("add", "origin")])
def test_a_clone_whose_remote_now_names_another_repository_is_set_apart(shop, how):
    copy = clone_with(shop.host, shop, vendor=URL)
    shop.host.sync()
    git(copy.path, "remote", *how, "git@example.com:acme/app.git")
    copy.write("acme.md", "CUSTOMER.\n").host.sync()
    assert shop.notes() == {"a.md"}


def test_giving_the_origin_another_name_changes_nothing(shop):
    copy = clone_with(shop.host, shop, origin=URL)
    shop.host.sync()
    git(copy.path, "remote", "rename", "origin", "github")
    copy.write("b.md", "More.\n").host.sync()
    assert shop.notes() == {"a.md", "b.md"} and not shop.host.attention()


@pytest.fixture
def jj(world):
    program = shutil.which("jj") or shutil.which("jj", path=ROOT / ".cache/jujutsu/bin")
    if program is None:
        pytest.skip("it needs jj")

    def run(host, directory, *arguments):
        environment = host.environment | {"JJ_USER": "test", "JJ_EMAIL": "test@example.com"}
        subprocess.run([program, *arguments], cwd=directory, env=environment, check=True)

    return run


def as_jujutsu(jj, host, source, name, origin=None):
    path = host.home / name
    jj(host, host.home, "git", "init", "--no-colocate", path)
    git(path / ".jj/repo/store/git", "fetch", "-q", source.path, "main:main")
    if origin:
        jj(host, path, "git", "remote", "add", "origin", origin)
    assert not (path / ".git").exists()
    return Checkout(host, path).open()


@pytest.mark.parametrize(("name", "origin"), [("webshop", URL), ("shop", None)])
def test_a_jj_checkout_is_the_same_project(world, shop, jj, name, origin):
    copy = as_jujutsu(jj, world.host("workstation"), shop, name, origin).fill("b.md")
    world.sync(copy, shop)
    assert shop.notes() == copy.notes() == {"a.md", "b.md"} and not copy.host.attention()


def test_so_are_its_subdirectories_and_workspaces_and_patterns_cover_them(world, shop, jj):
    host = world.host("workstation")
    copy = as_jujutsu(jj, host, shop, "webshop", URL)
    jj(host, copy.path, "workspace", "add", "../second")
    (copy.path / "src").mkdir()
    others = [Checkout(host, path).open() for path in (copy.path / "src", host.home / "second")]
    host.sync()
    assert [other.notes() for other in others] == [{"a.md"}, {"a.md"}]
    host.set_patterns(local_only=["example.com/me"])
    for other in others:
        other.write(f"{other.path.name}.md", "PRIVATE.\n").host.sync()
    assert "PRIVATE" not in world.everything_pushed()


def test_a_home_that_jj_tracks_does_not_make_one_project_of_all_below(world, shop, jj):
    host = world.host("workstation")
    as_jujutsu(jj, host, shop, ".", "git@example.com:me/dotfiles.git")
    one, other = (host.checkout(n, repository=False).open().fill(f"{n}.md") for n in ("a", "b"))
    host.sync()
    assert (one.notes(), other.notes()) == ({"a.md"}, {"b.md"})
