"""memsync and the real client must agree on a directory's folder, and on what is loaded there."""

import json
from pathlib import Path

import pytest

from support import client
from support.client import converse
from support.fixing import follow_fix
from support.mock_api import announced_folder, text_of
from support.team import trust
from support.world import INDEX, git

pytestmark = pytest.mark.ci


@pytest.fixture
def shop(world):
    client.binary()
    return world.host("laptop", remote=False).checkout("code/shop", "git@example.com:me/shop.git")


def agreed_folder(host, directory):
    announced = announced_folder(converse(host, directory)[0])
    assert str(announced) == host.json("where", cwd=directory)["folder"]
    return announced


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))


def test_a_worktree_uses_the_main_checkouts_folder(shop):
    worktree = shop.host.home / "trees" / "fix"
    git(shop.path, "worktree", "add", "-q", worktree)
    (worktree / "src").mkdir()
    assert agreed_folder(shop.host, worktree / "src") == shop.folder


def test_a_worktree_of_a_bare_repository_uses_that_repositorys_folder(shop):
    bare, worktree = shop.host.home / "shop.git", shop.host.home / "main"
    git(shop.path, "clone", "-q", "--bare", ".", bare)
    git(bare, "worktree", "add", "-q", worktree, "main")
    assert agreed_folder(shop.host, worktree).parent.name.endswith("-shop-git")


def test_a_submodule_has_a_folder_of_its_own(shop):
    library = shop.host.checkout("code/library")
    git(shop.path, "-c", "protocol.file.allow=always", "submodule", "add", library.path, "vendor")
    assert agreed_folder(shop.host, shop.path / "vendor").parent.name.endswith("-shop-vendor")


def test_the_nearest_setting_of_a_trusted_checkout_chooses_the_folder(shop):
    host = shop.host
    write(
        host.paths.client_record, {"projects": {str(shop.path): {"hasTrustDialogAccepted": True}}}
    )
    for settings, name in (
        (host.paths.client / "settings.json", "everywhere"),
        (shop.path / ".claude" / "settings.json", "team"),
        (shop.path / ".claude" / "settings.local.json", "mine"),
    ):
        write(settings, {"autoMemoryDirectory": f"~/notes/{name}"})
        assert agreed_folder(host, shop.path) == host.home / "notes" / name


@pytest.mark.parametrize("own", [("CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md"), ()])
def test_where_lists_what_the_model_receives(shop, own):
    host, start = shop.host, shop.path / "src"
    files = [shop.path / name for name in (*own, "AGENTS.md", ".claude/rules/deep/style.md")]
    files += [start / "below" / "CLAUDE.md", shop.folder / INDEX]
    files += [host.paths.client / "CLAUDE.md", host.paths.client / "rules" / "mine.md"]
    for number, file in enumerate(files):
        write(file, f"mark {number}.\n")
    files.append(shop.path / ".claude" / "rules" / "sometimes.md")
    write(files[-1], f'---\npaths:\n  - "*.py"\n---\nmark {len(files) - 1}.\n')
    if not own:
        write(host.paths.client / "settings.json", {"autoMemoryEnabled": False})

    text = text_of(converse(host, start)[0])
    where = host.json("where", cwd=start)
    listed = {Path(file["path"]) for file in where["loads"] if file["when"] is None}
    assert listed & set(files) == {file for n, file in enumerate(files) if f"mark {n}." in text}
    assert where["memory"]["on"] == (shop.folder / INDEX in listed) == bool(own)


@pytest.mark.parametrize("place", ["subdirectory", "worktree", "variable", "untrusted"])
def test_a_note_in_a_folder_elsewhere_is_recorded_or_named(shop, place):
    host, start = shop.host, shop.path
    if place == "variable":
        host.environment["CLAUDE_CODE_REMOTE_MEMORY_DIR"] = str(host.home / "mounted")
    elif place == "worktree":
        git(shop.path, "worktree", "add", "-q", start := host.home / "tree")
    else:
        start = shop.path / "pkg"
    if place != "variable":
        write(start / ".claude" / "settings.json", {"autoMemoryDirectory": "~/notes"})
    if place != "untrusted":
        trust(shop)
    host.run("init", "--no-service", "--yes")
    calls = [client.call("Write", file_path="{memory}/deploys.md", content="On Thursday.\n")]
    converse(host, start, "remember that", calls, ["--strict-mcp-config", "--allowedTools=Write"])
    host.environment.pop("CLAUDE_CODE_REMOTE_MEMORY_DIR", None)
    if place == "untrusted":
        follow_fix(host, "unrecorded_folder")
    [change] = host.json("log", "deploys.md", cwd=shop.path)
    assert place == "untrusted" or change["prompt"] == "remember that"
