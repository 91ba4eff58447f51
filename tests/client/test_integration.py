import json
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memsync.clients.editing import rewrite_json
from memsync.config.paths import find_paths
from memsync.errors import MemsyncError
from support.hooks import LAUNCHER, install, problem, uninstall

OWN_HOOK = {"matcher": "Bash", "hooks": [{"type": "command", "command": "memsync sync"}]}
SETTINGS = {"model": "opus", "name": "Zoë", "hooks": {"PostToolUse": [OWN_HOOK], "Stop": []}}


@pytest.fixture
def paths(home):
    (home / ".claude").mkdir()
    return find_paths({"HOME": str(home)})


@pytest.fixture
def settings(paths):
    return paths.client / "settings.json"


@pytest.mark.parametrize(
    "original",
    [
        json.dumps(SETTINGS, indent=2, ensure_ascii=False).encode() + b"\n",
        json.dumps(SETTINGS, indent="\t").replace("\n", "\r\n").encode("utf-8-sig"),
        json.dumps(SETTINGS, separators=(",", ":")).encode("utf-16"),
        b'{ "a": 1.50, "a": 1e3,\n    "list": [1,2,  3], "path": "\\/x\xe9" }',
    ],
)
def test_installing_twice_adds_nothing_and_uninstalling_restores_every_byte(
    paths, settings, original
):
    settings.write_bytes(original)
    install(paths)
    assert problem(paths) is None
    once = settings.read_bytes(), paths.client_record.read_bytes()
    assert "already" in " ".join(install(paths))
    assert (settings.read_bytes(), paths.client_record.read_bytes()) == once
    uninstall(paths)
    assert settings.read_bytes() == original
    assert not paths.client_record.exists()


def test_a_symlinked_file_stays_a_symlink_with_its_mode(paths, settings, home):
    target = home / "dotfiles.json"
    target.write_text("{}")
    target.chmod(0o644)
    settings.symlink_to(target)
    install(paths)
    assert settings.is_symlink()
    assert "SessionStart" in json.loads(target.read_text())["hooks"]
    assert target.stat().st_mode & 0o777 == 0o644
    assert os.listdir(paths.client) == ["settings.json"]


@pytest.mark.parametrize("text", ['{"a": 1,}', "[]", '{"a": NaN}', '{"hooks": {"SessionEnd": 1}}'])
def test_settings_that_are_not_understood_are_left_alone(paths, settings, text):
    settings.write_text(text)
    with pytest.raises(MemsyncError, match=r"settings\.json"):
        install(paths)
    assert settings.read_text() == text
    assert not paths.client_record.exists()
    assert "settings.json" in problem(paths).message


def test_profiles_do_not_disturb_each_other(home, settings):
    profiles = [find_paths({"HOME": str(home)}, name) for name in (None, "work", "memsync")]
    for paths in profiles:
        install(paths)
    while profiles:
        assert [problem(paths) for paths in profiles] == [None] * len(profiles)
        uninstall(removed := profiles.pop(0))
        assert problem(removed).message == "The hooks are not installed."
    assert json.loads(settings.read_text()) == {}


def test_settings_that_two_machines_share_are_changed_only_once(paths, settings, tmp_path):
    install(paths)
    other = find_paths({"HOME": str(tmp_path)})
    other.client.mkdir()
    (other.client / "settings.json").symlink_to(settings)
    before = settings.read_bytes()
    assert "on this machine" in problem(other).message
    install(other)
    assert settings.read_bytes() == before
    assert problem(paths) is problem(other) is None


def test_a_lock_that_the_client_abandoned_is_taken_over(paths):
    lock = paths.home / ".claude.json.lock"
    lock.mkdir()
    os.utime(lock, (0, 0))
    install(paths)
    assert "memsync" in json.loads(paths.client_record.read_text())["mcpServers"]
    assert not lock.exists()


def test_a_launcher_for_another_installation_is_a_problem_that_installing_fixes(paths):
    install(paths)
    (paths.data / LAUNCHER).write_text("exec /gone/python\n")
    assert problem(paths).fix == "memsync hooks install"
    install(paths)
    assert problem(paths) is None


KEYS = st.sampled_from(["a", "b", '"}', "é"])
VALUES = st.recursive(
    st.none() | st.integers(2, 4) | KEYS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner),
    max_leaves=8,
)


@given(VALUES, VALUES, st.sampled_from([None, 0, 2, "\t"]))
def test_a_rewritten_document_says_what_was_asked(old, new, indent):
    assert json.loads(rewrite_json(json.dumps(old, indent=indent), new)) == new


def test_with_broken_settings_uninstalling_still_stops_the_hooks_and_the_server(paths, settings):
    install(paths)
    settings.write_text("{,")
    with pytest.raises(MemsyncError, match="not valid JSON"):
        uninstall(paths)
    assert not (paths.data / LAUNCHER).exists()
    assert not paths.client_record.exists()


def test_for_read_only_settings_the_lines_to_add_are_printed_and_they_are_enough(world):
    host = world.host("laptop", remote=False)
    managed, settings = host.home / "store-settings.json", host.paths.client / "settings.json"
    managed.write_text(json.dumps(SETTINGS))
    managed.chmod(0o444)
    settings.parent.mkdir(exist_ok=True)
    settings.symlink_to(managed)
    assert "memsync hooks install" in host.run("init", "--no-service", "--yes", check=False).text

    said = host.run("hooks", "install", check=False).text
    assert "is read-only" in said and "EDITOR" not in said
    assert json.loads(managed.read_text()) == SETTINGS
    added = json.loads(said.partition("add these lines:")[2])["hooks"]
    hooks = {name: SETTINGS["hooks"].get(name, []) + groups for name, groups in added.items()}
    managed.unlink()
    managed.write_text(json.dumps({"hooks": hooks}))
    managed.chmod(0o444)
    assert problem(host.paths) is None
    assert "already" in host.run("hooks", "install").text

    said = host.run("hooks", "uninstall", check=False).text
    assert json.loads(said.partition("remove these lines:")[2])["hooks"] == added
