import json
import shutil
import time
from collections import Counter

import pytest
from click.testing import CliRunner

from memsync.history import reached
from memsync.units import DAY
from memsync_cli import terminal
from memsync_cli.app import memsync
from memsync_cli.commands import review as command
from support.shared import shared
from support.world import INDEX, index_of

pytestmark = pytest.mark.usefixtures("with_cues")

EXPIRED = "---\nexpires: 2020-01-01\nmodified: 2020-01-01T00:00:00Z\n---\nNo deploys.\n"


@pytest.fixture
def shop(world):
    return world.host("laptop", remote=False).checkout("code/shop").open()


@pytest.fixture
def run(monkeypatch):
    def run(checkout, *arguments, answers=None, **environment):
        checkout.host.look()
        monkeypatch.chdir(checkout.path)
        monkeypatch.setattr(command, "_can_ask", lambda: answers is not None)
        monkeypatch.setattr("memsync.sync.cycle._SHORT_WAIT", 0)
        environment = {"HOME": str(checkout.host.home), "VISUAL": None} | environment
        result = CliRunner().invoke(
            memsync, arguments, input=answers, env=environment, catch_exceptions=False
        )
        assert result.exit_code == 0, result.output
        return result

    return run


@pytest.fixture
def found(run):
    def found(checkout, *options):
        document = json.loads(run(checkout, "review", "--json", *options).stdout)
        return [(item["kind"], item["note"]) for item in document]

    return found


def ago(days):
    return time.time() - days * DAY


def test_the_real_program_reports_and_changes_nothing(shop):
    shop.write("freeze\x1b[31m.md", EXPIRED.encode("utf-16")).write("logo.png", b"\x89PNG")
    shop.host.look()
    before = shop.files()
    (item,) = shop.host.json("review")
    assert (item["kind"], item["project"]) == ("expired", "shop")
    text = shop.host.run("review", stdin=b"delete\n").text
    assert "It expired on 2020-01-01." in text and "Delete it" in text and "\x1b" not in text
    assert shop.files() == before


def test_age_comes_from_history_and_neither_a_stamp_nor_a_rename_renews_it(shop, found):
    note = "---\nmetadata:\n  type: project\n  modified: {}\n---\n{}\n"
    shop.write("old.md", note.format("2020-01-01T00:00:00Z", "We use MySQL."))
    shop.write("plan.md", note.format("", "We ship tomorrow."), ago(30)).host.look()
    shop.write("old.md", note.format("2026-01-01T00:00:00Z", "We use MySQL."))
    shop.write("plan.md", note.format("", "We ship tomorrow. Ann leads.")).host.look()
    (shop.folder / "old.md").rename(shop.folder / "db.md")
    assert found(shop) == [("lapsed", "plan.md"), ("stale", "db.md")]
    shop.write("db.md", note.format("", "We use Postgres."))
    shop.write("plan.md", note.format("", "Now we really ship tomorrow."))
    assert found(shop) == []


def test_a_note_in_use_is_not_stale_and_nor_is_a_readme(shop, found):
    shop.write("a.md", "We use MySQL.", ago(400)).write("b.md", "Ann leads.", ago(400))
    shop.write("README.md", "What this folder is for.", ago(400)).host.look()
    key = shop.project().branch.key
    lately, long_ago = (reached.Use("one", reached.RECALLED, ago(days)) for days in (10, 200))
    reached.add(shop.host.paths, [(key, "a.md"), ("another", "b.md")], lately)
    reached.add(shop.host.paths, [(key, "b.md")], long_ago)
    (shop.folder / "a.md").rename(shop.folder / "db.md")
    assert found(shop) == [("stale", "b.md")]


def test_a_link_to_a_skill_is_not_dead(shop, found):
    shop.write("a.md", "Use [[ship]] and [[tidy]].")
    (shop.path / ".claude/skills/ship").mkdir(parents=True)
    assert found(shop) == [("dead_link", "a.md")]
    (shop.host.paths.client / "skills/tidy").mkdir(parents=True)
    assert found(shop) == []


@pytest.mark.ci
def test_a_disagreement_names_the_command_that_settles_it(world, run, found):
    one, other = world.pair("a.md")
    one.write("a.md", "Deploys go out on Tuesday.\n")
    other.write("a.md", "Deploys go out on Thursday.\n")
    world.sync(one, other)
    one.host.configure(remote=None)
    (item,) = json.loads(run(one, "review", "--json").stdout)
    assert item["kind"] == "disagreement"
    run(one, *item["fix"].split()[1:])
    assert found(one) == []


@pytest.mark.ci
@pytest.mark.parametrize(
    ("answer", "days"),
    [("n", ["Thursday"]), ("older", ["Tuesday"]), ("b", ["Thursday", "Tuesday"])],
)
def test_a_disagreement_can_be_settled_at_the_prompt(world, run, answer, days):
    one, other = world.pair("a.md")
    one.write("a.md", "Deploys go out on Tuesday.\n", time.time() + 10)
    other.write("a.md", "Deploys go out on Thursday.\n", time.time() + 20)
    world.sync(one, other)
    one.host.configure(remote=None)
    run(one, "review", answers=f"{answer}\n")
    assert one.read("a.md") == "\n".join(f"Deploys go out on {day}.\n" for day in days)


def test_keep_holds_until_the_note_changes_and_stores_no_text(shop, run, found):
    shop.write("freeze.md", EXPIRED)
    run(shop, "review", answers="keep\n")
    shutil.rmtree(shop.host.paths.cache)
    shop.write("freeze.md", EXPIRED.replace("T00", "T11"))
    assert (found(shop), found(shop, "--kept")) == ([], [("expired", "freeze.md")])
    (file,) = (shop.host.paths.data / "kept").iterdir()
    assert set(file.read_text()) <= set("0123456789abcdef\n")
    shop.write("freeze.md", EXPIRED + "Nor merges.\n")
    assert found(shop) == [("expired", "freeze.md")]


def test_keeping_an_index_entry_outlasts_other_edits_of_the_index(shop, run, found):
    shop.write(INDEX, index_of("later.md"))
    run(shop, "review", answers="k\n")
    shop.write(INDEX, index_of("later.md", "typo.md"))
    assert found(shop) == [("dead_link", INDEX)]
    run(shop, "review", answers="d\n")
    assert shop.read(INDEX) == index_of("later.md")


def test_delete_takes_the_index_line_along_and_can_be_undone(shop, run):
    shop.fill("a.md", "freeze.md").write("freeze.md", EXPIRED)
    before = shop.files()
    for answers in ("\n", "quit\n", "", "what\nskip\n"):
        run(shop, "review", answers=answers)
    assert shop.files() == before
    output = run(shop, "review", answers="delete\n").output
    assert (shop.notes(), shop.read(INDEX)) == ({"a.md"}, index_of("a.md"))
    run(shop, *output.partition("To reverse this: memsync ")[2].splitlines()[0].split())
    assert shop.files() == before


def test_deleting_a_note_for_one_of_its_lines_needs_a_second_yes(shop, run):
    shop.write("a.md", "See [[one]].\n")
    run(shop, "review", answers="delete\n\nskip\n")
    assert shop.notes() == {"a.md"}
    run(shop, "review", answers="delete\ny\n")
    assert shop.notes() == set()


def test_notes_are_read_however_they_were_saved(shop, found):
    saved = {
        "bom.md": EXPIRED.encode("utf-8-sig"),
        "cr.md": EXPIRED.replace("\n", "\r"),
        "crlf.md": EXPIRED.replace("\n", "\r\n"),
        "latin-1.md": f"{EXPIRED}Café.".encode("latin-1"),
    }
    for name, content in saved.items():
        shop.write(name, content)
    assert sorted(found(shop)) == [("expired", name) for name in saved]


def test_a_note_that_changed_during_the_question_is_not_deleted(shop, run, monkeypatch):
    shop.write("freeze.md", EXPIRED)
    newer = EXPIRED + "Written meanwhile.\n"
    monkeypatch.setattr(
        terminal, "choose", lambda *_, **__: shop.write("freeze.md", newer) and "delete"
    )
    assert "changed while you were being asked" in run(shop, "review", answers="").output
    assert shop.read("freeze.md") == newer


def test_edit_opens_the_real_note_and_what_it_settles_is_not_asked(shop, run, tmp_path):
    name = "it's $(x).md"
    shop.write(name, "See [[one]] and [[two]].\n")
    editor = tmp_path / "my editor"
    editor.write_text('echo "$1" > "$2"\n')
    output = run(
        shop, "review", answers="e\n", VISUAL=f"sh '{editor}' Fixed.", EDITOR="false"
    ).output
    assert "1/2" in output and "2/2" not in output
    assert shop.read(name) == "Fixed.\n" and "+Fixed." in shop.history()


def test_an_editor_that_fails_does_not_end_the_review(shop, run):
    shop.write("a.md", "See [[one]] and [[two]].\n")
    output = run(shop, "review", answers="e\nq\n", EDITOR="false").output
    assert "ended with status 1" in output and "2/2" in output


def test_add_gives_a_note_its_line_in_the_form_of_the_index(shop, run, found):
    shop.write("a.md", "First.\n").write("b c.md", "---\nname: Bee\ndescription: Hives\n---\n")
    shop.write(INDEX, "# Notes\r\n- [a](a.md)\r\n\r\nThe end.\r\n".encode("utf-16"))
    run(shop, "review", answers="add\n")
    expected = "# Notes\r\n- [a](a.md)\r\n- [Bee](b%20c.md) — Hives\r\n\r\nThe end.\r\n"
    assert (shop.files()[INDEX].decode("utf-16"), found(shop)) == (expected, [])


def test_a_held_note_is_neither_reviewed_nor_a_dead_link(shop, found):
    shop.write("freeze.md", EXPIRED).host.look()
    secret = "The key is ghp_" + "aB3dE6gH9" * 4
    shop.write("freeze.md", secret).write("key.md", secret + "x").write("a.md", "See [[key]].")
    assert found(shop) == []


def test_only_the_oldest_stale_notes_are_listed_unless_all_are_asked_for(shop, run, found):
    for number in range(8):
        shop.write(f"n{number}.md", f"{number}\n", ago(400 - number))
    blog = shop.host.checkout("code/blog").open().write("freeze.md", EXPIRED)
    output = run(shop, "review").output
    assert "n4.md" in output and "n5.md" not in output and "3 more" in output
    assert "n7.md" in run(shop, "review", "--kind", "stale").output
    assert [len(found(blog, *more)) for more in ([], ["--all"], ["--project", "shop"])] == [1, 9, 8]


@pytest.mark.ci
def test_real_folders_give_only_their_few_real_findings(shop, found):
    for name in ("containers", "recommendarr", "koenvue", "compose-envkit"):
        checkout = shop.host.checkout(name, repository=False).open()
        for file in (shared("corpus") / name).iterdir():
            checkout.write(file.name, file.read_bytes(), ago(100))
    kinds = Counter(kind for kind, _ in found(shop, "--all") if kind != "stale")
    assert kinds == {"dead_link": 4}


def test_edit_merges_with_what_reaches_the_note_meanwhile(shop, run, tmp_path):
    shop.write("a.md", "See [[one]].\n\nDeploy on Monday.\n")
    editor = tmp_path / "editor"
    arrive = f"echo 'It needs a review.' >> '{shop.folder}/a.md'"
    editor.write_text(f"{arrive}\nprintf 'Fixed.\\n\\nDeploy on Monday.\\n' > \"$1\"\n")
    output = run(shop, "review", answers="e\nq\n", VISUAL=f"sh '{editor}'").output
    assert shop.read("a.md") == "Fixed.\n\nDeploy on Monday.\nIt needs a review.\n"
    assert "To reverse this" in output
