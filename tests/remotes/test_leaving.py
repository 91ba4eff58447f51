"""A remote that gets another address."""

import pytest

from memsync.remote import keys
from support.fixing import in_a_shell, needs
from support.remotes import API, QUIETLY, SHOP, Repository, add_acme, homes

pytestmark = pytest.mark.ci


@pytest.fixture
def new(world):
    return Repository(world, "new")


@pytest.mark.parametrize("is_encrypted", [False, True])
def test_the_others_stop_and_are_told_what_to_run(world, person, own, new, is_encrypted):
    world.key = keys.generate() if is_encrypted else None
    shop, copy = world.pair("a.md")
    assert "Left word" in person.run(shop.host, "init", new.url, *QUIETLY)
    before = own.tips()
    assert copy.write("b.md", "Too late for the old one.\n").host.sync(may_fail=True).error
    assert own.tips() == before and new.url not in own.everything()
    (need,) = needs(copy.host)
    assert need["message"].startswith("laptop has moved to another remote")
    assert (
        "✓" not in person.run(copy.host, "status")
        and person.verdict(copy.host)["fix"] == need["fix"]
    )
    follow = need["fix"].replace("NEW_REMOTE", new.url).split()[1:]
    if is_encrypted:
        follow += ["--key-file", shop.host.paths.key]
    said = person.run(copy.host, *follow, *QUIETLY)
    assert "Left word" not in said and "not been told" not in said
    shop.host.sync()
    assert shop.files() == copy.files() and own.tips() == before and needs(copy.host) == []


def test_without_a_yes_no_word_is_left(world, person, laptop, own, new):
    laptop.sync()
    said = person.run(laptop, "init", new.url, "--no-service", "--no-hooks")
    assert "have not been told" in said and "left.json" not in own.everything()


def test_going_back_undoes_it(world, person, own, new):
    shop, copy = world.pair("a.md")
    person.run(shop.host, "init", new.url, *QUIETLY)
    copy.write("b.md", "Meanwhile.\n").host.sync(may_fail=True)
    assert "Add --yes" in person.run(shop.host, "init", own.url, code=1)
    assert "takes that back" in person.run(shop.host, "init", own.url, *QUIETLY)
    world.sync(copy, shop)
    assert "b.md" in shop.notes() and needs(copy.host) == needs(shop.host) == []


def test_another_way_to_the_same_repository_leaves_no_word(world, person, own):
    shop, copy = world.pair("a.md")
    said = person.run(shop.host, "init", f"file://{own.url}", *QUIETLY)
    assert "word" not in said and "former remote" not in said
    world.sync(copy.write("b.md", "Still here.\n"), shop)
    assert "b.md" in shop.notes()


def test_what_only_the_old_remote_has_comes_along(world, person, laptop, workstation, shop, new):
    laptop.sync()
    workstation.checkout("api", API).open().write("a.md", "From a dead machine.\n").host.sync()
    assert "api (1 note)" in person.run(laptop, "init", new.url, *QUIETLY)
    assert "dead machine" in new.everything()


def test_an_old_remote_that_is_gone_does_not_stop_the_move(person, laptop, shop, own, new):
    laptop.sync()
    own.path.rename(own.path.with_name("away"))
    assert "have not been told" in person.run(laptop, "init", new.url, *QUIETLY)
    assert "tea" in new.everything()


def test_turning_encryption_on_and_going_back(world, person, own, new):
    shop, copy = world.pair("a.md")
    said = person.run(shop.host, "init", new.url, "--encrypt", *QUIETLY)
    assert "unencrypted" in said and f"rm -rf {own.url}" in said
    remotes = {one["name"]: one["remotes"] for one in person.json(shop.host, "machines")}
    assert remotes == {"laptop": ["default"], "workstation": []}
    (key := world.directory / "key.txt").write_text(person.run(shop.host, "key", "export"))
    copy.write("b.md", "Never in plain text.\n").host.sync(may_fail=True)
    person.run(copy.host, "init", new.url, "--key-file", key, *QUIETLY)
    shop.host.sync()
    assert "b.md" in shop.notes() and "plain text" not in own.everything() + new.everything()
    assert all(one["remotes"] == ["default"] for one in person.json(shop.host, "machines"))
    assert "as plain text again" in person.run(shop.host, "init", own.url, *QUIETLY)
    assert "Never in plain text" in own.everything()


def test_an_old_address_that_was_emptied_stays_encrypted(world, person, laptop, shop, own, new):
    laptop.sync()
    person.run(laptop, "init", new.url, "--encrypt", *QUIETLY)
    own.path.rename(own.path.with_name("away"))
    empty = Repository(world, "remote")
    assert "encrypted" in person.run(laptop, "init", empty.url, *QUIETLY)
    assert "sells tea" not in empty.everything()


def test_a_named_remote_moves_likewise(world, person, laptop, workstation, api, acme, new):
    copy = workstation.checkout("src/api", API).open()
    workstation.checkout("src/shop", SHOP).open().fill("a.md")
    for host in (laptop, workstation):
        add_acme(person, host, acme)
    assert "Left word" in person.run(laptop, "remote", "add", "acme", new.url, "--yes")
    assert list(copy.write("b.md", "Later.\n").host.sync(may_fail=True).errors) == ["acme"]
    (need,) = needs(workstation)
    in_a_shell(workstation, need["fix"].replace("NEW_REMOTE", new.url) + " --yes")
    laptop.sync()
    assert "b.md" in api.notes() and homes(person, laptop)["api"] == "acme"
