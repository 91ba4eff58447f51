"""A boundary that is drawn on one machine holds on all, and what cannot be decided stays here."""

import json
import re
import shlex
import shutil
from pathlib import Path

import pytest

import memsync
from support.remotes import API, QUIETLY, SHOP, Repository, add_acme
from support.world import INDEX, Checkout, git, traces

PRIVATE = "Acme deploys on Friday."
LIBRARY = "git@example.com:me/library.git"
BILLING = "git@git.acme.example:acme/billing.git"


@pytest.fixture
def laptop(world):
    laptop = world.host("laptop")
    laptop.checkout("code/shop", SHOP).open().write("stock.md", "My shop sells tea.\n")
    laptop.sync()
    return laptop


@pytest.fixture
def workstation(world):
    return world.host("workstation")


@pytest.fixture
def acme(world, person, laptop):
    acme = Repository(world, "acme")
    add_acme(person, laptop, acme)
    return acme


def write_private(checkout):
    return checkout.open().write("deploy.md", f"{PRIVATE}\n")


def question(person, host):
    """After a sync: the one question about a home. The private note has not left."""
    host.sync()
    assert PRIVATE not in host.world.everything_pushed()
    assert "✓" not in person.run(host, "status", "--check", code=1)
    (need,) = (one for one in person.json(host, "status")["attention"] if one["kind"] == "home")
    return need


def follow(person, host, fix):
    person.run(host, *shlex.split(fix)[1:], "--yes")
    host.sync()


@pytest.mark.parametrize("origin", [BILLING, "https://GIT.acme.example/other-team/billing"])
def test_a_customers_new_project_stays_on_a_machine_that_lacks_their_remote(
    person, workstation, acme, origin
):
    write_private(workstation.checkout("src/billing", origin))

    assert "memsync remote add acme URL" in question(person, workstation)["fix"]

    add_acme(person, workstation, acme)
    assert PRIVATE in acme.everything() and PRIVATE not in workstation.world.everything_pushed()
    assert workstation.attention("home") == []


@pytest.mark.parametrize(
    ("setting", "pattern", "place", "origin"),
    [
        ("local_only", "git.acme.example", "src/billing", BILLING),
        ("exclude", "*.acme.example", "src/billing", BILLING),
        ("local_only", "example.com/me/client-*", "src/a", "git@example.com:me/client-a.git"),
        ("local_only", "*-private", "src/diary", "git@example.com:me/diary-private.git"),
        ("local_only", "~/private", "private/diary", "git@example.com:me/diary.git"),
    ],
)
def test_what_one_machine_keeps_back_is_asked_about_on_the_other(
    world, person, laptop, workstation, setting, pattern, place, origin
):
    laptop.set_patterns(**{setting: [pattern]})
    laptop.sync()
    checkout = write_private(workstation.checkout(place, origin))

    assert "laptop" in question(person, workstation)["message"]
    assert not re.search("acme|client-|private", world.everything_pushed())

    follow(person, workstation, f"memsync home {checkout.path.name} default")
    assert PRIVATE in world.everything_pushed() and workstation.attention("home") == []


def test_a_clone_of_what_another_machine_keeps_back_by_its_path_is_asked_about(
    person, laptop, workstation
):
    laptop.set_patterns(local_only=["~/private"])
    diary = laptop.checkout("private/diary", "git@example.com:me/diary.git").open().fill("a.md")
    laptop.sync()
    write_private(workstation.checkout("src/diary", "https://example.com/me/diary", clone=diary))
    question(person, workstation)


def test_a_pattern_of_origins_stops_a_project_that_syncs_from_another_machine(
    person, laptop, workstation
):
    billing = workstation.checkout("src/billing", BILLING).open().fill("a.md")
    workstation.sync()
    laptop.set_patterns(local_only=["git.acme.example/ac*"])
    laptop.sync()
    write_private(billing)
    question(person, workstation)


def test_a_question_outlasts_the_other_machines_pattern_and_the_registry(
    person, laptop, workstation
):
    laptop.set_patterns(local_only=["git.acme.example"])
    laptop.sync()
    write_private(workstation.checkout("src/billing", BILLING))
    question(person, workstation)

    laptop.set_patterns(local_only=[])
    laptop.sync()
    question(person, workstation)
    workstation.paths.registry.unlink()

    assert "default" not in question(person, workstation)["fix"]


@pytest.mark.parametrize("how", ["init", "settings"])
def test_another_machines_named_remote_is_refused_as_the_default(
    world, person, laptop, workstation, acme, how
):
    write_private(laptop.checkout("work/api", API)).host.sync()
    workstation.sync()
    if how == "init":
        said = person.run(workstation, "init", acme.url, *QUIETLY, code=1)
    else:
        said = person.run(workstation.configure(remote=acme.url), "sync", code=1)
    workstation.connect().sync()

    assert "laptop calls acme" in said
    assert "sells tea" not in acme.everything() and PRIVATE not in world.everything_pushed()


def test_a_second_remove_drops_the_patterns_on_every_machine(
    world, person, laptop, workstation, acme
):
    person.run(laptop, "remote", "remove", "acme", "--yes")
    assert "git.acme.example" in person.run(laptop, "remote", "list")

    person.run(laptop, "remote", "remove", "acme", "--yes")

    laptop.sync()
    write_private(workstation.checkout("src/billing", BILLING)).host.sync()
    assert PRIVATE in world.everything_pushed()


def test_a_fork_of_the_customers_repository_is_asked_about(person, workstation, acme):
    fork = write_private(workstation.checkout("src/api", "git@example.com:me/api.git"))
    git(fork.path, "remote", "add", "upstream", API)
    question(person, workstation)


@pytest.mark.parametrize("pattern", ["git.acme.example", "*.acme.example"])
def test_a_project_that_syncs_stops_when_it_gets_an_origin_that_another_machine_keeps_back(
    person, laptop, workstation, pattern
):
    laptop.set_patterns(local_only=[pattern])
    laptop.sync()
    game = workstation.checkout("src/game", "git@example.com:me/game.git").open().fill("a.md")
    workstation.sync()
    git(game.path, "remote", "set-url", "origin", BILLING)
    write_private(game)
    question(person, workstation)


def test_the_users_own_new_projects_go_on_syncing_unasked(world, workstation, acme):
    workstation.checkout("src/game", "git@example.com:me/game.git").write("a.md", "My game.\n")
    workstation.sync()
    assert "My game." in world.everything_pushed() and workstation.attention() == []


def test_an_owner_with_a_project_that_was_moved_away_is_asked_about(
    person, laptop, workstation, acme
):
    laptop.checkout("code/api", "git@example.com:me/api.git").open().fill("a.md")
    laptop.sync()
    person.run(laptop, "home", "api", "acme", "--yes")
    write_private(workstation.checkout("src/billing", "git@example.com:me/billing.git"))
    assert question(person, workstation)["fix"] == "memsync home billing default"


def test_with_one_remote_and_no_patterns_nothing_is_asked(world, person, laptop, workstation):
    person.run(laptop, "home", "shop", "here")
    laptop.sync()
    write_private(workstation.checkout("src/billing", BILLING))
    workstation.checkout("notes", repository=False).open().write("a.md", "No origin.\n")
    Checkout(workstation, "/workspaces/diary").open().write("b.md", "From a container.\n")
    workstation.sync()
    assert all(text in world.everything_pushed() for text in (PRIVATE, "No origin", "container"))
    assert workstation.attention("home") == []


@pytest.mark.parametrize("how", ["command", "by hand"])
def test_a_removed_remotes_patterns_go_on_holding_back(world, person, laptop, acme, how):
    if how == "command":
        person.run(laptop, "remote", "remove", "acme", "--yes")
    else:
        laptop.configure(remotes=())
    write_private(laptop.checkout("work/billing", BILLING))

    assert "removed remote acme" in question(person, laptop)["message"]

    follow(person, laptop, "memsync home billing default")
    assert PRIVATE in world.everything_pushed()


def test_a_throwaway_machine_fails_while_a_project_waits_for_an_answer(person, workstation, acme):
    write_private(workstation.configure(throwaway=True).checkout("src/billing", BILLING))
    assert "billing stays on this machine" in person.run(workstation, "sync", code=1)


@pytest.mark.parametrize("how", [[], ["--note", "deploy"]])
def test_an_edit_does_not_release_a_forgotten_note_from_a_backup(world, person, laptop, how):
    shop, backup = Checkout(laptop, laptop.home / "code/shop"), world.directory / "backup"
    write_private(shop).host.sync()
    shutil.copytree(shop.folder, backup)
    person.run(laptop, "forget", "shop", *how, "--yes")
    shutil.copytree(backup, shop.folder, dirs_exist_ok=True)
    laptop.sync()

    shop.write("deploy.md", f"{PRIVATE}\nOne more line.\n").host.sync()
    assert PRIVATE not in world.everything_pushed() and laptop.attention("other_notes")

    shop.delete("deploy.md")
    laptop.sync()
    shop.write("deploy.md", "A new note of that name.\n").host.sync()
    assert "A new note" in world.everything_pushed()


def test_init_names_the_remotes_that_a_new_machine_lacks(world, person, acme):
    new = world.host("new", remote=False)
    assert "laptop has the remote acme" in person.run(new, "init", world.url, *QUIETLY)


def claim_from_acme(world, acme, library):
    container = world.host("container", remote=False).configure(remote=acme.url)
    clone = container.checkout("library", LIBRARY, clone=library)
    clone.write("theirs.md", "From Acme's side.\n").host.sync()


def test_a_remote_cannot_claim_a_checkout(world, person, laptop, acme):
    library = laptop.checkout("code/library", LIBRARY).open()
    claim_from_acme(world, acme, library)

    laptop.sync()

    assert library.read("theirs.md") is None and laptop.attention("link")
    write_private(library)
    need = question(person, laptop)
    assert PRIVATE not in acme.everything()
    follow(person, laptop, need["fix"])
    assert PRIVATE in acme.everything() and library.read("theirs.md")
    second = laptop.checkout("code/library-2", LIBRARY, clone=library).open()
    laptop.sync()
    assert second.files() == library.files()


def test_nor_one_whose_project_has_a_home(world, laptop, acme):
    library = laptop.checkout("code/library", LIBRARY).open().fill("a.md")
    laptop.sync()
    claim_from_acme(world, acme, library)
    laptop.sync()

    write_private(library).host.sync()

    assert PRIVATE in world.everything_pushed() and PRIVATE not in acme.everything()


@pytest.mark.parametrize("synced_before", [False, True])
def test_a_containers_folder_stays_where_any_pattern_keeps_notes_back(
    world, person, laptop, synced_before
):
    diary = Checkout(laptop, "/workspaces/diary").open()
    if synced_before:
        diary.fill("a.md").host.sync()
    laptop.set_patterns(local_only=["~/private"])
    write_private(diary)

    follow(person, laptop, question(person, laptop)["fix"])

    assert PRIVATE in world.everything_pushed() and laptop.attention("home") == []


def test_a_folder_that_all_checkouts_share_stays_and_each_new_pattern_asks_again(
    world, person, laptop
):
    folder = laptop.home / "memory"
    folder.mkdir()
    (laptop.paths.client / "settings.json").write_text(
        json.dumps({"autoMemoryDirectory": "~/memory"})
    )
    (folder / "a.md").write_text("For all.\n")
    laptop.set_patterns(exclude=["~/scratch"])
    follow(person, laptop, question(person, laptop)["fix"])
    assert "For all." in world.everything_pushed()

    laptop.set_patterns(local_only=["~/private"])
    (folder / "deploy.md").write_text(PRIVATE)

    assert "all-projects" in question(person, laptop)["message"]


@pytest.mark.parametrize("setting", ["local_only", "exclude"])
@pytest.mark.parametrize("is_seen_at_once", [True, False])
def test_an_edit_does_not_release_a_note_that_a_covered_checkout_left_behind(
    world, person, laptop, setting, is_seen_at_once
):
    laptop.set_patterns(**{setting: ["git.acme.example"]})
    old = write_private(laptop.checkout("code/app", API))
    index = "# Acme's roadmap\n- [Deploy](deploy.md) — Acme's calendar\n"
    old.write(INDEX, index).host.sync()
    shutil.rmtree(old.path)
    own = laptop.checkout("code/app", "git@example.com:me/app.git")
    if is_seen_at_once:
        laptop.sync()

    own.write("deploy.md", f"{PRIVATE}\nOne more line.\n").write("own.md", "My own.\n")
    own.write(INDEX, f"{index}- [Own](own.md) — my line\n")
    laptop.sync()
    own.write("later.md", "Mine too.\n").write(INDEX, f"{own.read(INDEX)}- [Later](later.md)\n")
    (own.folder / "deploy.md").rename(own.folder / "release.md")
    laptop.sync()
    laptop.paths.registry.unlink()
    own.write("release.md", f"{PRIVATE}\nA third version.\n")
    laptop.sync()

    pushed = world.everything_pushed()
    assert "Acme" not in pushed and "[Later]" in pushed and "Mine too." in pushed
    assert "roadmap" in own.read(INDEX) and "third" in own.read("release.md")
    (need,) = laptop.attention("other_notes")
    person.run(laptop, *shlex.split(need.fix)[1:])
    laptop.sync()
    assert "A third version." in world.everything_pushed()


def test_a_synced_checkout_stays_while_its_remotes_cannot_be_read(world, person, laptop):
    laptop.set_patterns(local_only=["git.acme.example"])
    shop = Checkout(laptop, laptop.home / "code/shop")
    config = shop.path / ".git/config"
    before = config.read_text()
    config.write_text(f'{before}[remote "acme"]\nurl = {API}\n[broken\n')
    write_private(shop)

    assert "cannot be read" in question(person, laptop)["message"]

    config.write_text(before)
    laptop.sync()
    assert PRIVATE in world.everything_pushed() and laptop.attention("home") == []


def test_an_answer_about_that_lapses_once_they_can(person, laptop):
    laptop.set_patterns(local_only=["git.acme.example"])
    shop = Checkout(laptop, laptop.home / "code/shop")
    config = shop.path / ".git/config"
    before = config.read_text()
    config.write_text("[broken\n")
    follow(person, laptop, question(person, laptop)["fix"])
    config.write_text(before)
    laptop.sync()

    config.write_text("[broken again\n")
    write_private(shop)

    question(person, laptop)


@pytest.fixture
def clone_of_starter(world, laptop, workstation):
    starter = Checkout(laptop, laptop.home / "code/shop")
    clone = workstation.checkout("src/site", SHOP, clone=starter).open()
    world.sync(workstation, laptop)
    assert clone.read("stock.md")
    return clone


def test_a_clone_that_changes_owner_is_named_once(person, workstation, clone_of_starter):
    git(clone_of_starter.path, "remote", "set-url", "origin", BILLING)
    workstation.sync()

    assert "memsync unlink" in person.run(workstation, "status")
    workstation.sync()
    assert person.run(workstation, "status", "--check").startswith("✓")


@pytest.mark.parametrize("wary", ["laptop", "workstation"])
def test_a_clone_that_changes_owner_is_asked_about_where_anything_is_kept_apart(
    world, person, laptop, workstation, clone_of_starter, wary
):
    {"laptop": laptop, "workstation": workstation}[wary].set_patterns(local_only=["~/private"])
    world.sync(laptop, workstation)
    git(clone_of_starter.path, "remote", "set-url", "origin", BILLING)
    write_private(clone_of_starter)

    assert "another owner" in question(person, workstation)["message"]
    person.run(workstation, "unlink", clone_of_starter.path, "--yes")
    question(person, workstation)
    laptop.sync()
    assert "git.acme" not in traces(laptop)


def test_a_repository_that_was_only_transferred_goes_on_once_it_is_linked(
    world, person, laptop, workstation, clone_of_starter
):
    workstation.set_patterns(local_only=["~/private"])
    git(clone_of_starter.path, "remote", "set-url", "origin", "git@example.com:my-company/shop")
    clone_of_starter.write("new.md", "Since the transfer.\n").host.sync()

    follow(person, workstation, workstation.attention("link")[0].fix)

    assert "Since the transfer." in world.everything_pushed() and clone_of_starter.read("stock.md")
    assert workstation.attention("home") == []


def test_one_module_writes_homes():
    files = Path(memsync.__file__).parent.rglob("*.py")
    writers = {f.name for f in files if re.search(r"\.put_home\(|\(brings=", f.read_text())}
    assert writers == {"stored_homes.py"}
