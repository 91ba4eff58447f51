"""Every address is checked before its first push, however it was set, and daily after that."""

import contextlib
import os

import pytest

from memsync.remote import checks, keys
from memsync.sync.cycle import Cycle
from memsync.units import DAY
from support.git_http import git_http
from support.remotes import QUIETLY, Repository
from support.world import git

NOTE = "My shop sells tea."


@pytest.fixture
def server(world):
    with git_http(world.directory, password=os.urandom(8).hex()) as server:
        world.url = server.url(world.remote, server.server.password)
        yield server


def refusal(person, host):
    error = host.sync(may_fail=True).error
    assert "✓" not in (status := person.run(host, "status", "--check", code=1))
    assert error.message in status
    return error


@pytest.mark.ci
def test_a_remote_that_has_become_public_gets_nothing_more(world, person, server, shop):
    laptop, password = shop.host, server.server.password
    laptop.sync()
    server.change_password(None)
    world.skip(DAY)
    shop.write("later.md", "Written later.\n")

    assert "Anyone can read" in refusal(person, laptop).message
    with contextlib.closing(Cycle(laptop.machine())) as only_fetching:
        only_fetching.run(push=False)
    assert only_fetching.error and "Written later" not in world.everything_pushed()

    server.change_password(password)
    laptop.sync()
    assert "Written later" in world.everything_pushed()


def test_an_idle_machine_notices_too(world, person, server, shop):
    shop.host.sync()
    server.change_password(None)
    world.skip(DAY)
    assert "Anyone can read" in refusal(person, shop.host).message


@pytest.mark.ci
def test_a_public_address_in_the_settings_needs_consent(world, person, server, shop):
    server.change_password(None)

    assert "Anyone can read" in refusal(person, shop.host).message
    assert world.everything_pushed() == ""

    person.run(shop.host, "init", "--allow-public", *QUIETLY)
    world.skip(DAY)
    shop.host.sync()
    assert NOTE in world.everything_pushed()


def test_a_public_remote_is_checked_again_once_it_is_not_encrypted(world, person, server, shop):
    server.change_password(None)
    person.run(shop.host, "init", "--encrypt", *QUIETLY)
    for branch in git(world.remote, "for-each-ref", "--format=%(refname)").split():
        git(world.remote, "update-ref", "-d", branch)
    shop.host.configure(encrypt=False)

    assert "Anyone can read" in refusal(person, shop.host).message
    assert NOTE not in world.everything_pushed()


def test_an_address_in_the_settings_that_holds_other_work_is_refused(world, person, shop):
    (shop.path / "main.py").write_text("print()\n")
    git(shop.path, "add", ".")
    git(shop.commit().path, "push", world.remote, "main")

    assert "holds other work" in refusal(person, shop.host).message
    assert NOTE not in world.everything_pushed()


@pytest.mark.ci
def test_a_check_that_cannot_be_made_stops_only_an_address_that_never_passed(
    world, person, server, shop, monkeypatch
):
    monkeypatch.setattr(checks, "is_public", lambda transport: None)
    assert refusal(person, shop.host).fix == "memsync init"
    assert "could not check" in person.run(shop.host, "init", *QUIETLY)

    world.skip(2 * DAY)
    shop.write("later.md", "Written later.\n").host.sync()

    assert "Written later" in world.everything_pushed()


@pytest.mark.parametrize("how", ["init", "init in it", "remote add", "settings"])
def test_a_new_checkouts_own_origin_is_refused(world, person, shop, how):
    empty, laptop = Repository(world, "new"), shop.host
    new = laptop.checkout("elsewhere/new" if how == "init in it" else "code/new", empty.url)
    if how == "settings":
        said = refusal(person, laptop.configure(remote=empty.url)).message
    elif how == "remote add":
        said = person.run(laptop, "remote", "add", "new", empty.url, "--for", "~", "--yes", code=1)
    else:
        said = laptop.run("init", empty.url, *QUIETLY, cwd=new.path, check=False).text
    assert "is a git remote of the checkout" in said and empty.everything() == ""


def test_a_clone_of_the_remote_that_is_only_for_reading_stops_nothing(world, shop):
    shop.host.sync()
    git(shop.path.parent, "clone", "-q", "--branch", "memsync", world.remote, "memory")
    world.skip(DAY)
    shop.write("later.md", "Written later.\n").host.sync()
    assert "Written later" in world.everything_pushed()


@pytest.mark.ci
@pytest.mark.parametrize("was_encrypted", [False, True])
def test_a_push_sees_that_the_remote_was_left(world, person, was_encrypted):
    world.key = keys.generate() if was_encrypted else None
    one, other = world.pair("a.md")
    with contextlib.closing(Cycle(other.host.machine())) as service:
        service.run()
        person.run(one.host, "init", Repository(world, "new").url, "--encrypt", *QUIETLY)
        left = git(world.remote, "for-each-ref")
        other.write("b.md", "Written a moment later.\n").host.look()

        service.run(fetch=False)

    assert service.error.kind == "left" and git(world.remote, "for-each-ref") == left
