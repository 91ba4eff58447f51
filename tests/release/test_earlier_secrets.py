"""Passwords that release 0.2.0 did not recognise, and so recorded."""

import os
import shlex

import pytest

from support.release import OldHost
from support.remotes import API, QUIETLY, SHOP, Repository
from support.world import Checkout, traces

pytestmark = pytest.mark.ci


@pytest.fixture
def password():
    return f"x{os.urandom(8).hex()}Q!"


@pytest.fixture
def shop(world, release_0_2, password):
    shop = OldHost(world, "laptop", release_0_2).checkout("code/shop", SHOP).open()
    return shop.write("db.md", f"DB_PASSWORD={password}\n").write("tea.md", "We sell tea.\n")


def upgraded(shop):
    return Checkout(shop.host.upgraded(), shop.path)


def named(person, host):
    return [one for one in person.json(host, "status")["attention"] if "secret" in one["kind"]]


@pytest.mark.parametrize("is_taken_out", [False, True])
def test_one_that_was_pushed_is_named_until_it_is_erased(
    world, person, shop, password, is_taken_out
):
    shop.host.sync()
    if is_taken_out:
        shop.write("db.md", "It is in the vault.\n").host.sync()
    laptop = upgraded(shop).host

    (need,) = named(person, laptop)

    assert "db.md" in need["message"] and "was pushed" in need["message"]
    assert password not in need["message"]
    person.run(laptop, *shlex.split(need["fix"])[1:], "--yes")
    assert password.lower() not in traces(laptop) + world.readable()
    assert person.run(laptop, "status", "--check").startswith("✓")


def test_a_new_machine_names_what_an_older_remote_has(world, person, shop):
    shop.host.sync()
    workstation = world.host("workstation")
    workstation.sync()
    assert named(person, workstation)

    person.run(workstation, "allow", "db")

    assert not named(person, workstation)


@pytest.mark.parametrize("answer", ["allow", "erase"])
def test_one_that_was_never_pushed_keeps_its_project_here(world, person, shop, password, answer):
    shop.host.configure(remote=None).sync()
    laptop = upgraded(shop).host

    person.run(laptop, "init", world.url, *QUIETLY)

    assert "We sell tea" not in world.everything_pushed()
    command = ["allow", "db"] if answer == "allow" else ["forget", "shop", "--note", "db", "--yes"]
    person.run(laptop, *command)
    laptop.sync()
    assert "We sell tea" in world.everything_pushed()
    assert (password in world.everything_pushed()) == (answer == "allow")


@pytest.mark.parametrize(
    "command", [("init", *QUIETLY), ("remote", "add", "acme", "--for", "shop")]
)
def test_one_that_was_pushed_goes_to_no_further_remote(world, person, shop, password, command):
    shop.host.sync()
    laptop, new = upgraded(shop).host, Repository(world, "new")

    said = person.run(laptop, *command, new.url, "--yes")

    assert "db.md" in said and password not in new.everything()


def test_a_named_remote_of_a_machine_that_is_not_upgraded_yet_is_a_boundary(world, person, shop):
    acme = Repository(world, "acme")
    shop.host.checkout("work/api", API).open().fill("a.md")
    shop.host.run("remote", "add", "acme", acme.url, "--for", "git.acme.example", "--yes")
    workstation = world.host("workstation")

    workstation.checkout("src/web", "git@git.acme.example:acme/web").write("a.md", "Acme's.\n")
    workstation.sync()

    assert workstation.attention("home") and "Acme's." not in world.everything_pushed()
