"""The command lines of docs/guide.md do what it says, and every link in the docs works."""

import json
import re
import shlex
import subprocess

import pytest

from memsync.remote import keys
from support.shared import ROOT
from support.team import DIRECTORY, NOTE, pair_of_people, trust
from support.tools import ask
from support.world import INDEX, Checkout, eventually, git

pytestmark = pytest.mark.ci

GUIDE = ROOT / "docs" / "guide.md"
MINE, ACMES = "git@example.com:me/memory.git", "git@git.acme.example:me/memory.git"
# The script installs memsync and then runs `init`. tests/client/test_container.py runs all of it.
INSTALL = "sh memsync/scripts/install.sh"
TASKS = {
    title: blocks
    for title, text in re.findall(r"(?ms)^## (.*?)\n(.*?)(?=^## |\Z)", GUIDE.read_text())
    if (blocks := re.findall(r"(?s)```sh\n(.*?)```", text))
}


@pytest.fixture
def acme(world):
    git(world.directory, "init", "-q", "--bare", "--template=", "acme.git")
    return world.directory / "acme.git"


@pytest.fixture
def type_in(world, acme, memsync):
    """Run a block of the guide in a checkout, say yes to every question, and give the output."""

    def run_line(checkout, line, code):
        host = checkout.host
        line = line.replace(INSTALL, "memsync init").replace(" ~/", f" {host.home}/")
        urls = {MINE: world.url, ACMES: str(acme)}
        program, *arguments = (urls.get(word, word) for word in shlex.split(line))
        directory = checkout.path if checkout.path.exists() else host.home
        if program == "memsync":
            return memsync(host, *arguments, cwd=directory, answer="y\n" * 3, code=code).text
        if program == "git":
            return git(directory, *arguments)
        return subprocess.check_output([program, *arguments], cwd=host.home, text=True)

    def run_block(checkout, block, code=0):
        return "".join(run_line(checkout, line, code) for line in block.splitlines())

    return run_block


def test_each_task_of_the_guide_has_a_test():
    names = {"test_" + title.lower().replace("'", "").replace(" ", "_") for title in TASKS}
    assert names <= set(globals())


def test_two_machines(world, shop, type_in):
    connect, check = TASKS["Two machines"]
    workstation = world.host("workstation", remote=False)
    other = workstation.checkout("src/shop", "https://example.com/me/shop", clone=shop).open()
    type_in(shop, connect)
    type_in(other, connect)
    assert other.read("deploy.md") == shop.read("deploy.md")
    said = type_in(other, check)
    assert said.startswith("✓") and "workstation" in said and "!" not in said
    other.write("deploy.md", "Deploys go out on Thursday.\n")
    eventually(lambda: shop.read("deploy.md") == "Deploys go out on Thursday.\n")


def test_a_renamed_project(shop, type_in):
    rename, link = TASKS["A renamed project"]
    host = shop.host
    fork = host.checkout("code/shop-fork", "git@example.com:you/shop-fork.git", clone=shop).open()
    host.look()
    said = type_in(shop, rename)
    assert "store, 1 note" in said
    assert Checkout(host, host.home / "code/store").read("deploy.md") == shop.read("deploy.md")
    assert fork.notes() == set()
    type_in(fork, link)
    assert fork.read("deploy.md") == shop.read("deploy.md")


def test_a_bad_note(world, type_in):
    restore, edit_and_delete, erase = TASKS["A bad note"]
    shop, other = world.pair("deploy.md", "pricing.md")
    for day in ("Thursday", "Friday"):
        world.sync(shop.write("deploy.md", f"Deploys go out on {day}.\n"), other)
    said = type_in(shop, restore)
    other.host.sync()
    assert "[-Thursday-]{+Friday+}" in said and "Thursday" in other.read("deploy.md")

    shop.host.environment["EDITOR"] = """sh -c 'echo "The nickname is swordfish." >> "$0"'"""
    assert type_in(shop, edit_and_delete).count("To reverse this") == 2
    other.host.sync()
    assert other.notes() == {"pricing.md"} and "swordfish" in other.history()

    type_in(shop, erase)
    other.host.sync()
    assert "swordfish" not in world.history_pushed() + shop.history() + other.history()
    assert other.notes() == {"pricing.md"}


def test_a_guard(world, type_in):
    guard, attempt = TASKS["A guard"][0].splitlines()
    shop, other = world.pair("no-push.md")
    type_in(shop, guard)
    other.host.sync()
    said = type_in(other, attempt, code=1)
    assert "It would be stopped" in said and "no-push.md" in said


def test_where_you_left_off(world, type_in):
    (block,) = TASKS["Where you left off"]
    shop, other = world.pair("deploy.md")
    turn = {"session_id": "1", "cwd": str(shop.path), "prompt": "Migrate the billing tables"}
    for event in ("SessionStart", "UserPromptSubmit", "Stop"):
        sent = json.dumps(turn | {"hook_event_name": event})
        shop.host.run("hook", stdin=sent.encode(), cwd=shop.path)
    assert "Migrate the billing tables" in type_in(shop, block)
    other.host.sync()
    assert "Migrate the billing tables" in type_in(other, "memsync resume")


def test_a_full_index(world, type_in):
    (block,) = TASKS["A full index"]
    shop, other = world.pair("deploy.md", "old-staging.md")
    assert "of 200 lines" in type_in(shop, block)
    other.host.sync()
    assert "old-staging.md" in other.notes() and "old-staging" not in other.read(INDEX)


def test_a_customers_remote(world, acme, type_in):
    add, keep_here = TASKS["A customer's remote"]
    host = world.host("laptop")
    api = host.checkout("work/api", "git@git.acme.example:acme/api.git").open().fill("billing.md")
    diary = host.checkout("diary", "git@example.com:me/diary.git").open().fill("monday.md")
    host.sync()
    assert "billing.md" in world.history_pushed()
    assert re.search(r"(?m)^api +1 +acme ", type_in(api, add))
    at_acme = git(acme, "log", "-p", "--all")
    assert "billing.md" in at_acme and "monday.md" not in at_acme
    assert "billing.md" not in world.history_pushed()

    type_in(diary, keep_here)
    diary.write("tuesday.md", "It rained.\n").host.sync()
    assert "It rained" in diary.history() and "It rained" not in world.everything_pushed()


def test_a_team(world, type_in):
    (share,) = TASKS["A team"]
    author, teammate = pair_of_people(world)
    author.write("flaky-tests.md", NOTE).host.look()
    type_in(author, share)
    git(author.path, "push", "-q")
    git(teammate.path, "pull", "-q")
    assert (teammate.path / DIRECTORY / "flaky-tests.md").exists()
    assert "flaky-tests.md" in ask(trust(teammate), "search", query="redis")


def test_another_agent(shop, type_in):
    (install,) = TASKS["Another agent"]
    shop.host.look()
    assert "approve the hooks" in type_in(shop, install)
    for name in ("hooks.json", "config.toml"):
        assert "memsync" in (shop.host.home / ".codex" / name).read_text()
    assert "All about deploy.md" in ask(shop, "show", "codex-mcp-client", note="deploy")


def test_a_container(world, type_in):
    start, end = TASKS["A container"]
    shop = world.host("laptop").checkout("code/shop", "git@example.com:me/shop.git")
    shop.fill("deploy.md").host.sync()
    container = world.host("container", remote=False)
    work = container.checkout("workspace", "https://example.com/me/shop", clone=shop).open()
    type_in(work, start)
    assert work.read(INDEX) == shop.read(INDEX) and not container.paths.service_lock.exists()
    work.write("staging.md", "Staging is on port 8443.\n")
    type_in(work, end)
    shop.host.sync()
    assert shop.notes() == {"deploy.md", "staging.md"}


def prose(page):
    return re.sub(r"(?ms)^ *```.*?^ *```", "", page.read_text())


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def leads_somewhere(page, link):
    name, _, anchor = link.partition("#")
    target = page.parent / name if name else page
    return target.exists() and (not anchor or anchor in anchors(target))


def test_every_relative_link_and_anchor_resolves():
    broken = [
        f"{page.name}: {link}"
        for page in [ROOT / "README.md", ROOT / "CHANGELOG.md", *(ROOT / "docs").glob("*.md")]
        for link in re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page)))
        if "://" not in link and not leads_somewhere(page, link)
    ]
    assert broken == []


def test_a_lost_laptop(world, type_in):
    world.key = keys.generate()
    lost, other = world.pair("a.md")

    said = type_in(other, *TASKS["A lost laptop"])

    assert "Retired laptop" in said and "--key-file" in said
    assert lost.host.sync(may_fail=True).error.kind == "key"
