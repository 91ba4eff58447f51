"""The command that ``remote add`` prints for the next machine."""

import shlex

from support.world import git


def test_a_directory_in_the_home_means_the_same_there(world):
    laptop, desk = world.host("laptop"), world.host("desk")
    acme = world.directory / "acme.git"
    added = laptop.run("remote", "add", "acme", acme, "--for", laptop.home / "acme", "--yes")
    desk.checkout("acme/tools").fill("secret-plan.md")
    desk.run(*shlex.split(added.text.splitlines()[-1])[1:], "--yes")
    assert "secret-plan" not in world.everything_pushed()
    assert "secret-plan" in git(acme, "log", "-p", "--all")
