import json
import os
import shutil

import pytest

from memsync.config.installation import note_installed
from memsync.setup import checks
from support.git_http import git_http

pytestmark = pytest.mark.ci


@pytest.fixture
def ready(memsync, world, laptop, shop):
    memsync(laptop, "init", world.url, "--no-service", "--yes")
    return laptop


@pytest.fixture
def failures(memsync, ready):
    def find():
        report = memsync(ready, "doctor", "--json", code=1).json
        assert "shop" not in json.dumps(report)
        return {c["check"]: c["fix"] for c in report["checks"] if c["state"] == "failed"}

    return find


def test_a_sound_set_up_passes_and_is_left_as_it_was(memsync, world, ready, shop, snapshot):
    token = "ghp_" + os.urandom(18).hex()
    shop.write("payroll.md", f"Use {token}\n")
    shop.move("code/store").write("payroll.md", f"Use {token}\n")
    ready.sync()
    before = snapshot(world.directory)
    text = memsync(ready, "doctor").text
    assert "1 × secret" in text
    assert not [word for word in ("✗", "shop", "payroll", token, str(ready.home)) if word in text]
    assert snapshot(world.directory) == before


def test_choices_are_not_failures(memsync, init, laptop):
    assert "memsync init" in memsync(laptop, "doctor", code=1).text
    init(laptop)
    memsync(laptop, "doctor")


def test_a_corrupt_object_is_found_and_the_fix_mends_it(memsync, ready, failures):
    victim = next((ready.paths.store / "objects").glob("??/*"))
    victim.unlink()
    victim.write_bytes(b"rubbish")
    assert failures() == {"store": "memsync sync"}
    memsync(ready, "sync")
    memsync(ready, "doctor")


def test_a_store_that_others_can_read(ready, failures):
    ready.paths.data.chmod(0o755)
    ready.paths.store.chmod(0o755)
    assert failures() == {"store": "chmod go-rwx ~/.local/share/memsync/store.git"}


def test_a_remote_that_is_gone(world, failures):
    shutil.rmtree(world.remote)
    assert f"--object-format=sha1 {world.remote}" in failures()["remote"]


def test_a_remote_that_became_public(world, ready, failures):
    with git_http(world.directory) as server:
        ready.configure(remote=server.url(world.remote))
        assert failures() == {"remote": "memsync init --encrypt EMPTY_REMOTE"}


def test_a_public_remote_that_was_allowed_is_only_mentioned(memsync, world, ready, failures):
    with git_http(world.directory) as server:
        url = server.url(world.remote)
        memsync(ready, "init", url, "--allow-public", "--no-service", "--yes")
        assert "Anyone can read your notes" in memsync(ready, "doctor").text
        memsync(ready, "init", url, "--no-service", "--yes")

        other = shutil.copytree(world.remote, world.directory / "other.git")
        ready.configure(remote=server.url(other))
        assert list(failures()) == ["remote"]
        memsync(ready, "init", "--allow-public", "--no-service", "--yes")
        memsync(ready, "doctor")


def test_a_missing_key(ready, failures):
    ready.configure(encrypt=True)
    assert "--key-file" in failures()["remote"]


def test_a_stopped_service(ready, failures):
    note_installed(ready.paths, "background")
    assert failures() == {"service": "memsync service start"}


def test_hooks_that_another_program_removed(ready, failures):
    (ready.paths.client / "settings.json").write_text("{}")
    assert failures() == {"hooks": "memsync hooks install"}


def test_memory_turned_off(ready, failures):
    file = ready.paths.client / "settings.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"autoMemoryEnabled": False}))
    assert failures() == {"memory": "${EDITOR:-vi} ~/.claude/settings.json"}
    ready.environment["CLAUDE_CODE_DISABLE_AUTO_MEMORY"] = "1"
    assert failures() == {"memory": "unset CLAUDE_CODE_DISABLE_AUTO_MEMORY"}


def test_a_client_that_names_its_directories_another_way(ready, shop, failures):
    shop.folder.parent.rename(ready.paths.projects / "-9f2c41aa")
    assert list(failures()) == ["slugs"]


def test_a_directory_moved_by_hand_is_no_new_rule(ready, shop):
    shop.folder.parent.rename(shop.move("code/store").folder.parent)
    assert checks.slugs(ready.paths).state != "failed"


def test_wrong_settings(ready, failures):
    ready.paths.settings.write_text("exlude: [a]\n")
    assert list(failures()) == ["settings"]


def test_git_that_is_old_or_missing(ready, failures, tmp_path):
    ready.environment["PATH"] = str(tmp_path)
    assert list(failures()) == ["git"]
    (tmp_path / "git").write_text("#!/bin/sh\necho git version 2.25.1\n")
    (tmp_path / "git").chmod(0o755)
    assert list(failures()) == ["git"]


def test_too_few_watches(laptop, shop, tmp_path):
    (tmp_path / "max_user_watches").write_text("4\n")
    verdict = checks.watches(laptop.paths, tmp_path)
    assert verdict.fix == "sudo sysctl fs.inotify.max_user_watches=524288"
