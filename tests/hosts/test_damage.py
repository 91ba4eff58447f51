"""A remote after a power cut, or with worse damage."""

import contextlib

import pytest

from memsync.remote import keys, plain
from memsync.sync.cycle import Cycle
from support.world import git

pytestmark = pytest.mark.ci


@pytest.fixture
def encrypted():
    return False


@pytest.fixture
def pair(world, encrypted):
    world.key = keys.generate() if encrypted else None
    return pushed_but_not_fetched(world)


def pushed_but_not_fetched(world):
    """Two checkouts, and the files that the first one's latest push wrote on the remote."""
    shop, copy = world.pair("a.md")
    before = files_of(world.remote)
    shop.write("b.md", "Pushed as the power failed.\n").host.sync()
    return shop, copy, [file for file, _ in files_of(world.remote).items() - before.items()]


def files_of(remote):
    return {file: file.read_bytes() for file in remote.rglob("*") if file.is_file()}


def overwrite(files, part="", content=b""):
    chosen = [file for file in files if f".git/{part}" in str(file)]
    assert chosen
    for file in chosen:
        file.unlink()
        file.write_bytes(content)


def assert_nothing_is_lost(world, person, shop, copy):
    world.sync(shop, copy)
    assert shop.files() == copy.files() and "b.md" in copy.notes()
    git(world.remote, "fsck", "--no-dangling")
    person.sees_all_well(copy.host)


@pytest.mark.parametrize(
    ("encrypted", "part"), [(False, "objects"), (True, "objects"), (False, "refs"), (True, "")]
)
def test_the_machine_that_has_everything_fills_empty_files(world, person, pair, part):
    shop, copy, written = pair
    overwrite(written, part)
    damaged, verdict = files_of(world.remote), person.verdict(shop.host)
    assert (verdict["state"], verdict["fix"]) == ("failed", "memsync sync")
    assert files_of(world.remote) == damaged
    person.run(shop.host, "sync")
    person.run(copy.host, "sync")
    assert "b.md" in copy.notes()
    assert_nothing_is_lost(world, person, shop, copy)


def test_an_empty_head_is_written_again(world, person, pair):
    shop, copy, _ = pair
    overwrite([world.remote / "HEAD"])
    person.run(shop.host, "sync")
    assert_nothing_is_lost(world, person, shop, copy)


@pytest.mark.parametrize("encrypted", [False, True], ids=["plain", "encrypted"])
def test_a_machine_that_lacks_an_empty_object_says_so_until_another_fills_it(world, person, pair):
    shop, copy, written = pair
    overwrite(written, "objects")
    person.sees_trouble(copy.host, "is damaged")
    assert person.remote(copy.host)["error_kind"] == "damaged"
    assert_nothing_is_lost(world, person, shop, copy)


def test_a_machine_that_keeps_running_looks_again(world, person, pair, monkeypatch):
    shop, copy, written = pair
    monkeypatch.setattr(plain, "_MEND_EVERY", 0)
    with contextlib.closing(Cycle(shop.host.machine())) as cycle:
        cycle.run()
        overwrite(written, "objects")
        cycle.run()
    person.run(copy.host, "sync")
    assert "b.md" in copy.notes()


def test_an_empty_object_that_no_branch_needs_is_removed_and_never_filled(world, person, pair):
    shop, _, _ = pair
    name = git(shop.host.paths.store, "hash-object", "-w", "--stdin", stdin=b"Stays here.")
    file = world.remote / "objects" / name[:2] / name[2:]
    file.parent.mkdir(exist_ok=True)
    file.touch()
    person.run(shop.host, "sync")
    assert not file.exists()


def test_nor_is_one_filled_from_a_project_of_another_remote(world, person, pair):
    shop, _, _ = pair
    acme = world.directory / "acme.git"
    person.run(shop.host, "remote", "add", "acme", acme, "--for", "git.acme.example", "--yes")
    name = git(shop.host.paths.store, "rev-parse", shop.project().branch.ref)
    file = acme / "objects" / name[:2] / name[2:]
    file.parent.mkdir(exist_ok=True)
    file.touch()
    person.run(shop.host, "sync")
    assert not file.exists()


@pytest.mark.parametrize(
    ("encrypted", "damage"),
    [(True, "object"), (False, "pack"), (True, "empty pack"), (False, "ref")],
)
def test_the_fix_for_other_damage_keeps_the_old_remote_and_loses_nothing(
    world, person, pair, damage
):
    shop, copy, written = pair
    if "pack" in damage:
        git(world.remote, "gc", "--quiet")
        (pack,) = world.remote.glob("objects/pack/*.pack")
        whole = pack.read_bytes()
        rotten = whole[:12] + bytes(len(whole) - 32) + whole[-20:]
        overwrite([pack], content=b"" if "empty" in damage else rotten)
    else:
        overwrite(written, damage, b"rubbish")
    fix = person.sees_trouble(copy.write("c.md", "Not pushed yet.\n").host, "is damaged")
    person.types(copy.host, fix)
    assert (world.directory / "remote.git.damaged-1/objects").is_dir()
    assert_nothing_is_lost(world, person, shop, copy)
    assert shop.notes() == {"a.md", "b.md", "c.md"}


@pytest.mark.parametrize("any_remote", ["ssh"], indirect=True)
@pytest.mark.parametrize("part", ["objects", "refs"])
def test_damage_over_ssh_is_named_with_what_to_do_at_the_host(any_remote, person, part):
    world = any_remote
    shop, copy, written = pushed_but_not_fetched(world)
    overwrite(written, part)
    assert "is damaged" in person.verdict(shop.host)["message"]
    assert person.sees_trouble(copy.host, "Move it aside at the host") is None
    world.remote.rename(world.directory / "aside")
    git(world.directory, "init", "--bare", world.remote)
    assert_nothing_is_lost(world, person, shop, copy)
