"""memsync and the real client agree on whether the client's memory is on."""

import json

import pytest

from memsync.clients import settings
from support.client import first_request
from support.world import INDEX, git

pytestmark = pytest.mark.ci

PLACES = {"root": "code/shop", "subdirectory": "code/shop/pkg", "worktree": "code/tree"}


@pytest.fixture
def shop(world):
    shop = world.host("laptop", remote=False).checkout("code/shop").open()
    (shop.path / "pkg").mkdir()
    git(shop.path, "worktree", "add", "-q", "../tree")
    return shop.write(INDEX, "- [Deploys](deploys.md) — on Thursday\n")


def set_memory(file, is_on):
    file.parent.mkdir(exist_ok=True)
    file.write_text(json.dumps({"autoMemoryEnabled": is_on}))


def assert_they_agree(host, start):
    is_on = "on Thursday" in first_request(host, start)
    assert is_on == (settings.turned_off_by(host.paths.client, start, host.environment) is None)


@pytest.mark.parametrize("file", ["settings.json", "settings.local.json"])
@pytest.mark.parametrize("is_in_root", [True, False])
@pytest.mark.parametrize("start", ["subdirectory", "worktree"])
def test_by_settings(shop, start, is_in_root, file):
    start = shop.host.home / PLACES[start]
    set_memory((shop.path if is_in_root else start) / ".claude" / file, False)
    assert_they_agree(shop.host, start)


@pytest.mark.parametrize("start", ["subdirectory", "worktree"])
@pytest.mark.parametrize("is_on_in_root", [True, False])
def test_by_two_local_settings_that_differ(shop, start, is_on_in_root):
    start = shop.host.home / PLACES[start]
    set_memory(shop.path / ".claude/settings.local.json", is_on_in_root)
    set_memory(start / ".claude/settings.local.json", not is_on_in_root)
    assert_they_agree(shop.host, start)


@pytest.mark.parametrize("value", ["0", "false", "1", "maybe"])
def test_by_the_variable(shop, value):
    set_memory(shop.host.paths.client / "settings.json", False)
    shop.host.environment[settings.OFF_VARIABLE] = value
    assert_they_agree(shop.host, shop.path)
