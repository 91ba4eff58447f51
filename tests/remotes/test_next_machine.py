"""The command that ``remote add`` prints for the next machine."""

import shlex

import pytest

from support.world import git


@pytest.mark.ci
@pytest.mark.parametrize("home", ["laptop", "symlink"])
def test_a_directory_in_the_home_means_the_same_there(world, home):
    laptop, desk = world.host("laptop"), world.host("desk")
    (world.directory / "symlink").symlink_to(laptop.home)
    acme, pattern = world.directory / "acme.git", world.directory / home / "acme"
    added = laptop.run("remote", "add", "acme", acme, "--for", pattern, "--yes")
    desk.checkout("acme/tools").fill("secret-plan.md")
    desk.run(*shlex.split(added.text.splitlines()[-1])[1:], "--yes")
    assert "secret-plan" not in world.everything_pushed()
    assert "secret-plan" in git(acme, "log", "-p", "--all")
