import pytest

from support.release import OldHost
from support.world import git

pytestmark = pytest.mark.ci

ORIGIN = "git@example.com:me/shop.git"


@pytest.mark.parametrize("is_deleted", [False, True])
def test_a_machine_that_the_release_moved_onto_a_copy_is_healed(world, release, is_deleted):
    old = OldHost(world, "laptop", release)
    shop = old.checkout("shop", ORIGIN).open().fill("a.md")
    old.sync()
    name = git(world.remote, "branch", "--list", "projects/*")
    earlier = git(world.remote, "rev-parse", name)
    shop.write("a.md", "Corrected.\n").write("b.md", "New.\n")
    old.sync()
    git(world.remote, "branch", f"{name}-backup", earlier)
    old.sync()
    shop.write("c.md", "Written on the copy.\n")
    old.sync()
    assert "Written on the copy" in git(world.remote, "log", "-p", f"{name}-backup")
    if is_deleted:
        git(world.remote, "branch", "-D", f"{name}-backup")

    laptop = old.upgraded()
    other = world.host("workstation").checkout("shop", ORIGIN, clone=shop).open()
    world.sync(laptop, other)
    assert shop.files() == other.files() and shop.notes() == {"a.md", "b.md", "c.md"}
    assert shop.read("a.md") == "Corrected.\n"
    assert laptop.run("status", "--check").text.startswith("✓ 1 project")
