"""A note with a guard stops a call, and the model cannot drop the guard unnoticed."""

import errno
import os
import shlex

import pytest

from memsync.conversation import guarding
from memsync.conversation.commands import commands_in
from memsync.notes.guards import Guard, guard_of
from memsync.notes.names import MAX_BYTES
from support.world import INDEX, index_of, token

RULE = "Never push to main: a bot owns it.\n"
HEADER = "---\nname: push\ndescription: No pushes\nmetadata:\n  type: feedback\n---\n\n"


@pytest.fixture
def pair(world):
    a, b = world.pair("other.md")
    world.sync(a.write("push.md", HEADER + RULE).write(INDEX, index_of("other.md", "push.md")), b)
    return a, b


def guard(checkout, *arguments, check=True):
    return checkout.host.run("guard", *arguments, cwd=checkout.path, check=check)


def tries(conversation, tool, **given):
    conversation.send("PreToolUse", tool_name=tool, tool_input=given)
    return conversation.decision


def test_it_stops_the_call_on_every_machine_with_the_note_as_the_reason(world, talk, pair):
    a, b = pair
    assert tries(talk(a), "Bash", command="git push") is None
    assert "To reverse this" in guard(a, "push", "--command", "git push").text
    world.sync(a, b)
    b.host.configure(recall=False)
    conversation = talk(b)
    for _ in range(2):
        assert tries(conversation, "Bash", command="make && git push") == "deny"
        assert f"> push.md: {RULE.strip()}" in conversation.reason
    assert tries(conversation, "Bash", command="git status") is None
    assert b.host.json("guard", cwd=b.path) == [
        {"project": "shop", "note": "push.md", "scope": "project", "commands": ["git push"]}
        | {"paths": [], "action": "block", "fired": 2}
    ]
    assert guard(b, "--try", "sh -c 'git push'", check=False).returncode == 1
    assert guard(b, "--try", "echo git push").returncode == 0

    guard(b, "push", "--off")
    world.sync(b, a)
    assert a.read("push.md") == HEADER + RULE
    assert tries(talk(a), "Bash", command="git push") is None
    assert a.host.attention() == b.host.attention() == []


@pytest.mark.ci
def test_ask_and_once_and_the_strictest_holds(talk, pair):
    a, _ = pair
    guard(a, "push", "--command", "git push", "--once")
    first, second = talk(a), talk(a)
    answers = [tries(one, "Bash", command="git push") for one in (first, first, second)]
    assert answers == ["deny", None, "deny"]
    guard(a, "other", "--command", "git push --force", "--ask")
    assert tries(first, "Bash", command="git push --force") == "ask"
    guard(a, "push", "--block")
    assert tries(first, "Bash", command="git push --force") == "deny"


@pytest.mark.ci
@pytest.mark.parametrize(
    ("pattern", "file", "is_stopped"),
    [
        ("migrations/**", "migrations/old/1.sql", True),
        ("migrations/**", "docs/migrations/1.sql", False),
        ("migrations", "src/../migrations/1.sql", True),
        ("*.lock", "web/a.lock", True),
        ("*.lock", "../elsewhere/a.lock", False),
        ("./a.lock", "web/a.lock", False),
        ("~/code/*.txt", "../a.txt", True),
    ],
)
def test_an_edit_of_a_file(talk, pair, pattern, file, is_stopped):
    a, _ = pair
    guard(a, "push", "--path", pattern)
    path, expected = str(a.path / file), "deny" if is_stopped else None
    assert tries(talk(a), "Write", file_path=path, content="") == expected
    assert tries(talk(a), "Bash", command=f"sed -i s/a/b/ {file}") == expected
    assert tries(talk(a), "Bash", command=f"cat {file}") is None
    assert tries(talk(a), "Read", file_path=path) is None
    patch = f"*** Begin Patch\n*** Add File: x\n+x\n*** Update File: {file}\n*** End Patch"
    assert tries(talk(a, "codex"), "apply_patch", command=patch) == expected


@pytest.mark.ci
def test_one_for_every_project_and_one_of_the_team(talk, pair):
    a, _ = pair
    guard(a, "push", "--command", "git push")
    guard(a, "other", "--command", "make deploy")
    a.host.run("share", "other", cwd=a.path)
    a.host.run("rm", "other", cwd=a.path)
    a.host.run("mv", "push", "--everywhere", "--yes", cwd=a.path)
    assert tries(talk(a), "Bash", command="make deploy") == "deny"
    assert tries(talk(a.host.checkout("code/bank")), "Bash", command="git push") == "deny"
    assert {one["scope"] for one in a.host.json("guard", cwd=a.path)} == {"everywhere", "team"}
    assert a.host.attention() == []


def test_a_held_note_still_stops_and_says_nothing(talk, pair):
    a, _ = pair
    guard(a, "push", "--command", "git push")
    a.write("push.md", f"{a.read('push.md')}Use {token()}.\n")
    conversation = talk(a)
    assert tries(conversation, "Bash", command="git push") == "deny"
    assert "ghp_" not in conversation.reason and "held" in conversation.reason


@pytest.mark.ci
def test_changing_the_guard_asks_and_changing_the_text_does_not(talk, pair):
    a, _ = pair
    guard(a, "push", "--command", "git push")
    file, conversation = str(a.folder / "push.md"), talk(a)

    def edit(old, new):
        return tries(conversation, "Edit", file_path=file, old_string=old, new_string=new)

    assert edit("a bot", "the release bot") is None
    assert edit("guard: block", "guard: once") == "ask"
    assert edit("type: feedback", "expires: 2001-01-01") == "ask"
    assert tries(conversation, "Write", file_path=file, content=HEADER + RULE) == "ask"
    for line in (f"rm {file}", f"cd {a.folder}; rm *.md", "memsync guard push --off"):
        assert tries(conversation, "Bash", command=line) == "ask", line
    for line in (f"cat {file}", f"rm {a.folder}/other.md", "memsync guard", "memsync rm other"):
        assert tries(conversation, "Bash", command=line) is None, line


@pytest.mark.ci
@pytest.mark.parametrize("how", ["edited", "deleted", "expired", "merged"])
def test_status_names_one_that_went_another_way(world, pair, how):
    a, b = pair
    if how == "merged":
        with world.outage():
            guard(b, "push", "--command", "make deploy")
    guard(a, "push", "--command", "git push")
    if how == "edited":
        a.write("push.md", HEADER + RULE)
    elif how == "expired":
        a.write("push.md", a.read("push.md").replace("type: feedback", "expires: 2001-01-01"))
    elif how == "deleted":
        a.delete("push.md")
    world.sync(a, b)
    (need,) = b.host.attention("guard")
    assert "push.md" in need.message and a.host.attention("guard")
    b.host.run(*shlex.split(need.fix)[1:])
    world.sync(b, a)
    assert "git push" in guard_of(a.read("push.md")).commands
    assert a.host.attention() == []


@pytest.mark.parametrize(
    "header",
    [
        "guard_commands: ['git push', \"a, b\"]",
        "guard_commands:\n- git push # ever\n- a, b",
        "metadata:\n  guard: Block\n  guard_commands:\n    - git push\n    - 'a, b'\n  n: 1",
    ],
)
def test_it_is_read_in_any_of_yaml_s_styles(header):
    text = f"---\n{header}\n---\n".replace("a, b", "echo a,b")
    assert guard_of(text).commands == ("git push", "echo a,b")


@pytest.mark.ci
@pytest.mark.parametrize(
    "header",
    [
        "guard: allow\nguard_commands: git push",
        "guard:\n  commands: [git push]",
        "guard_commands: [git push, 'a | b']",
        "guard_command: git push",
    ],
)
def test_a_malformed_one_stops_nothing_and_review_names_it(talk, pair, header):
    a, _ = pair
    a.write("push.md", f"---\n{header}\n---\n{RULE}")
    assert tries(talk(a), "Bash", command="git push") is None
    (found,) = a.host.json("review", "--kind", "bad_guard", cwd=a.path)
    assert found["note"] == "push.md"


@pytest.mark.ci
@pytest.mark.parametrize("encoding", ["utf-16", "utf-8-sig"])
def test_a_note_keeps_how_it_was_saved(talk, pair, encoding):
    a, _ = pair
    saved = "Café.\r\nNo pushes.\r\n".encode(encoding)
    a.write("push.md", saved)
    guard(a, "push", "--command", "git push")
    assert tries(talk(a), "Bash", command="git push") == "deny"
    guard(a, "push", "--off")
    assert a.files()["push.md"] == saved


@pytest.mark.ci
def test_if_the_hook_fails_the_call_goes_through_and_the_user_is_told(talk, pair, monkeypatch):
    a, _ = pair
    guard(a, "push", "--command", "git push")
    conversation = talk(a)
    conversation.start()
    a.host.paths.settings.write_text("[broken")
    assert tries(conversation, "Bash", command="git push") == "deny"
    monkeypatch.setattr(guarding, "stops", None)
    conversation.may_fail = True
    assert tries(conversation, "Bash", command="git push") is None
    assert "no guard was checked" in conversation.for_user


@pytest.mark.ci
@pytest.mark.parametrize("option", ["--command=a && b", "--command=", "--path=../x", "--path=!x"])
def test_what_is_no_guard_is_refused(pair, option):
    a, _ = pair
    assert "That is no guard" in guard(a, "push", option, check=False).text
    assert a.read("push.md") == HEADER + RULE


@pytest.mark.ci
def test_promote_writes_a_rule_and_review_finds_the_note_that_is_left(pair):
    a, _ = pair

    def run(*arguments, check=True):
        return a.host.run(*arguments, cwd=a.path, check=check).text

    assert "push.md stays" in run("promote", "push")
    rule = a.path / ".claude/rules/push.md"
    assert rule.read_text() == f"No pushes\n\n{RULE}"
    (found,) = a.host.json("review", "--kind", "promoted", cwd=a.path)
    assert (found["note"], found["fix"]) == ("push.md", "memsync rm push.md")
    rule.write_text("Push to main: a bot owns it.\n")
    assert a.host.json("review", "--kind", "promoted", cwd=a.path) == []
    assert "never did" in run("promote", "push", "--yes", check=False)

    guard(a, "other", "--command", "make")
    run("promote", "other", "--user", "--yes")
    run("promote", "push", "--user", "--yes")
    assert (a.host.paths.client / "rules/push.md").read_text().endswith(RULE)
    assert a.notes() == {"other.md"}


@pytest.mark.parametrize(
    ("words", "line", "is_stopped"),
    [
        ("git push", "npm test 2>&1 | grep -v warn | tail -5\ngit push origin main 2>&1", True),
        ("git push", "git status | head | cat\ngit add . && git push > /dev/null", True),
        ("git push", "a | b | c > log\nX=1 git push 2>&1\nd | e | f\ng 2>&1", True),
        ("git push", "a | b | cat > x <<E\ngit push\nE", False),
        ("git push", "sudo --user ci git push", True),
        ("git push", "find . -exec echo {} \\; -exec git push \\;", True),
        ("git clean -f", "git clean -ffdxq", True),
        ("pytest", "uv run --extra dev pytest", True),
        ("pytest", "python3 -u -m pytest", True),
        ("pip install", "pip3 install x", True),
        ("prisma migrate", "npx prisma@latest migrate reset", True),
        ("make deploy", "make ENV=prod deploy", True),
        ("./deploy.sh", "bash -euo pipefail deploy.sh -c prod", True),
        ("./deploy.sh", "source ./deploy.sh", True),
        ("./deploy.sh", "bash -n deploy.sh", False),
    ],
)
def test_everyday_ways_to_write_a_command(words, line, is_stopped):
    met = guarding._is_met(Guard("block", (words,), ()), commands_in(line), [])
    assert met == is_stopped


@pytest.mark.ci
def test_everyday_ways_to_change_a_file(talk, pair):
    a, _ = pair
    for directory in ("src/gen", "config"):
        (a.path / directory).mkdir(parents=True)
    guard(a, "push", "--path", "src/gen/**", "--path", "config/prod.yml")
    stopped = [
        *("rm -rf src", "mv config old", "cp prod.yml config/", "cp -t src/gen a.py"),
        *("rm config/{dev,prod}.yml", 'tee "$PWD/config/prod.yml"', "git -C config rm prod.yml"),
        'cd src; cd "$(git rev-parse --show-toplevel)" && sed -i s/a/b/ config/prod.yml',
        "cd src && cd - && rm config/prod.yml",
        "find src/gen -name '*.py' -exec sed -i s/a/b/ {} +",
    ]
    free = [
        *("cp prod.yml src/", "cp report.pdf ~/", "perl -Mstrict -ne print config/prod.yml"),
        *("git rm --dry-run config/prod.yml", "rsync -a x/ y/ --exclude src/gen"),
        *("memsync search forget", "memsync guard push", "find . -exec rm {} +"),
    ]
    conversation = talk(a)
    assert [it for it in stopped + free if tries(conversation, "Bash", command=it)] == stopped
    in_config = {"command": "rm prod.yml", "directory": str(a.path / "config")}
    assert tries(talk(a, "qwen"), "run_shell_command", **in_config) == "deny"


@pytest.mark.ci
def test_the_list_has_only_guards_that_hold_here(talk, pair):
    a, _ = pair
    a.write("R.MD", f"---\nguard: deny\nguard_commands: [make deploy]\n---\n{RULE}")
    guard(a, "R.MD", "--command", "git push")
    assert tries(talk(a), "Bash", command="make deploy") == "deny"
    a.host.run("untrack", a.folder)
    assert "1 guard with no effect here" in guard(a).text
    assert a.host.json("guard", cwd=a.path) == []


def test_the_user_is_asked_by_whichever_name_a_command_takes_the_note(pair, talk):
    a, _ = pair
    a.write("feedback_no_tags.md", "---\nname: never-tag\n---\nNever tag.\n")
    guard(a, "feedback_no_tags", "--command", "git tag")
    conversation = talk(a)
    for line in ("memsync guard never-tag --off", "memsync rm no-tags", "memsync rm 'No Tags'"):
        assert tries(conversation, "Bash", command=line) == "ask", line


def test_a_guard_holds_while_its_folder_has_too_many_files(pair, talk, monkeypatch):
    a, _ = pair
    guard(a, "push", "--command", "git push")
    assert tries(talk(a), "Bash", command="git push") == "deny"
    monkeypatch.setattr("memsync.notes.names.MAX_NOTES", 1)
    (conversation := talk(a)).start()
    assert tries(conversation, "Bash", command="git push") == "deny"


@pytest.mark.parametrize("was_known", [False, True])
def test_a_pass_that_fails_turns_no_guard_off(pair, talk, monkeypatch, was_known):
    a, _ = pair
    guard(a, "push", "--command", "git push")
    if was_known:
        talk(a).start()

    def full_disk(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patched:
        patched.setattr("memsync.folder.passes.Passes.run", full_disk)
        (conversation := talk(a)).start()
        assert tries(conversation, "Bash", command="git push") == "deny"
    assert tries(conversation, "Bash", command="git push") == "deny"


@pytest.mark.parametrize("fault", ["unreadable", "too large", "symlink"])
def test_a_guard_holds_while_its_note_cannot_be_read(pair, talk, monkeypatch, fault):
    a, _ = pair
    guard(a, "push", "--command", "git push")
    conversation, note = talk(a), a.folder / "push.md"
    assert tries(conversation, "Bash", command="git push") == "deny"

    def refuse(_):
        raise PermissionError(errno.EACCES, "Permission denied")

    if fault == "unreadable":  # root could read it whatever its mode
        monkeypatch.setattr("memsync.conversation.digests.read_file", refuse)
        a.write("push.md", a.read("push.md") + "More.\n")
    elif fault == "too large":
        os.truncate(note, MAX_BYTES + 1)
    else:
        note.symlink_to(note.rename(a.path / "push.md"))
    assert tries(conversation, "Bash", command="git push") == "deny"
    assert tries(conversation, "Bash", command=f"rm -r {a.folder}") == "ask"
    note.unlink()
    assert tries(conversation, "Bash", command="git push") is None
