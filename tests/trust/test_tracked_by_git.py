"""A folder that some git repository tracks is that repository's to move."""

import shutil

import pytest

from support.fixing import needs
from support.world import git


def commit_all(repository, *patterns):
    git(repository, "add", "--", *patterns or ["."])
    git(repository, "commit", "-qm", "Notes")


@pytest.mark.ci
@pytest.mark.parametrize("where", ["home", "client", "folder"])
def test_switching_to_an_older_branch_rolls_no_other_machine_back(world, where):
    shop, copy = world.pair("a.md")
    host = shop.host
    repository = {"home": host.home, "client": host.paths.client, "folder": shop.folder}[where]
    git(repository, "init", "-q", "-b", "main")
    commit_all(repository, f"{shop.folder}/*.md")
    git(repository, "branch", "old")
    copy.write("a.md", "Corrected.\n").write("b.md", "New.\n")
    shop.write("a.md", "Corrected.\n").write("b.md", "New.\n")
    commit_all(repository, f"{shop.folder}/*.md")
    world.sync(shop, copy)

    git(repository, "switch", "-q", "old")
    world.sync(shop, copy)
    assert copy.notes() == {"a.md", "b.md"} and copy.read("a.md") == "Corrected.\n"
    assert shop.notes() == {"a.md"} and needs(host, "tracked_by_checkout")

    git(repository, "rm", "-rq", "--cached", ".")
    world.sync(shop, copy)
    assert shop.files() == copy.files() and copy.notes() == {"a.md", "b.md"}
    assert needs(host) == []


def test_a_repository_that_tracks_only_other_files_changes_nothing(world):
    shop, copy = world.pair("a.md")
    (shop.host.paths.client / "settings.json").write_text("{}")
    git(shop.host.paths.client, "init", "-q")
    commit_all(shop.host.paths.client, "settings.json")
    shop.write("b.md", "New.\n")
    world.sync(shop, copy)
    assert copy.notes() == {"a.md", "b.md"}


def test_a_folder_that_is_linked_into_dotfiles_leaves_both_clones_clean(world):
    shop, copy = world.pair("a.md")
    ours, theirs = shop.host.home / "dotfiles", copy.host.home / "dotfiles"
    shutil.copytree(shop.folder, ours / "shop")
    git(ours, "init", "-q")
    commit_all(ours)
    git(copy.host.home, "clone", "-q", ours, theirs)
    for checkout, clone in ((shop, ours), (copy, theirs)):
        shutil.rmtree(checkout.folder)
        checkout.folder.symlink_to(clone / "shop")
    world.sync(shop, copy)
    assert git(ours, "status", "--porcelain") == git(theirs, "status", "--porcelain") == ""

    shop.write("b.md", "New.\n")
    world.sync(shop, copy)
    commit_all(ours)
    git(theirs, "pull", "-q")
    world.sync(shop, copy)
    assert copy.notes() == {"a.md", "b.md"}
    assert git(ours, "status", "--porcelain") == git(theirs, "status", "--porcelain") == ""


def test_a_switch_to_a_branch_without_the_notes_deletes_them_nowhere_else(world):
    shop, copy = world.pair("a.md", "b.md", "c.md")
    repository = shop.host.paths.client
    git(repository, "init", "-q", "-b", "main")
    git(repository, "commit", "-q", "--allow-empty", "-m", "Start")
    git(repository, "branch", "old")
    commit_all(repository, shop.folder / "a.md", shop.folder / "b.md")
    git(repository, "switch", "-q", "old")
    world.sync(shop, copy)
    assert shop.notes() == {"c.md"} and copy.notes() == {"a.md", "b.md", "c.md"}


@pytest.mark.ci
def test_a_bare_dotfiles_repository_counts_too(world):
    shop, copy = world.pair("a.md")
    home = shop.host.home
    git(home, "init", "-q", "--bare", ".dotfiles")
    dotfiles = (f"--git-dir={home}/.dotfiles", f"--work-tree={home}")
    shop.write("b.md", "New.\n")
    world.sync(shop, copy)
    git(home, *dotfiles, "add", shop.folder / "a.md")
    shop.delete("b.md")
    world.sync(shop, copy)
    assert copy.notes() == {"a.md", "b.md"} and needs(shop.host, "tracked_by_checkout")
