"""Only what memsync made is memsync's."""

import pytest

from support.world import git, refs_but_the_board

pytestmark = pytest.mark.ci

NAMES = ["{}-backup", "{}-2", "{}-202612261200", "projects/old-shop-{id}", "projects/backup"]
NAMES += [
    "projects/shop-202612261200",
    "projects/shop-fffe3c9a71b2",
    "retired/{id}",
    "retired/shop-{id}",
    "backup",
]


def corrected(world):
    shop, copy = world.pair("a.md")
    branch = shop.project().branch
    old = git(world.remote, "rev-parse", branch.ref)
    shop.write("a.md", "Corrected.\n").write("b.md", "New.\n")
    world.sync(shop, copy)
    return shop, copy, branch, old


@pytest.mark.parametrize("name", NAMES)
def test_a_copy_of_a_branch_on_the_remote_changes_nothing(world, name):
    shop, copy, branch, old = corrected(world)
    name = name.format(branch.name, id=branch.id)
    git(world.remote, "branch", name, old)
    late = world.host("server").checkout("shop", "git@example.com:me/shop.git", clone=shop).open()
    copy.write("c.md", "Later.\n")
    world.sync(shop, copy, late)

    for checkout in (shop, copy, late):
        assert checkout.notes() == {"a.md", "b.md", "c.md"}
        assert checkout.read("a.md") == "Corrected.\n"
        assert [project.branch for project in checkout.host.projects()] == [branch]
    assert git(world.remote, "rev-parse", name) == old
    assert late.host.run("status", "--check").text.startswith("✓ 1 project")


@pytest.mark.parametrize("name", ["backup", "{}-backup", "{}-202612261200"])
def test_a_branch_that_someone_makes_in_the_store_is_ignored(world, name):
    shop, copy, branch, old = corrected(world)
    git(shop.host.paths.store, "branch", name.format(branch.name), old)
    git(shop.host.paths.store, "tag", "before", old)
    (shop.host.paths.store / "refs/heads/.DS_Store").write_bytes(b"\0\0\0\1Bud1")
    shop.write("c.md", "Later.\n")
    world.sync(shop, copy)

    assert shop.files() == copy.files() and copy.notes() == {"a.md", "b.md", "c.md"}
    assert list(refs_but_the_board(world.remote)) == ["memsync", branch.name]
    assert shop.host.run("status", "--check").text.startswith("✓ 1 project")


@pytest.mark.parametrize("name", ["{}-backup", "{}-202612261200", "projects/shop-fffe3c9a71b2"])
def test_a_copy_does_not_bring_a_forgotten_project_back(world, name):
    shop, copy, branch, old = corrected(world)
    git(world.remote, "branch", name.format(branch.name), old)
    world.sync(shop, copy)
    shop.forget()
    world.sync(shop, copy)
    assert shop.notes() == copy.notes() == set()
    assert shop.host.projects() == copy.host.projects() == []
