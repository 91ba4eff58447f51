"""Looking through the memory in a real browser."""

import re
import signal
import time

import pytest
from playwright.sync_api import expect

from memsync.system import lock
from support import team
from support.picture import tell
from support.ui import click, hook, key, press
from support.world import INDEX, index_of

pytestmark = pytest.mark.ci


def names(page):
    return page.locator("td.name > a")


def test_the_overview_has_the_state_the_projects_the_machines_and_the_week(corpus, visit):
    host = corpus["koenvue"].host
    corpus["koenvue"].write("old.md", "From long ago.\n", time.time() - 30 * 86_400)
    host.world.skip(3)
    corpus["koenvue"].write("fresh.md", "Learned a moment ago.\n")
    host.sync()
    host.start()
    page = visit(host)
    expect(page.locator("h1")).to_have_text("Everything is safe")
    card = page.locator(".cards li", has_text="containers")
    expect(card).to_contain_text("syncs with default")
    expect(card).to_contain_text("78 notes")
    expect(card.get_by_role("img")).to_have_accessible_name(re.compile(r"^\d\d changes in 12"))
    expect(page.locator("aside")).to_contain_text("laptop this one")
    expect(page.locator("aside")).to_contain_text(f"synced with {host.world.url}")
    week = page.locator("section", has=page.get_by_role("heading", name="This week"))
    expect(week.locator("li").first).to_contain_text("Learned a moment ago.")
    expect(week).not_to_contain_text("old.md")


def test_the_tick_goes_when_a_change_is_not_pushed_and_when_the_command_ends(world, visit):
    shop, _ = world.pair("deploy.md")
    shop.host.start()
    page = visit(shop.host)
    expect(page.locator(".sign")).to_have_text("✓")
    with lock.hold(shop.host.paths.network_lock):
        shop.write("deploy.md", "Not pushed yet.\n")
        expect(page.locator("h1")).to_have_text("Not everything is synced yet")
        expect(page.locator(".sign")).to_have_text("•")
    shop.host.sync()
    expect(page.locator(".sign")).to_have_text("✓")
    page.ui.close()
    expect(page.get_by_role("alert")).to_contain_text("memsync ui is not answering")
    expect(page.locator(".sign")).to_be_hidden()


def test_the_tick_goes_while_the_command_is_suspended(shop, visit):
    shop.host.start()
    page = visit(shop.host)
    expect(page.locator(".sign")).to_have_text("✓")
    page.ui.process.send_signal(signal.SIGSTOP)
    try:
        expect(page.locator(".sign")).to_be_hidden(timeout=120_000)
    finally:
        page.ui.process.send_signal(signal.SIGCONT)
    expect(page.locator(".sign")).to_be_visible()


def test_a_project_has_three_scopes_to_sort_and_filter(corpus, visit):
    own = corpus["recommendarr"]
    own.write("pnpm.md", "Use pnpm.\n").host.run("mv", "pnpm", "--everywhere", cwd=own.path)
    (own.path / team.DIRECTORY).mkdir(parents=True)
    (own.path / team.DIRECTORY / "flaky-tests.md").write_text(team.NOTE)
    team.commit_as("Teammate", team.trust(own))
    hook(own, "one", "UserPromptSubmit", prompt="why do the checkout tests share a Redis database?")
    page = visit(own)
    expect(page.locator("h1")).to_contain_text("recommendarr")
    expect(names(page)).to_have_count(15)
    lines = len(own.read(INDEX).strip().splitlines())
    expect(page.locator("aside")).to_contain_text(f"{lines} of 200 lines")

    click(page, "Recalled")
    expect(page.locator("tbody tr").first).to_contain_text("flaky-tests.md team")
    expect(page.locator("td.recalled time").first).to_be_visible()
    click(page, "Note")
    in_order = names(page).all_inner_texts()
    assert in_order == sorted(in_order, key=str.casefold)
    click(page, "Note ↓")
    assert names(page).all_inner_texts() == in_order[::-1]

    page.get_by_label("Scope").select_option("everywhere")
    expect(names(page)).to_have_text(["pnpm.md"])
    page.get_by_label("Scope").select_option("")
    page.get_by_label("Filter").fill("CHECKOUT fail")
    expect(names(page)).to_have_text(["flaky-tests.md"])
    page.reload()
    click(page, "flaky-tests.md")
    expect(page.locator(".versions")).to_contain_text("Teammate")
    expect(page.get_by_role("button", name="Delete")).to_have_count(0)
    page.go_back()
    expect(names(page)).to_have_text(["flaky-tests.md"])


def test_an_index_past_the_limit_says_so_and_many_notes_come_in_pages(shop, visit):
    shop.fill(*(f"note-{n:03}.md" for n in range(203)))
    page = visit(shop)
    expect(page.locator("aside")).to_contain_text("203 of 200 lines")
    expect(page.locator("aside")).to_contain_text("does not load what is past the limit")
    seen = names(page).all_inner_texts()
    for _ in range(2):
        click(page, "Next →")
        seen += names(page).all_inner_texts()
    assert sorted(seen) == sorted(shop.notes())


def test_a_note_has_its_versions_their_differences_and_who_wrote_each_line(world, visit):
    page = visit(tell(world)[0])
    click(page, "deploy.md")
    expect(page.locator(".prose strong").first).to_have_text("Thursday")
    versions = page.locator(".versions li")
    expect(versions).to_have_count(4)
    for words in ("laptop", "Claude Code", "on hotfix", "Note the rollback"):
        expect(versions.nth(1)).to_contain_text(words)
    expect(versions.nth(2)).to_contain_text("workstation")

    click(page, "Changes")
    expect(page.locator("del")).to_have_text(["Tuesday"])
    expect(page.locator("ins")).to_have_text(["Thursday"])
    page.locator("[name=from]").select_option(index=4)
    page.locator("[name=at]").select_option(index=2)
    expect(page.locator("del")).to_have_text(["ten"])
    expect(page.locator("ins")).to_have_text(["40"])

    click(page, "See the present one.")
    click(page, "Who wrote what")
    expect(page.locator(".authors section", has_text="40 minutes")).to_contain_text("workstation")
    expect(page.locator(".authors section", has_text="make rollback")).to_contain_text("hotfix")


def test_links_lead_to_notes_however_they_are_spelled_and_in_any_scope(shop, visit):
    shop.write("pnpm.md", "Use pnpm.\n").host.run("mv", "pnpm", "--everywhere", cwd=shop.path)
    shop.write("ops/feedback_on_call.md", "Be kind.\n").write("my notes.md", "Mine.\n")
    links = "[[db]], [[On-Call|the rota]], [[pnpm]], [mine](my%20notes.md), [[nothing]], `[[db]]`"
    page = visit(shop.write("deploy.md", f"See {links}.\n"))
    click(page, "deploy.md")
    expect(page.locator(".prose a")).to_have_count(4)
    expect(page.locator(".prose .nowhere")).to_have_text("nothing")
    for words, note in zip(
        ("db", "the rota", "pnpm", "mine"),
        ("db.md", "ops/feedback_on_call.md", "pnpm.md everywhere", "my notes.md"),
        strict=True,
    ):
        click(page, words)
        expect(page.locator("h1")).to_have_text(note)
        page.go_back()


def test_every_real_note_is_shown_and_every_link_on_it_answers(corpus, visit):
    page = visit(corpus["koenvue"].host)
    pending, done = ["/"], set()
    while pending:
        if (address := pending.pop()) not in done:
            done.add(address)
            answer = page.request.get(address)
            assert answer.ok, address
            pending += re.findall(r'href="(/(?:projects|notes)/[^"?]*)"', answer.text())
    assert len(done) == 1 + 4 + sum(len(one.files()) for one in corpus.values())


def test_the_timeline_and_search_cover_all_projects_and_the_past(corpus, visit, world):
    one, other = corpus["containers"], corpus["koenvue"]
    one.write("port.md", "The registry listens on zebrafish.\n").host.look()
    world.skip(3)
    other.write("배포.md", "배포는 목요일에 한다.\n").host.look()
    world.skip(3)
    one.write("port.md", "The registry listens on wombat.\n").host.look()
    page = visit(one)
    click(page, "Timeline")
    rows = page.locator(".timeline article")
    expect(rows.first.locator("ins")).to_have_text("wombat")
    expect(rows.nth(1)).to_contain_text("koenvue")
    click(page, "Older →")
    expect(rows).to_have_count(40)
    page.get_by_label("Project").select_option(label="koenvue")
    expect(rows).to_have_count(13)
    page.get_by_label("Indexes too").check()
    expect(rows).to_have_count(14)

    click(page, "Overview")
    page.keyboard.press("/")
    page.keyboard.type("zebrafish")
    key(page, "Enter")
    expect(page.locator("h2")).to_have_text(["What notes used to say"])
    expect(page.locator("mark")).to_have_text("zebrafish")
    page.get_by_role("searchbox").fill("목요일")
    expect(page.locator(".hit a")).to_have_text(["배포.md"])
    page.get_by_role("searchbox").fill("zebrafish")
    expect(page.locator(".hit a")).to_have_text(["port.md"])
    click(page, "port.md")
    expect(page.locator(".prose")).to_contain_text("zebrafish")
    expect(page.locator("form.banner")).to_contain_text("This is an earlier version.")


def test_a_page_notices_a_change_and_keeps_what_is_being_typed(shop, visit):
    shop.host.start()
    page = visit(shop)
    page.get_by_label("Filter").fill("d")
    shop.write("drinks.md", "Tea.\n").write("x.md", "Tea too.\n")
    expect(page.get_by_role("link", name="drinks.md")).to_be_visible()
    expect(page.get_by_label("Filter")).to_have_value("d")
    expect(page.get_by_label("Filter")).to_be_focused()


def test_a_file_that_is_not_text_can_be_deleted_and_not_edited(shop, visit):
    page = visit(shop.write("plan.png", b"\x89PNG\0\0\xff"))
    click(page, "plan.png")
    expect(page.locator("article")).to_contain_text("This file is not text")
    expect(page.get_by_role("link", name="Edit")).to_have_count(0)
    assert "Deleted plan.png" in press(page, "Delete")


def test_an_erased_note_is_on_no_page(shop, visit):
    shop.write("leak.md", "The nickname is zebrafish.\n").host.look()
    page = visit(shop)
    pages = ["/", page.url, "/timeline", "/review", "/search?q=nickname"]
    assert all("zebrafish" in page.request.get(one).text() for one in pages)
    shop.host.run("forget", "shop", "--note", "leak.md", "--yes")
    for answer in map(page.request.get, pages):
        assert answer.ok and "zebrafish" not in answer.text() and "leak.md" not in answer.text()


def test_an_empty_page_says_what_to_do(world, visit):
    host = world.host("laptop", remote=False)
    page = visit(host)
    expect(page.locator("main")).to_contain_text("memsync init")
    assert "memsync init" in page.request.get("/timeline").text()
    host.look()
    expect(page.locator("main")).to_contain_text("Ask your coding agent to remember something")
    for address, words in (
        ("/timeline", "Ask it to remember something"),
        ("/search", "Type a few words"),
        ("/search?q=anything", "Try fewer words"),
        ("/review", "Nothing to review"),
        ("/nowhere", "There is no such page"),
        ("/projects/shop", "There is no project"),
    ):
        page.goto(address)
        expect(page.locator("main")).to_contain_text(words)


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_every_page_fits_a_narrow_window_in_the_users_colours(corpus, visit, scheme):
    own = corpus["containers"]
    own.write(f"{'long' * 30}.md", f"{'unbroken' * 40}\n\n```\n{'code ' * 60}\n```\n")
    page = visit(own, viewport={"width": 360, "height": 700}, color_scheme=scheme)
    note = page.url.rpartition("/")[2] + f"/{'long' * 30}.md"
    views = [f"/{view}/{note}" for view in ("notes", "changes", "authors", "edit")]
    for address in (page.url, "/", "/timeline", "/search?q=rust", "/review", *views):
        assert page.goto(address).ok
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, address
    red = page.evaluate("getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0]")
    assert (int(red) < 60) == (scheme == "dark")


def test_it_works_without_scripts(shop, visit):
    page = visit(shop.write(INDEX, index_of("db.md")), java_script_enabled=False)
    page.get_by_label("Filter").fill("deploy")
    click(page, "Filter", "button")
    expect(names(page)).to_have_text(["deploy.md"])
    click(page, "deploy.md")
    click(page, "Edit")
    page.get_by_role("textbox").fill("On Thursday.\n")
    assert "Saved deploy.md" in press(page, "Save")
    assert shop.read("deploy.md") == "On Thursday.\n"
