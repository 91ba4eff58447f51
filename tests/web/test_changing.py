"""Tending the memory in a real browser. Each change is checked on disk, and undone."""

import codecs
from unittest import mock

import pytest
from playwright.sync_api import expect

from support.person import answering
from support.ui import click, key, press
from support.world import INDEX, index_of, token

pytestmark = pytest.mark.ci

NOTE = "feedback_auto_merge_consent.md"  # of the corpus
FACTS = "We use Postgres.\n\nThe pool holds 10 connections.\n\nBackups run nightly at two.\n"


def editing(page, note):
    click(page, note)
    key(page, "e")
    return page.get_by_role("textbox")


def choose(page, menu, label, value):
    page.locator("summary", has_text=menu).click()
    field = page.get_by_label(label)
    field.select_option(label=value) if menu == "Move" else field.fill(value)


def test_an_edit_is_pushed_and_can_be_undone_and_is_not_repeated_by_a_reload(corpus, visit, world):
    own = corpus["containers"]
    before, page = own.files(), visit(own)
    text = editing(page, NOTE)
    text.fill(text.input_value() + "\nAsk the zebrafish first.\n")
    key(page, "Control+Enter")
    expect(page.get_by_role("status")).to_contain_text(f"Saved {NOTE}")
    assert own.files() == before | {NOTE: before[NOTE] + b"\nAsk the zebrafish first.\n"}
    assert "zebrafish" in world.history_pushed()
    commits = own.host.commits()
    page.reload()
    assert own.host.commits() == commits
    key(page, "u")
    assert own.files() == before
    page.go_back()
    expect(page.get_by_role("button", name="Undo")).to_have_count(0)


def test_renaming_moving_deleting_and_restoring_each_have_an_undo(corpus, visit):
    own, other = corpus["containers"], corpus["koenvue"]
    before, page = (own.files(), other.files()), visit(own)
    click(page, NOTE)
    choose(page, "Rename", "New name", "consent")
    assert f"Renamed {NOTE} to consent.md" in press(page, "Rename it")
    assert "(consent.md)" in own.read(INDEX) and NOTE not in own.notes()
    press(page, "Undo")
    assert (own.files(), other.files()) == before

    choose(page, "Move", "Move to", "koenvue")
    assert "Moved" in press(page, "Move there")
    expect(page.locator("main .crumbs")).to_contain_text("koenvue")
    assert NOTE in other.notes() and NOTE in other.read(INDEX) and NOTE not in own.notes()
    press(page, "Undo")
    assert own.files()[NOTE] == before[0][NOTE] and other.files() == before[1]

    assert f"Deleted {NOTE}" in press(page, "Delete")
    assert NOTE not in own.notes() and NOTE not in own.read(INDEX)
    press(page, "Undo")
    assert NOTE in own.notes() and NOTE in own.read(INDEX)
    press(page, "Delete")
    assert f"Restored {NOTE}" in press(page, f"Restore {NOTE}")
    assert own.files()[NOTE] == before[0][NOTE] and NOTE in own.read(INDEX)


def test_a_version_is_restored(shop, visit):
    first = shop.read("deploy.md")
    page = visit(shop.write("deploy.md", "Something else entirely.\n"))
    click(page, "deploy.md")
    with page.expect_navigation():
        page.locator(".versions a").last.click()
    press(page, "Restore this version")
    assert shop.read("deploy.md") == first
    press(page, "Undo")
    assert shop.read("deploy.md") == "Something else entirely.\n"


def test_a_new_note_gets_its_line_and_a_taken_name_is_refused(shop, visit):
    page = visit(shop)
    choose(page, "New note", "Its name", "on call")
    click(page, "Start it", "button")
    page.get_by_role("textbox").fill("---\ndescription: Who is paged\n---\nThe newest person.\n")
    press(page, "Save")
    assert "newest" in shop.read("on call.md") and "Who is paged" in shop.read(INDEX)
    before = shop.files()
    choose(page, "Rename", "New name", "db")
    assert "has db.md already" in press(page, "Rename it")
    choose(page, "Rename", "New name", "../outside")
    assert "cannot be called" in press(page, "Rename it")
    assert shop.files() == before


def test_a_new_note_is_the_projects_though_a_wider_one_has_its_name(shop, visit):
    shop.host.run("mv", "deploy.md", "--everywhere", "--yes", cwd=shop.path)
    wider = shop.host.paths.everywhere / "deploy.md"
    before, page = wider.read_text(), visit(shop)
    choose(page, "New note", "Its name", "deploy")
    click(page, "Start it", "button")
    page.get_by_role("textbox").fill("---\ntype: project\n---\nOnly the shop may know.\n")
    press(page, "Save")
    expect(page.locator(".prose")).to_have_text("Only the shop may know.")
    assert "Only the shop" in shop.read("deploy.md") and wider.read_text() == before


@pytest.mark.parametrize("meanwhile", [["rm"], ["mv", "--everywhere"]], ids=["deleted", "moved"])
def test_a_page_that_is_out_of_date_changes_no_other_note(shop, visit, meanwhile):
    if meanwhile == ["rm"]:
        shop.write("ops/deploy.md", "Another one.\n")
    page = visit(shop, java_script_enabled=False)
    page.goto(page.url.replace("/projects/", "/notes/") + "/deploy.md")
    shop.host.run(*meanwhile, "deploy.md", "--yes", cwd=shop.path)
    commits = shop.host.commits()
    assert "shop has no deploy.md now" in press(page, "Delete")
    assert shop.host.commits() == commits


def test_restoring_a_note_that_is_back_already_does_not_make_it_older(shop, visit):
    shop.write("db.md", FACTS).host.run("rm", "db.md", cwd=shop.path)
    page = visit(shop, java_script_enabled=False)
    shop.host.run("restore", "db.md", cwd=shop.path)
    assert "is back already" in press(page, "Restore db.md")
    assert shop.read("db.md") == FACTS


def test_the_chosen_project_stays_chosen_when_another_appears(shop, visit):
    zoo = shop.host.checkout("code/zoo").open().fill("animals.md")
    shop.host.look()
    page = visit(shop)
    click(page, "db.md")
    choose(page, "Move", "Move to", "zoo")
    shop.host.checkout("code/bank").open().fill("money.md").host.look()
    shop.write("db.md", FACTS)
    expect(page.locator(".prose")).to_contain_text("Postgres")
    assert "Moved db.md to zoo" in press(page, "Move there")
    assert zoo.read("db.md") == FACTS


def test_what_is_typed_into_a_note_that_has_left_does_not_go_to_its_old_remote(world, visit):
    shop, _ = world.pair("terms.md")
    customer = shop.host.checkout("code/customer").open()
    shop.host.set_patterns(local_only="[~/code/customer]")
    customer.fill("other.md").host.sync()
    page = visit(shop)
    editing(page, "terms.md").fill("They pay in zebrafish.\n")
    shop.host.run("mv", "terms.md", "--to", "customer", "--yes", cwd=shop.path)
    click(page, "Save", "button")
    assert "zebrafish" not in world.everything_pushed()
    expect(page.get_by_role("alert")).to_contain_text("moved to another project")
    expect(page.get_by_role("textbox")).to_have_value("They pay in zebrafish.\n")


def test_a_move_to_another_home_says_who_gets_the_note_and_asks(world, visit):
    shop, _ = world.pair("deploy.md")
    secret = shop.host.checkout("code/customer").open()
    shop.host.set_patterns(local_only="[~/code/customer]")
    secret.write("terms.md", "They pay in zebrafish.\n").host.sync()
    page = visit(secret)
    click(page, "terms.md")
    choose(page, "Move", "Move to", "shop")
    assert f"{world.url} and every machine" in press(page, "Move there")
    key(page, "Enter")  # Cancel has the focus
    assert "terms.md" in secret.notes() and "zebrafish" not in world.everything_pushed()
    choose(page, "Move", "Move to", "shop")
    press(page, "Move there")
    assert "Moved terms.md to shop" in press(page, "Move it")
    assert "zebrafish" in world.everything_pushed()


@pytest.mark.parametrize("meanwhile", ["edited", "contradicted", "renamed", "deleted"])
def test_saving_a_note_that_changed_meanwhile_loses_neither_text(shop, visit, meanwhile):
    page = visit(shop.write("db.md", FACTS))
    text = editing(page, "db.md")
    text.fill(typed := FACTS.replace("10 connections", "20 connections"))
    name, theirs = "db.md", "Postgres"
    if meanwhile == "edited":
        shop.write(name, FACTS.replace("two", theirs := "midnight"))
    elif meanwhile == "contradicted":
        shop.write(name, FACTS.replace("10 connections", theirs := "50 connections"))
    elif meanwhile == "renamed":
        shop.host.run("mv", "db.md", name := "database.md", cwd=shop.path)
    else:
        shop.host.run("rm", "db.md", cwd=shop.path)
    what = f"been {meanwhile}" if meanwhile in ("renamed", "deleted") else "changed"
    expect(page.get_by_role("status")).to_contain_text(f"has {what} since you opened it")
    expect(text).to_have_value(typed)
    assert ("Two texts disagree" in press(page, "Save")) == (meanwhile == "contradicted")
    assert "20 connections" in shop.read(name) and theirs in shop.read(name)
    assert shop.notes() == {"deploy.md", name}


def test_what_was_typed_outlives_a_refusal_and_the_end_of_the_command(shop, visit):
    page = visit(shop)
    editing(page, "db.md").fill("\nHard-won words.\n")
    shop.host.run("forget", "shop", "--note", "db.md", "--yes")
    click(page, "Save", "button")
    expect(page.get_by_role("alert")).to_contain_text("no longer here")
    expect(page.get_by_role("textbox")).to_have_value("\nHard-won words.\n")
    page.ui.close()
    page.get_by_role("button", name="Save").click()
    expect(page.locator("#ended")).to_be_visible()
    expect(page.get_by_role("textbox")).to_have_value("\nHard-won words.\n")


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.encode(),
        lambda text: codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode(),
        lambda text: codecs.BOM_UTF16_LE + text.replace("\n", "\r\n").encode("utf-16-le"),
    ],
    ids=["plain", "windows", "utf-16"],
)
def test_an_edit_changes_only_what_was_edited(shop, visit, saved):
    text = "\n\nCafé </textarea> &amp; 100%+ \x1b[1m\u202e\tends here.\nOn Tuesday.  \n"
    page = visit(shop.write("db.md", saved(text)))
    editing(page, "db.md")
    assert "Nothing was changed" in press(page, "Save")
    key(page, "e")
    page.get_by_role("textbox").fill(page.get_by_role("textbox").input_value() + "목요일\n")
    press(page, "Save")
    assert shop.files()["db.md"] == saved(text + "목요일\n")


@pytest.mark.parametrize("name", ["50% #1?.md", '<b>"it\'s"&.md', "-x.md", "a/b/ü.md", "a%2Fb.md"])
def test_any_name_can_be_opened_edited_and_deleted(shop, visit, name):
    page = visit(shop.write(name, "Odd.\n"))
    editing(page, name).fill("Still odd.\n")
    press(page, "Save")
    expect(page.locator("h1")).to_have_text(name)
    assert shop.read(name) == "Still odd.\n"
    press(page, "Delete")
    assert shop.notes() == {"deploy.md", "db.md"}


@pytest.fixture
def disputed(world):
    """A note with two disagreements, in which the workstation's side is the newer."""
    laptop, desk = world.pair("db.md")
    world.sync(laptop.write("db.md", FACTS), desk)
    laptop.write("db.md", FACTS.replace("10", "20").replace("two", "three"))
    world.skip(5)
    world.sync(laptop, desk.write("db.md", FACTS.replace("10", "50").replace("two", "midnight")))
    return laptop


def test_each_disagreement_has_its_sides_next_to_each_other_and_is_settled_alone(disputed, visit):
    page = visit(disputed.host)
    expect(page.locator("h1")).to_have_text("1 thing needs you")
    click(page, "db.md")
    newer, older = page.locator(".dispute").first.locator("section").all()
    assert "50 connections" in newer.inner_text() and "20 connections" in older.inner_text()
    assert newer.bounding_box()["y"] == older.bounding_box()["y"]
    press(page, "Keep laptop’s")
    expect(page.locator(".dispute")).to_have_count(1)
    assert "50" not in disputed.read("db.md") and "> Backups" in disputed.read("db.md")
    press(page, "Keep the newer")
    assert disputed.read("db.md") == FACTS.replace("10", "20").replace("two", "midnight")
    press(page, "Undo")
    press(page, "Keep both")
    assert "midnight" in disputed.read("db.md") and "three" in disputed.read("db.md")
    assert ">" not in disputed.read("db.md")


def test_a_side_of_a_version_that_is_gone_is_not_taken(disputed, visit):
    page = visit(disputed, java_script_enabled=False)
    click(page, "db.md")
    disputed.write("db.md", changed := disputed.read("db.md").replace("20", "25"))
    assert "changed meanwhile" in press(page, "Keep laptop’s")
    assert disputed.read("db.md") == changed


def test_a_review_by_keyboard(disputed, visit):
    shop = disputed
    for name in ("gone.md", "kept.md", "later.md"):
        shop.write(name, f"---\nexpires: 2020-01-01\n---\nOnly {name * 3}.\n")
    shop.write("unlisted.md", "Nobody knows of this.\n")
    shop.write(INDEX, index_of("db.md", "gone.md", "kept.md", "later.md"))
    with answering("keep"), mock.patch("memsync_cli.commands.review._can_ask", lambda: True):
        shop.host.run("review", "--kind", "no_cues")
    page = visit(shop)
    page.goto("/review")
    title = page.locator("#finding h2 a")
    expect(page.locator("#finding")).to_contain_text("1 of 5")
    key(page, "o")
    key(page, "n")
    assert shop.read("db.md") == FACTS.replace("10", "20").replace("two", "midnight")
    expect(title).to_have_text("gone.md")
    key(page, "d")
    assert "gone.md" not in shop.notes()
    key(page, "k")
    expect(title).to_have_text("later.md")
    key(page, "u")
    expect(title).to_have_text("kept.md")
    key(page, "k")
    key(page, "ArrowRight")
    key(page, "a")
    assert "unlisted.md" in shop.read(INDEX)
    expect(page.locator("main")).to_contain_text("You skipped 1 finding")
    click(page, "Start again")
    key(page, "e")
    page.get_by_role("textbox").fill("It holds for good.\n")
    key(page, "Control+s")
    expect(page.locator("main")).to_contain_text("Nothing to review")
    assert shop.host.json("review", cwd=shop.path) == []


def test_a_review_by_mouse_finds_a_new_repeat_and_moves_it_everywhere(corpus, visit):
    page = visit(corpus["koenvue"].host)
    click(page, "Start a review")
    found = corpus["koenvue"].host.json("review")
    expect(page.locator("#finding")).to_contain_text(f"1 of {len(found)}")
    for position in range(1, len(found) + 1):
        expect(page.locator("#finding h2 a")).to_have_text(found[position - 1]["note"])
        click(page, "Skip")
    for name in ("koenvue", "containers"):
        corpus[name].write("pnpm.md", "Install with pnpm, and never with npm or yarn.\n")
    page.goto("/review?at=1000")
    repeats = page.locator(".kinds li", has_text="In more than one place")
    expect(repeats).to_be_visible(timeout=120_000)
    click(page, "In more than one place")
    assert "Moved pnpm.md to everywhere" in press(page, "Move it to every project")
    assert (corpus["koenvue"].host.paths.everywhere / "pnpm.md").exists()


def test_a_held_secret_is_on_no_page_and_can_be_taken_out(world, visit):
    shop, _ = world.pair("ci.md")
    secret = token()
    shop.write("ci.md", f"---\ndescription: Use {secret}\n---\nThe token is {secret}.\n")
    shop.write(f"{secret}.md", "Named after it.\n").write("new.md", f"Also {secret}\n").host.sync()
    page = visit(shop)
    views = [
        f"/{view}/{page.url.rpartition('/')[2]}/{note}"
        for view in ("notes", "changes", "edit")
        for note in ("ci.md", "new.md")
    ]
    for address in ("/", page.url, "/timeline", *views):
        text = page.request.get(address).text()
        assert secret not in text and "[redacted]" in text, address
    for address in ("/review", "/search?q=token", views[0].replace("notes", "authors", 1)):
        assert secret not in page.request.get(address).text()

    assert "<code>memsync edit ci.md" in page.request.get("/").text()
    expect(page.locator("td.name", has_text="[redacted].md").get_by_role("link")).to_have_count(0)
    editing(page, "ci.md")
    assert "Undo" not in press(page, "Save")
    assert shop.read("ci.md") == "---\ndescription: Use [redacted]\n---\nThe token is [redacted].\n"
    key(page, "e")
    page.get_by_role("textbox").fill(f"Now it is {(other := token())}.\n")
    assert "stays on this machine" in press(page, "Save")
    assert other in shop.read("ci.md") and other not in page.content()
    assert "no Undo" in press(page, "Delete") and "ci.md" in shop.notes()
    press(page, "Delete it")
    assert "ci.md" not in shop.notes()
    assert secret not in world.everything_pushed() and other not in world.everything_pushed()
