"""``memsync.api`` as a Python program uses it, and the boundaries that keep it the only way in."""

import ast
import re
import subprocess
import sys
from pathlib import Path

import pytest

from memsync import databases
from memsync.api import changes, history, notes, projects, review, search, status
from memsync.errors import MemsyncError
from memsync.session import Session

pytestmark = pytest.mark.ci

SOURCE = Path(__file__).parents[2]


@pytest.fixture
def shop(world):
    shop, _ = world.pair("deploy.md")
    shop.write("deploy.md", "Deploys go out on Thursday.\n").host.sync()
    return shop


@pytest.fixture
def session(shop):
    return Session(shop.host.environment, directory=shop.path)


def test_each_call_returns_data_and_prints_nothing(shop, session, capfd):
    assert status.status(session).is_well
    assert [change.action for change in history.log(session, "deploy").changes] == [
        "changed",
        "added",
    ]
    assert history.show(session, "deploy").text == "Deploys go out on Thursday.\n"
    assert [hit.note for hit in search.search(session, "thursday").hits] == ["deploy.md"]
    assert [one.home.remote for one in projects.projects(session)] == ["default"]
    restored = changes.restore(session, ["deploy"])
    assert (
        restored.steps[0].new == shop.files()["deploy.md"] and restored.commit[:10] in restored.undo
    )
    assert capfd.readouterr() == ("", "")


def test_confirm_stops_a_call_by_raising(shop, session):
    def refuse(plan):
        raise MemsyncError(f"Not {plan.project.name}")

    with pytest.raises(MemsyncError, match="Not shop"):
        projects.forget(session, "shop", confirm=refuse)
    assert shop.notes() == {"deploy.md"}


def test_an_entry_of_the_read_model_counts_only_under_its_stamp(session):
    paths = session.own_paths
    kind = databases.Kind(databases.CACHE, "test", dict[str, tuple[int, int]])
    kind.write(paths, "caf\udce9", {"a": (1, 2)}, stamp=("tip", 1))
    assert kind.read(paths, "caf\udce9", ("tip", 1)) == {"a": (1, 2)}
    assert kind.read(paths, "caf\udce9", ("tip", 2)) is None
    assert databases.Kind(databases.CACHE, "test", int).read(paths, "caf\udce9", ("tip", 1)) is None


def test_erasing_the_read_model_leaves_no_text_and_keeps_the_last_sync(session):
    search.search(session, "thursday")
    file, before = databases.CACHE.file_of(session.own_paths), status.status(session).remote
    assert b"Thursday" in file.read_bytes()
    databases.CACHE.erase_text(session.own_paths)
    assert b"hursday" not in file.read_bytes() and status.status(session).remote == before


@pytest.mark.parametrize("words", [["status"], ["log", "deploy.md"], ["search", "thursday"]])
def test_a_question_beside_the_service_neither_opens_the_store_nor_guesses_an_encoding(shop, words):
    shop.host.start()
    shop.host.run(*words, cwd=shop.path)
    command = [sys.executable, "-X", "importtime", "-m", "memsync_cli", *words]
    imported = subprocess.run(
        command, env=shop.host.environment, cwd=shop.path, capture_output=True
    ).stderr
    assert b"sqlite3" in imported and not re.search(b"pygit2|ftfy", imported)


@pytest.mark.parametrize(
    ("package", "knowledge"),
    [
        (
            "clients",
            r"CLAUDE_|\.claude|SessionStart|UserPromptSubmit|autoMemoryEnabled\"|settings\.json",
        ),
        ("system", r"sys\.platform|/proc/|import (ctypes|fcntl)|os\.fork"),
    ],
)
def test_one_package_alone_knows_the_client_and_one_the_system(package, knowledge):
    files = [*SOURCE.glob("daemon/**/*.py"), *SOURCE.glob("cli/**/*.py")]
    files.remove(SOURCE / "daemon/memsync/remote/watcher.py")  # it runs on the remote's machine
    files.remove(SOURCE / "daemon/memsync/relay.py")  # a hook is spared loading `system`
    knowing = [file for file in files if re.search(knowledge, file.read_text("utf-8"))]
    assert {file.relative_to(SOURCE).parts[2] for file in knowing} == {package}


def _code_of(file):
    """The module's source without its comments and docstrings."""
    tree = ast.parse(file.read_text("utf-8"))
    for node in ast.walk(tree):
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            node.value.value = ""
    return ast.unparse(tree)


def test_outside_its_package_only_text_for_people_names_a_client_or_its_settings():
    library = SOURCE / "daemon/memsync"
    names = r"(?i)claude(?: code|[.\w]*)|codex|gemini|qwen|mcp_?servers|disableAll|autoMemory"
    found = {
        (str(file.relative_to(library)), name)
        for file in library.rglob("*.py")
        if not file.is_relative_to(library / "clients")
        for name in re.findall(names, _code_of(file))
    }
    assert found == {
        ("config/settings.py", "CLAUDE.md"),  # the help for two settings
        ("config/settings.py", "CLAUDE.local.md"),
        ("store/format.py", "Claude Code"),  # the README in the store
    }


def test_no_pattern_has_a_possessive_group_which_python_before_3_11_5_gets_wrong():
    possessive = r"\)(?:[*+?]|\{[\d,]+\})\+"
    files = (SOURCE / "daemon/memsync").rglob("*.py")
    assert [file.name for file in files if re.search(possessive, _code_of(file))] == []


def test_a_review_does_not_start_again_a_note_that_was_deleted_meanwhile(shop, session):
    shop.write("deploy.md", "See [[gone]].\n")
    (item,) = review.review(session, kinds=["dead_link"]).items
    notes.remove(session, ["deploy"])
    with pytest.raises(MemsyncError, match="changed while you were being asked"):
        review.edit(session, item, lambda file: file.write_text("Back.\n"))
    assert shop.notes() == set()
