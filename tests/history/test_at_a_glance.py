"""``ls``, ``log --summary``, ``diff --all``, the prompt in ``blame``, and the bare command."""

import pytest

from memsync.notes.text import blob_id
from memsync.store import reasons
from memsync.store.records import Reason
from support.world import INDEX, index_of

NOTE = "---\nname: tests\ndescription: How to test\nmetadata:\n  type: feedback\n---\nRun pytest.\n"


def test_ls_lists_present_notes_by_what_they_last_said(shop, run, save):
    save(shop, "tests.md", NOTE + "See [[old]].\n", days_ago=3)
    save(shop, "old.md", "# Staging is down\n", days_ago=2)
    save(shop, "gone.md", "Gone.\n")
    save(shop, INDEX, index_of("tests.md"))
    run(shop, "rm", "gone")
    run(shop, "mv", "old", "project_staging")
    found = run(shop, "ls", "--json").json
    assert [(it["note"], it["type"], it["description"], it["scope"]) for it in found] == [
        ("project_staging.md", "project", "Staging is down", "project"),
        ("tests.md", "feedback", "How to test", "project"),
    ]
    assert [line.split()[2:5] for line in run(shop, "ls").out.splitlines()[2:]] == [
        ["2", "days", "ago"],
        ["3", "days", "ago"],
    ]
    blog = shop.host.checkout("code/blog").open()
    save(blog, "style.md", "Short.\n")
    assert len(run(shop, "ls", "--json").json) == 2
    assert len(run(shop, "ls", "--all", "--json").json) == 3


@pytest.fixture
def week(world, shop, run, save):
    for name in ("kept", "changed", "dropped", "renamed"):
        save(shop, f"{name}.md", f"All about what was {name}, on Tuesday.\n", days_ago=20)
    save(shop, "links.md", "See [[renamed]].\n", days_ago=20)
    save(shop, INDEX, index_of("kept.md", "changed.md", "dropped.md", "renamed.md"), days_ago=20)
    for day in ("Monday", "Friday"):
        save(shop, "changed.md", f"All about what was changed, on {day}.\n")
    for name in ("learned", "passing"):
        save(shop, f"{name}.md", f"Something {name}.\n")
        save(shop, INDEX, f"{shop.read(INDEX)}\n## New\n{index_of(f'{name}.md')}")
    run(shop, "rm", "dropped", "passing")
    run(shop, "mv", "renamed", "anew")
    return shop


def test_a_summary_has_one_line_for_each_note_and_none_for_what_followed(week, run):
    assert run(week, "log", "--summary").out.splitlines() == [
        "shop · 1 learned, 1 changed, 1 renamed, 1 dropped in the last week",
        "  learned    learned.md  Something learned.",
        "  changed    changed.md  All about what was changed, on [-Tuesday-]{+Friday+}.",
        "  renamed    anew.md     from renamed.md",
        "  dropped    dropped.md  All about what was dropped, on Tuesday.",
    ]
    assert run(week, "diff", "--all").out == run(week.host, "log", "--summary").out
    month = run(week, "diff", "--all", "--since", "30d", "--json").json
    assert [it["action"] for it in month] == ["added"] * 5
    assert "No note of shop changed" in run(week, "log", "--summary", "--until", "8d").err


def test_an_index_that_says_something_of_its_own_has_a_line(week, run, save):
    save(week, INDEX, week.read(INDEX) + "Always answer in French.\n")
    assert INDEX in [it["note"] for it in run(week, "log", "--summary", "--json").json]


def test_blame_has_the_prompt_and_elsewhere_says_where_to_ask(world, run):
    a, b = world.pair()
    a.write("x.md", text := "Ship on Thursday.\n")
    world.sync(a, b)
    key = a.project().branch.key
    with a.host.machine().locked() as tx:
        reasons.add(
            tx.writer(), key, Reason("x.md", blob_id(text.encode()), "c1", "we moved deploys")
        )
    world.sync(a, b)
    here, there = run(a, "blame", "x").out, run(b, "blame", "x").out
    assert "prompt: “we moved deploys”" in here and "run this on" not in here
    assert "we moved" not in there and "run this on laptop" in there
    assert run(a, "blame", "x", "--json").json[0]["prompt"] == "we moved deploys"


def test_the_bare_command_and_help(shop, run):
    assert "memsync init" in run(shop).out
    shop.fill("x.md").host.look()
    bare = run(shop).out
    assert bare.startswith(run(shop, "status").out) and "memsync log --summary" in bare
    for words in ([], ["rm"], ["service", "logs"]):
        assert run(shop, "help", *words).out == run(shop, *words, "--help").out
    assert "Did you mean 'blame'" in run(shop, "help", "blam", code=2).err
    run(shop, "help", "rm", "more", code=2)
