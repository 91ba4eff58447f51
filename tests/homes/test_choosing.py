"""Seeing a project's home, choosing it, and the little that a project sends outside it."""

import shlex
import shutil

import pytest

from memsync.sync.cycle import Cycle, Step
from support.world import Checkout, git

ACME, MINE = "git@example.com:acme/shop.git", "git@example.com:me/game.git"


@pytest.fixture
def laptop(world):
    return world.host("laptop")


@pytest.fixture
def shop(laptop):
    return laptop.checkout("code/shop", ACME).open().write("first.md", "The first.\n")


def is_synced(checkout):
    """Whether a note that is written now reaches the remote."""
    name = f"note{len(checkout.notes())}.md"
    checkout.write(name, f"The text of {name}.\n").host.sync()
    assert f"The text of {name}" in checkout.history()
    return f"The text of {name}" in checkout.host.world.everything_pushed()


def branches(world):
    return git(world.remote, "for-each-ref")


def test_home_here_stops_the_pushes_and_the_undo_that_it_prints_resumes_them(laptop, shop):
    assert is_synced(shop)
    text = laptop.run("home", "shop", "here").text
    assert "shop stays on this machine" in text and "until `memsync forget`" in text
    assert not is_synced(shop) and not laptop.attention("home")
    laptop.run(*shlex.split(text.partition("To change that back: memsync")[2]), "--yes")
    assert is_synced(shop)


def test_projects_gives_a_shared_reason_once(laptop, shop, person):
    for name in ("diary", "drafts"):
        laptop.checkout(f"code/{name}").open().fill(f"{name}.md").host.look()
        person.run(laptop, "home", name, "here")
    (line,) = (line for line in person.run(laptop, "projects").splitlines() if "because" in line)
    assert line.startswith("Each of ") and "diary" in line and "drafts" in line
    assert " stays on this machine, because you chose" in line


def test_home_asks_before_notes_leave_the_machine(world, laptop, shop):
    laptop.configure(new_projects="local_only").sync()
    done = laptop.run("home", "shop", "default", check=False)
    assert done.returncode and f"shop (1 note) will be uploaded to {world.url}" in done.text
    assert not is_synced(shop)
    assert laptop.json("home", "shop", "default", "--yes")["home"] == "default"
    assert "The first." in world.everything_pushed()


@pytest.mark.parametrize(
    ("place", "refusal"), [("default", "Take that pattern out"), ("work", "no remote called")]
)
def test_home_overrules_no_pattern_and_takes_no_unknown_remote(laptop, shop, place, refusal):
    laptop.set_patterns(local_only=["example.com/acme"])
    laptop.sync()
    done = laptop.run("home", "shop", place, "--yes", check=False)
    assert done.returncode and refusal in done.text
    assert not is_synced(shop)


@pytest.mark.parametrize(
    ("patterns", "home", "reason"),
    [([], "default", "pushed there"), (["~/code"], None, '"~/code" covers ~/code/shop')],
)
def test_projects_where_and_home_show_one_home_and_reason(laptop, shop, patterns, home, reason):
    laptop.set_patterns(local_only=patterns)
    laptop.sync()
    answers = [
        *laptop.json("projects"),
        laptop.json("where", shop.path),
        laptop.json("home", "shop"),
    ]
    ((shown, why),) = {(answer["home"], answer["home_reason"]) for answer in answers}
    assert shown == home and reason in why
    assert answers[0]["local_only"] == (home is None)


def test_where_shows_no_home_for_a_directory_without_a_project(laptop, shop):
    laptop.sync()
    found = laptop.json("where", laptop.checkout("code/game", MINE).path)
    assert (found["project"], found["home"], found["home_reason"]) == (None, None, None)


def question(host):
    (item,) = [item for item in host.json("status")["attention"] if item["kind"] == "home"]
    return item


@pytest.mark.parametrize("answer", ["sync it", "keep it"])
def test_status_asks_about_an_orphan_until_either_command_that_it_prints_is_run(laptop, answer):
    laptop.set_patterns(local_only=["example.com/acme"])
    orphan = Checkout(laptop, laptop.home / "gone/old shop").open()
    assert not is_synced(orphan)
    item = question(laptop)
    command = item["fix"] if answer == "sync it" else item["message"].split("`")[1]
    laptop.run(*shlex.split(command)[1:], "--yes")
    assert is_synced(orphan) == (answer == "sync it") and not laptop.attention("home")


def test_status_asks_when_a_pattern_for_one_clone_stops_another_from_syncing(laptop, shop):
    laptop.checkout("private/shop", ACME, clone=shop).open()
    assert is_synced(shop)
    laptop.set_patterns(local_only=["~/private"])
    assert not is_synced(shop)
    item = question(laptop)
    assert "~/code/shop no longer syncs" in item["message"]
    laptop.run(*shlex.split(item["fix"])[1:])
    assert not is_synced(shop) and not laptop.attention("home")


def lose_data(checkout):
    shutil.rmtree(checkout.host.paths.data)


def lose_registry(checkout):
    checkout.host.paths.registry.unlink()


def forget(checkout):
    checkout.host.sync()
    checkout.forget()


def forget_but_keep_notes(checkout):
    checkout.host.sync()
    checkout.forget(keep_notes=True)


@pytest.mark.parametrize("event", [lose_data, lose_registry, forget, forget_but_keep_notes])
@pytest.mark.parametrize("was_pushed", [False, True])
def test_home_here_outlives_lost_data_and_a_forget(laptop, shop, event, was_pushed):
    laptop.sync() if was_pushed else laptop.look()
    laptop.run("home", "shop", "here")
    event(shop)
    assert not is_synced(shop) and not laptop.attention("home")


@pytest.mark.parametrize("event", [lose_data, lose_registry, forget_but_keep_notes])
def test_home_default_outlives_lost_data_and_a_forgotten_history(laptop, shop, event):
    laptop.configure(new_projects="local_only").sync()
    laptop.run("home", "shop", "default", "--yes")
    event(shop)
    assert is_synced(shop) and not laptop.attention("home")


@pytest.mark.parametrize("event", [forget, forget_but_keep_notes])
def test_the_remote_hears_nothing_of_forgetting_a_project_that_it_never_had(
    world, laptop, shop, event
):
    laptop.set_patterns(local_only=["example.com/acme"])
    assert is_synced(laptop.checkout("code/game", MINE))
    before = branches(world)
    event(shop)
    laptop.sync()
    assert branches(world) == before


def test_the_remote_hears_of_forgetting_a_project_that_it_had_before_it_was_kept(
    world, laptop, shop
):
    assert is_synced(shop)
    laptop.run("home", "shop", "here")
    forget(shop)
    assert "The first." not in world.everything_pushed()


def test_an_unlink_of_a_project_that_stays_here_sends_only_its_removals(world):
    shop, copy = world.pair("a.md")
    laptop = shop.host
    game = laptop.checkout("code/game", MINE).write("game.md", "Game.\n")
    laptop.sync()
    laptop.link(shop, game)
    world.sync(shop, copy)
    assert copy.notes() == {"a.md", "game.md"}
    laptop.set_patterns(local_only=["~/code"])
    shop.write("a.md", "Unsent edit.\n").write("unsent-1.md", "Unsent, of the shop.\n")
    game.write("unsent-2.md", "Unsent, of the game.\n").host.sync()
    laptop.run("unlink", game.path, "--yes")
    world.sync(shop, copy)
    assert copy.notes() == {"a.md"} and "unsent" not in world.everything_pushed().lower()
    assert (shop.notes(), game.notes()) == ({"a.md", "unsent-1.md"}, {"game.md", "unsent-2.md"})


@pytest.mark.parametrize("moment", [Step.RECORDED, Step.FETCHED])
@pytest.mark.parametrize("edit", ["['example.com/acme']", "['not closed"], ids=["valid", "broken"])
def test_an_edit_of_the_settings_during_a_cycle_stops_its_push(world, laptop, shop, moment, edit):
    cycle = Cycle(laptop.machine())
    for step in cycle.steps(None, sleep=world.skip):
        if step is moment:
            laptop.set_patterns(local_only=edit)
    cycle.close()
    assert "settings changed" in cycle.error.message and branches(world) == ""
    laptop.set_patterns(local_only=["example.com/acme"])
    assert not is_synced(shop)
