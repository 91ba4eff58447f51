"""Named remotes: each gets its own projects, and learns nothing of the rest."""

import shutil

import pytest

from memsync.config.settings import load_settings
from memsync.errors import MemsyncError
from memsync.system import lock
from support.fixing import follow_fix, in_a_shell, needs
from support.remotes import API, QUIETLY, SHOP, Repository, add_acme, homes
from support.world import eventually, git

pytestmark = pytest.mark.ci


def test_each_project_goes_to_its_own_remote_and_no_other(person, laptop, api, shop, acme, own):
    listed = add_acme(person, laptop, acme)
    assert "api (1 note)" in listed and "shop" not in listed
    assert homes(person, laptop) == {"api": "acme", "shop": "default"}
    assert "Friday" in acme.everything() and "tea" in own.everything()
    assert not [word for word in ("shop", "tea", own.url, "default") if word in acme.everything()]
    assert not [word for word in ("acme/api", "Friday", acme.url) if word in own.everything()]
    assert person.json(laptop, "remote", "list") == [
        {"name": "default", "url": own.url, "encrypted": False, "for": [], "projects": 1},
        {
            "name": "acme",
            "url": acme.url,
            "encrypted": False,
            "for": ["git.acme.example"],
            "projects": 1,
        },
    ]
    status = person.json(laptop, "status")
    assert [(one["name"], one["synced"]) for one in status["remotes"]] == [
        ("default", True),
        ("acme", True),
    ]
    assert status["remote"]["url"] == own.url
    assert person.run(laptop, "status", "--check").startswith(
        "✓ 2 projects, 2 notes, synced with 2"
    )


def test_a_dry_run_lists_what_leaves_and_arrives_and_changes_nothing(
    world, person, laptop, api, acme
):
    theirs = world.host("theirs", remote=False)
    theirs.checkout("billing", "git@git.acme.example:acme/billing.git").open().fill("a.md", "b.md")
    person.run(theirs, "init", acme.url, *QUIETLY)
    before = acme.tips(), laptop.paths.settings.read_text()
    leaving, _, arriving = add_acme(person, laptop, acme, "--dry-run").partition("To arrive from")
    assert "api (1 note)" in leaving and "billing (2 notes)" in arriving
    assert (acme.tips(), laptop.paths.settings.read_text()) == before
    assert not laptop.paths.store.exists()
    fresh = world.host("fresh", remote=False)
    assert "billing (2 notes)" in person.run(fresh, "init", acme.url, "--dry-run")


def test_it_asks_before_the_first_upload(person, laptop, api, acme):
    said = person.run(laptop, "remote", "add", "acme", acme.url, "--for", "~/work", code=1)
    assert "Add --yes" in said and acme.tips() == ""
    assert load_settings(laptop.paths.settings).remotes == ()


def test_a_machine_may_have_no_default(world, person, acme):
    host = world.host("laptop", remote=False)
    host.checkout("work/api", API).open().fill("a.md")
    host.checkout("code/shop", SHOP).open().fill("private.md")
    add_acme(person, host, acme)
    assert homes(person, host) == {"api": "acme", "shop": None}
    assert "private" not in acme.everything() and person.json(host, "status")["remote"] is None
    assert "(1 kept on this machine)" in person.run(host, "status", "--check")


def test_each_remote_has_its_own_key(world, person, laptop, workstation, api, shop, acme, own):
    assert "memsync key export acme" in add_acme(person, laptop, acme, "--encrypt")
    assert "Friday" not in acme.everything() and "tea" in own.everything()
    assert "memsync key export acme" in person.run(laptop, "key", "export", code=1)
    key = world.directory / "key.txt"
    key.write_text(person.run(laptop, "key", "export", "acme"))
    refusal = add_acme(person, workstation, acme, code=1)
    assert f"memsync remote add acme {acme.url} --for git.acme.example --key-file" in refusal
    copy = workstation.checkout("src/api", API).open()
    add_acme(person, workstation, acme, "--key-file", key)
    assert copy.files() == api.files()

    workstation.paths.key_of("acme").unlink()
    workstation.sync(may_fail=True)
    (need,) = needs(workstation, "remote")
    in_a_shell(workstation, need["fix"].replace("FILE", str(key)))
    assert needs(workstation) == []


def test_a_machine_that_lacks_the_remote_keeps_the_notes(
    person, laptop, workstation, api, acme, own
):
    add_acme(person, laptop, acme)
    copy = workstation.checkout("src/api", API).open().write("login.md", "Acme uses Okta.\n")
    workstation.sync()
    assert "Okta" not in own.everything() and "✓" not in person.run(workstation, "status")
    (need,) = needs(workstation, "home")
    assert need["fix"] == "memsync remote add acme URL --for git.acme.example/acme/api"
    in_a_shell(workstation, need["fix"].replace("URL", acme.url))
    laptop.sync()
    assert copy.notes() == api.notes() == {"deploy.md", "login.md"}
    assert "Okta" not in own.everything() and needs(workstation) == []


def test_machines_may_call_a_remote_by_different_names(person, laptop, workstation, api, acme, own):
    add_acme(person, laptop, acme)
    copy = workstation.checkout("src/api", API).open().write("login.md", "Acme uses Okta.\n")
    person.run(workstation, "remote", "add", "job", acme.url, "--for", "~/none", "--yes")
    assert homes(person, workstation) == {"api": "job"} and "deploy.md" in copy.notes()
    assert "Okta" in acme.everything() and "Okta" not in own.everything()


@pytest.mark.parametrize("how", ["upstream", "case", "two remotes"])
def test_what_a_pattern_only_might_cover_goes_nowhere_unasked(
    world, person, laptop, acme, own, how
):
    checkout = laptop.checkout("Work/tool", SHOP).open().write("a.md", "Undecided.\n")
    if how == "upstream":
        git(checkout.path, "remote", "add", "upstream", API)
    if how == "two remotes":
        globex = Repository(world, "globex")
        laptop.paths.settings.write_text(
            f"{laptop.paths.settings.read_text()}\nremotes:\n  globex:\n"
            f"    url: {globex.url}\n    for: example.com/me\n"
        )
    pattern = {"upstream": "git.acme.example", "case": "~/work", "two remotes": "~/Work"}[how]
    add_acme(person, laptop, acme, pattern=pattern)
    assert "Undecided" not in acme.everything() + own.everything()
    follow_fix(laptop, "home")
    assert "Undecided" in acme.everything() and "Undecided" not in own.everything()


def test_the_customers_personal_notes_and_paths_are_not_mine(world, person, laptop, acme):
    theirs = world.host("theirs", remote=False)
    for host in (theirs, laptop):
        host.paths.client.mkdir(exist_ok=True)
        (host.paths.client / "CLAUDE.md").write_text(f"Rules of {host.name}.\n")
        host.configure(user_memory=True)
    theirs.checkout("notes", repository=False).open().write("a.md", "Theirs.\n")
    person.run(theirs, "init", acme.url, *QUIETLY)
    add_acme(person, laptop, acme)
    mine = laptop.checkout("notes", repository=False).open().write("diary.md", "My diary.\n")
    laptop.sync()
    assert (laptop.paths.client / "CLAUDE.md").read_text() == "Rules of laptop.\n"
    assert mine.notes() == {"diary.md"}
    assert "diary" not in acme.everything() and "Rules of laptop" not in acme.everything()
    assert "only through default" in person.run(
        laptop, "home", "user-memory", "acme", "--yes", code=1
    )


def test_link_refuses_to_join_projects_of_two_remotes(person, laptop, api, shop, acme):
    add_acme(person, laptop, acme)
    assert "two remotes" in person.run(laptop, "link", "api", shop.path, "--yes", code=1)
    empty = laptop.checkout("work/new", "git@git.acme.example:acme/new.git")
    assert "two remotes" in person.run(laptop, "link", "shop", empty.path, "--yes", code=1)


def test_a_remote_that_is_down_stops_no_other(person, laptop, api, shop, acme, own):
    add_acme(person, laptop, acme)
    shutil.move(acme.path, acme.path.with_name("away"))
    shop.write("new.md", "Coffee too.\n")
    said = person.run(laptop, "sync", code=1)
    assert f"Synced with {own.url}" in said and "Remote acme:" in said
    assert "Coffee" in own.everything()
    assert [one["synced"] for one in person.json(laptop, "status")["remotes"]] == [True, False]
    assert person.run(laptop, "status").startswith("•")
    assert "remote acme" in person.run(laptop, "doctor", code=1)


def test_a_remote_that_hangs_delays_no_other_in_the_service(person, laptop, api, shop, acme, own):
    add_acme(person, laptop, acme)
    with lock.hold(laptop.paths.network_lock_of("acme")):
        laptop.start()
        api.write("later.md", "Waits its turn.\n")
        for word in ("Coffee", "Cocoa"):
            shop.write("new.md", f"{word} too.\n")
            eventually(lambda word=word: word in own.everything())
        assert "its turn" not in acme.everything()
    eventually(lambda: "its turn" in acme.everything())


def test_removing_a_remote_leaves_its_projects_here(person, laptop, api, acme, own):
    unused = laptop.checkout("work/web", "git@git.acme.example:acme/web.git").open()
    add_acme(person, laptop, acme)
    said = person.run(laptop, "remote", "remove", "acme", "--yes")
    api.write("after.md", "After the contract.\n")
    unused.write("a.md", "Also after the contract.\n")
    laptop.sync()
    assert homes(person, laptop) == {"api": None, "web": None}
    assert "contract" not in own.everything() + acme.everything()
    in_a_shell(laptop, said.rpartition("To add it again: ")[2].strip())
    assert homes(person, laptop) == {"api": "acme", "web": "acme"}
    assert "After the contract" in acme.everything()


@pytest.mark.parametrize("by_hand", [False, True])
def test_a_name_given_to_another_repository_takes_nothing_along(
    world, person, laptop, api, acme, by_hand
):
    add_acme(person, laptop, acme)
    globex, settings = Repository(world, "globex"), laptop.paths.settings
    if by_hand:
        settings.write_text(settings.read_text().replace(acme.url, globex.url))
    else:
        person.run(laptop, "remote", "remove", "acme", "--yes")
        assert "nothing to upload" in add_acme(person, laptop, globex, pattern="globex.example")
    laptop.sync()
    assert "Friday" not in globex.everything() and homes(person, laptop) == {"api": None}
    # It is known by its id, so it is found again under another name and address.
    shutil.move(acme.path, renamed := world.directory / "renamed.git")
    person.run(laptop, "remote", "remove", "acme", "--yes")
    person.run(laptop, "remote", "add", "back", renamed, "--for", "~/work", "--yes")
    assert homes(person, laptop) == {"api": "back"}


def test_one_repository_cannot_be_two_remotes(person, laptop, api, shop, own):
    laptop.sync()
    assert "already the remote default" in add_acme(person, laptop, own, code=1)
    arguments = ("remote", "add", "twin", f"file://{own.url}", "--for", "~/none", "--yes")
    assert "are one repository" in person.run(laptop, *arguments, code=1)
    follow_fix(laptop, "remote")


def test_a_forgotten_projects_checkout_does_not_fall_to_default(person, laptop, shop, acme, own):
    add_acme(person, laptop, acme)
    person.run(laptop, "home", "shop", "acme", "--yes")
    person.run(laptop, "forget", "shop", "--yes")
    shop.write("new.md", "A fresh start.\n")
    laptop.sync()
    assert "fresh start" in acme.everything() and "fresh start" not in own.everything()
    assert "tea" not in acme.everything() + own.everything()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["Acme", "r.git", "--for", "x"], "cannot name a remote"),
        (["here", "r.git", "--for", "x"], "cannot name a remote"),
        (["../x", "r.git", "--for", "x"], "cannot name a remote"),
        (["default", "r.git", "--for", "x"], "memsync init"),
        (["acme", "r.git"], "--for PATTERN"),
        (["acme", "r.git", "--for", ""], "An empty argument"),
    ],
)
def test_bad_arguments_change_nothing(person, laptop, arguments, words):
    before = laptop.paths.settings.read_text()
    assert words in person.run(laptop, "remote", "add", *arguments, "--yes", code=None)
    assert laptop.paths.settings.read_text() == before and not (laptop.home / "r.git").exists()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("remotes: [acme]", "each with `url:`"),
        ("remotes:\n  acme: x", "needs a `url:`"),
        ("remotes:\n  default: {url: x}", "name of a remote"),
        ("remotes:\n  acme: {url: x, fro: y}", "takes each of these once"),
        ("remotes:\n  acme: {url: x, encrypt: maybe}", "true or false"),
        ("remotes:\n  acme: {url: x}\n  acme: {url: y}", "a second time"),
    ],
)
def test_wrong_settings_name_their_line(tmp_path, text, words):
    (file := tmp_path / "config.yaml").write_text(text)
    with pytest.raises(MemsyncError, match="Line ") as raised:
        load_settings(file)
    assert words in raised.value.message


def test_the_rest_of_the_settings_stays_as_it_was_written(world, person, laptop, acme):
    globex, settings = Repository(world, "globex"), laptop.paths.settings
    block = f"remotes:\n  globex:\n    url: {globex.url}\n    for:\n      - ~/globex\n"
    settings.write_text(f"{block}# Mine.\nrecall: false\n")
    add_acme(person, laptop, acme, pattern='~/a "b": #c')
    assert "\n# Mine.\nrecall: false\n" in settings.read_text()
    found = {one.name: one.patterns for one in load_settings(settings).remotes}
    assert found == {"globex": ("~/globex",), "acme": ('~/a "b": #c',)}
