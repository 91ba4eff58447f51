"""Moving a project from one remote to another."""

import shutil

import pytest

from memsync.sync.cycle import fetch_only
from support.fixing import follow_fix, in_a_shell, needs
from support.marks import in_ci
from support.remotes import API, QUIETLY, Repository, add_acme, homes
from support.world import git


@pytest.fixture
def copy(world, person, laptop, workstation, api, acme):
    """The project is on default and on both machines. Only the laptop has the remote acme."""
    laptop.sync()
    api.write("deploy.md", "Acme deploys on Monday.\n")
    checkout = workstation.checkout("src/api", API).open()
    world.sync(laptop, workstation)
    add_acme(person, laptop, acme, pattern="~/none")
    return checkout


def test_it_asks_takes_the_history_and_erases_the_old_copy(person, laptop, api, copy, acme, own):
    said = person.run(laptop, "home", "api", "acme", code=1)
    assert f"api (1 note) will be uploaded to {acme.url}" in said and "to itself" in said
    assert "deploys" not in acme.everything()
    said = person.run(laptop, "home", "api", "acme", "--yes")
    assert "memsync home api default" in said and "still has a copy" not in said
    assert "Friday" in acme.everything() and "Monday" in acme.everything()
    assert "deploys" not in own.everything() and acme.url not in own.everything()
    assert api.read("deploy.md") == "Acme deploys on Monday.\n"
    assert len(person.json(laptop, "log", "deploy.md", "--project", "api")) == 2
    assert person.run(laptop, "status", "--check").startswith("✓ 1 project")


def test_a_machine_that_lacks_the_remote_loses_nothing(person, laptop, api, copy, acme, own):
    copy.write("offline.md", "Written before it heard.\n")
    person.run(laptop, "home", "api", "acme", "--yes")
    copy.host.sync()
    copy.write("after.md", "Written after it heard.\n")
    copy.host.sync()
    assert copy.notes() == {"deploy.md", "offline.md", "after.md"}
    assert "Written after" in copy.history() and "it heard" not in own.everything()
    (need,) = needs(copy.host)
    in_a_shell(copy.host, need["fix"].replace("URL", acme.url))
    laptop.sync()
    assert api.files() == copy.files() and len(api.notes()) == 3
    assert needs(copy.host) == [] and "it heard" not in own.everything()


def test_a_machine_that_has_the_remote_follows_by_itself(person, laptop, api, copy, acme, own):
    add_acme(person, copy.host, acme, pattern="~/none")
    person.run(laptop, "home", "api", "acme", "--yes")
    copy.write("new.md", "From the workstation.\n").host.sync()
    laptop.sync()
    assert "new.md" in api.notes() and "From the workstation" not in own.everything()
    assert homes(person, copy.host) == {"api": "acme"} and needs(copy.host) == []


def test_remote_add_moves_what_its_patterns_cover(world, person, laptop, api, shop, acme, own):
    laptop.sync()
    assert "api (1 note), moves from default" in add_acme(person, laptop, acme, "--dry-run")
    assert "Moved api from default; it is erased there" in add_acme(person, laptop, acme)
    assert homes(person, laptop) == {"api": "acme", "shop": "default"}
    assert "Friday" in acme.everything() and "Friday" not in own.everything()


def test_a_copy_that_was_kept_can_be_erased_later(person, laptop, copy, own):
    said = person.run(laptop, "home", "api", "acme", "--yes", "--keep-copy")
    copy.host.sync()
    assert "Monday" in own.everything() and needs(laptop) == []
    in_a_shell(laptop, said.partition("To erase that: ")[2].splitlines()[0] + " --yes")
    copy.host.sync()
    assert "Monday" not in own.everything() and copy.notes() == {"deploy.md"}


def test_the_old_copy_stays_until_the_new_remote_has_it(person, laptop, copy, acme, own):
    shutil.move(acme.path, away := acme.path.with_name("away"))
    assert "finished at the next sync" in person.run(laptop, "home", "api", "acme", "--yes", code=1)
    copy.host.sync()
    assert "Monday" in own.everything()
    shutil.move(away, acme.path)
    laptop.sync()
    assert "Monday" in acme.everything() and "Monday" not in own.everything()


def test_moving_back_brings_the_other_machine_back(person, laptop, api, copy, acme):
    person.run(laptop, "home", "api", "acme", "--yes")
    copy.host.sync()
    copy.write("meanwhile.md", "Kept meanwhile.\n")
    person.run(laptop, "home", "api", "default", "--yes")
    copy.host.sync()
    laptop.sync()
    assert api.files() == copy.files() and "meanwhile.md" in api.notes()
    assert needs(copy.host) == [] and "deploys" not in acme.everything()


def test_the_users_choice_outranks_a_pattern(person, laptop, api, acme, own):
    add_acme(person, laptop, acme)
    person.run(laptop, "home", "api", "default", "--yes")
    assert homes(person, laptop) == {"api": "default"} and needs(laptop) == []


def test_a_customers_laptop_is_not_told_where_it_went(world, person, laptop, api, acme, own):
    add_acme(person, laptop, acme)
    theirs = world.host("theirs", remote=False).checkout("api", API).open()
    person.run(theirs.host, "init", acme.url, *QUIETLY)
    person.run(laptop, "home", "api", "default", "--yes")
    theirs.write("late.md", "After the end.\n").host.sync()
    assert theirs.notes() == {"deploy.md", "late.md"}
    assert not [
        word for word in ("Friday", "the end", "default", own.url) if word in acme.everything()
    ]
    assert follow_fix(theirs.host, "home").endswith("To keep it so:")


@pytest.mark.parametrize("keep_notes", [False, True])
def test_forget_reaches_a_machine_that_only_has_the_old_remote(
    laptop, person, api, copy, acme, own, keep_notes
):
    person.run(laptop, "home", "api", "acme", "--yes", "--keep-copy")
    copy.host.sync()
    person.run(laptop, "forget", "api", "--yes", *["--keep-notes"] * keep_notes)
    for host in (copy.host, laptop, copy.host):
        host.sync()
    assert copy.notes() == api.notes() == ({"deploy.md"} if keep_notes else set())
    assert "deploys" not in own.everything() and "Friday" not in acme.everything()
    assert ("Monday" in acme.everything()) == keep_notes and needs(laptop) == []
    assert "Friday" not in git(copy.host.paths.store, "cat-file", "--batch-all-objects", "--batch")


def test_a_lost_registry_sends_nothing_back(person, laptop, api, copy, acme, own):
    person.run(laptop, "home", "api", "acme", "--yes")
    for host in (laptop, copy.host):
        host.sync()
        shutil.rmtree(host.paths.data)
        host.sync()
        host.sync()
    assert "deploys" not in own.everything() and copy.notes() == {"deploy.md"}
    assert homes(person, laptop) == {"api": "acme"}


def test_a_remote_that_a_project_has_left_cannot_draw_it_back(world, person, laptop, api, acme):
    add_acme(person, laptop, acme)
    theirs = world.host("theirs", remote=False).checkout("api", API).open()
    person.run(theirs.host, "init", acme.url, *QUIETLY)
    person.run(laptop, "home", "api", "default", "--yes")
    theirs.host.sync()
    person.run(theirs.host, "home", "api", "default", "--yes")  # which is acme to that machine

    api.write("later.md", "After the contract.\n").host.look()
    fetch_only(laptop.machine(), "acme")
    world.sync(laptop, laptop)
    assert "After the contract" not in acme.everything()
    assert "another machine moved it" in needs(laptop)[0]["message"]


@pytest.mark.parametrize("how", ["moved on", "forgotten"])
def test_a_clone_that_waits_for_a_named_remote_never_falls_to_default(
    world, person, laptop, workstation, api, acme, own, how
):
    theirs = world.host("theirs")
    theirs.paths.settings.write_text("machine: theirs\n")
    theirs.checkout("api", API).open()
    add_acme(person, laptop, acme, pattern="~/work")
    add_acme(person, theirs, acme)
    workstation.checkout("src/api", API).open().write("a.md", "Acme is moving.\n").host.sync()
    if how == "forgotten":
        person.run(theirs, "forget", "api", "--yes")
    else:
        globex = Repository(world, "globex")
        person.run(theirs, "remote", "add", "globex", globex.url, "--for", "~/none", "--yes")
        person.run(theirs, "home", "api", "globex", "--yes")
    world.sync(laptop, laptop, workstation)
    assert "Acme is moving" not in own.everything()
    (need,) = needs(workstation)
    assert "has lived on a named remote" in need["message"]
    in_a_shell(workstation, need["fix"] + " --yes")
    assert "Acme is moving" in own.everything() and needs(workstation) == []


def test_a_clone_that_waited_follows_its_project_to_default(
    world, person, laptop, workstation, api, acme
):
    add_acme(person, laptop, acme)
    copy = workstation.checkout("src/api", API).open().write("a.md", "Acme is moving.\n")
    workstation.sync()
    person.run(laptop, "home", "api", "default", "--yes")
    world.sync(laptop, workstation, laptop)
    assert api.files() == copy.files() and len(api.notes()) == 2 and needs(workstation) == []


def test_a_clone_need_not_wait_for_a_project_that_its_remote_no_longer_has(
    world, person, laptop, workstation, api, acme
):
    add_acme(person, laptop, acme, pattern="~/work")
    add_acme(person, workstation, acme, pattern="~/none")
    person.run(workstation, "forget", "api", "--yes")  # the laptop still says that it lives there
    workstation.checkout("src/api", API).open().write("a.md", "Acme is back.\n").host.sync()
    (need,) = needs(workstation)
    in_a_shell(workstation, need["fix"] + " --yes")
    assert "Acme is back" in acme.everything() and needs(workstation) == []


def test_a_pattern_sends_no_clone_to_the_remote_that_its_project_left(
    world, person, laptop, workstation, api, acme
):
    workstation.set_patterns(local_only='["~/src"]')
    for host in (laptop, workstation):
        add_acme(person, host, acme)
    copy = workstation.checkout("src/api", API).open().write("a.md", "Acme is moving.\n")
    workstation.sync()
    person.run(laptop, "home", "api", "default", "--yes")
    world.sync(laptop, workstation)
    settings = workstation.paths.settings
    settings.write_text(settings.read_text().replace("~/src", "~/none"))
    workstation.sync()
    assert "Acme is moving" not in acme.everything()
    (need,) = needs(workstation)
    assert "was moved" in need["message"]
    person.run(workstation, "home", copy.path, "default", "--yes")
    world.sync(workstation, laptop)
    assert api.files() == copy.files() and len(api.notes()) == 2 and needs(workstation) == []


@pytest.mark.parametrize("erased", [["--note", "login"], *in_ci(["--keep-notes"])])
@pytest.mark.parametrize("is_kept", [False, True])
def test_an_offline_edit_survives_if_the_new_remote_answers_before_the_old_one(
    world, person, laptop, api, copy, acme, own, erased, is_kept
):
    world.sync(api.write("login.md", "The nickname is swordfish.\n"), copy)
    add_acme(person, copy.host, acme, pattern="~/none")
    if is_kept:
        person.run(copy.host, "home", "api", "here")
    person.run(laptop, "forget", "api", *erased, "--yes")
    person.run(laptop, "home", "api", "acme", "--yes")
    copy.write("offline.md", "Acme is hiring.\n").host.look()
    assert fetch_only(copy.host.machine(), "acme") is None
    world.sync(copy, laptop, copy)
    assert copy.read("offline.md") == "Acme is hiring.\n" and "hiring" in copy.history()
    assert ("offline.md" in api.notes()) != is_kept
    assert "hiring" not in world.everything_pushed()


@pytest.mark.parametrize("erased", [["--note", "login"], *in_ci(["--keep-notes"])])
@pytest.mark.parametrize("has_the_remote", [True, False])
def test_a_machine_that_missed_an_erasure_and_then_a_move_erases_and_follows(
    world, person, laptop, api, copy, acme, own, erased, has_the_remote
):
    world.sync(api.write("login.md", "The nickname is swordfish.\n"), copy)
    world.sync(api.write("login.md", "The password is in the vault.\n"), copy)
    if has_the_remote:
        add_acme(person, copy.host, acme, pattern="~/none")
    person.run(laptop, "forget", "api", *erased, "--yes")
    person.run(laptop, "home", "api", "acme", "--yes")
    copy.write("offline.md", "Acme is hiring.\n")
    world.sync(copy, laptop, copy)
    assert "swordfish" not in git(
        copy.host.paths.store, "cat-file", "--batch-all-objects", "--batch"
    )
    assert "Acme is hiring" in copy.history()
    if not has_the_remote:
        add_acme(person, copy.host, acme, pattern="~/none")
    world.sync(copy, laptop, copy)
    assert api.files() == copy.files() and {"deploy.md", "offline.md"} <= api.notes()
    assert ("login.md" in api.notes()) == (erased == ["--keep-notes"])
    assert "Acme" not in own.everything() and "swordfish" not in acme.everything()
    assert needs(copy.host) == []


@pytest.mark.parametrize("erased", [["--note", "login"], *in_ci(["--keep-notes"])])
@pytest.mark.parametrize("has_the_remote", [True, False])
def test_a_machine_that_missed_a_move_and_an_erasure_sends_nothing_to_the_old_remote(
    world, person, laptop, api, copy, acme, own, erased, has_the_remote
):
    api.write("login.md", "The nickname is swordfish.\n")
    world.sync(laptop, copy)
    if has_the_remote:
        add_acme(person, copy.host, acme, pattern="~/none")
    person.run(laptop, "home", "api", "acme", "--yes")
    person.run(laptop, "forget", "api", *erased, "--yes")
    world.sync(copy, laptop, copy)
    copy.write("later.md", "Acme is hiring.\n")
    world.sync(copy, laptop, copy)
    assert "Acme" not in own.everything()
    assert {"deploy.md", "later.md"} <= copy.notes()
    is_asked = any(need["kind"] == "home" for need in needs(copy.host))
    assert ("later.md" in api.notes()) != is_asked
