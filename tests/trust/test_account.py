"""Whatever is not recorded or not synced is named, until it is fixed or accepted."""

import json
import shutil
import time
from functools import partial

import pytest

from memsync.clients import settings
from memsync.clients.folders import slug_of
from memsync.units import DAY
from support.fixing import follow_fix, in_a_shell, needs
from support.local_files import LOCAL, ignore, local, put
from support.team import trust
from support.world import eventually, git, token

pytestmark = pytest.mark.ci

NOTE = "Deploys go out on Thursday.\n"


@pytest.fixture
def shop(world):
    shop = world.host("laptop").checkout("code/shop", "git@example.com:me/shop.git").open()
    shop.fill("a.md").host.sync()
    return shop


def write(file, content):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(content if isinstance(content, str) else json.dumps(content))
    return file


def has_tick(person, host):
    return person.run(host, "status").startswith("✓")


def run_client_in(host, directory, folder):
    """What it leaves where settings choose the folder: a transcript, and no usual folder."""
    transcript = host.paths.projects / slug_of(directory) / "1.jsonl"
    write(transcript, {"type": "user", "cwd": str(directory)})
    write(folder / "deploys.md", NOTE)


def start_of(shop, place):
    if place == "worktree":
        git(shop.path, "worktree", "add", "-q", "../tree")
    return {"root": shop.path, "subdirectory": shop.path / "pkg"}.get(
        place, shop.path.parent / "tree"
    )


@pytest.mark.parametrize("place", ["subdirectory", "worktree"])
def test_a_folder_that_a_trusted_checkout_chooses_anywhere_is_recorded(world, shop, place):
    host, start = shop.host, start_of(shop, place)
    trust(shop)
    write(start / ".claude/settings.local.json", {"autoMemoryDirectory": "~/notes"})
    run_client_in(host, start, host.home / "notes")
    host.sync()
    assert shop.read("deploys.md") == NOTE and NOTE in world.history_pushed()
    assert needs(host) == [] and host.json("where", cwd=start)["folder"] == f"{host.home}/notes"


@pytest.mark.parametrize("place", ["root", "subdirectory"])
def test_a_folder_that_an_untrusted_one_chooses_is_named_and_not_read(world, person, shop, place):
    host, start = shop.host, start_of(shop, place)
    write(start / ".claude/settings.json", {"autoMemoryDirectory": "~/notes"})
    run_client_in(host, start, host.home / "notes")
    host.sync()
    assert NOTE not in world.everything_pushed() and not has_tick(person, host)
    assert "~/notes" in follow_fix(host, "unrecorded_folder")
    assert NOTE in world.history_pushed() and has_tick(person, host)


def test_a_clone_that_was_never_opened_cannot_have_a_folder_named(shop):
    clone = shop.host.checkout("code/stranger", "git@example.com:them/stranger.git")
    write(clone.path / ".claude/settings.json", {"autoMemoryDirectory": "~/Documents"})
    write(shop.host.home / "Documents/diary.md", "Dear diary.\n")
    shop.host.sync()
    assert needs(shop.host) == []


def test_the_service_names_notes_that_come_after_the_conversations_start(shop):
    host, start = shop.host, shop.path / "pkg"
    write(start / ".claude/settings.json", {"autoMemoryDirectory": "~/notes"})
    host.start()
    event = {"hook_event_name": "SessionStart", "session_id": "1", "cwd": str(start)}
    host.run("hook", stdin=json.dumps(event).encode())
    assert needs(host) == []
    write(host.home / "notes/deploys.md", NOTE)
    assert needs(host, "unrecorded_folder")


def test_a_folder_that_holds_more_than_notes_is_named_and_never_read(person, shop):
    write(shop.host.paths.client / "settings.json", {"autoMemoryDirectory": "~/"})
    write(shop.host.home / "MEMORY.md", "- [Deploys](deploys.md)\n")
    assert "holds more than notes" in follow_fix(shop.host, "unrecorded_folder")
    assert "deploys.md" not in shop.host.run("ls", "--all").text


@pytest.mark.parametrize("file", ["managed-settings.json", "managed-settings.d/10-memory.json"])
def test_the_folder_of_managed_settings_is_recorded(world, shop, monkeypatch, file):
    monkeypatch.setattr(settings, "MANAGED", world.directory / "etc")
    write(settings.MANAGED / file, {"autoMemoryDirectory": "~/managed"})
    write(shop.host.paths.client / "settings.json", {"autoMemoryDirectory": "~/mine"})
    write(shop.host.home / "managed/deploys.md", NOTE)
    shop.host.sync()
    assert NOTE in world.history_pushed()


def test_folders_that_a_variable_moves_are_recorded_by_processes_that_lack_it_too(world, shop):
    host, moved = shop.host, shop.host.home / "mounted"
    folder = moved / "projects" / slug_of(shop.path) / "memory"
    write(folder / "deploys.md", NOTE)
    host.environment["CLAUDE_CODE_REMOTE_MEMORY_DIR"] = str(moved)
    host.sync()
    del host.environment["CLAUDE_CODE_REMOTE_MEMORY_DIR"]
    write(folder / "later.md", "Written later.\n")
    host.sync()
    assert shop.notes() == {"a.md", "deploys.md", "later.md"}


def link_a_note(shop):
    (shop.folder / "b.md").symlink_to(write(shop.host.home / "elsewhere.md", NOTE))
    return "skipped"


def link_a_local_file(shop):
    ignore(shop).host.configure(local_files=True)
    (shop.path / LOCAL).symlink_to(write(shop.host.home / "elsewhere.md", NOTE))
    return "skipped"


def link_the_way_to_local_files(shop):
    ignore(shop).host.configure(local_files=True)
    write(shop.host.home / "dot/agent-memory-local/tester/MEMORY.md", NOTE)
    (shop.path / ".claude").symlink_to(shop.host.home / "dot")
    return "skipped"


def write_in_team(shop):
    shop.write("team/deploys.md", NOTE)
    return "skipped"


def write_too_much(shop):
    shop.write("it's [large].md", "x" * (6 << 20))
    return "skipped"


def commit_the_clients_directory(shop):
    git(shop.host.paths.client, "init", "-q")
    git(shop.host.paths.client, "add", "projects")
    git(shop.host.paths.client, "commit", "-qm", "Back up")
    return "tracked_by_checkout"


def move_to_the_cloud(shop):
    backups = shop.folder / ".cloud-memory-backups"
    backups.mkdir()
    for name in shop.write("b.md", NOTE).files():
        shutil.move(shop.folder / name, backups)
    return "cloud_memory"


GAPS = [
    write_in_team,
    link_a_note,
    link_a_local_file,
    link_the_way_to_local_files,
    write_too_much,
    commit_the_clients_directory,
    move_to_the_cloud,
]


@pytest.mark.parametrize("make", GAPS)
def test_a_gap_stays_named_until_it_is_accepted(world, person, shop, make, monkeypatch):
    kind = make(shop)
    shop.host.sync()
    world.skip(2 * DAY)
    shop.host.sync()
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", partial(float, shop.host.clock()))
        assert [one["kind"] for one in person.json(shop.host, "status")["attention"]] == [kind]
        assert not has_tick(person, shop.host)
    fix = needs(shop.host, kind)[0]["fix"]
    follow_fix(shop.host, kind)
    person.run(shop.host, "sync")
    assert has_tick(person, shop.host)
    in_a_shell(shop.host, f"{fix} --undo")
    assert needs(shop.host, kind)


def test_accepting_one_reason_does_not_hide_the_next(person, shop):
    write_too_much(shop)
    person.run(shop.host, "accept", shop.host.paths.client)
    shop.write("other.md", "y" * (6 << 20))
    assert needs(shop.host) == []
    link_a_note(shop.write("c.md", f"Use {token()}\n"))
    assert {need["kind"] for need in needs(shop.host)} == {"skipped", "secret"}
    assert "names nothing" in person.run(shop.host, "accept", shop.folder / "c.md", code=1)


def test_links_that_lead_to_no_note_are_no_gap(shop):
    ignore(shop).host.configure(local_files=True)
    (shop.folder / "b.md").symlink_to("nowhere")
    (shop.folder / "team").mkdir()
    (shop.path / ".claude").symlink_to(shop.host.home / "code")
    assert needs(shop.host) == []


def test_the_service_names_a_note_in_team_at_once(shop):
    shop.host.start()
    write_in_team(shop)
    eventually(lambda: needs(shop.host, "skipped"))


def test_the_cloud_is_named_by_doctor_and_nobody_is_told_to_empty_the_project(world, person):
    shop, copy = world.pair("a.md", "b.md")
    move_to_the_cloud(shop)
    world.sync(shop, copy)
    status = person.run(shop.host, "status")
    assert "get no history" in status and "empty" not in status
    assert "get no history" in person.run(shop.host, "doctor", code=1)
    assert copy.notes() == {"a.md", "b.md"}


def hold_a_note(shop):
    shop.write("deploys.md", f"Use {token()}\n")
    return "secret"


@pytest.mark.parametrize("make", [hold_a_note, write_in_team, commit_the_clients_directory])
def test_on_a_throw_away_machine_a_gap_is_a_failure(person, shop, make):
    person.run(shop.host.configure(throwaway=True), "sync")
    make(shop)
    said = person.run(shop.host, "sync", code=1)
    assert "would be lost" in said and "Synced" not in said
    assert json.loads(shop.host.run("sync", "--json", check=False).stdout)["synced"] is False
    event = {"hook_event_name": "Stop", "session_id": "1", "cwd": str(shop.path)}
    assert "systemMessage" in shop.host.run("hook", stdin=json.dumps(event).encode()).text
    follow_fix(shop.host, needs(shop.host)[0]["kind"])
    person.run(shop.host, "sync")


def pair_with_a_colleagues_branch(world):
    """The user's local file is synced, and the branch `theirs` tracks another of that name."""
    shop, copy = world.pair("a.md")
    git(shop.path, "switch", "-qc", "theirs")
    git(put(shop, LOCAL, "Committed by a colleague.\n").path, "add", LOCAL)
    git(shop.commit().path, "switch", "-q", "main")
    for one in (shop, copy):
        ignore(one).host.configure(local_files=True)
    world.sync(put(shop, LOCAL, NOTE), copy)
    return shop, copy


@pytest.mark.parametrize("looks", ["never", "at each step"])
def test_a_local_file_that_a_switch_of_branches_took_is_put_back(world, looks):
    shop, copy = pair_with_a_colleagues_branch(world)

    for step in (["switch", "theirs"], ["switch", "main"], ["commit", "--allow-empty", "-m", "On"]):
        git(shop.path, *step)
        if looks != "never":
            world.sync(shop, copy)
    world.sync(shop, copy)
    assert local(shop) == local(copy) == {LOCAL: NOTE}
    assert "colleague" not in world.everything_pushed() and needs(shop.host) == []

    time.sleep(1.1)  # git notes its switches to the second
    world.sync(put(shop, LOCAL, f"{NOTE}And more.\n"), copy)
    (shop.path / LOCAL).unlink()
    world.sync(shop, copy)
    assert local(copy) == {}


def test_a_checkout_with_only_a_linked_local_file_is_named(world):
    laptop = world.host("laptop")
    blog = laptop.checkout("code/blog").open()
    link_a_local_file(blog)
    laptop.sync()
    assert needs(laptop, "skipped")


def test_a_folder_that_profiles_would_share_is_recorded_by_none_unasked(world, shop):
    host, moved = shop.host, shop.host.home / "mounted"
    host.paths.of_profile("work").store.mkdir(parents=True)
    write(moved / "projects" / slug_of(shop.path) / "memory/deploys.md", NOTE)
    host.environment["CLAUDE_CODE_REMOTE_MEMORY_DIR"] = str(moved)
    host.sync()
    assert NOTE not in world.everything_pushed()
    assert "every profile" in follow_fix(host, "unrecorded_folder")
    assert NOTE in world.history_pushed()


def test_a_folder_that_an_untrusted_checkout_uses_too_stays_here(world, shop):
    host, api = shop.host, shop.host.checkout("work/api", "git@example.com:acme/api.git")
    trust(shop)
    for checkout in (shop, api):
        write(checkout.path / ".claude/settings.json", {"autoMemoryDirectory": "~/notes"})
        run_client_in(host, checkout.path, host.home / "notes")
    host.sync()
    assert NOTE not in world.everything_pushed() and needs(host, "shared_slug")


@pytest.mark.parametrize("pattern", ["~/code/tree", "~/notes"])
def test_a_pattern_on_a_worktree_or_its_folder_keeps_that_folder_back(world, shop, pattern):
    host, start = trust(shop).host, start_of(shop, "worktree")
    host.set_patterns(local_only=[pattern])
    write(start / ".claude/settings.local.json", {"autoMemoryDirectory": "~/notes"})
    run_client_in(host, start, host.home / "notes")
    host.sync()
    assert NOTE not in world.everything_pushed() and needs(host, "unrecorded_folder")
    assert "a pattern covers" in follow_fix(host, "unrecorded_folder")


def test_a_folder_whose_worktree_is_gone_is_named_once_it_has_something_new(world, shop):
    host, start = trust(shop).host, start_of(shop, "worktree")
    write(start / ".claude/settings.local.json", {"autoMemoryDirectory": "~/notes"})
    run_client_in(host, start, host.home / "notes")
    host.sync()
    git(shop.path, "worktree", "remove", "--force", start)
    assert needs(host) == []
    write(host.home / "notes/late.md", "Written last.\n")
    follow_fix(host, "unrecorded_folder")
    assert "Written last." in world.history_pushed()


def test_a_colleagues_local_file_that_git_lets_go_of_does_not_replace_the_users(world):
    shop, copy = pair_with_a_colleagues_branch(world)
    git(shop.path, "switch", "theirs")
    git(shop.path, "rm", "--cached", LOCAL)
    world.sync(shop, copy)
    assert NOTE.strip() in local(copy)[LOCAL]
