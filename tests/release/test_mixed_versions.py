"""One machine on release 0.1.0 and one on this code, through one remote."""

import shlex

import pytest

from support.local_files import AGENT, LOCAL, ignore, local, put
from support.world import INDEX, git, index_of

each_side = pytest.mark.parametrize("side", ["old", "new"])


def stored(host):
    """The text of every object in a machine's store."""
    return git(host.paths.store, "cat-file", "--batch-all-objects", "--batch")


def on_the_remote(world):
    """All that a third machine gets, which reads an encrypted remote too."""
    reader = world.host("reader")
    reader.sync()
    return stored(reader)


def hold_back(checkout):
    checkout.host.set_patterns(local_only=[str(checkout.path)])
    checkout.write("private.md", "PRIVATE thoughts.\n").host.sync()


def test_edits_flow_and_merge_in_both_directions(world, shops):
    old, new = shops
    old.write("deploys.md", "Deploys go out on Friday.\n\nTell the team first.\n")
    new.write("deploys.md", "Deploys go out on Tuesday.\n\nTell nobody.\n")
    old.write("old.md", "From the workstation.\n")
    new.write("new.md", "From the laptop.\n")
    world.sync(old, new)
    assert old.read("deploys.md") == "Deploys go out on Friday.\n\nTell nobody.\n"
    assert old.files() == new.files() and old.notes() == {"deploys.md", "old.md", "new.md"}

    # This time it is the old machine that merges.
    old.write("deploys.md", "Deploys go out on Monday.\n\nTell nobody.\n")
    new.write("deploys.md", "Deploys go out on Friday.\n\nTell support.\n").delete("old.md")
    world.sync(new, old)
    assert new.read("deploys.md") == "Deploys go out on Monday.\n\nTell support.\n"
    assert old.files() == new.files() and old.notes() == {"deploys.md", "new.md"}


def test_a_project_that_the_old_machine_starts_reaches_the_new_one(world, shops):
    old, new = (shop.host for shop in shops)
    blog = old.checkout("src/blog", "git@example.com:me/blog.git").fill("style.md")
    copy = new.checkout("code/blog", "git@example.com:me/blog.git", clone=blog).open()
    old.sync()
    new.sync()
    assert copy.files() == blog.files() and copy.notes() == {"style.md"}


@each_side
def test_forget_erases_on_both_machines_and_the_remote(world, shops, side):
    one, other = shops if side == "old" else shops[::-1]
    one.host.run("forget", "shop", "--yes")
    other.host.sync()
    assert one.files() == other.files() == {}
    assert "Deploys" not in stored(one.host) + stored(other.host) + on_the_remote(world)


@each_side
def test_keep_notes_erases_the_past_and_carries_an_offline_edit_over(world, shops, side):
    one, other = shops if side == "old" else shops[::-1]
    other.write("late.md", "Written meanwhile.\n")
    one.host.run("forget", "shop", "--keep-notes", "--yes")
    other.host.sync()
    one.host.sync()
    assert one.files() == other.files() and one.notes() == {"deploys.md", "late.md"}
    assert "swordfish" not in stored(one.host) + stored(other.host) + on_the_remote(world)


@each_side
def test_forget_erases_a_project_that_the_new_machine_holds_back(world, shops, side):
    old, new = shops
    hold_back(new)
    one, other = shops if side == "old" else shops[::-1]
    one.host.run("forget", "shop", "--yes")
    other.host.sync()
    assert old.files() == new.files() == {}
    left = stored(old.host) + stored(new.host) + on_the_remote(world)
    assert "Deploys" not in left and "PRIVATE" not in left


@each_side
def test_keep_notes_uploads_nothing_that_the_new_machine_holds_back(world, shops, side):
    old, new = shops
    hold_back(new)
    one, other = shops if side == "old" else shops[::-1]
    one.host.run("forget", "shop", "--keep-notes", "--yes")
    other.host.sync()
    old.write("later.md", "The workstation goes on syncing.\n")
    old.host.sync()
    new.host.sync()
    assert old.notes() == {"deploys.md", "later.md"}
    assert new.notes() >= {"deploys.md", "private.md"}
    pushed = on_the_remote(world)
    assert "goes on syncing" in pushed and "PRIVATE" not in pushed
    assert "swordfish" not in stored(old.host) + stored(new.host) + pushed


def test_an_unlink_under_local_only_reaches_the_old_machine(world, shops):
    old, new = shops
    bank = new.host.checkout("code/bank", "git@example.com:acme/bank.git").fill("rates.md")
    new.host.sync()
    new.host.link(new, bank)
    new.host.sync()
    old.host.sync()
    assert old.notes() == {"deploys.md", "rates.md"}

    hold_back(bank)
    new.host.run("unlink", bank.path, "--yes")
    old.host.sync()
    assert old.notes() == {"deploys.md"}
    assert bank.notes() == {"rates.md", "private.md"}
    assert "PRIVATE" not in on_the_remote(world)


LOGIN = "The database is on port 5433.\nIts user is deploy.\nIts password is marlin.\n"


@pytest.fixture
def with_login(world, shops):
    old, new = shops
    new.write("login.md", LOGIN).write(INDEX, index_of("deploys.md", "login.md"))
    world.sync(new, old)
    return shops


def test_an_erased_note_leaves_the_old_machine_which_loses_no_other(world, with_login):
    old, new = with_login
    old.write("late.md", "Written meanwhile.\n")
    new.host.run("forget", "shop", "--note", "login", "--yes")
    world.sync(old, new)
    assert old.files() == new.files() and old.notes() == {"deploys.md", "late.md"}
    assert len(old.host.json("log", "deploys", cwd=old.path)) == 2
    left = stored(old.host) + stored(new.host) + on_the_remote(world)
    assert "marlin" not in left and "login.md" not in left and not new.host.attention()


@pytest.mark.parametrize("how", ["edited", "renamed", "listed", "held back"])
def test_a_note_that_the_old_machine_brings_back_is_named_with_its_command(world, with_login, how):
    old, new = with_login
    if how == "edited":
        old.write("login.md", LOGIN + "It is changed every month.\n")
    elif how == "renamed":
        (old.folder / "login.md").rename(old.folder / "db.md")
    elif how == "listed":
        old.write(INDEX, index_of("deploys.md") + "- [Login](login.md) — it is marlin\n")
    else:
        hold_back(new)
    new.host.run("forget", "shop", "--note", "login", "--yes")
    world.sync(old, new)
    (warning,) = new.host.attention("returned")
    assert "from workstation" in warning.message
    if how == "held back":  # 0.1.0 would start from its own notes again
        old.host = old.host.upgraded()
    new.host.run(*shlex.split(warning.fix)[1:], "--yes")
    world.sync(old, new)
    assert "marlin" not in stored(old.host) + stored(new.host) + on_the_remote(world)
    assert old.notes() == {"deploys.md"} and not new.host.attention("returned")


def test_the_old_machine_neither_drops_nor_revives_nor_writes_local_files(world, shops):
    old, new = shops
    ignore(new).host.configure(local_files=True)
    put(put(new, LOCAL, "Port 5433.\n"), AGENT, "- Check the migrations.\n")
    world.sync(new, old)
    assert local(old) == {} and old.notes() == {"deploys.md"}
    assert old.host.json("status")["attention"] == []

    # It merges a deletion and an edit, and then starts a new history.
    old.write("old.md", "From the workstation.\n")
    (new.path / LOCAL).unlink()
    put(new, AGENT, "- Check the indexes.\n")
    world.sync(new, old)
    assert "old.md" in new.notes() and local(new) == {AGENT: "- Check the indexes.\n"}
    old.host.run("forget", "shop", "--keep-notes", "--yes")
    new.host.sync()
    host = world.host("server").configure(local_files=True)
    third = ignore(host.checkout("shop", "git@example.com:me/shop.git", clone=new)).open()
    host.sync()
    assert local(new) == local(third) == {AGENT: "- Check the indexes.\n"}
