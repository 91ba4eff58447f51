"""What the memory costs, slimming its index, and notes that contradict each other."""

import shlex
import time

import pytest

from memsync.review.contradictions import corrected, do_contradict
from memsync.units import DAY
from support.person import answering
from support.tools import ask
from support.world import INDEX

ROUNDING = "how are invoices rounded?"


def command(checkout, *arguments, **options):
    return checkout.host.run(*arguments, cwd=checkout.path, **options)


def listed(checkout, *arguments):
    return checkout.host.json(*arguments, cwd=checkout.path)


def crowd(checkout, count):
    index = checkout.read(INDEX)
    for number in range(count):
        checkout.write(f"n{number}.md", f"Item {number}: {(number * 7919) ** 3:x}\n")
        index += f"- [Item {number}](n{number}.md) — about item {number}\n"
    checkout.write(INDEX, index).host.sync()


def test_stats_says_what_it_costs_and_what_was_used(talk, shop):
    shop.write("spare.md", "Nobody reads this.\n")
    command(shop, "guard", "deploys", "--command", "make deploy")
    conversation = talk(shop)
    told, recalled = conversation.start(), conversation.say(ROUNDING)
    conversation.read(shop.folder / "invoices.md")
    conversation.run("make deploy")
    (found,) = listed(shop, "stats")
    assert found.pop("added") == {
        "start": pytest.approx(len(told) / 3.6, abs=3),
        "recall": pytest.approx(len(recalled) / 3.6, abs=3),
    }
    assert found == {
        "project": "shop",
        "notes": 3,
        "archived": 0,
        "index": {"lines": 3, "characters": len(shop.read(INDEX)) - 1, "tokens": 20},
        **dict.fromkeys(["recalled", "opened", "followed", "guarded", "unused"], 1),
        "unused_notes": ["spare.md"],
    }
    shown = command(shop, "stats").text
    assert "3 of 200 lines" in shown and "on this machine" in shown


@pytest.mark.ci
def test_an_archived_note_costs_nothing_on_any_machine_and_is_still_recalled(world, talk, shop):
    copy = world.host("workstation").checkout("code/shop", "git@example.com:me/shop.git").open()
    shop.write("invoices.md", f"---\r\nname: invoices\r\n---\r\n{shop.read('invoices.md')}")
    world.sync(shop, copy)
    before, written = shop.files(), listed(shop, "ls")[1]["time"]
    done = command(shop, "archive", "invoices")
    assert "already" in command(shop, "archive", "invoices").text
    world.sync(shop, copy)
    conversation = talk(copy)
    assert "invoices" not in conversation.start() + copy.read(INDEX)
    assert "half to even" in conversation.say(ROUNDING)
    assert [(it["archived"], it["time"]) for it in listed(copy, "ls")][1] == (True, written)
    assert listed(copy, "search", "rounded") and not listed(copy, "review", "--kind", "unindexed")

    command(copy, "archive", "invoices", "--undo")
    world.sync(copy, shop)
    assert shop.files() == before and "To reverse this" in done.text


@pytest.mark.ci
def test_unused_notes_are_archived_after_asking_but_no_guard(talk, shop):
    long_ago = time.time() - 100 * DAY
    for name in ("old", "rule", "used"):
        shop.write(f"{name}.md", f"The {name} walrus.\n", long_ago)
        shop.write(INDEX, f"{shop.read(INDEX)}- [It]({name}.md)\n")
    command(shop, "guard", "rule", "--command", "git push")
    talk(shop).read(shop.folder / "used.md")
    assert "--yes" in command(shop, "archive", "--unused", "90", check=False).text
    with answering("yes"):
        command(shop, "archive", "--unused", "90")
    assert [it["note"] for it in listed(shop, "ls") if it["archived"]] == ["old.md"]


@pytest.mark.ci
def test_review_slims_a_long_index_least_used_first_and_loses_no_note(talk, shop):
    crowd(shop, 257)
    command(shop, "guard", "n0", "--command", "git push")
    talk(shop).read(shop.folder / "n1.md")
    before = shop.files()
    (finding,) = listed(shop, "review", "--kind", "crowded")
    done = command(shop, *shlex.split(finding["fix"])[1:])
    assert listed(shop, "stats")[0]["index"]["lines"] == 140
    assert "(n0.md)" in shop.read(INDEX) and "(n1.md)" in shop.read(INDEX)
    assert all(text in shop.files()[name] for name, text in before.items() if name != INDEX)
    command(shop, *shlex.split(done.text.partition("To reverse this: memsync")[2]))
    assert shop.files() == before


@pytest.mark.ci
@pytest.mark.parametrize(("notes", "told"), [(192, "195 of 200 lines."), (202, "is not loaded")])
def test_a_full_index_is_named_once_and_only_in_its_project(talk, shop, notes, told):
    blog = shop.host.checkout("code/blog").open().fill("x.md")
    crowd(shop, notes)
    said = []
    for checkout in (blog, shop, shop):
        (conversation := talk(checkout)).start()
        said.append(conversation.for_user)
    assert said[0] is said[2] is None and told in said[1]


def test_review_comes_round_once_a_month_where_it_has_findings(talk, shop, monkeypatch):
    start, days = time.time(), []
    for day in (0, 2, 3, 31, 33):
        monkeypatch.setattr(time, "time", lambda now=start + day * DAY: now)
        (conversation := talk(shop)).start()
        days += [day] if "memsync review" in (conversation.for_user or "") else []
        shop.write("deploys.md", "See [[nothing]].\n")
    assert days == [2, 33]


def test_remember_finds_a_note_however_its_name_is_spelled(shop):
    shop.write("release-plan.md", "Ship in May.\n")
    said = ask(shop, "remember", "codex", name="Release Plan", description="When", text="Or June.")
    assert said.startswith("Added to release-plan.md") and len(shop.notes()) == 3


@pytest.mark.parametrize(
    ("one", "other", "do"),
    [
        ("The database listens on port 5433.", "The database listens on port 6543.", True),
        ("Use pnpm, never npm.", "Use npm, never pnpm.", True),
        ("pnpm, never npm", "npm, never pnpm", True),
        ("Always squash feature branches.", "Don’t squash feature branches.", True),
        ("Deploys go out on Tuesday.", "- Deploys go out on Thursdays", True),
        ("Die Datenbank nutzt Port 5433.", "Die Datenbank nutzt Port 6543.", True),
        ("Staging listens on port 5433.", "Production listens on port 6543.", False),
        ("Never push to main.", "Do not push to main.", False),
        ("Never use port 80 here.", "Never use port 443 here.", False),
        ("Do not deploy on Friday.", "On Friday, do not deploy.", False),
        ("Related: [[phase1-plan]]", "Related: [[phase2-plan]]", False),
        ("It is built in `src/app.py:12`.", "It is built in `src/app.py:90`.", False),
        ("We build for x86 only.", "We build for x64 only.", False),
        ("## Never\n- Mock the database", "Never mock the database.", False),
        (
            "---\nname: staging\n---\nIt is on port 1.",
            "---\nname: prod\n---\nIt is on port 2.",
            False,
        ),
        ("The timeout is 30s here.", "The timeout is 60s here.", True),
        ("The build took 12 minutes.", "The build took 14 minutes.", False),
        ("Tracked in issue 12 upstream.", "Tracked in issue 14 upstream.", False),
        ("Worker 1 listens on 8001.", "Worker 2 listens on 8002.", False),
        ("```\nlisten on port 1\n```", "```\nlisten on port 2\n```", False),
    ],
)
def test_which_sentences_contradict(one, other, do):
    assert do_contradict(one, other) == do


@pytest.mark.ci
@pytest.mark.parametrize(("answer", "kept"), [("newer", "pnpm"), ("older", "npm")])
def test_the_user_picks_between_notes_that_contradict(talk, shop, monkeypatch, answer, kept):
    text = "---\ndescription: '{0}'\n---\n{0} The lock file is checked in CI.\n"
    old, new = "Install with npm, never pnpm.", "Install with pnpm, never npm."
    shop.write("a.md", text.format(old), time.time() - DAY).write("b.md", text.format(new))
    shop.write(INDEX, f"{shop.read(INDEX)}- [A](a.md) — {old}\n- [B](b.md) — {new}\n")
    (finding,) = listed(shop, "review", "--kind", "contradiction", "--kind", "duplicate")
    assert (finding["kind"], finding["note"], *finding["others"]) == (
        "contradiction",
        "a.md",
        "b.md",
    )
    assert "contradicted by" in talk(shop).say("do I install with pnpm?")

    monkeypatch.setattr("memsync_cli.commands.review._can_ask", lambda: True)
    with answering(answer):
        command(shop, "review", "--kind", "contradiction")
    everything = "".join(map(shop.read, ("a.md", "b.md", INDEX)))
    assert everything.count(f"Install with {kept}, never") == everything.count("Install") == 6
    assert "contradicted by" not in talk(shop).say("do I install with pnpm?")


def test_a_note_for_each_of_several_things_is_no_contradiction(talk, shop):
    for name, port in (("api", 8001), ("web", 8002), ("jobs", 8003)):
        shop.write(f"{name}.md", f"# {name}\nThe service listens on port {port}.\n")
    assert listed(shop, "review", "--kind", "contradiction") == []
    told = talk(shop).say("which port does the web service listen on?")
    assert "8002" in told and "contradicted" not in told


def test_settling_a_contradiction_changes_only_its_sentence():
    rest = "- on release/*, never squash branches\n> squash branches\n```\nsquash branches\n```\n"
    settled = corrected(f"- squash\tbranches\n{rest}", "squash branches", "never squash branches")
    assert settled == f"- never squash branches\n{rest}"


def test_recall_is_silent_about_a_contradiction_that_the_user_keeps(talk, shop, monkeypatch):
    for name, port in (("a", 5433), ("b", 6543)):
        shop.write(f"{name}.md", f"# Db\nThe database listens on port {port}.\n")
    assert "contradicted by" in talk(shop).say("which port does the database listen on?")
    monkeypatch.setattr("memsync_cli.commands.review._can_ask", lambda: True)
    with answering("keep"):
        command(shop, "review", "--kind", "contradiction")
    told = talk(shop).say("which port does the database listen on?")
    assert "5433" in told and "contradicted by" not in told


@pytest.mark.ci
@pytest.mark.parametrize(
    "entry",
    [
        "- [Old](old.md) — ask the walrus\n  first\n  - and twice\n",
        "- [[old]] — ask the walrus\n",
        "- **Ask the walrus:** `old.md`\n",
        "| [Old](old.md) | ask the walrus, or see [Last](last.md) |\n",
    ],
)
def test_archiving_takes_a_whole_entry_loses_none_of_its_words_and_puts_it_back(shop, entry):
    first, last = "# Db\n\n", "- [Last](last.md) — no more\n"
    shop.write("db/old.md", "Příliš ".encode() + b"\xff\n").write("db/last.md", "Last.\n")
    before = shop.write("db/MEMORY.md", first + entry + last).files()
    command(shop, "archive", "old")
    assert shop.read("db/MEMORY.md") == first + last
    assert [hit["note"] for hit in listed(shop, "search", "walrus")] == ["db/old.md"]
    command(shop, "archive", "old", "--undo")
    assert shop.files() == before


@pytest.mark.ci
def test_archiving_leaves_a_line_that_is_about_more_than_the_note(shop):
    index = "- Never deploy without asking; staging is 10.0.0.3 (see [it](deploys.md))\n"
    shop.write("a.md", "A.\n").write(INDEX, f"{index}- Ops: [A](a.md), [I](invoices.md)\n")
    assert "no line of its own" in command(shop, "archive", "deploys", check=False).text
    assert "No note" in command(shop, "archive", "--unused", "0", "--yes").text
    command(shop, "archive", "a")
    assert shop.read(INDEX) == f"{index}- Ops: [I](invoices.md)\n"
    command(shop, "rm", "a")
    command(shop, "restore", "a")
    assert "(a.md)" not in shop.read(INDEX)


def test_undoing_a_conversation_does_not_bring_back_a_note_that_was_moved_away(talk, shop):
    shop.host.checkout("code/blog").open().fill("x.md").host.sync()
    conversation = talk(shop).turn("correct the rounding")
    conversation.write("invoices.md", "Invoices are rounded down.\n")
    command(shop, "mv", "invoices", "--to", "blog")
    command(shop, "restore", "--conversation", conversation.id, "--yes", check=False)
    assert shop.notes() == {"deploys.md"}


def test_an_entry_of_several_lines_moves_whole_and_outlasts_a_cut_when_archived(shop):
    blog = shop.host.checkout("code/blog").open().fill("x.md")
    shop.write(INDEX, "- [Deploys](deploys.md) — ask\n  the walrus\n- [[invoices]]\n").host.sync()
    command(shop, "mv", "deploys", "--to", "blog")
    command(shop, "rm", "invoices")
    assert shop.read(INDEX) == "" and "ask the walrus" in blog.read(INDEX)
    command(blog, "archive", "deploys")
    command(blog, "forget", "blog", "--keep-notes", "--yes")
    command(blog, "archive", "deploys", "--undo")
    assert "(deploys.md) — ask the walrus" in blog.read(INDEX)
