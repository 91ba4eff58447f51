import dataclasses
import re
from pathlib import Path

import pytest

from memsync.config.settings import Settings, change_settings, load_settings
from memsync.errors import MemsyncError

DOCS = Path(__file__).parents[2] / "docs" / "settings.md"


@pytest.mark.ci
def test_a_profile_keeps_its_own_client_store_and_remote(memsync, init, world, laptop, shop):
    init(laptop, "--yes", "home.git")
    laptop.environment["CLAUDE_CONFIG_DIR"] = str(laptop.home / ".claude-work")
    billing = laptop.checkout("work/billing").fill("invoices.md")
    done = init(laptop, "--profile", "work", world.url, "--yes")
    assert f"memsync --profile work init {world.url}" in done.text

    del laptop.environment["CLAUDE_CONFIG_DIR"]
    billing.write("later.md", "Found without the variable.\n")
    memsync(laptop, "--profile", "work", "sync")
    memsync(laptop, "sync")

    assert "Found without the variable." in world.everything_pushed()
    assert "deploy.md" not in world.everything_pushed()
    assert [project.name for project in laptop.projects()] == ["shop"]
    assert "memsync --profile work uninstall" in memsync(laptop, "uninstall").text


def test_two_profiles_cannot_share_a_client_directory(init, laptop, shop):
    init(laptop)
    refused = init(laptop, "--profile", "work", code=1)
    assert "CLAUDE_CONFIG_DIR=DIRECTORY memsync --profile work init" in refused.text


def test_another_client_directory_does_not_take_over_a_profile(init, world, laptop):
    laptop.environment["CLAUDE_CONFIG_DIR"] = str(laptop.home / ".claude-home")
    init(laptop, world.url)
    laptop.environment["CLAUDE_CONFIG_DIR"] = str(laptop.home / ".claude-work")
    laptop.checkout("work/billing").fill("invoices.md")
    assert "--profile NAME" in init(laptop, "--yes", code=1).text
    assert "invoices" not in world.everything_pushed()


def test_a_profiles_name_cannot_be_a_path(memsync, laptop):
    assert "cannot name a profile" in memsync(laptop, "--profile", "../x", "status", code=1).text


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("machine: a\nexlude: [x]\n", "Line 2 .* Did you mean 'exclude'"),
        ("new_projects: local\n", "Line 1 .* sync or local_only"),
        ("\n\nencrypt: maybe\n", "Line 3 .* true or false"),
        ("exclude: [a]\nexclude: [b]\n", "Line 2 .* a second time"),
        ("exclude:\n\t- a\n", "Line 2 .* not valid YAML"),
        ("exclude: {a: b}\n", "Line 1 .* a list"),
        ("local_only: ~/a, ~/b\n", "Line 1 .* a list"),
        ("local_only: [“acme”]\n", "Line 1 .* straight quotes"),
        ("just words\n", "Line 1 .* `name: value`"),
    ],
)
def test_a_wrong_setting_is_an_error_that_names_its_line(laptop, text, said):
    laptop.paths.settings.write_text(text)
    with pytest.raises(MemsyncError, match=said):
        load_settings(laptop.paths.settings)


def test_wrong_settings_stop_init_but_not_uninstall(memsync, init, laptop, shop):
    laptop.paths.settings.write_text("exlude: [~/code]\n")
    assert "Line 1" in init(laptop, code=1).text
    assert not laptop.paths.store.exists()
    memsync(laptop, "uninstall")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_init_keeps_the_users_settings_however_they_were_saved(laptop, encoding, newline):
    text = "# mine\nmachine: old  # for now\nexclude:\n  - ~/café\n".replace("\n", newline)
    laptop.paths.settings.write_bytes(text.encode(encoding))
    change_settings(laptop.paths.settings, machine="new", remote="/a #b: c")
    expected = Settings(machine="new", remote="/a #b: c", exclude=("~/café",))
    assert load_settings(laptop.paths.settings) == expected
    assert "# for now" in laptop.paths.settings.read_text()


@pytest.mark.parametrize(
    "text", ['{"exclude": ["a"]}', "  exclude: [a]\n", "---\nexclude: [a]\n...\n", "exclude: a"]
)
def test_init_can_add_to_settings_in_any_style(laptop, text):
    laptop.paths.settings.write_text(text)
    change_settings(laptop.paths.settings, remote="/r")
    assert load_settings(laptop.paths.settings) == Settings(remote="/r", exclude=("a",))


def test_the_manual_has_every_setting():
    documented = re.findall(r"(?m)^\| `([a-z_]+)` \|", DOCS.read_text().partition("## ")[0])
    assert documented == [setting.name for setting in dataclasses.fields(Settings)]
