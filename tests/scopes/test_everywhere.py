"""Notes for every project."""

import json
import shlex
import shutil

import pytest

from memsync.api import tools
from memsync.clients.events import ROOM
from memsync.session import Session
from support.screen import on_screen
from support.world import INDEX, Checkout, eventually, index_of, token

pytestmark = pytest.mark.usefixtures("with_cues")

PNPM = "---\nname: pnpm\ndescription: Which package manager\n---\nInstall packages with pnpm.\n"
LINE = "- [Packages](pnpm.md) — which manager\n"


def folder_of(host):
    everywhere = Checkout(host, host.home)
    everywhere.folder = host.paths.everywhere
    return everywhere


@pytest.fixture
def shops(world, run):
    a, b = world.pair("x.md")
    a.write("pnpm.md", PNPM).write(INDEX, index_of("x.md") + LINE)
    run(a, "mv", "pnpm", "--everywhere")
    b.host.sync()
    return a, b


def new_checkout(host):
    return host.checkout("code/blog", "git@example.com:me/blog.git")


@pytest.mark.ci
def test_a_note_goes_there_and_back_on_every_machine(world, shops, run):
    a, b = shops
    assert b.notes() == {"x.md"} and folder_of(b.host).files() == folder_of(a.host).files()
    assert folder_of(b.host).read(INDEX) == LINE
    listed = [(one["scope"], one["note"]) for one in run(b, "ls", "--json").json]
    assert listed == [("project", "x.md"), ("everywhere", "pnpm.md")]
    assert run(b, "show", "pnpm").out == PNPM
    assert [hit["scope"] for hit in run(b, "search", "pnpm", "--json").json] == ["everywhere"]
    assert run(b, "log", "pnpm", "--project", "shop", "--json").json[0]["action"] == "deleted"
    done = run(b, "mv", "pnpm", "--to", "shop")
    assert b.read("pnpm.md") == PNPM and not folder_of(b.host).notes()
    run(b, *shlex.split(done.out.split("To reverse this: ")[1])[1:])
    a.host.sync()
    assert folder_of(a.host).notes() == {"pnpm.md"} and not a.host.attention()


def test_it_is_made_only_with_its_first_note(world, run):
    a, _ = world.pair("x.md")
    assert "everywhere" in run(a, "mv", "x", "--everywhere", "--dry-run").out
    a.host.set_patterns(local_only=[str(a.path)])
    asked = run(a, "mv", "x", "--everywhere", code=1).out
    assert f"So {world.url} and every machine" in asked and "in every project" in asked
    a.host.sync()
    assert len(a.host.projects()) == 1 and not a.host.paths.everywhere.exists()


def test_two_machines_that_start_it_apart_get_one(world, run, monkeypatch):
    a, b = world.pair("x.md", "y.md")
    away = world.remote.rename(world.directory / "away")
    run(a, "mv", "x", "--to", "everywhere")
    monkeypatch.setenv("VISUAL", "sh -c 'echo Answer briefly. >> $0'")
    assert "Saved in everywhere" in run(b, "edit", "style", "--everywhere").out
    away.rename(world.remote)
    world.sync(a, b)
    assert folder_of(a.host).files() == folder_of(b.host).files()
    assert folder_of(a.host).notes() == {"x.md", "style.md"} and len(a.host.projects()) == 2


@pytest.mark.ci
def test_the_service_records_it_and_a_removed_folder_is_filled_again(shops):
    a, b = shops
    shutil.rmtree(b.host.paths.everywhere)
    for one in shops:
        one.host.start()
    folder_of(a.host).write("pnpm.md", PNPM + "Never use npm.\n")
    eventually(lambda: "Never" in (folder_of(b.host).read("pnpm.md") or ""))


@pytest.mark.ci
def test_the_model_gets_it_in_a_checkout_that_has_no_notes(shops, talk):
    blog = new_checkout(shops[1].host)
    conversation, file = talk(blog), blog.host.paths.everywhere / "pnpm.md"
    said = conversation.start()
    assert LINE.strip() in said and str(file.parent) in said and "x.md" not in said
    assert f"{file} (for every project, " in conversation.say("which package manager installs?")
    assert LINE.strip() in conversation.send("SubagentStart", agent_type="general-purpose")
    assert not blog.folder.exists() or not blog.files()
    assert blog.host.json("ls", "--project", "everywhere")[0]["last_recalled"]
    session = Session(blog.host.environment, directory=blog.path)
    assert "pnpm.md [for every project]" in tools.search(session, "packages")
    assert "Install packages" in tools.show(session, "pnpm.md")
    assert "No note" in tools.search(session, "x.md")


def test_not_where_memsync_or_the_memory_is_turned_off(shops, talk):
    a, b = shops
    a.host.configure(exclude="~/code/shop")
    (b.host.paths.client / "settings.json").write_text('{"autoMemoryEnabled": false}')
    for one in shops:
        assert "pnpm" not in talk(one).start() + talk(one).say("which package manager installs?")


@pytest.mark.ci
def test_the_projects_lines_come_first_and_the_rest_is_counted(shops, talk):
    a, _ = shops
    a.write(INDEX, "".join(f"- [{n} {'long ' * 20}](x.md)\n" for n in range(400))).host.sync()
    said = talk(a).start()
    assert ROOM.length(said) <= ROOM.size and said.index("(x.md)") < said.index("everywhere")
    assert f"and {200 - said.count('(x.md)')} more lines" in said
    assert LINE.strip() in said or "and 1 more lines" in said


@pytest.mark.ci
def test_only_a_shared_note_is_opened_without_a_question(shops, tmp_path):
    a, _ = shops
    folder = folder_of(a.host).write("key.md", token()).folder
    (folder / "link.md").symlink_to(a.host.paths.registry)

    def decision(path, tool="Read"):
        event = {"hook_event_name": "PreToolUse", "session_id": "one", "cwd": str(a.path)}
        event |= {"tool_name": tool, "tool_input": {"file_path": str(path)}}
        answer = a.host.run("hook", stdin=json.dumps(event).encode()).text
        return answer and json.loads(answer)["hookSpecificOutput"]["permissionDecision"]

    assert decision(folder / "pnpm.md") == "allow"
    for other in ("key.md", "link.md", "../registry.json", ".memsync", "missing.md"):
        assert not decision(folder / other)
    assert not decision(folder / "pnpm.md", "Write") and not decision(a.folder / "x.md")


def test_a_secret_there_is_held(world, shops, talk):
    a, _ = shops
    secret = token()
    folder_of(a.host).write("pnpm.md", PNPM + secret).host.sync()
    assert a.host.attention("secret") and secret not in world.everything_pushed()
    assert talk(a).say("which package manager installs?") == ""


def test_no_project_can_be_linked_to_it(shops, run):
    a, _ = shops
    assert "--everywhere" in run(a, "link", "everywhere", "--yes", code=1).err
    assert "--everywhere" in run(a, "link", "shop", a.host.paths.everywhere, "--yes", code=1).err


@pytest.mark.ci
def test_review_finds_a_note_of_several_projects_and_offers_the_move(world, run):
    a, _ = world.pair("x.md")
    a.write("pnpm.md", PNPM).write(INDEX, index_of("x.md") + LINE)
    blog = new_checkout(a.host).write("packages.md", PNPM.replace("pnpm.\n", "pnpm.\n\n"))
    a.host.sync()
    (found,) = run(a, "review", "--json").json
    assert (found["kind"], found["others"]) == ("repeated", ["blog"])
    assert found["fix"] == "memsync mv pnpm.md --everywhere"
    assert len(run(a, "review", "--all", "--json").json) == 1
    with on_screen(a, "review") as screen:
        screen.until("[m]ove")
        screen.type("m")
        assert "Moved into everywhere" in screen.until()
    (found,) = run(blog, "review", "--json").json
    assert (found["kind"], found["fix"]) == ("repeated", "memsync rm packages.md")
