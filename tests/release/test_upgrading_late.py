"""Two machines that ran release 0.2.0, of which one is upgraded long after the other."""

import pytest

from support.release import OldHost
from support.remotes import SHOP, Repository
from support.world import INDEX, Checkout, git, index_of, traces

pytestmark = pytest.mark.ci

DB = "The database is on port 5433.\nIts nickname is swordfish.\n"
FORMS = pytest.mark.parametrize("how", [["--note", "db.md"], ["--keep-notes"]])


@pytest.fixture
def shops(world, either_remote, release_0_2):
    a = OldHost(world, "laptop", release_0_2).checkout("code/shop", SHOP).open()
    b = OldHost(world, "workstation", release_0_2).checkout("src/shop", SHOP, clone=a).open()
    a.write("db.md", DB).write("keys.md", "The door code is marlin.\n")
    a.write("deploys.md", "Deploys go out on Tuesday.\n\nTell the team first.\n")
    a.write(INDEX, index_of("db.md", "keys.md", "deploys.md")).host.sync()
    b.host.sync()
    world.skip(60)
    return a, b


def upgraded(checkout):
    return Checkout(checkout.host.upgraded(), checkout.path)


def forget(checkout, *how):
    if how == ("--keep-notes",):
        checkout.host.run("rm", "db.md", "--project", "shop")
    checkout.host.run("forget", "shop", *how, "--yes", check=False)


def assert_all_is_well(world, a, b, *erased):
    assert a.files() == b.files() and len(a.host.projects()) == len(b.host.projects()) == 1
    left = traces(a.host, b.host) + world.readable()
    assert not [word for word in erased if word in left]
    for one in (a, b):
        assert one.host.run("status", "--check").text.startswith("✓ 1 project")


def test_the_older_machine_records_pushes_nothing_and_asks_for_the_upgrade(world, shops):
    a, b = upgraded(shops[0]), shops[1]
    a.host.sync()
    assert "workstation has an older memsync" in a.host.attention("machine")[0].message
    pushed = git(world.remote, "for-each-ref")

    b.write("late.md", "Written meanwhile.\n")
    assert "Upgrade memsync" in b.host.run("sync", check=False).text
    assert "Upgrade memsync" in b.host.run("status").text
    assert b.host.json("log", "late.md") and git(world.remote, "for-each-ref") == pushed

    b = upgraded(b)
    world.sync(b, a)
    assert a.read("late.md") == "Written meanwhile.\n"
    assert_all_is_well(world, a, b)


@FORMS
def test_its_edits_outlive_what_was_forgotten_since_and_bring_none_of_it_back(world, shops, how):
    a, b = upgraded(shops[0]), shops[1]
    forget(a, *how)
    b.write("deploys.md", "Deploys go out on Thursday.\n\nTell the team first.\n").delete("keys.md")
    b.host.run("sync", check=False)

    b = upgraded(b)
    world.sync(b, a)
    assert a.notes() == {"deploys.md"} and "Thursday" in a.read("deploys.md")
    assert "Tuesday" not in a.read("deploys.md")
    assert_all_is_well(world, a, b, "swordfish")


@FORMS
@pytest.mark.parametrize("erases_too", [False, True])
def test_an_erasure_that_it_never_pushed_reaches_the_others(world, shops, how, erases_too):
    a, b = upgraded(shops[0]), shops[1]
    a.write("early.md", "Written after the first upgrade.\n").host.sync()
    if erases_too:
        forget(a, "--note", "keys.md")
    forget(b.write("late.md", "Written before the second.\n"), *how)

    b = upgraded(b)
    world.sync(b, a, b)
    assert a.notes() - {"keys.md"} == {"deploys.md", "early.md", "late.md"}
    assert_all_is_well(world, a, b, "swordfish", *(["marlin"] if erases_too else []))


@FORMS
def test_an_erasure_whose_heir_never_arrived_is_finished_without_it(world, shops, how):
    if world.key:
        pytest.skip("a push to an encrypted remote arrives whole")
    a, b = shops
    b.write("offline.md", "Written offline.\n")
    hook = world.remote / "hooks/update"
    hook.parent.mkdir()
    (old,) = git(world.remote, "for-each-ref", "--format=%(refname)", "refs/heads/projects").split()
    hook.write_text(f"#!/bin/sh\ncase $1 in {old}) ;; */projects/*) exit 1;; esac\n")
    hook.chmod(0o700)
    forget(a, *how)
    hook.unlink()

    b = upgraded(b)
    b.host.sync()
    assert "Written offline" in world.history_pushed()
    a = upgraded(a)
    world.sync(a, b)
    assert a.notes() == {"keys.md", "deploys.md", "offline.md"}
    assert_all_is_well(world, a, b, "swordfish")


def test_two_erasures_that_never_met_both_hold(world, shops):
    a, b = shops
    with world.outage():
        forget(a, "--note", "db.md")
    forget(b, "--note", "keys.md")
    a, b = upgraded(a), upgraded(b)
    world.sync(a, b, a)
    assert a.notes() == {"deploys.md"}
    assert_all_is_well(world, a, b, "swordfish", "marlin")


@pytest.mark.parametrize("erases_too", [False, True])
def test_a_move_that_it_missed_takes_its_edits_along(world, shops, erases_too):
    a, b = shops
    acme = Repository(world, "acme")
    for one in shops:
        one.host.run("remote", "add", "acme", acme.url, "--for", "~/none", "--yes")
    a.host.run("home", "shop", "acme", "--yes")
    if erases_too:
        forget(a, "--note", "db.md")
    a = upgraded(a)
    a.host.sync()

    b = upgraded(b.write("offline.md", "Written offline.\n"))
    world.sync(b, a, b)
    assert a.read("offline.md") == "Written offline.\n" and b.home().remote == "acme"
    assert ("swordfish" in acme.everything()) != erases_too
    assert "offline" not in world.readable() and a.files() == b.files()
    assert b.host.run("status", "--check").text.startswith("✓ 1 project")


def test_a_rename_and_a_move_of_the_old_release_are_followed_by_an_erasure(world, shops):
    a, b = shops
    a.write("pw.md", "---\nname: pw\ndescription: the code is tuna\n---\n")
    a.host.run("mv", "pw", "codes", "--project", "shop")
    a.host.run("mv", "codes", "--everywhere", "--project", "shop", "--yes")
    a, b = upgraded(a), upgraded(b)
    a.host.run("forget", "everywhere", "--note", "codes", "--yes")
    b.host.sync()
    assert "is tuna" not in traces(a.host, b.host) + world.readable()


def test_its_erasure_does_not_undo_a_cut_that_was_made_since(world, shops):
    a, b = upgraded(shops[0]), shops[1]
    a.write("db.md", "The password is in the vault.\n").delete("deploys.md")
    a.host.run("forget", "shop", "--keep-notes", "--yes")
    b.write("late.md", "Written meanwhile.\n")
    forget(b, "--note", "keys.md")

    b = upgraded(b)
    world.sync(b, a, b)

    assert a.notes() == {"db.md", "late.md"}
    assert_all_is_well(world, a, b, "swordfish", "marlin", "tuesday")


def test_its_erasure_follows_a_move_that_was_made_since(world, shops):
    acme = Repository(world, "acme")
    for one in shops:
        one.host.run("remote", "add", "acme", acme.url, "--for", "~/none", "--yes")
    a, b = upgraded(shops[0]), shops[1]
    a.host.run("home", "shop", "acme", "--yes")
    forget(b, "--note", "db.md")
    b.write("late.md", "Written meanwhile.\n")

    b = upgraded(b)
    world.sync(b, a, b)

    assert a.read("late.md") and "meanwhile" in acme.everything()
    assert "tuesday" not in world.readable() and "swordfish" not in acme.everything()
    assert_all_is_well(world, a, b, "swordfish")
