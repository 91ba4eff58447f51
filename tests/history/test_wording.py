"""That people are told what really happened, under names that they can tell apart."""

import json

import pytest

from memsync_cli.rendering.page import cells
from support.screen import on_screen
from support.world import INDEX, Checkout, index_of, token

EXPIRED = "---\nexpires: 2020-01-01\n---\nNo deploys.\n"


@pytest.fixture
def laptop(world):
    return world.host("laptop", remote=False)


@pytest.fixture
def apis(laptop):
    found = [
        laptop.checkout(f"{owner}/api", f"git@example.com:{owner}/api.git").fill("deploy.md")
        for owner in ("acme", "globex")
    ]
    laptop.look()
    return found


@pytest.mark.ci
@pytest.mark.parametrize(
    "command",
    ["projects", "ls", "log", "log --summary", "diff --all", "search about", "review", "status"],
)
def test_namesakes_are_told_apart_in_every_listing(laptop, apis, run, command):
    for api in apis:
        api.write("freeze.md", EXPIRED).write("key.md", token())
    said = run(laptop, *command.split()).out
    assert "acme/api" in said and "globex/api" in said


def test_and_in_questions_and_commands_while_json_keeps_the_name(laptop, apis, run):
    assert "Use one of these: " in (refused := run(laptop, "forget", "api", code=1).err)
    assert "acme/api" in refused and "globex/api" in refused
    assert "Forget globex/api?" in run(apis[0], "forget", "globex/api", code=1).err
    assert "--project acme/api" in run(laptop, "rm", "deploy", "--project", "acme/api").out
    assert {one["project"] for one in run(laptop, "log", "--json").json} == {"api"}
    run(apis[1], "forget", "example.com/acme/api", "--yes")
    assert [one["label"] for one in run(laptop, "projects", "--json").json] == ["api"]


def test_where_the_owner_is_not_enough_the_host_or_the_id_is(laptop, apis, run):
    laptop.checkout("mirror/api", "git@other.example:acme/api.git").fill("x.md")
    plain = laptop.checkout("plain/api", repository=False).fill("x.md").open()
    laptop.look()
    labels = {one["label"] for one in run(laptop, "projects", "--json").json}
    origins = {"example.com/acme/api", "other.example/acme/api", "globex/api"}
    assert labels == {*origins, plain.project().branch.key}
    for label in labels:
        assert run(laptop, "ls", "--project", label, "--json").json[0]["project"] == label


def test_a_link_shows_the_notes_and_says_what_came_of_it(world, laptop, run):
    webshop = laptop.checkout("webshop").write("deploy.md", "Deploys go out on Tuesday.\n")
    shop = laptop.checkout("shop").write("deploy.md", "Deploys go out on Friday.\n")
    shop.write("tax.md", "Prices include tax.\n").host.look()
    asked = run(shop, "link", "webshop", code=1).out
    assert "~/shop has deploy.md, tax.md" in asked and "webshop has deploy.md\n" in asked
    said = run(shop, "link", "webshop", "--yes").out
    assert f"one project, called {webshop.project().name}, with 2 notes" in said
    assert "Two checkouts that now share their notes disagree" in run(shop, "status").out


def test_a_containers_checkout_is_not_called_gone(laptop, run):
    laptop.checkout("code/shop").fill("x.md")
    Checkout(laptop, "/workspaces/shop").open().fill("y.md").host.look()
    said = run(laptop, "link", "--dry-run").out
    assert "/workspaces/shop cannot be seen from here" in said and "has y.md" in said


def test_a_search_in_the_home_directory_says_how_little_it_covers(laptop, apis, run):
    Checkout(laptop, laptop.home).open().fill("shell.md").host.look()
    assert "only from the notes of ~" in run(laptop, "search", "about").err
    missed = run(laptop, "search", "deploy").err
    assert "No note of ~ itself" in missed and "--all" in missed
    assert not run(apis[0], "search", "about").err


@pytest.mark.ci
@pytest.mark.parametrize("columns", [60, 80, 140])
def test_projects_is_a_table_at_any_usual_width(laptop, apis, columns):
    laptop.checkout("clients/a/deep/way/down/記憶-with-a-name-that-is-rather-long").fill("x.md")
    laptop.look()
    with on_screen(laptop, "projects", columns=columns) as screen:
        table = screen.until().split("\n\n")[0].splitlines()
    assert len(table) == 4 and max(map(cells, table)) <= columns
    assert {cells(row.partition("here  ")[0]) for row in table[1:]} == {table[0].index("home")}


@pytest.mark.ci
def test_review_takes_single_keys_and_says_a_text_once(world):
    a, b = world.pair()
    a.write("x.md", "Deploys go out on Monday.\n").write(INDEX, index_of("x.md", "y.md", "z.md"))
    a.write("y.md", EXPIRED).write("z.md", EXPIRED.replace("No deploys", "The office is shut"))
    b.write("x.md", "Deploys go out on Friday.\n")
    world.sync(a, b)
    with on_screen(a, "review") as screen:
        card = screen.until("[q]uit")
        assert card.count("Monday") == card.count("Friday") == 1
        screen.type("k")
        screen.until("[q]uit")
        screen.type("\x1b[D\n")  # an arrow is not a D
        screen.type("k\n")
        screen.until("[q]uit")
        screen.type("d")
        assert "To reverse this" in screen.until("Hard to recall")
        screen.type("k")
        screen.until()
    assert len(a.notes()) == 2 and json.loads(a.host.run("review", "--json").stdout) == []


def test_the_json_of_home_keeps_a_namesake_s_plain_name(laptop, apis):
    assert laptop.json("home", "acme/api")["project"] == "api"
