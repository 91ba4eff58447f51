"""What is written in a folder gets into history, whatever it is and however it got there."""

import os
import shutil
import stat
import sys
import time

import pytest

from support.shared import shared
from support.world import INDEX, Checkout, eventually, git

pytestmark = pytest.mark.ci


def recorded(checkout, text):
    return eventually(lambda: checkout.project() and text in checkout.history())


def test_a_note_written_through_a_temp_file_is_one_version(world):
    shop = world.host("laptop", remote=False).checkout("shop").fill("first.md")
    shop.host.start()
    (shop.folder / "deploy.md.tmp.77.0123456789ab").write_text("Half a no")
    shop.write("deploy.md", "Deploys go out on Tuesday.\n")
    recorded(shop, "on Tuesday")
    ref = shop.project().branch.ref
    subjects = git(shop.host.paths.store, "log", "--format=%an: %s", ref, "--", "memory/deploy*")
    assert subjects == "laptop: Add deploy.md"
    assert ".tmp." not in shop.history()


def test_changes_made_while_the_service_was_off_are_recorded_at_its_start(world):
    shop = world.host("laptop", remote=False).checkout("shop").fill("a.md", "b.md")
    shop.host.look()
    shop.write("a.md", "Written meanwhile.\n")
    shop.host.start()
    assert recorded(shop, "Written meanwhile.")


def test_an_edit_in_place_is_recorded(world):
    shop = world.host("laptop", remote=False).checkout("shop").fill("a.md")
    shop.host.start()
    with open(shop.folder / "a.md", "a") as file:
        file.write("Appended by hand.\n")
    assert recorded(shop, "Appended by hand.")


def test_folders_are_found_in_a_projects_directory_that_is_new_or_made_again(world):
    laptop = world.host("laptop", remote=False)
    laptop.start()
    assert recorded(laptop.checkout("one").write("a.md", "The first.\n"), "The first.")
    assert recorded(laptop.checkout("two").write("a.md", "The second.\n"), "The second.")
    with laptop.machine().locked():  # or the service may still be writing a marker there
        shutil.rmtree(laptop.paths.projects)
    assert recorded(laptop.checkout("three").write("a.md", "The third.\n"), "The third.")
    laptop.paths.client.rename(laptop.home / ".claude-old")
    assert recorded(laptop.checkout("four").write("a.md", "The fourth.\n"), "The fourth.")


def test_sweeping_empty_directories_changes_nothing(world):
    shop, copy = world.pair("a.md")
    unused = shop.host.checkout("code/unused").open()
    (shop.folder / "empty").mkdir()
    world.sync(shop, copy)
    before = shop.host.commits(), shop.files()
    for directory in (unused.folder, shop.folder / "empty"):
        directory.rmdir()
    world.sync(shop, copy)
    assert (shop.host.commits(), copy.files()) == before
    assert not unused.folder.exists()
    assert [project.name for project in shop.host.projects()] == ["shop"]


@pytest.mark.parametrize("linked", ["folder", "client directory"])
def test_a_symlink_is_followed_and_watched_and_stays_a_link(world, linked):
    shop, copy = world.pair("a.md")
    link = shop.folder if linked == "folder" else shop.host.paths.client
    link.symlink_to(link.rename(shop.host.home / "dotfiles"))
    shop.host.start()
    assert recorded(shop.write("b.md", "Through the link.\n"), "Through the link.")
    copy.write("c.md", "From the other side.\n").host.sync()
    eventually(lambda: shop.read("c.md"))
    assert link.is_symlink()


def test_a_folder_that_becomes_a_symlink_while_the_service_runs_is_still_watched(world):
    shop = world.host("laptop", remote=False).checkout("shop").fill("a.md")
    shop.host.start()
    shop.folder.symlink_to(shop.folder.rename(shop.host.home / "elsewhere"))
    assert recorded(shop.write("b.md", "One.\n"), "One.")
    assert recorded(shop.write("b.md", "Two.\n"), "Two.")


def test_existing_notes_keep_their_dates_here_and_on_the_next_machine(world):
    shop = world.host("laptop").checkout("shop", "git@example.com:me/shop.git")
    shop.write("old.md", "No stamp.\n", mtime=1_700_000_000)
    shop.write(
        "stamped.md", "---\nmodified: 2024-03-01T00:00:00Z\n---\nText.\n", mtime=1_750_000_000
    )
    shop.write("future.md", "A wrong clock.\n", mtime=time.time() + 10**6)
    copy = world.host("workstation").checkout("shop", "git@example.com:me/shop.git").open()
    world.sync(shop, copy)
    assert (shop.folder / "old.md").stat().st_mtime == 1_700_000_000
    assert (copy.folder / "old.md").stat().st_mtime == 1_700_000_000
    assert (copy.folder / "stamped.md").stat().st_mtime == 1_709_251_200
    assert (copy.folder / "future.md").stat().st_mtime <= copy.host.clock()


def test_a_large_first_import_keeps_each_date_in_few_commits(world):
    shop, copy = world.pair("a.md")
    for number in range(200):
        shop.write(f"n{number}.md", f"Note {number}.\n", mtime=1_700_000_000 + number)
    world.sync(shop, copy)
    times = [(copy.folder / f"n{number}.md").stat().st_mtime for number in range(200)]
    assert times == [1_700_000_000 + number for number in range(200)]
    assert shop.host.commits() < 80


def test_a_replaced_note_gets_the_present_mtime_and_keeps_its_mode(world):
    shop, copy = world.pair("a.md")
    (copy.folder / "a.md").chmod(0o640)
    shop.write("a.md", "Backdated.\n", mtime=1_700_000_000)
    before = time.time()
    world.sync(shop, copy)
    status = (copy.folder / "a.md").stat()
    assert (status.st_mtime >= before - 1, stat.S_IMODE(status.st_mode)) == (True, 0o640)
    assert sorted(os.listdir(copy.folder)) == [".memsync", INDEX, "a.md"]


ODD_FILES = {
    "crlf.md": b"one\r\ntwo\r\n",
    "bom.md": b"\xef\xbb\xbfwith a mark\n",
    "wide.md": "in UTF-16\n".encode("utf-16"),
    "latin.md": "café\n".encode("latin-1"),
    "nul.md": b"a\0b\n",
    "empty.md": b"",
    "yaml.md": b"---\nname: [unclosed\n: :\n---\nbody\n",
    "with space.md": b"space\n",
    "部署.md": "部署\n".encode(),
    "-rf.md": b"dash\n",
    "line\nbreak.md": b"Checkout: forged\n",
    "back\\slash.md": b"backslash\n",
    "n" * 250 + ".md": b"long\n",
    "deep/er/note.md": b"deep\n",
}


def test_any_file_arrives_byte_for_byte_and_can_be_changed_and_deleted(world):
    shop, copy = world.pair("a.md", "b.md")
    for ending in (b"", b"more"):
        for name, content in ODD_FILES.items():
            shop.write(name, content + ending)
        world.sync(shop, copy)
        assert copy.files() == shop.files() | {n: c + ending for n, c in ODD_FILES.items()}
    copy.delete(*ODD_FILES)
    world.sync(copy, shop)
    assert sorted(os.listdir(shop.folder)) == [".memsync", INDEX, "a.md", "b.md"]


@pytest.mark.parametrize("name", [os.fsdecode(b"caf\xe9.md"), "git~1"])
def test_a_name_that_git_cannot_store_is_reported_and_stops_nothing(world, name):
    if sys.platform == "darwin" and not name.isascii():
        pytest.skip("APFS takes only names in UTF-8")
    shop, copy = world.pair("a.md")
    world.sync(shop.write(name, "odd\n").write("b.md", "plain\n"), copy)
    assert copy.notes() == {"a.md", "b.md"}
    assert "cannot store that name" in shop.host.run("status").text


def test_what_is_not_a_note_is_left_alone(world):
    shop, copy = world.pair("a.md")
    for name in (".hidden", "team/shared.md", "a.md~", "#a.md#", "a.md.swp", ".obsidian/x.md"):
        shop.write(name, "not a note\n")
    (shop.folder / "link.md").symlink_to(shop.folder / "team/shared.md")
    copy.write("link.md", "A real note of that name.\n")
    world.sync(shop, copy)
    assert copy.notes() == {"a.md", "link.md"}
    assert "not a note" not in world.everything_pushed()
    assert (shop.folder / "link.md").is_symlink()


def test_a_commit_names_the_machine_and_what_the_checkout_had_checked_out(world):
    shop, _ = world.pair("a.md")
    git(shop.path, "switch", "-qc", "release/2.4")
    shop.commit().write("a.md", "Changed.\n").host.look()
    last = git(shop.host.paths.store, "log", "-1", "--format=%an%n%B", shop.project().branch.ref)
    assert last.startswith("laptop\nChange a.md\n")
    assert "Checkout-Branch: release/2.4" in last
    assert f"Checkout-Commit: {git(shop.path, 'rev-parse', 'HEAD')}" in last


def test_the_users_git_setup_has_no_effect(world):
    hooks = world.directory / "hooks"
    hooks.mkdir()
    for name in ("pre-push", "pre-receive", "reference-transaction"):
        (hooks / name).write_text("#!/bin/sh\nexit 1\n")
        (hooks / name).chmod(0o755)
    shop = world.host("laptop").checkout("shop", "git@example.com:me/shop.git")
    copy = world.host("workstation").checkout("shop", "git@example.com:me/shop.git").open()
    for host in (shop.host, copy.host):
        (host.home / ".gitconfig").write_text(
            f"[core]\nautocrlf = true\nhooksPath = {hooks}\n[commit]\ngpgSign = true\n"
            "[push]\ngpgSign = true\n[user]\nuseConfigOnly = true\n"
            "[init]\ndefaultObjectFormat = sha256\ndefaultRefFormat = reftable\n"
        )
        host.environment |= {"GIT_DIR": str(shop.path / ".git"), "GIT_DEFAULT_HASH": "sha256"}
    shop.write("a.md", b"one\r\ntwo\n")
    shop.host.run("sync")
    copy.host.run("sync")
    assert copy.files() == {"a.md": b"one\r\ntwo\n"}
    assert git(shop.path, "for-each-ref", "--format=%(refname)") == "refs/heads/main"


def test_real_folders_arrive_byte_for_byte_and_a_plain_clone_shows_them(world):
    laptop, workstation = world.host("laptop"), world.host("workstation")
    pairs = []
    for source in sorted(path.parent for path in shared("corpus").rglob(INDEX)):
        name = source.relative_to(shared("corpus")).parts[0]
        one = laptop.checkout(f"code/{name}", f"git@example.com:me/{name}.git")
        shutil.copytree(source, one.folder)
        one.folder.chmod(0o700)  # the outside data may be read-only
        other = workstation.checkout(f"work/other-{name}", f"https://example.com/me/{name}")
        pairs.append((source, one, other.open()))
    world.sync(laptop, workstation)
    assert len(pairs) == 4
    for source, one, other in pairs:
        clone = Checkout(laptop, world.directory / one.path.name)
        clone.folder = clone.path / "memory"
        branch = f"projects/{one.project().branch.key}"
        git(world.directory, "clone", "-q", "--branch", branch, world.remote, clone.path)
        expected = {
            str(p.relative_to(source)): p.read_bytes() for p in source.rglob("*") if p.is_file()
        }
        assert one.files() == other.files() == clone.files() == expected
