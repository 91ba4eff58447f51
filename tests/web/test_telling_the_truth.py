"""In a real browser, the page says what the commands say, and each link leads to what it names."""

import re
import time

import pytest
from playwright.sync_api import expect

from hosts.conftest import hosted as hosted
from hosts.conftest import owned as owned
from memsync.units import DAY
from support import client, hooks
from support.client import call, converse
from support.ui import click, key, press
from support.world import INDEX, index_of, token

pytestmark = pytest.mark.ci

FACTS = "The pool holds {0} connections.\n\nWe use Postgres.\n\nBackups run at {0}.\n"


def disagree(world, *names):
    a, b = world.pair()
    for name in names:
        a.write(name, FACTS.format(1).replace("We", name))
    world.sync(a.write(INDEX, index_of(*names)), b)
    for name in names:
        for checkout, number in ((a, 2), (b, 3)):
            checkout.write(name, FACTS.format(number).replace("We", name))
    world.sync(a, b, a)
    return a


def test_the_week_is_what_the_summary_says(shop, visit):
    for number in range(8):
        shop.write(f"old{number}.md", f"Old {number}.\n", time.time() - 30 * DAY)
    shop.host.look()
    for number in range(8):
        shop.write(f"old{number}.md", f"Edited {number}.\n")
    shop.host.look()
    week = visit(shop.host).locator("#week")
    assert "2 learned, 8 changed" in shop.host.run("log", "--summary").text
    expect(week.get_by_role("heading")).to_contain_text("2 learned, 8 changed")
    expect(week.locator(".tag")).to_have_text(["learned"] * 2 + ["changed"] * 8)


def test_review_stays_on_the_note_that_was_answered(world, visit):
    page = visit(disagree(world, "a.md", "b.md", "c.md").host)
    click(page, "Review")
    note = page.locator("#finding h2 a")
    first = note.inner_text()
    for pressed, left in (("n", 1), ("u", 2), ("n", 1)):
        key(page, pressed)
        assert (note.inner_text(), page.locator(".dispute").count()) == (first, left)
    key(page, "n")
    assert note.inner_text() != first
    key(page, "u")
    assert note.inner_text() == first


def test_choose_leads_to_its_own_note(world, visit):
    page = visit(disagree(world, "a.md", "b.md").host)
    with page.expect_navigation():
        page.locator(".needs-list li", has_text="b.md").get_by_role("link", name="Choose").click()
    expect(page.locator("h1")).to_have_text("b.md")
    expect(page.locator(".dispute")).to_have_count(2)


def test_a_deleted_row_restores_and_a_moved_one_leads_to_the_note(shop, visit):
    shop.host.checkout("code/blog").open().fill("x.md").host.look()
    shop.host.run("rm", "db", cwd=shop.path)
    shop.host.run("mv", "deploy", "--to", "blog", cwd=shop.path)
    page = visit(shop.host)
    click(page, "Timeline")
    expect(page.get_by_role("button", name="Restore")).to_have_count(1)
    assert "Restored db.md" in press(page, "Restore db.md")
    click(page, "Timeline")
    with page.expect_navigation():
        page.locator("article", has_text="moved out").get_by_role("link", name="blog").click()
    expect(page.locator(".crumbs")).to_contain_text("blog")
    click(page, "shop")
    expect(page.locator("main .banner")).to_contain_text("It is now deploy.md in blog")


def test_search_says_that_a_held_note_has_it(shop, visit):
    shop.write("key.md", f"The walrus needs {token()}\n").host.look()
    page = visit(shop.host)
    page.goto("/search?q=walrus")
    expect(page.locator("main")).to_contain_text("key.md in shop has that. It is held")


def test_a_service_that_is_off_is_plainly_seen(world, visit):
    a, _ = world.pair("a.md")
    page = visit(a.host)
    expect(page.locator("h1")).to_have_text("The service is off")
    expect(page.locator(".health:not(.well)")).to_contain_text("memsync service install")
    a.host.start()
    expect(page.locator(".health.well h1")).to_have_text("Everything is safe")


@pytest.mark.parametrize("width", [360, 720, 1200])
def test_a_new_note_s_form_fits_and_has_its_error(shop, visit, width):
    shop.host.run("home", "shop", "here", "--yes")
    page = visit(shop, viewport={"width": width, "height": 800})
    page.locator("summary", has_text="New note").click()
    page.get_by_label("Its name").fill("../out")
    click(page, "Start it", "button")
    expect(page.locator(".menu form #refusal")).to_contain_text("cannot be called")
    expect(page.get_by_label("Its name")).to_have_value("../out")
    box = page.locator(".menu form").bounding_box()
    assert 0 <= box["x"] <= width - box["width"]


def test_going_back_shows_the_filter_that_holds(shop, visit):
    page = visit(shop.host)
    click(page, "Review")
    with page.expect_navigation():
        page.get_by_label("Project").select_option(label="shop")
    page.go_back()
    expect(page.get_by_label("Project")).to_have_value("")


def test_the_focus_stays_on_its_link_through_a_refresh(shop, visit):
    page = visit(shop)
    page.get_by_role("link", name="deploy.md").focus()
    shop.write("a-new.md", "New.\n", time.time() + 5).host.look()
    expect(page.get_by_role("link", name="a-new.md")).to_be_visible()
    expect(page.locator(":focus")).to_have_text("deploy.md")


@pytest.mark.parametrize(
    ("change", "told"), [(["rm", "db"], "deleted"), (["mv", "db", "--to", "blog"], "moved")]
)
def test_the_editor_says_what_has_become_of_its_note(shop, visit, change, told):
    shop.host.checkout("code/blog").open().fill("x.md").host.look()
    page = visit(shop)
    click(page, "db.md")
    key(page, "e")
    shop.host.run(*change, cwd=shop.path)
    expect(page.locator("[data-outdated]:visible")).to_contain_text(f"has been {told}")


def test_a_long_index_is_slimmed_and_a_note_put_back(world, visit):
    names = [f"n{number}.md" for number in range(260)]
    shop = world.host("laptop").checkout("code/shop").open()
    shop.fill(*names).host.sync()
    page = visit(shop.host)
    expect(page.locator(".cards")).to_contain_text("index 130% full")
    click(page, "shop")
    click(page, "Slim the index")
    key(page, "a")
    expect(page.locator(".message")).to_contain_text("Archived 120 notes")
    assert len(shop.read(INDEX).splitlines()) == 140 and shop.notes() == set(names)
    archived = next(name for name in names if name not in shop.read(INDEX))
    page.goto(f"/notes/{shop.project().branch.key}/{archived}")
    press(page, "Put back in the index")
    assert archived in shop.read(INDEX)


def test_a_contradiction_is_shown_side_by_side_and_settled(shop, visit):
    shop.write("db.md", "Postgres listens on port 5433.\n", time.time() - DAY).host.look()
    shop.write("deploy.md", "Postgres listens on port 6543.\n").host.look()
    page = visit(shop.host)
    click(page, "Review")
    expect(page.locator(".sides section")).to_have_text([re.compile("5433"), re.compile("6543")])
    key(page, "n")
    assert shop.read("db.md") == shop.read("deploy.md") == "Postgres listens on port 6543.\n"


def test_a_note_is_guarded_and_promoted(shop, visit):
    page = visit(shop)
    click(page, "db.md")
    page.locator("summary", has_text="Guard").click()
    page.get_by_label("A command that starts with").fill("git push")
    press(page, "Guard it")
    assert shop.host.json("guard", cwd=shop.path)[0]["commands"] == ["git push"]
    page.locator("summary", has_text="Promote").click()
    assert "Nothing was committed" in press(page, "Promote it")
    assert "All about db.md" in (shop.path / ".claude/rules/db.md").read_text()


def test_an_edit_that_a_real_host_refuses_is_not_called_safe(world, hosted, visit):
    world.url, world.ssh_command = hosted.url("ssh"), hosted.ssh_command
    a, _ = world.pair("a.md")
    hosted.call("POST", "/branch_protections", rule_name="**")
    page = visit(a)
    click(page, "a.md")
    key(page, "e")
    page.get_by_role("textbox").fill("Changed.\n")
    key(page, "Control+Enter")
    expect(page.locator(".message")).to_contain_text("protected branch")
    click(page, "Overview")
    expect(page.locator(".health.needs")).to_contain_text("protected branch")
    assert a.read("a.md") == "Changed.\n"


def test_a_prompt_that_the_real_client_recorded_is_shown(shop, visit):
    client.binary()
    hooks.install(shop.host.paths)
    write = call("Write", file_path="{memory}/walrus.md", content="Walruses bill monthly.\n")
    prompt = "remember how <b>walruses</b> are billed"
    converse(shop.host, shop.path, prompt, [write], ["--strict-mcp-config"])
    page = visit(shop)
    click(page, "walrus.md")
    click(page, "Who wrote what")
    expect(page.locator(".authors .prompt")).to_have_text(prompt)
