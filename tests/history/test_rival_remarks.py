"""Three machines that write one sentence in three ways."""

import io
import shlex

import pytest

from memsync.notes.markup import remark_lines
from memsync_cli import terminal
from memsync_cli.commands import review

pytestmark = pytest.mark.ci

DAYS = {"laptop": "Tuesday", "workstation": "Wednesday", "server": "Thursday"}
ONE = "Deploys go out on {day}.\n"
SEVERAL = "Deploys go out on {day}. Ann leads. The backup of the database is tested each {day}.\n"


@pytest.fixture
def disagree(world, save):
    def disagree(text, days=DAYS):
        shop, copy = world.pair()
        third = world.host("server").checkout("shop", "git@example.com:me/shop.git", clone=shop)
        members = (shop, copy, third.open())
        save(shop, "x.md", text.format(day="Monday"))
        world.sync(*members)
        for member in members:
            save(member, "x.md", text.format(day=days[member.host.name]))
        world.sync(*members)
        return members

    return disagree


@pytest.fixture
def answer(monkeypatch):
    def answer(typed):
        monkeypatch.setattr(terminal, "is_interactive", lambda: True)
        monkeypatch.setattr(review, "_can_ask", lambda: True)
        monkeypatch.setattr("sys.stdin", io.StringIO(typed))

    return answer


def commands(text):
    return [shlex.split(line)[1:] for line in text.splitlines() if line.startswith("  memsync ")]


@pytest.mark.parametrize("text", [ONE, SEVERAL, "- one\n- " + ONE + "- three\n"])
def test_without_a_terminal_it_refuses_and_names_commands_that_choose(world, run, disagree, text):
    shop, *others = disagree(text)
    before = shop.read("x.md")
    refused = shop.host.run("resolve", "x", "--keep", "older", cwd=shop.path, check=False)
    assert refused.returncode == 1 and shop.read("x.md") == before
    offered = {words[-1]: words for words in commands(refused.text) if "--machine" in words}
    assert offered.keys() == {"laptop", "workstation"}
    run(shop, *offered["workstation"])
    world.sync(shop, *others)
    assert {one.read("x.md") for one in (shop, *others)} == {text.format(day="Wednesday")}


def test_texts_that_are_nothing_alike_are_rivals_too(run, disagree):
    texts = dict(zip(DAYS, ("Never release", "Ask Operations first", "Bob decides"), strict=True))
    shop, *_ = disagree("Ann leads. {day}. It is a shop.\n", texts)
    run(shop, "resolve", "x", "--keep", "older", code=1)
    run(shop, "resolve", "x", "--keep", "older", "--machine", "laptop")
    assert shop.read("x.md") == "Ann leads. Never release. It is a shop.\n"


def test_on_a_terminal_it_asks_about_each_sentence(run, disagree, answer):
    shop, *_ = disagree(SEVERAL)
    lines = run(shop, "resolve", "x", "--keep", "older", code=1).err.splitlines()
    first, second = (
        next(line.split()[0] for line in lines if words in line)
        for words in ("out on Tuesday", "each Wednesday")
    )
    answer(f"{first}\n\n")
    run(shop, "resolve", "x", "--keep", "older", code=1)
    assert shop.read("x.md").count("[!memsync]") == 4
    answer(f"{first}\n{second}\n")
    assert run(shop, "resolve", "x", "--keep", "older", "--json").json["commit"]
    assert shop.read("x.md") == SEVERAL.replace("{day}", "Tuesday", 1).format(day="Wednesday")


def test_a_number_chooses_where_one_machine_has_two_remarks(run, shop, save):
    quotes = [remark_lines("desk", "2026-01-01", ONE.format(day=d)[:-1]) for d in DAYS.values()]
    text = "\n\n".join([ONE.format(day="Friday")[:-1], *map("\n".join, quotes[:2])])
    save(shop, "x.md", text + "\n")
    refused = run(shop, "resolve", "x", "--keep", "older", "--machine", "desk", code=1)
    run(shop, *commands(refused.err)[1])
    assert shop.read("x.md") == ONE.format(day="Wednesday")


def test_a_choice_that_names_no_one_remark_changes_nothing(run, disagree):
    shop, *_ = disagree(ONE)
    before = shop.read("x.md")
    for options in ("--machine server", "--remark 3", "--remark 1 --remark 2"):
        run(shop, "resolve", "x", "--keep", "older", *options.split(), code=1)
    run(shop, "resolve", "x", "--keep", "newer", "--machine", "laptop", code=2)
    assert shop.read("x.md") == before


def test_newer_needs_no_choice(run, disagree):
    shop, *_ = disagree(SEVERAL)
    run(shop, "resolve", "x", "--keep", "newer")
    assert shop.read("x.md") == SEVERAL.format(day="Thursday")


def test_both_keeps_every_version_once(run, disagree):
    shop, *_ = disagree(SEVERAL)
    run(shop, "resolve", "x", "--keep", "both")
    text = shop.read("x.md")
    assert "memsync" not in text and [text.count(day) for day in DAYS.values()] == [2, 2, 2]


def test_review_does_not_choose_but_names_the_command_that_asks(run, disagree, answer):
    shop, *_ = disagree(ONE)
    before = shop.read("x.md")
    answer("older\nquit\n")
    said = run(shop, "review", "--kind", "disagreement").out
    assert "memsync resolve x.md --keep older" in said and shop.read("x.md") == before
