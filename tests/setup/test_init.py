import os
import shutil
import stat

import pytest

from memsync.config.settings import load_settings
from memsync.remote import keys
from memsync_cli import terminal
from support.git_http import git_http
from support.world import Checkout, eventually, git, refs_but_the_board


def settings_of(host):
    return load_settings(host.paths.settings)


def branches(repository):
    return list(refs_but_the_board(repository))


def test_without_a_remote_it_records_and_asks_nothing(init, laptop, shop):
    done = init(laptop, "--machine", "old mac")
    assert "1 note in 1 project, recorded on this machine" in done.text
    assert "memsync init REMOTE" in done.text
    assert "Author: old mac" in shop.history()
    assert settings_of(laptop).machine == "old mac"


@pytest.mark.ci
def test_it_lists_by_owner_what_will_leave_and_uploads_just_that(init, world, laptop, shop):
    laptop.checkout("work/billing", "https://example.com/acme/billing").fill("a.md", "b.md")
    laptop.checkout("work/nda", "https://example.com/customer/nda").fill("contract.md")
    laptop.checkout("scratch").fill("junk.md")
    laptop.checkout("diary").fill("monday.md")
    laptop.paths.settings.write_text("local_only: [example.com/customer]\nexclude: [~/scratch]\n")

    listed = init(laptop, world.url, answer="y\n").text.partition("Not synced, unless")[0]

    assert listed.splitlines() == [
        f"To be uploaded to {world.url}, with all history:",
        *("  example.com/acme", "    billing (2 notes)", "  example.com/me", "    shop (1 note)"),
        *("  no origin on a host", "    diary (1 note)"),
        *("To be recorded on this machine only:", "  example.com/customer", "    nda (1 note)"),
        *("Excluded:", "  no origin on a host", "    scratch (1 note)"),
    ]
    names = {name.rpartition("-")[0] for name in branches(world.remote) if "/" in name}
    assert names == {"projects/billing", "projects/shop", "projects/diary"}


def test_history_whose_folder_is_gone_is_listed_too(init, world, laptop, shop):
    init(laptop)
    shutil.rmtree(shop.folder.parent)
    assert "  example.com/me\n    shop (1 note)" in init(laptop, world.url, code=1).text


@pytest.mark.parametrize("answer", ["n\n", None])
def test_without_a_yes_nothing_changes(init, world, laptop, shop, snapshot, answer):
    before = snapshot(world.directory)
    done = init(laptop, world.url, "--encrypt", answer=answer, code=1)
    assert ("--yes" if answer is None else "Stopped") in done.text
    assert snapshot(world.directory) == before


@pytest.mark.ci
def test_a_running_service_uploads_only_after_the_yes(init, world, laptop, shop):
    laptop.start()
    init(laptop, world.url, answer="n\n", code=1)
    shop.write("later.md", "Written after the no.\n")
    eventually(lambda: "Written after the no." in shop.history())
    assert branches(world.remote) == []

    init(laptop, world.url, answer="y\n")
    shop.write("last.md", "Written after the yes.\n")
    eventually(lambda: "Written after the yes." in world.everything_pushed())


def test_settings_edited_while_the_question_waits_count(init, world, laptop, shop, monkeypatch):
    def edit_then_agree(question, yes):
        laptop.paths.settings.write_text("local_only: [example.com/me]\n")

    monkeypatch.setattr(terminal, "confirm", edit_then_agree)
    init(laptop, world.url)
    assert branches(world.remote) == ["memsync"]


@pytest.mark.parametrize("is_set_up", [False, True])
def test_a_dry_run_changes_nothing(memsync, init, world, laptop, shop, snapshot, is_set_up):
    if is_set_up:
        init(laptop)
    shop.write("new.md", "Not recorded yet.\n")
    before = snapshot(world.directory)
    done = memsync(laptop, "init", "new.git", "--encrypt", "--user-memory", "--dry-run")
    assert "shop (2 notes)" in done.text
    assert "will be created" in done.text
    assert snapshot(world.directory) == before


@pytest.mark.ci
def test_repeating_it_asks_nothing_until_more_would_leave(init, world, laptop, shop):
    init(laptop, world.url, "--yes")
    commits = laptop.commits()
    init(laptop, world.url)
    init(laptop)
    assert laptop.commits() == commits

    (laptop.paths.client / "CLAUDE.md").write_text("Answer briefly.\n")
    assert "user-memory (1 note)" in init(laptop, "--user-memory", code=1).text
    assert "--user-memory" in init(laptop, "--user-memory", "--yes").text.splitlines()[-1]
    assert "Answer briefly." in world.everything_pushed()


def test_an_interrupted_init_is_finished_by_the_next(init, world, laptop, shop, monkeypatch):
    with monkeypatch.context() as patched:
        patched.setattr("memsync.remote.plain.BaseRemote.push", interrupt)
        init(laptop, world.url, "--encrypt", "--yes", code=1)
    key = laptop.paths.key.read_text()
    init(laptop, world.url, "--encrypt", "--yes")
    assert laptop.paths.key.read_text() == key
    assert branches(world.remote) == ["memsync-encrypted"]


def interrupt(*_):
    raise KeyboardInterrupt


def test_the_command_it_ends_with_joins_a_second_machine(init, world, laptop, shop):
    last = init(laptop, world.url, "--yes").text.splitlines()[-1]
    other = world.host("workstation", remote=False)
    there = other.checkout("src/shop", "https://example.com/me/shop", clone=shop)
    there.write("ports.md", "The port is 8080.\n")
    init(other, *last.split()[2:], "--yes")
    assert there.notes() == {"deploy.md", "ports.md"}
    assert len(branches(world.remote)) == 2  # the format, and one project


def test_somebodys_code_repository_is_refused(init, world, laptop, shop, snapshot):
    (shop.path / "main.py").write_text("print()\n")
    git(shop.path, "add", ".")
    git(shop.commit().path, "push", world.remote, "main")
    before = snapshot(world.directory)
    assert "holds other work" in init(laptop, world.url, "--yes", code=1).text
    assert snapshot(world.directory) == before


def test_a_relative_path_is_created_and_stored_whole(init, laptop, shop):
    init(laptop, "code/../my memory.git", "--yes")
    assert settings_of(laptop).remote == str(laptop.home / "my memory.git")
    assert len(branches(laptop.home / "my memory.git")) == 2


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["drive/memory.git"], "mount it"),
        (["code"], "is not empty"),
        ([".claude/memory.git"], "no backup"),
        ([""], "not a git URL"),
        (["--machine", "two\nlines"], "cannot name a machine"),
        (["--machine", ""], "cannot name a machine"),
        (["--key-file", "absent"], "cannot be read"),
    ],
)
def test_what_cannot_work_is_refused(init, world, laptop, shop, snapshot, arguments, cause):
    before = snapshot(world.directory)
    assert cause in init(laptop, *arguments, "--yes", code=1).text
    assert snapshot(world.directory) == before


@pytest.mark.ci
@pytest.mark.parametrize("option", ["--encrypt", "--allow-public"])
def test_a_public_remote_needs_encryption_or_insisting(init, world, laptop, shop, option):
    with git_http(world.directory) as server:
        url = server.url(world.remote)
        assert "Anyone can read" in init(laptop, url, "--yes", code=1).text
        assert (branches(world.remote), settings_of(laptop).remote) == ([], None)
        assert "Anyone can read" in init(laptop, url, option, "--yes").text
    assert branches(world.remote)
    assert ("deploy.md" in world.everything_pushed()) == (option == "--allow-public")


@pytest.mark.ci
def test_a_token_in_the_url_is_never_shown(memsync, init, world, laptop, shop):
    token, wrong = os.urandom(12).hex(), os.urandom(12).hex()
    with git_http(world.directory, password=token) as server:
        said = [init(laptop, server.url(world.remote, wrong), "--yes", code=1)]
        said.append(memsync(laptop, "init", server.url(world.remote, token), "--yes"))
        said.append(memsync(laptop, "doctor"))
    shop.write("offline.md", "The server is gone.\n")
    eventually(lambda: "cannot be reached" in memsync(laptop, "service", "logs").text)
    said += (memsync(laptop, *command.split()) for command in ("status", "status --json"))
    said += [memsync(laptop, "doctor", code=1), memsync(laptop, "service", "logs")]
    said.append(memsync(laptop, "uninstall"))
    assert not [done for done in said if token in done.text or wrong in done.text]
    assert "deploy.md" in world.everything_pushed()


def test_it_names_held_secrets_and_likely_homes_of_dead_folders(init, world, laptop, shop):
    token = "ghp_" + os.urandom(18).hex()
    shop.fill("a.md", "b.md", "c.md")
    old = laptop.checkout("code/old-shop").open()
    shutil.copytree(shop.folder, old.folder, dirs_exist_ok=True)
    shutil.rmtree(old.path)
    shop.write("keys.md", f"Use {token}\n")

    text = init(laptop, world.url, "--yes").text

    assert "of which 1 held back" in text
    assert text.index("memsync edit keys.md") < text.index("memsync allow keys.md")
    assert "memsync link old-shop" in text
    assert token not in text + world.everything_pushed()


def test_the_key_carries_an_encrypted_remote_to_a_second_machine(
    memsync, init, world, laptop, shop, snapshot
):
    assert "no encryption key" in memsync(laptop, "key", "export", code=1).text
    assert "Back it up" in init(laptop, world.url, "--encrypt", "--yes").text
    assert stat.S_IMODE(laptop.paths.key.stat().st_mode) == 0o600
    assert "deploy" not in world.everything_pushed()
    other = world.host("workstation", remote=False)
    there = other.checkout("src/shop", "https://example.com/me/shop", clone=shop).open()
    (other.home / "wrong").write_text(keys.generate())

    before = snapshot(world.directory)
    for options in ([], ["--encrypt"], ["--key-file", "wrong"]):
        refused = init(other, world.url, *options, "--yes", code=1)
        assert f"memsync init {world.url} --key-file" in refused.text
    assert snapshot(world.directory) == before

    init(other, world.url, "--key-file", "-", stdin=memsync(laptop, "key", "export").text)
    assert there.notes() == {"deploy.md"}


@pytest.mark.ci
def test_a_replaced_key_is_kept_and_a_new_remote_stays_encrypted(init, world, laptop, shop):
    init(laptop, world.url, "--encrypt", "--yes")
    old, new = laptop.paths.key.read_text(), keys.generate()
    init(laptop, "second.git", "--key-file", "-", "--yes", stdin=new)
    assert laptop.paths.key.read_text().strip() == new
    assert [path.read_text() for path in laptop.paths.data.glob("key.*")] == [old]
    init(laptop, "third.git", "--yes")
    assert branches(laptop.home / "third.git") == ["memsync-encrypted"]


def test_a_lost_key_never_means_plain_text(init, world, laptop, shop):
    init(laptop, world.url, "--encrypt", "--yes")
    laptop.paths.key.unlink()
    for arguments in ([], ["--encrypt"], ["new.git"]):
        assert "--key-file" in init(laptop, *arguments, "--yes", code=1).text
    assert not laptop.paths.key.exists()


def test_a_key_pasted_in_place_of_a_file_is_not_echoed(init, laptop):
    key = keys.generate()
    assert key not in init(laptop, "--key-file", key, code=1).text


def test_hooks_that_cannot_be_installed_do_not_fail_it(memsync, laptop, shop):
    (laptop.paths.client / "settings.json").write_text("{ half written")
    assert "hooks are not installed" in memsync(laptop, "init", "--no-service").text


def test_a_new_machine_is_offered_what_would_not_arrive_without_an_option(world, person):
    laptop = world.host("laptop").configure(user_memory=True)
    laptop.paths.client.mkdir()
    (laptop.paths.client / "CLAUDE.md").write_text("Answer briefly.\n")
    laptop.sync()
    desktop, quietly = world.host("desktop", remote=False), ("--no-service", "--no-hooks", "--yes")
    said = person.run(desktop, "init", world.url, *quietly)
    assert "`memsync init --user-memory`" in said and "--local-files" not in said
    assert "To have them" not in person.run(desktop, "init", "--user-memory", *quietly)
    assert (desktop.paths.client / "CLAUDE.md").read_text() == "Answer briefly.\n"


def test_at_its_question_projects_can_be_left_out_and_more_added(init, world, laptop, shop):
    laptop.checkout("work/nda", "https://example.com/customer/nda").fill("contract.md")
    (laptop.paths.client / "CLAUDE.md").write_text("Answer in Welsh.\n")
    asked = init(laptop, world.url, answer="l\n7\n1\na\n1 3\ny\n").text
    assert "1  nda (example.com/customer/nda)" in asked and "numbers from 1 to 2" in asked
    pushed, settings = world.everything_pushed(), settings_of(laptop)
    assert "deploy" in pushed and "Welsh" in pushed and "contract" not in pushed
    assert (settings.handoffs, settings.local_files) == ("sync", False)


@pytest.mark.parametrize("how", ["copy", "clone after a rename"])
def test_a_copy_of_what_was_left_out_stays_too(init, world, laptop, how):
    diary = laptop.checkout("code/diary").fill("monday.md")
    init(laptop, world.url, answer="l\n1\ny\n")
    if how == "copy":
        shutil.copytree(diary.path, laptop.home / "backup")
    else:
        diary.path.rename(laptop.home / "journal")
        laptop.run("sync")
        git(laptop.home, "clone", "-q", "journal", "backup")
    Checkout(laptop, laptop.home / "backup").write("new.md", "A walrus.\n")
    laptop.run("sync")
    assert "walrus" not in world.everything_pushed()
    assert {project["home"] for project in laptop.json("projects")} == {None}


@pytest.mark.parametrize(
    ("name", "origin"),
    [
        ("odd\x85name", None),
        ("odd\x7fname", None),
        ("six", "ssh://git@[::1]/me/six"),
        ("gone", None),
    ],
    ids=["next line", "delete", "IPv6", "gone"],
)
def test_any_project_can_be_left_out(init, world, laptop, name, origin):
    private = laptop.checkout(name, origin).write("a.md", "A walrus.\n")
    if name == "gone":
        shutil.rmtree(private.path)
    init(laptop, world.url, answer="l\n1-1\ny\n")
    laptop.run("sync")
    assert branches(world.remote) == ["memsync"]


def test_it_asks_again_after_all_is_left_out(init, world, laptop, shop):
    assert "Stopped" in init(laptop, world.url, answer="l\n1\nn\n", code=1).text
    assert branches(world.remote) == []


def test_a_machine_with_no_notes_is_offered_the_rest_too(init, world, laptop):
    init(laptop, world.url, answer="a\n1\ny\n")
    assert settings_of(laptop).user_memory


def test_it_asks_before_handoffs_first_leave(init, world, laptop, shop):
    init(laptop, world.url, "--yes")
    init(laptop, "--handoffs", answer="n\n", code=1)
    assert settings_of(laptop).handoffs == "local"


def test_leaving_out_a_deleted_project_keeps_no_other_back(init, world, laptop, shop):
    gone = laptop.checkout("oldjob").open().write("a.md", "A walrus.\n")
    shutil.rmtree(gone.path)
    assert "1  oldjob (~/oldjob)" in init(laptop, world.url, answer="l\n1\ny\n").text
    assert "deploy" in world.everything_pushed() and "walrus" not in world.everything_pushed()


@pytest.mark.ci
@pytest.mark.parametrize("origin", ["https://example.com/me/diary", None])
def test_what_is_left_out_of_a_new_remote_does_not_get_there_from_another_machine(
    init, world, laptop, shop, origin
):
    laptop.checkout("diary", origin, repository=bool(origin)).write("a.md", "A walrus.\n")
    workstation, new = world.host("workstation"), world.directory / "new.git"
    init(laptop, world.url, "--yes")
    workstation.run("sync")
    init(laptop, str(new), answer="l\n1\ny\nn\n")
    assert "diary (1 note), because" in init(workstation, str(new), "--yes").text
    pushed = git(new, "log", "-p", "--all")
    assert "deploy" in pushed and "walrus" not in pushed


def test_adding_handoffs_lists_the_projects_first(init, world, laptop, shop):
    init(laptop, world.url, "--yes")
    assert "shop (1 note)" in init(laptop, "--handoffs", answer="n\n", code=1).text


def test_an_interruption_at_its_last_question_changes_nothing(init, world, laptop, shop):
    init(laptop, world.url, "--yes")
    new = world.directory / "new.git"
    assert "Leave word" in init(laptop, str(new), answer="y\n", code=1).text
    assert not new.exists() and settings_of(laptop).entry_for("default").url == world.url
