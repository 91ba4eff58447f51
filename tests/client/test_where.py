import json

import pytest
from click.testing import CliRunner

from memsync_cli.app import memsync
from support.world import INDEX, index_of


@pytest.fixture
def where(monkeypatch):
    def run(checkout, *arguments):
        monkeypatch.setenv("HOME", str(checkout.host.home))
        monkeypatch.chdir(checkout.path)
        result = CliRunner().invoke(memsync, ["where", *arguments], catch_exceptions=False)
        assert result.exit_code == 0
        return result.output

    return run


@pytest.fixture
def shop(world):
    return world.host("laptop").checkout("shop", "git@example.com:me/shop.git").fill("a.md")


def test_before_init_it_names_the_folder_and_creates_nothing(where, shop):
    text = where(shop)
    assert shop.host.paths.shorten(shop.folder) in text
    assert "memsync init" in text
    assert not shop.host.paths.data.exists()


def test_a_checkout_that_has_just_moved_has_its_project(where, shop):
    shop.host.sync()
    moved = shop.move("code/store")
    said = json.loads(where(moved, "--json"))
    assert (said["folder"], said["project"]["id"]) == (str(moved.folder), shop.project().branch.id)
    assert said["standing"] == "syncs with the remote"


def test_it_says_what_keeps_memory_from_the_model(where, shop, monkeypatch):
    shop.write(INDEX, index_of(*(f"{number}.md" for number in range(203))))
    assert "without its last 3 entries" in where(shop)
    monkeypatch.setenv("CLAUDE_CODE_DISABLE_AUTO_MEMORY", "1")
    assert "off, by CLAUDE_CODE_DISABLE_AUTO_MEMORY" in where(shop)
    assert INDEX not in where(shop)


def test_the_folder_that_an_untrusted_checkout_asks_for_is_named_but_not_used(where, shop):
    (shop.path / ".claude").mkdir()
    (shop.path / ".claude" / "settings.json").write_text('{"autoMemoryDirectory": "~/diary"}')
    said = json.loads(where(shop, "--json"))
    assert said["folder"] == str(shop.folder)
    assert said["untrusted_folder"] == str(shop.host.home / "diary")
