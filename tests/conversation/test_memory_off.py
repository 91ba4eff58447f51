"""Where the client's memory is off, memsync gives the model nothing."""

import json

import pytest

from memsync.clients import settings
from support.world import Checkout, git

QUESTION = "When do deploys go out?"


@pytest.fixture
def shop(world):
    shop = world.host("laptop", remote=False).checkout("code/shop").open()
    shop.write("deploys.md", "Deploys go out on Thursday.\n").host.sync()
    return shop


def set_memory(file, is_on):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(json.dumps({"autoMemoryEnabled": is_on}))


def is_told(talk, checkout):
    conversation = talk(checkout)
    told = conversation.start() + conversation.say(QUESTION)
    assert ("Thursday" in told) == bool(told)
    return bool(told)


@pytest.mark.ci
@pytest.mark.parametrize("file", ["settings.json", "settings.local.json"])
@pytest.mark.parametrize("place", ["worktree", "subdirectory"])
def test_the_settings_of_the_directory_where_it_starts_count(talk, shop, place, file):
    there = Checkout(
        shop.host, shop.path / "pkg" if place == "subdirectory" else shop.path / "../w"
    )
    if place == "worktree":
        git(shop.path, "worktree", "add", "-q", there.path)
    there.path.mkdir(exist_ok=True)
    assert is_told(talk, there)

    set_memory(there.path / ".claude" / file, False)

    assert not is_told(talk, there) and is_told(talk, shop)
    assert not shop.host.json("where", cwd=there.path)["memory"]["on"]


def test_the_roots_shared_settings_do_not_count_in_a_subdirectory(talk, shop):
    (shop.path / "pkg").mkdir()
    set_memory(shop.path / ".claude/settings.json", False)
    assert is_told(talk, Checkout(shop.host, shop.path / "pkg")) and not is_told(talk, shop)


def test_managed_settings_outrank_the_users(talk, shop, tmp_path, monkeypatch):
    monkeypatch.setattr(settings, "MANAGED", managed := tmp_path / "managed")
    set_memory(shop.path / ".claude/settings.local.json", True)
    set_memory(managed / "managed-settings.json", True)
    set_memory(managed / "managed-settings.d/10-base.json", True)
    assert is_told(talk, shop)

    set_memory(managed / "managed-settings.d/20-security.json", False)

    assert not is_told(talk, shop)


@pytest.mark.parametrize(
    ("variables", "setting", "is_on"),
    [
        ({settings.OFF_VARIABLE: "1"}, True, False),
        ({settings.OFF_VARIABLE: "0"}, False, True),
        ({settings.REMOTE_VARIABLE: "true"}, True, False),
        ({settings.REMOTE_VARIABLE: "true", settings.REMOTE_FOLDERS: "{home}/memory"}, True, True),
    ],
)
def test_variables_outrank_settings(talk, shop, monkeypatch, variables, setting, is_on):
    set_memory(shop.host.paths.client / "settings.json", setting)
    for name, value in variables.items():
        monkeypatch.setenv(name, value.format(home=shop.host.paths.home))
    assert is_told(talk, shop) == is_on


def test_the_user_is_told_nothing_either(talk, shop):
    shop.write("big.md", b"x" * (6 << 20)).host.look()
    conversation = talk(shop)
    conversation.start()
    assert conversation.for_user

    set_memory(shop.path / ".claude/settings.json", False)
    conversation.start()

    assert conversation.for_user is None


def test_one_conversation_that_has_it_off_takes_it_from_no_other(shop, talk, monkeypatch):
    (other := talk(shop)).start()
    with monkeypatch.context() as patch:
        patch.setenv("CLAUDE_CODE_DISABLE_AUTO_MEMORY", "1")
        assert not is_told(lambda checkout: talk(checkout, "codex"), shop)
    assert "Thursday" in other.say(QUESTION)
