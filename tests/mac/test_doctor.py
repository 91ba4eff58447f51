"""What the first person on a Mac learns from ``doctor``."""

import json
import sys
from pathlib import Path

import pytest

from memsync.setup import access, checks
from memsync.system import lock, watcher
from support.world import eventually, git

pytestmark = pytest.mark.ci


def verdicts(host):
    report = json.loads(host.run("doctor", "--json", check=False).stdout)
    assert "shop" not in json.dumps(report)
    return {check["check"]: check for check in report["checks"]}


def test_it_tries_the_real_thing_and_asks_the_service(world):
    shop, _ = world.pair("a.md")
    shop.host.start()
    before = sorted(shop.host.paths.projects.iterdir())
    found = verdicts(shop.host)
    assert found["disks"]["message"].startswith("Watching, swapping, flushing, locking and commit")
    assert found["checkouts"]["message"] == "The service can read every checkout (1)"
    assert sorted(shop.host.paths.projects.iterdir()) == before
    assert not access.question(shop.host.paths).exists()


def test_a_service_that_is_kept_out_of_documents_goes_on_and_says_how_to_let_it_in(world):
    mac = world.host("mac")
    shop = mac.checkout("Documents/shop", "git@example.com:me/shop.git").open().fill("a.md")
    mac.sync()
    world.deny_documents()
    mac.start()
    shop.write("b.md", "Written meanwhile.\n")
    eventually(lambda: "Written meanwhile." in world.everything_pushed())
    found = verdicts(mac)["checkouts"]
    assert found["state"] == "failed" and found["fix"].startswith("open ")
    assert found["message"].startswith(
        "The service cannot read 1 of 1 checkouts (1 in ~/Documents)"
    )
    assert f"{Path(sys.executable).resolve().name} to Full Disk Access" in found["message"]
    world.deny_documents(False)
    assert verdicts(mac)["checkouts"]["state"] == "ok"
    assert len(git(world.remote, "branch", "--list", "projects/*").split()) == 1


def test_a_checkout_that_could_never_be_read_counts_too(world):
    mac = world.host("mac")
    mac.checkout("Documents/shop", "git@example.com:me/shop.git").open().fill("a.md")
    world.deny_documents()
    mac.sync()
    assert "This shell cannot read 1 of 1" in access.check(mac.paths).message


def test_a_service_that_does_not_answer_is_no_tick(world, monkeypatch):
    mac = world.host("mac")
    monkeypatch.setattr(access, "PATIENCE", 3)
    with lock.hold(mac.paths.service_lock):
        assert access.check(mac.paths).fix == "memsync service restart"


def test_a_disk_that_reports_no_changes_fails(world, monkeypatch):
    monkeypatch.setattr(watcher.Watcher, "dispatch", lambda *_: None)
    monkeypatch.setattr(checks, "EVENT_PATIENCE", 0.2)
    verdict = checks.disks(world.host("mac").paths)
    assert verdict.state == "failed" and "was not reported" in verdict.message
