"""Two machines that were set up by a release, and then get the present code in its place."""

import json
from pathlib import Path

import pytest

from support import client
from support.client import call, converse, first_request
from support.release import COMMITS, Installation, OldHost, is_in_history
from support.remotes import SHOP
from support.systemd import run_under_systemd
from support.world import INDEX, eventually

pytestmark = pytest.mark.ci

OLD = "- [Tax](tax.md) — when it is added\n"
NEW = "- [Deploys](deploys.md) — the release calendar\n"


def remember(checkout, note, text, index):
    writing = [
        call("Write", file_path="{memory}/" + note, content=text),
        call("Bash", command=f"printf %s '{index}' >> '{{memory}}/{INDEX}'"),
    ]
    converse(checkout.host, checkout.path, "remember it", writing, ["--allowedTools", "Bash"])


def format_of(host):
    return json.loads(host.paths.registry.read_text())["format"]


def test_the_clients_note_reaches_the_other_machine_through_a_rename(world, tmp_path, release_0_2):
    client.binary()
    installation = Installation(tmp_path / "venv").install_release("0.2.0")
    one = OldHost(world, "laptop", installation).checkout("code/shop", SHOP)
    other = OldHost(world, "workstation", installation).checkout("src/shop", SHOP, clone=one)
    for checkout in (one, other):
        checkout.host.run("init", "--yes", "--no-service")
    remember(one, "tax.md", "Tax is added last.\n", OLD)
    one.host.sync()
    assert OLD.strip() in first_request(other.host, other.path)

    one.host.start(options=["--managed"])
    other.host.start(options=["--managed"])
    installation.upgrade()  # each service notices, and restarts
    eventually(lambda: all(format_of(it.host) == 3 for it in (one, other)), 120)
    renamed = one.move("code/store")
    eventually(lambda: renamed.read(INDEX))
    remember(renamed, "deploys.md", "Deploys go out on Thursday.\n", NEW)

    eventually(lambda: other.read(INDEX) == OLD + NEW and other.read("deploys.md"))
    assert NEW.strip() in first_request(other.host, other.path)
    for checkout in (renamed, other):
        log = checkout.host.json("log", cwd=checkout.path)
        added = {(one["note"], one["machine"]) for one in log if one["action"] == "added"}
        assert {("tax.md", "laptop"), ("deploys.md", "laptop")} <= added
        assert len(checkout.host.json("projects")) == 1


@pytest.mark.parametrize("turn", ["first", "second"])
@pytest.mark.parametrize("version", COMMITS)
def test_under_systemd_nothing_is_lost_uploaded_or_undone(tmp_path, version, turn):
    if not is_in_history(version):
        pytest.skip(f"this clone lacks release {version}")
    story = Path(__file__).with_name("upgrading_under_systemd.py")
    run_under_systemd(tmp_path / "laptop", story, version, turn)
