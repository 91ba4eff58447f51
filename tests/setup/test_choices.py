"""What a person has turned off stays off when ``init`` runs again, as it does in an upgrade."""

import json

import pytest

from memsync.config.installation import is_running
from memsync.config.settings import load_settings
from support import hooks

pytestmark = pytest.mark.ci

BOTH = {"service", "hooks"}


def installed(host):
    parts = {"service": is_running(host.paths), "hooks": hooks.problem(host.paths) is None}
    return {part for part, is_there in parts.items() if is_there}


def said_to_be_off(done):
    lines = [line for line in done.text.splitlines() if "off. To turn" in line]
    return {part for part in BOTH for line in lines if line.endswith(f"memsync {part} install")}


def as_release_0_1_0_left_it(host):
    """It had a registry of format 1, and stored no choice."""
    registry = {"format": 1, "machine_id": "0" * 12, "erasing": False, "allowed": []}
    host.paths.registry.write_text(json.dumps(registry | {"checkouts": [], "folders": {}}))
    (host.paths.data / "turned-off").unlink()


@pytest.mark.parametrize("part", sorted(BOTH))
@pytest.mark.parametrize("how", ["uninstalled", "left out", "uninstalled under 0.1.0"])
def test_a_part_stays_off_until_it_is_installed(memsync, laptop, part, how):
    if how == "left out":
        memsync(laptop, "init", f"--no-{part}")
    else:
        memsync(laptop, "init")
        memsync(laptop, part, "uninstall")
    if how.endswith("0.1.0"):
        memsync(laptop, "service", "stop")
        as_release_0_1_0_left_it(laptop)
    assert said_to_be_off(memsync(laptop, "init", "--dry-run")) == {part}
    for _ in range(2):
        assert said_to_be_off(memsync(laptop, "init")) == {part}
        assert installed(laptop) == BOTH - {part}
    memsync(laptop, part, "install")
    assert not said_to_be_off(memsync(laptop, "init"))
    assert installed(laptop) == BOTH


@pytest.mark.parametrize("is_migrated", [True, False])
def test_after_a_whole_uninstall_init_installs_all_again(memsync, init, laptop, is_migrated):
    init(laptop)
    if not is_migrated:
        as_release_0_1_0_left_it(laptop)
    memsync(laptop, "uninstall")
    memsync(laptop, "sync")
    memsync(laptop, "init")
    assert installed(laptop) == BOTH


def test_an_interrupted_first_init_is_finished_by_the_next(memsync, laptop, shop, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patched:
        patched.setattr("memsync.api.setup._install_service", interrupt)
        memsync(laptop, "init", code=1)
    memsync(laptop, "init")
    assert installed(laptop) == BOTH


def test_leaving_out_what_is_installed_does_not_turn_it_off(memsync, init, laptop):
    memsync(laptop, "init")
    init(laptop)
    assert not said_to_be_off(memsync(laptop, "init"))


def test_the_other_choices_outlive_a_bare_init(memsync, init, world, laptop, shop):
    options = ("--machine", "desk", "--encrypt", "--user-memory", "--ssh-command", "ssh -i key")
    init(laptop, world.url, "--yes", *options)
    text, key = laptop.paths.settings.read_text(), laptop.paths.key.read_text()
    memsync(laptop, "init")
    assert (laptop.paths.settings.read_text(), laptop.paths.key.read_text()) == (text, key)
    kept = load_settings(laptop.paths.settings)
    assert (kept.machine, kept.ssh_command) == ("desk", "ssh -i key")
    assert kept.encrypt and kept.user_memory


def without_the_newest_hook(settings):
    document = json.loads(settings.read_text())
    del document["hooks"]["PostCompact"]
    settings.write_text(json.dumps(document))


def test_hooks_that_are_there_are_brought_up_to_date(memsync, laptop):
    memsync(laptop, "init", "--no-service")
    without_the_newest_hook(laptop.paths.client / "settings.json")
    memsync(laptop, "init", "--no-service", "--no-hooks")
    assert installed(laptop) == {"hooks"}


def test_another_profile_with_outdated_hooks_is_named(memsync, laptop):
    laptop.environment["CLAUDE_CONFIG_DIR"] = str(laptop.home / "work")
    memsync(laptop, "--profile", "work", "init", "--no-service")
    del laptop.environment["CLAUDE_CONFIG_DIR"]
    assert "--profile work" not in memsync(laptop, "init", "--no-service").text
    without_the_newest_hook(laptop.home / "work" / "settings.json")
    assert "memsync --profile work init" in memsync(laptop, "init", "--no-service").text
