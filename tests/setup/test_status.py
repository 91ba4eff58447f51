import shutil
import time

import pytest

from memsync import health
from memsync.config.installation import note_installed
from memsync.config.settings import load_settings
from memsync.health import DAY, needs_a_person
from memsync.system import lock


def kinds(host, later=0):
    settings = load_settings(host.paths.settings)
    return [need.kind for need in needs_a_person(host.paths, settings, time.time() + later)]


@pytest.fixture
def synced(laptop, shop):
    laptop.connect().sync()
    return laptop


def test_all_well_is_one_line_that_loads_no_git_library(world, synced):
    script = (
        "import sys, atexit; from memsync_cli.__main__ import main;"
        "atexit.register(lambda: print('pygit2' in sys.modules, file=sys.stderr)); main()"
    )
    with lock.hold(synced.paths.service_lock):
        done = synced.run("status", "--check", script=script)
    (line,) = done.stdout.decode().splitlines()
    assert line.startswith(f"✓ 1 project, 1 note, synced with {world.url} ")
    assert done.stderr.strip() == b"False"


def test_before_init_it_says_so_and_creates_nothing(memsync, laptop, shop):
    assert "memsync init" in memsync(laptop, "status").text
    memsync(laptop, "status", "--check", code=1)
    assert not laptop.paths.data.exists()


def test_with_the_service_off_an_edit_is_not_called_synced(memsync, synced, shop):
    assert memsync(synced, "status", "--json").json["remote"]["synced"] is True
    shop.write("new.md", "Written a moment ago.\n")
    assert memsync(synced, "status", "--json").json["remote"]["synced"] is False
    assert "not synced" in memsync(synced, "status").text


def test_with_the_service_off_a_new_folder_is_not_called_synced(memsync, synced):
    synced.checkout("code/blog").fill("style.md")
    report = memsync(synced, "status", "--json").json
    assert report["remote"]["synced"] is False
    assert [need["fix"] for need in report["attention"]] == ["memsync sync"]


def test_a_rejected_push_shows_the_remotes_reason(memsync, world, synced, shop):
    hook = world.remote / "hooks" / "pre-receive"
    hook.parent.mkdir()
    hook.write_text("#!/bin/sh\necho over quota >&2\nexit 1\n")
    hook.chmod(0o755)
    shop.write("new.md", "Refused.\n")
    synced.sync(may_fail=True)
    remote = memsync(synced, "status", "--json").json["remote"]
    assert (remote["synced"], remote["error_kind"]) == (False, "rejected")
    assert memsync(synced, "status", "--check", code=1).text.count("over quota") == 1


@pytest.mark.ci
@pytest.mark.parametrize(
    ("ssh_says", "status_says", "code"),
    [
        ("Host key verification failed.", "host key", 1),
        ("git@localhost: Permission denied (publickey).", "accepted no ssh key", 1),
        ("ssh: connect to host localhost port 22: Connection timed out", "timed out", 0),
    ],
)
def test_it_says_which_trouble_the_remote_has(memsync, synced, ssh_says, status_says, code):
    ssh = f"echo '{ssh_says}' >&2; exit 255 #"
    synced.configure(remote="git@localhost:memory.git", ssh_command=ssh).sync(may_fail=True)
    text = memsync(synced, "status", "--check", code=code).text
    assert status_says in text
    assert "✓" not in text
    assert kinds(synced, later=DAY + 60) == ["not_synced"]


def test_a_day_without_a_sync_needs_a_person(synced):
    assert kinds(synced, later=DAY - 600) == []
    assert kinds(synced, later=DAY + 1) == ["not_synced"]


def test_only_a_service_that_was_installed_can_have_stopped(synced):
    assert kinds(synced) == []
    note_installed(synced.paths, "systemd")
    assert kinds(synced) == ["service"]
    with lock.hold(synced.paths.service_lock):
        assert kinds(synced) == []


@pytest.mark.ci
def test_news_expires_and_is_shown_as_text(memsync, synced):
    news = health.Attention("refilled", "shop", "Put \x1b[2Jback", None, time.time() + 600)
    health.write_findings(synced.paths, health.Findings(1, 1, {"topic": [news]}))
    assert "! shop: Put \\x1b[2Jback" in memsync(synced, "status").text
    assert kinds(synced, later=601) == []


def test_a_store_that_cannot_be_opened_is_reported(memsync, synced):
    shutil.rmtree(synced.paths.store / "objects")
    assert "memsync doctor" in memsync(synced, "status").text


def test_what_needs_a_person_is_light_enough_for_a_hook(laptop):
    script = "import sys, memsync.health; print({'pygit2', 'click'} & set(sys.modules))"
    assert laptop.run(script=script).text.strip() == "set()"
