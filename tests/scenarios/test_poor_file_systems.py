"""Notes and stores on real FUSE mounts that lack rename flags, hard links or locks."""

import itertools
import json
import shutil

import pytest

from support.fuse import mounted

pytestmark = pytest.mark.ci

# `memsync sync`, killed just before its Nth rename or link in the folder.
KILLED = """
import os, runpy, signal, sys
folder, left = sys.argv[1], int(sys.argv[2])
def count(event, arguments):
    global left
    if event in ("os.rename", "os.link") and str(arguments[0]).startswith(folder):
        left -= 1
        if left < 0:
            os.kill(os.getpid(), signal.SIGKILL)
sys.addaudithook(count)
sys.argv[1:] = ["sync"]
runpy.run_module("memsync_cli", run_name="__main__")
"""

# `memsync sync`, during which the client saves a note that is just being copied aside.
RACED = """
import os, runpy, sys
note, raced = sys.argv[1], []
def race(event, arguments):
    if event == "os.rename" and str(arguments[0]).endswith(".copy") and not raced:
        raced.append(True)
        with open(note, "a") as file:
            file.write("\\nThe racing writer's text.\\n")
sys.addaudithook(race)
sys.argv[1:] = ["sync"]
runpy.run_module("memsync_cli", run_name="__main__")
"""


@pytest.fixture
def disk(tmp_path):
    with mounted(tmp_path.resolve() / "disk") as made:
        yield made


def move_onto(disk, directory):
    directory.mkdir(parents=True, exist_ok=True)
    shutil.move(directory, disk.backing / directory.name)
    directory.symlink_to(disk.path / directory.name)


@pytest.fixture
def pair(world, disk):
    """The second machine has its client's directory on the mount."""
    move_onto(disk, world.host("workstation").paths.projects)
    return world.pair("a.md", "b.md")


def disks(host):
    report = json.loads(host.run("doctor", "--json", check=False).stdout)
    (found,) = (check for check in report["checks"] if check["check"] == "disks")
    return found


@pytest.mark.parametrize("lacking", [["links"], ["links", "modes", "locks"], []], ids=" ".join)
def test_new_notes_edits_and_deletions_arrive_without_rename_flags(disk, pair, lacking):
    shop, copy = pair
    disk.lack(*lacking)
    shop.write("a.md", "Edited.\n").write("deep/new.md", "New.\n").delete("b.md")
    shop.host.sync()
    copy.host.run("sync")
    assert copy.files() == shop.files() and copy.notes() == {"a.md", "deep/new.md"}
    assert copy.host.attention() == []


def test_a_store_works_without_rename_flags_and_links(world, disk):
    disk.lack("links")
    host = world.host("laptop", remote=False)
    move_onto(disk, host.paths.data)
    host.checkout("code/shop").open().fill("a.md")
    host.run("init", world.url, "--yes", "--no-service", "--no-hooks")
    assert "All about a.md" in world.everything_pushed()


def test_a_swap_that_fails_leaves_the_note_and_is_made_later(disk, pair):
    shop, copy = pair
    before = copy.files()
    shop.write("a.md", "Edited.\n").host.sync()
    disk.lack("links", "renames")
    copy.host.run("sync", check=False)
    assert copy.files() == before
    assert "a.md" in copy.host.run("status", check=False).text
    disk.lack("links")
    copy.host.run("sync")
    assert copy.read("a.md") == "Edited.\n"


@pytest.mark.parametrize("has_links", [False, True], ids=["without links", "with links"])
def test_a_kill_at_any_step_of_a_swap_removes_no_note(world, disk, pair, has_links):
    shop, copy = pair
    disk.lack(*["links"] * (not has_links))
    for step in itertools.count():
        before, after = copy.read("a.md"), f"Round {step}.\n"
        shop.write("a.md", after).host.sync()
        done = copy.host.run(copy.folder.resolve(), step, script=KILLED, check=False)
        assert has_links or copy.read("a.md") in (before, after)
        world.sync(copy, shop)
        assert copy.read("a.md") == shop.read("a.md") == after
        if done.returncode == 0:
            break
    assert step > 3


def test_a_write_while_the_note_is_copied_aside_is_kept(world, disk, pair):
    shop, copy = pair
    disk.lack("links")
    shop.write("a.md", "From the laptop.\n\n" + shop.read("a.md")).host.sync()
    copy.host.run(copy.folder / "a.md", script=RACED)
    world.sync(copy, shop)
    assert "From the laptop." in shop.read("a.md") and "racing writer" in shop.read("a.md")


def test_without_locks_commands_name_the_cause_and_the_next_step(world, disk):
    host = world.host("laptop")
    move_onto(disk, host.paths.data)
    shop = host.checkout("code/shop").open().fill("a.md")
    disk.lack("locks")
    for command in (["init", "--yes", "--no-service"], ["sync"], ["run"], ["doctor"]):
        done = host.run(*command, check=False)
        assert done.returncode == 1
        assert "cannot lock files (No locks available)" in done.text
        assert "to a local disk" in done.text
    assert "✓" not in host.run("status", check=False).text
    assert shop.notes() == {"a.md"}


def test_doctor_tries_the_cache_and_passes_once_it_is_on_a_disk_with_locks(world, disk):
    host = world.host("laptop")
    move_onto(disk, host.paths.cache)
    disk.lack("locks")
    assert "~/.cache/memsync cannot lock" in disks(host)["message"]
    assert list((disk.backing / "memsync").iterdir()) == []
    host.paths.cache.unlink()
    assert disks(host)["state"] == "ok"


def test_doctor_asks_no_locks_of_the_clients_directory(disk, pair):
    disk.lack("links", "locks")
    found = disks(pair[1].host)
    assert found["state"] == "note" and "~/.claude/projects" in found["message"]


def test_doctor_tries_a_folder_on_a_disk_of_its_own_without_naming_it(world, disk):
    shop = world.host("laptop").checkout("code/shop").open().fill("a.md")
    move_onto(disk, shop.folder)
    shop.host.sync()
    before = set(disk.backing.rglob("*"))
    disk.lack("space")
    found = disks(shop.host)
    assert found["state"] == "failed" and "No space left" in found["message"]
    assert "shop" not in found["message"]
    assert set(disk.backing.rglob("*")) == before


def test_status_shows_no_tick_once_the_locks_are_gone(world, disk):
    host = world.host("laptop")
    move_onto(disk, host.paths.data)
    host.checkout("code/shop").open().fill("a.md")
    host.run("sync")
    disk.lack("locks")
    assert "✓" not in host.run("status", check=False).text
