"""A remote is whole before memsync says so, though a fetch never reads what is old."""

import os
import shutil

import pytest

from memsync.remote import audit, damage
from memsync.units import DAY
from support.fixing import follow_fix, needs
from support.world import git

pytestmark = pytest.mark.ci


def truncate_the_first_note(world):
    """Or, where the remote is encrypted, the first bundle."""
    listed = git(world.remote, "rev-list", "--objects", "--all").splitlines()
    blob = [line for line in listed if line.endswith(("memory/a.md", ".age"))][-1].split()[0]
    file = world.remote / "objects" / blob[:2] / blob[2:]
    file.chmod(0o600)
    os.truncate(file, file.stat().st_size // 2)


@pytest.fixture
def shop(any_remote):
    shop = any_remote.host("laptop").checkout("code/shop").fill("a.md")
    shop.host.sync()
    shop.write("a.md", "The second version.\n").host.sync()
    return shop


def test_old_damage_is_named_within_a_day_and_until_it_is_gone(world, person, shop):
    truncate_the_first_note(world)
    world.skip(DAY)
    for text in ("The third version.\n", "The fourth.\n"):
        assert shop.write("a.md", text).host.sync(may_fail=True).error.kind == "damaged"
        assert "✓" not in person.run(shop.host, "status", "--check", code=1)
    if needs(shop.host, "remote")[0]["fix"]:
        follow_fix(shop.host, "remote")
    else:
        world.remote.rename(world.directory / "damaged.git")
        git(world.directory, "init", "-q", "--bare", world.remote)
        person.run(shop.host, "sync")
    person.sees_all_well(shop.host)
    git(world.remote, "fsck", "--no-dangling")


def test_a_purge_stops_at_a_damaged_remote_even_with_yes(world, person, shop):
    truncate_the_first_note(world)
    said = person.run(shop.host, "uninstall", "--purge", "--yes", code=1)
    assert "is damaged" in said and "Nothing was removed" in said
    assert "All about a.md" in shop.history()
    assert "is damaged" in person.run(shop.host, "status")


def test_a_purge_says_when_the_remote_could_not_be_checked(world, person):
    laptop = world.host("laptop").checkout("code/shop").fill("a.md").host
    laptop.sync()
    with world.outage():
        assert "could not be checked" in person.run(laptop, "uninstall", "--purge", code=None)
    assert laptop.paths.store.exists()


@pytest.fixture
def fetched(monkeypatch):
    """The branches of each fetch that verifies. One branch is a day's share."""
    real, calls = damage.require_fetched, []

    def noting(transport, into, branches):
        calls.append(list(branches))
        real(transport, into, branches)

    monkeypatch.setattr(audit, "require_fetched", noting)
    monkeypatch.setattr(audit, "BRANCHES_AT_ONCE", 1)
    monkeypatch.setattr(audit, "BYTES_A_DAY", 20_000)
    return calls


def large_projects(world):
    laptop = world.host("laptop")
    for name in ("one", "two", "three"):
        words = " ".join(os.urandom(3).hex() for _ in range(6000))
        laptop.checkout(name).write("a.md", words)
    laptop.sync()
    return laptop


def test_the_branches_of_a_long_history_take_turns(world, fetched):
    laptop, days = large_projects(world), []
    for _ in range(4):
        world.skip(DAY)
        laptop.sync()
        laptop.sync()
        days.append([name for (name,) in fetched if name.startswith("projects/")])
        fetched.clear()
    assert [len(names) for names in days] == [1, 1, 1, 1]
    assert len({name for (name,) in days}) == 3 and days[0] == days[3]


def test_damage_in_a_path_is_found_out_of_turn(world, fetched):
    laptop = large_projects(world)
    world.skip(DAY)
    laptop.sync()
    (verified,) = (name for (name,) in fetched if name.startswith("projects/"))
    blob = git(world.remote, "rev-parse", f"{verified}:memory/a.md")
    (world.remote / "objects" / blob[:2] / blob[2:]).unlink()
    world.skip(DAY)
    assert laptop.sync(may_fail=True).error.kind == "damaged"


def test_a_refused_branch_does_not_put_the_check_off(world):
    shop = world.host("laptop").checkout("code/shop").fill("a.md")
    shop.host.sync()
    shop.write("a.md", "The second version.\n").host.sync()
    (world.remote / "hooks").mkdir()
    (world.remote / "hooks/pre-receive").symlink_to(shutil.which("false"))
    truncate_the_first_note(world)
    world.skip(DAY)
    assert shop.write("b.md", "New.\n").host.sync(may_fail=True).error.kind == "damaged"
