"""What stays on a machine goes on doing so, whatever happens to it or to its neighbours."""

import os
import shutil

import pytest

from support.world import eventually, git

pytestmark = pytest.mark.ci

SHOP, BLOG = "git@example.com:acme/shop.git", "git@example.com:me/blog.git"
PRIVATE = "The customer's plans.\n"


@pytest.fixture
def laptop(world):
    return world.host("laptop")


def has_leaked(world):
    return PRIVATE.strip() in world.everything_pushed()


def two_clones(laptop):
    work = laptop.checkout("work/shop", SHOP).open().fill("a.md")
    code = laptop.checkout("code/shop", SHOP, clone=work).open()
    laptop.sync()
    return work, code


def private_and_shared(world, setting):
    """Two projects of one origin: that of ~/work was never pushed, and that of ~/code syncs."""
    laptop = world.host("laptop", remote=False)
    work = laptop.checkout("work/shop", SHOP).open().write("plans.md", PRIVATE)
    laptop.sync()
    laptop.set_patterns(**{setting: ["~/work"]})
    theirs = world.host("workstation").checkout("src/shop", SHOP, clone=work).fill("a.md")
    world.sync(theirs, laptop.connect())
    code = laptop.checkout("code/shop", SHOP, clone=work).open()
    laptop.sync()
    assert code.notes() == {"a.md"}
    return work, code, theirs


@pytest.mark.parametrize("setting", ["local_only", "exclude"])
@pytest.mark.parametrize("meanwhile", ["home here", "a pattern", "a lost registry"])
def test_a_private_project_is_not_joined_to_one_that_stays_for_a_while(world, setting, meanwhile):
    work, code, theirs = private_and_shared(world, setting)
    laptop, settings = work.host, work.host.paths.settings.read_text()
    if meanwhile == "home here":
        laptop.run("home", code.path, "here")
        laptop.run("home", code.path, "default", "--yes")
    elif meanwhile == "a pattern":
        laptop.set_patterns(local_only=["~/code", *["~/work"] * (setting == "local_only")])
        laptop.sync()
        laptop.paths.settings.write_text(settings)
    else:
        laptop.paths.registry.unlink()
    laptop.sync()
    assert not has_leaked(world) and code.notes() == {"a.md"}

    theirs.forget()
    laptop.sync()
    assert work.read("plans.md") == PRIVATE
    assert PRIVATE.strip() in git(laptop.paths.store, "log", "-p", "--all")


def test_going_from_local_only_to_exclude_uploads_nothing(world, laptop):
    work, _ = two_clones(laptop)
    laptop.set_patterns(local_only=["~/work"])
    work.write("plans.md", PRIVATE)
    laptop.sync()
    laptop.set_patterns(local_only=[], exclude=["~/work"])
    laptop.sync()
    assert not has_leaked(world) and laptop.attention("home")


def test_a_new_clone_does_not_release_what_exclude_held_back(world, laptop):
    work = laptop.checkout("work/shop", SHOP).open().fill("a.md")
    laptop.sync()
    work.write("plans.md", PRIVATE)
    laptop.look()
    laptop.set_patterns(exclude=["~/work"])
    laptop.checkout("code/shop", SHOP, clone=work).open()
    laptop.sync()
    assert not has_leaked(world)


def test_an_excluded_history_stays_when_the_registry_is_lost(world):
    laptop = world.host("laptop", remote=False)
    laptop.checkout("work/shop", SHOP).open().write("plans.md", PRIVATE)
    laptop.sync()
    laptop.set_patterns(exclude=["~/work"])
    laptop.paths.registry.unlink()
    laptop.connect().sync()
    assert not has_leaked(world)


@pytest.mark.parametrize("who", ["this machine", "another"])
def test_keeping_notes_does_not_release_those_of_a_checkout_that_split_off(world, laptop, who):
    work, code = two_clones(laptop)
    theirs = world.host("workstation").checkout("src/shop", SHOP, clone=work).open()
    world.sync(theirs, laptop)
    laptop.set_patterns(local_only=["~/work"])
    work.write("plans.md", PRIVATE)
    laptop.sync()
    git(work.path, "remote", "set-url", "origin", "git@example.com:acme/other.git")
    laptop.sync()
    assert work.project().branch != code.project().branch

    (code if who == "this machine" else theirs).forget(keep_notes=True)
    laptop.sync()
    assert not has_leaked(world) and laptop.attention("home")


@pytest.mark.parametrize("then", ["forget", "move"])
def test_home_here_outlives_a_lost_data_directory_after(world, laptop, then):
    shop = laptop.checkout("code/shop", SHOP).fill("a.md")
    laptop.run("sync")
    laptop.run("home", "shop", "here")
    if then == "forget":
        shop.forget()
    else:
        old, shop = shop, shop.move("code/moved")
        old.folder.parent.rename(shop.folder.parent)
    shutil.rmtree(laptop.paths.data)
    shop.write("plans.md", PRIVATE)
    laptop.sync()
    assert not has_leaked(world)


def test_status_asks_when_another_machine_links_a_project_to_one_that_stays(world, laptop):
    laptop.checkout("code/shop", SHOP).fill("a.md")
    blog = laptop.checkout("code/blog", BLOG).fill("b.md")
    theirs = world.host("workstation").checkout("src/blog", BLOG, clone=blog).open()
    world.sync(laptop, theirs)
    laptop.run("home", "shop", "here")
    theirs.host.run("link", "shop", theirs.path, "--yes")
    blog.write("new.md", "It used to sync.\n")
    laptop.sync()

    status = laptop.run("status", "--check", check=False)
    assert status.returncode == 1 and "✓" not in status.text and "joined with" in status.text
    laptop.run("home", blog.path, "default", "--yes")
    assert "It used to sync" in world.everything_pushed()
    laptop.run("status", "--check")


def test_a_running_service_pushes_a_project_that_is_let_go(world, laptop):
    shop = laptop.checkout("code/shop", SHOP).fill("a.md")
    laptop.sync()
    laptop.run("home", "shop", "here")
    shop.write("plans.md", PRIVATE)
    laptop.start()
    laptop.run("home", "shop", "default", "--yes")
    eventually(lambda: has_leaked(world))


def test_a_pattern_covers_a_checkout_that_is_linked_into_its_directory(world, laptop):
    laptop.set_patterns(local_only=["~/work"])
    shop = laptop.checkout("disk/shop", SHOP).open().write("plans.md", PRIVATE)
    (laptop.home / "work").mkdir()
    (laptop.home / "work/shop").symlink_to(shop.path)
    laptop.sync()
    assert not has_leaked(world)


def test_a_pattern_covers_a_clone_of_a_covered_checkout(world, laptop):
    laptop.set_patterns(local_only=["example.com/acme"])
    shop = laptop.checkout("code/shop", SHOP)
    laptop.checkout("code/try", "../shop", clone=shop).write("plans.md", PRIVATE)
    laptop.sync()
    assert not has_leaked(world)


@pytest.mark.skipif(not shutil.which("ssh"), reason="ssh is not installed")
def test_a_pattern_covers_an_alias_that_an_included_ssh_config_gets_later(world):
    laptop = world.host("laptop", remote=False)
    laptop.set_patterns(local_only=["example.com/acme"])
    included = laptop.home / ".ssh/more"
    included.parent.mkdir()
    included.touch()
    (laptop.home / ".ssh/config").write_text(f"Include {included}\n")
    laptop.checkout("code/shop", "ex:acme/shop").write("plans.md", PRIVATE)
    laptop.sync()
    included.write_text("Host ex\n  HostName example.com\n")
    laptop.connect().sync()
    assert not has_leaked(world)


@pytest.mark.skipif(os.getuid() != 0, reason="only root can give a directory away")
def test_a_checkout_whose_drive_is_not_mounted_stays_here(world, laptop):
    laptop.set_patterns(local_only=["example.com/acme"])
    shop = laptop.checkout("drive", repository=False).open().write("plans.md", PRIVATE)
    os.chown(shop.path, 65534, 65534)
    laptop.sync()
    assert not has_leaked(world) and laptop.attention("home")
