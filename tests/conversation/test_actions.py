"""Recall when the model uses a tool."""

import json
import subprocess
import sys

import pytest

from memsync.history import reached

pytestmark = pytest.mark.ci

LOCKED = "sqlite3.OperationalError: database is locked"


@pytest.fixture
def shop(shop):
    shop.write("locks.md", 'On "database is locked" from sqlite3, stop the importer first.\n')
    shop.write("tax.md", "Rates in `src/billing/tax.py:40` and in ledger.sql are generated.\n")
    shop.write("entry.md", "Keep `web/index.ts` free of imports. So is config.py.\n")
    shop.write("push.md", "Fetch before `git push`. `git status` and `cat` are harmless.\n")
    shop.write("npm.md", "`npm run lint` needs Node 22. Never run terraform apply by hand.\n")
    shop.write("tests.md", "`pytest` needs Redis, and so does `./scripts/seed.sh`.\n")
    shop.write("logs.md", "The auditors read what `rm -rf logs` would destroy.\n")
    return shop


def shown(text):
    return [line.split()[1] for line in text.split("\n")[1:]]


@pytest.mark.parametrize(
    ("command", "notes"),
    [
        ("git push origin main", ["push.md"]),
        ("cd web && CI=1 timeout 60 git -C .. push --tags 2>&1 | tail", ["push.md"]),
        ("git commit -m 'git push; terraform apply'", []),
        ("git commit -F - <<'END'\nterraform apply\nEND", []),
        ("npm run lint -- --fix", ["npm.md"]),
        ("git --git-dir=.git push", ["push.md"]),
        ("sh -c 'git push'", ["push.md"]),
        ("rm -rf logs", ["logs.md"]),
        ("npm run build", []),
        ("sudo terraform apply -auto-approve", ["npm.md"]),
        ("terraform plan", []),
        ("pytest tests/test_tax.py -x", ["tests.md"]),
        ("pytest tests", ["tests.md"]),
        ("cat <<END | terraform -chdir=infra apply\ngit push\nEND\npytest", ["npm.md", "tests.md"]),
        ("sudo -u ci pytest", ["tests.md"]),
        ("uv run pytest", ["tests.md"]),
        ("python3 -m pytest -q", ["tests.md"]),
        ("bash scripts/seed.sh", ["tests.md"]),
        ("sed -i s/a/b/ src/billing/tax.py", ["tax.md"]),
        ("echo x >> db/ledger.sql", ["tax.md"]),
        ("git status && cat src/billing/tax.py | grep -n rate 2>/dev/null", []),
        ("sed -n 1,9p src/billing/tax.py; git log -- src/billing/tax.py", []),
        ("echo 'unclosed \0 \ud800 ((", []),
        ("; && =", []),
    ],
)
def test_a_command_brings_the_notes_that_name_it(talk, shop, command, notes):
    assert shown(talk(shop).run(command)) == notes


@pytest.mark.parametrize(
    ("path", "notes"),
    [
        ("src/billing/tax.py", ["tax.md"]),
        (".claude/worktrees/a/src/billing/tax.py", ["tax.md"]),
        ("src/shipping/tax.py", []),
        ("src/billing/tax.pyi", []),
        ("db/ledger.sql", ["tax.md"]),
        ("web/index.ts", ["entry.md"]),
        ("api/index.ts", []),
        ("config.py", ["entry.md"]),
        ("vendor/config.py", []),
    ],
)
def test_a_file_brings_the_notes_that_name_it(talk, shop, path, notes):
    assert shown(talk(shop).read(path)) == notes
    edit = {"tool_name": "Edit", "tool_input": {"file_path": str(shop.path / path)}}
    assert shown(talk(shop).send("PostToolUse", **edit)) == notes


def test_a_patch_brings_the_notes_that_name_any_of_its_files(talk, shop):
    patch = "*** Begin Patch\n*** Add File: a.py\n+a\n*** Update File: db/ledger.sql\n*** End Patch"
    call = {"tool_name": "apply_patch", "tool_input": {"command": patch}}
    assert shown(talk(shop, "codex").send("PostToolUse", **call)) == ["tax.md"]


def test_a_failure_brings_the_note_on_its_output(talk, shop):
    output = "collecting\n" * 5000 + f"Traceback (most recent call last):\n{LOCKED}"
    assert "stop the importer" in talk(shop).fail("make import", output)
    assert talk(shop).fail("make import", "No space left on device") == ""
    assert talk(shop).fail("make import", LOCKED, is_interrupt=True) == ""
    assert talk(shop).fail("grep locked app.log", LOCKED) == ""


def test_a_note_comes_once_whatever_brings_it_and_a_subagent_gets_its_own(talk, shop):
    conversation = talk(shop)
    assert conversation.run("git push") and conversation.run("git push") == ""
    assert conversation.say("should I fetch before a push?") == ""
    assert conversation.run("git push", agent_id="a1")
    assert conversation.read(shop.folder / "tax.md") == ""
    assert conversation.read("src/billing/tax.py") == ""


def test_of_hooks_that_run_at_once_one_shows_the_note_and_none_decides(talk, shop):
    talk(shop).start()
    event = {"hook_event_name": "PreToolUse", "session_id": "one", "cwd": str(shop.path)}
    event |= {"tool_name": "Bash", "tool_input": {"command": "git push"}}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "env": shop.host.environment}
    hooks = [
        subprocess.Popen([sys.executable, "-m", "memsync_cli", "hook"], **pipes) for _ in "123"
    ]
    for hook in hooks:
        hook.stdin.write(json.dumps(event).encode())
        hook.stdin.close()
    (answer,) = [json.loads(text) for hook in hooks if (text := hook.stdout.read())]
    assert [hook.wait() for hook in hooks] == [0, 0, 0]
    assert answer["hookSpecificOutput"].keys() == {"hookEventName", "additionalContext"}


@pytest.mark.parametrize("text", ["---\nexpires: 2001-01-01\n---\n", "ghp_" + "a1B2c3D4e5F6" * 3])
def test_an_expired_or_held_note_comes_with_no_tool(talk, shop, text):
    shop.write("push.md", f"{text}\nFetch before `git push`.\n")
    assert talk(shop).run("git push") == ""


def test_the_setting_turns_it_off(talk, shop):
    shop.host.configure(recall=False)
    assert talk(shop).run("git push") == talk(shop).fail("make", LOCKED) == ""


def test_ls_shows_which_conversation_got_a_note_until_forget(talk, shop):
    def uses(name):
        (note,) = [one for one in shop.host.json("ls") if one["note"] == name]
        return [(use["conversation"], use["how"]) for use in note["uses"]]

    first, second = talk(shop), talk(shop)
    first.run("git push")
    second.read(shop.folder / "push.md")
    assert uses("push.md") == [(second.id, "opened"), (first.id, "recalled")]
    assert uses("tax.md") == [] and "2×" in shop.host.run("ls").text
    for _ in range(reached.KEPT_OF_A_NOTE):
        talk(shop).run("git push")
    assert len(uses("push.md")) == reached.KEPT_OF_A_NOTE
    shop.host.run("forget", "shop", "--note", "push", "--yes")
    assert not any(b"push.md" in file.read_bytes() for file in shop.host.paths.derived.iterdir())
