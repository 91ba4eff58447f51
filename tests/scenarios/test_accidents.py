"""Wipes, backups, full disks, damage and bad input: nothing is lost, and it heals by itself."""

import errno
import os
import shlex
import shutil
import zlib

import pytest

from memsync.folder import writes
from memsync.notes import names
from memsync.store import upkeep
from memsync.sync.cycle import Cycle
from memsync.system import disk
from support.world import INDEX, Checkout, eventually, git, index_of

pytestmark = pytest.mark.ci


@pytest.mark.parametrize("removed", ["the client's directory", "the slug's directory"])
def test_after_a_reset_everything_comes_back_beside_the_fresh_note(world, removed):
    shop, copy = world.pair("a.md", "b.md")
    shutil.rmtree(shop.host.paths.client if "client" in removed else shop.folder.parent)
    world.sync(shop, copy)
    assert not shop.folder.exists() and copy.notes() == {"a.md", "b.md"}
    world.sync(shop.fill("fresh.md"), copy)
    assert shop.files() == copy.files() and shop.notes() == {"a.md", "b.md", "fresh.md"}
    assert sorted(shop.read(INDEX).splitlines(True)) == [index_of(n) for n in sorted(shop.notes())]


@pytest.mark.parametrize("fresh", [[], ["fresh.md"]])
@pytest.mark.parametrize("notes", [["a.md"], ["a.md", "b.md"]])
def test_a_wiped_folder_is_refilled_and_status_points_to_empty(world, notes, fresh):
    shop, copy = world.pair(*notes)
    shop.delete(*shop.files())
    world.sync(shop.fill(*fresh) if fresh else shop, copy)
    assert shop.files() == copy.files() and shop.notes() == {*notes, *fresh}
    (item,) = shop.host.attention()
    assert item.fix.startswith("memsync restore --undo" if fresh else "memsync empty shop")


def test_a_slow_removal_of_all_notes_is_seen_whole_and_empty_does_it_on_purpose(world):
    shop, copy = world.pair("a.md", "b.md", "c.md")
    expected, machine = shop.files(), shop.host.machine()
    for name in expected:
        shop.delete(name)
        os.utime(shop.folder, (shop.host.clock(),) * 2)
        assert machine.look().unsettled
        world.skip(1.5)
    world.sync(shop, copy)
    assert shop.files() == copy.files() == expected
    shop.host.run("empty", "shop", "--yes")
    world.sync(shop, copy)
    assert shop.files() == copy.files() == {} and not shop.host.attention("refilled")


def test_the_last_note_can_be_deleted(world):
    shop, copy = world.pair("a.md")
    shop.write(INDEX, "").delete("a.md")
    world.sync(shop, copy)
    assert copy.files() == {INDEX: b""}


@pytest.mark.parametrize("passes", [1, 2])
def test_a_mass_deletion_syncs_and_one_restore_undoes_it_on_every_machine(world, passes):
    notes = [f"note{number}.md" for number in range(30)]
    shop, copy = world.pair(*notes)
    expected = shop.files()
    for part in range(passes):
        shop.delete(*notes[7 + part :: passes])
        shop.write(INDEX, index_of(*(name for name in notes if shop.read(name)))).host.look()
    world.sync(shop, copy)
    assert len(copy.notes()) == 7 and shop.host.attention("mass_deletion")
    [item] = copy.host.attention("mass_deletion")
    assert item.message.startswith("23 of the 30 notes")
    copy.host.run(*shlex.split(item.fix)[1:], "--yes")
    world.sync(copy, shop)
    assert shop.files() == copy.files() == expected and not shop.host.attention()


@pytest.mark.parametrize("marker", ["its own", "none", "today's"])
@pytest.mark.parametrize("over_the_top", [False, True])
def test_a_restored_backup_catches_up_and_rolls_nothing_back(world, marker, over_the_top):
    shop, copy = world.pair("a.md", "b.md", "c.md")
    backup = shutil.copytree(shop.folder, world.directory / "backup")
    for path in backup.iterdir():
        os.utime(path, (path.stat().st_mtime - 30 * 86_400,) * 2)
    shop.write("a.md", "Newer.\n").write("d.md", "New.\n").delete("b.md")
    world.sync(shop.write(INDEX, index_of("a.md", "c.md", "d.md")), copy)
    expected, before = shop.files(), shop.host.commits()
    if not over_the_top:
        shop.delete(*expected)
    if marker != "its own":
        (backup / ".memsync").unlink()
    if marker == "none":
        shop.delete(".memsync")
    shutil.copytree(backup, shop.folder, dirs_exist_ok=True)
    world.sync(shop, copy)
    assert shop.files() == copy.files() == expected and shop.host.commits() == before


@pytest.mark.parametrize("garbage", [b"", b"\xff{", b'{"project": 3}', b"[" * 100_000])
def test_a_broken_marker_is_no_marker(world, garbage):
    shop, copy = world.pair("a.md", "b.md", "c.md")
    shop.write(".memsync", garbage).delete("b.md")
    world.sync(shop, copy)
    assert shop.notes() == copy.notes() == {"a.md", "b.md", "c.md"}


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EROFS])
def test_a_folder_that_cannot_be_written_keeps_its_notes_and_recovers(world, monkeypatch, code):
    shop, copy = world.pair("a.md", "b.md", "c.md")
    before = copy.files()
    shop.write("a.md", "Changed.\n").write("d.md", "New.\n").delete("b.md")
    shop.host.sync()

    def fsync(descriptor, real=os.fsync):
        if os.fstat(descriptor).st_ino in {p.stat().st_ino for p in copy.folder.iterdir()}:
            raise OSError(code, os.strerror(code))
        real(descriptor)

    with monkeypatch.context() as patch:
        patch.setattr(disk.os, "fsync", fsync)
        assert copy.host.sync(may_fail=True).failed
    assert copy.files() == before and os.strerror(code) in copy.host.attention()[0].message
    world.sync(copy, shop)
    assert copy.files() == shop.files() and copy.notes() == {"a.md", "c.md", "d.md"}
    assert not copy.host.attention()


def test_a_really_full_disk_truncates_nothing(world):
    shop, copy = world.pair("a.md", "b.md")
    before, large = copy.files(), "word " * 20_000
    shop.write("a.md", large).host.sync()
    limit = "import resource, runpy; resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000)); "
    done = copy.host.run(
        "sync", check=False, script=limit + "runpy.run_module('memsync_cli', run_name='__main__')"
    )
    assert done.returncode == 1 and "a.md" in done.text and copy.files() == before
    world.sync(copy, shop)
    assert shop.read("a.md") == copy.read("a.md") == large


def test_an_unreadable_note_is_neither_deleted_nor_overwritten(world, monkeypatch):
    shop, copy = world.pair("a.md", "b.md")
    copy.write("a.md", copy.read("a.md") + "\nUnreadable for now.\n")
    shop.write("a.md", "From the laptop.\n\n" + shop.read("a.md")).host.sync()

    def refuse(path, *arguments, real=os.open, **options):
        if str(path) == str(copy.folder / "a.md"):  # root can read a file of any mode
            raise PermissionError(errno.EACCES, "Permission denied")
        return real(path, *arguments, **options)

    with monkeypatch.context() as patch:
        patch.setattr(os, "open", refuse)
        world.sync(copy, shop)
    assert shop.read("a.md") and "Permission denied" in copy.host.attention("skipped")[0].message
    world.sync(copy, shop)
    assert "From the laptop." in copy.read("a.md") and "Unreadable for now." in shop.read("a.md")


@pytest.mark.parametrize("damage", ["deleted", "a corrupt object", "a missing object", "no HEAD"])
def test_a_damaged_store_is_rebuilt_from_the_remote_and_the_folders(world, damage):
    shop, copy = world.pair("a.md", "b.md")
    store, old = shop.host.paths.store, shop.read("a.md")
    blob = git(store, "rev-parse", f"{shop.project().tip}:memory/a.md")
    world.sync(shop.write("a.md", "Second.\n"), copy)
    shop.write("c.md", "Not recorded yet.\n")
    if damage == "deleted":
        shutil.rmtree(store)
    else:
        victim = store / "HEAD" if damage == "no HEAD" else store / "objects" / blob[:2] / blob[2:]
        victim.unlink()
        if damage == "a corrupt object":
            victim.write_bytes(zlib.compress(b"blob 3\0bad")[:-3])
    world.sync(shop, copy)
    assert shop.files() == copy.files() and copy.notes() == {"a.md", "b.md", "c.md"}
    assert old.strip() in shop.history() and len(shop.host.projects()) == 1
    assert len(list(store.parent.glob("damaged-*.git"))) == (damage != "deleted")
    git(store, "fsck")


def test_history_that_is_on_no_remote_is_salvaged_from_a_damaged_store(world):
    laptop = world.host("laptop", remote=False)
    whole, hit = (
        laptop.checkout("whole").write("a.md", "First.\n"),
        laptop.checkout("hit").fill("b.md"),
    )
    laptop.sync()
    whole.write("a.md", "Second.\n").host.sync()
    blob = git(laptop.paths.store, "rev-parse", f"{hit.project().tip}:memory/b.md")
    (laptop.paths.store / "objects" / blob[:2] / blob[2:]).unlink()
    laptop.sync()
    assert "First." in whole.history() and hit.read("b.md").strip() in hit.history()
    assert laptop.attention("store")


def test_the_service_rebuilds_a_store_that_is_deleted_under_it(world):
    shop, copy = world.pair("a.md")
    shop.host.start()
    shop.host.paths.store.rename(world.directory / "gone")
    shop.write("b.md", "Afterwards.\n")
    eventually(lambda: "Afterwards." in world.everything_pushed())
    copy.host.sync()
    assert copy.files() == shop.files()


def test_a_store_that_is_made_anew_between_two_rounds_gets_its_history_back(world):
    shop, _ = world.pair("a.md")
    machine = shop.host.machine()
    cycle = Cycle(machine)
    cycle.run()
    shutil.rmtree(machine.paths.store)
    shop.write("b.md", "Afterwards.\n")
    cycle.run()
    assert "Afterwards." in world.everything_pushed()


def test_the_packs_that_large_fetches_leave_are_put_into_one(world, monkeypatch):
    monkeypatch.setattr(upkeep, "PACKS", 3)
    shop, copy = world.pair("a.md")
    for turn in range(3):
        for number in range(100):  # git unpacks a fetch of fewer objects
            shop.write(f"{number}.md", f"Note {number}, turn {turn}.\n")
        shop.host.sync()
        copy.host.sync()
    assert len(list(copy.host.paths.store.glob("objects/pack/*.pack"))) == 1
    assert copy.files() == shop.files()


def test_a_hostile_tree_is_skipped_and_reported(world):
    shop, copy = world.pair("a.md")
    remote, branch = world.remote, f"refs/heads/projects/{shop.project().branch.key}"

    def add(kind, content):
        return bytes.fromhex(
            git(remote, "hash-object", "-w", "--literally", "-t", kind, "--stdin", stdin=content)
        )

    def tree(*entries):
        return add("tree", b"".join(b"%s %s\0%s" % entry for entry in entries))

    text, outside = add("blob", b"hostile\n"), world.directory / "outside"
    inner = tree((b"100644", b"x.md", text))
    memory = tree(
        (b"40000", b"..", inner),
        (b"40000", b".git", inner),
        (b"100644", b".memsync", text),
        (b"100644", os.fsencode(outside), text),
        (b"100644", b"a.md", add("blob", shop.files()["a.md"])),
        (b"100644", b"fine.md", add("blob", b"Fine.\n")),
        (b"100644", b"huge.md", add("blob", b"0" * (names.MAX_BYTES + 1))),
        (b"120000", b"link.md", add("blob", os.fsencode(outside))),
        (b"160000", b"module", text),
    )
    records = bytes.fromhex(git(remote, "rev-parse", f"{branch}:records"))
    top = tree((b"40000", b"memory", memory), (b"40000", b"records", records))
    git(
        remote, "update-ref", branch, git(remote, "commit-tree", top.hex(), "-p", branch, "-m", "x")
    )
    shop.write("b.md", "Written meanwhile.\n").host.sync(may_fail=True)
    copy.write("c.md", "And there.\n").host.sync(may_fail=True)
    shop.host.sync(may_fail=True)
    assert shop.notes() == copy.notes() == {"a.md", "b.md", "c.md", "fine.md"}
    assert os.listdir(shop.folder.parent) == ["memory"] and not outside.exists()
    assert not [name for name in os.listdir(shop.folder) if name in (".git", "link.md")]
    assert "huge.md" in shop.host.attention("unwritten")[0].message


def test_files_that_cannot_be_notes_are_refused_and_never_taken_for_deletions(world):
    shop, copy = world.pair("a.md", "b.md", "c.md")
    os.truncate(shop.folder / "a.md", 2 << 30)
    shop.delete("b.md")
    os.mkfifo(shop.folder / "b.md")
    bomb = "".join(f"k{n + 1}: &k{n + 1} [{', '.join([f'*k{n}'] * 9)}]\n" for n in range(30))
    shop.write("bomb.md", f"---\nk0: &k0 x\n{bomb}---\n").write("line.md", "x" * names.MAX_BYTES)
    copy.write("a.md", "Changed there.\n")
    world.sync(copy, shop)
    assert copy.notes() == {"a.md", "b.md", "c.md", "bomb.md", "line.md"}
    assert (shop.folder / "a.md").stat().st_size == 2 << 30 and (shop.folder / "b.md").is_fifo()
    assert len(shop.host.attention("skipped")) == 2


def test_a_folder_with_too_many_files_stops_no_other(world, monkeypatch):
    shop, copy = world.pair("a.md")
    monkeypatch.setattr(names, "MAX_NOTES", 4)
    shop.host.checkout("code/dump").fill(*"abcde")
    [failure] = shop.write("b.md", "New.\n").host.sync(may_fail=True).failed
    copy.host.sync()
    assert "more than 4 files" in failure.message and copy.read("b.md")


def test_a_cloned_home_directory_keeps_working_beside_the_original(world):
    shop, _ = world.pair("a.md", "b.md")
    shop.write("pending.md", "Not recorded yet.\n")
    shutil.copytree(shop.host.home, world.directory / "clone", symlinks=True)
    host = world.host("clone")
    twin = Checkout(host, host.home / "code/shop").open().write("twin.md", "From the clone.\n")
    world.sync(shop.write("a.md", "From the original.\n"), twin)
    assert shop.files() == twin.files() and shop.notes() == {
        "a.md",
        "b.md",
        "pending.md",
        "twin.md",
    }
    before = host.commits()
    world.sync(shop, twin)
    assert host.commits() == before


def test_a_displaced_file_whose_path_was_lost_is_still_recorded(world):
    shop, _ = world.pair("a.md", "b.md")
    writes.delete(shop.folder, "a.md", base=None, old="0" * 40, now=0)
    text = next(shop.folder.glob(".memsync-old-*[0-9a-f]")).read_text()
    next(shop.folder.glob("*.path")).unlink()
    shop.host.look()
    assert shop.read("recovered-0.md") == text
