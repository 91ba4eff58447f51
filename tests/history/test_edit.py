"""``edit``."""

import shlex
from pathlib import Path

import pytest

from memsync.api import drafts
from memsync.errors import MemsyncError
from memsync.session import Session
from support.world import INDEX, index_of, token


@pytest.fixture
def editor(monkeypatch, tmp_path):
    """The editor becomes a shell script, which has the file as $1."""
    monkeypatch.setattr("tempfile.tempdir", str(drafts := tmp_path / "drafts"))
    drafts.mkdir()
    monkeypatch.delenv("VISUAL", raising=False)

    def use(script):
        monkeypatch.setenv("EDITOR", f"sh -c {shlex.quote(script)} editor")
        return drafts

    return use


def undo(run, place, done):
    run(place, *shlex.split(done.out.split("To reverse this: ")[1])[1:])


def test_an_edit_is_one_commit_that_reaches_the_other_machine_and_is_undone(world, run, editor):
    a, b = world.pair("deploy-process.md")
    before, commits = a.files(), a.host.commits()
    drafts = editor('echo "Never on Friday." >> "$1"')
    done = run(a, "edit", "deploy")
    assert a.host.commits() == commits + 1 and not list(drafts.iterdir())
    b.host.sync()
    assert b.read("deploy-process.md").endswith("Never on Friday.\n")
    undo(run, a, done)
    assert a.files() == before


def test_a_new_name_starts_a_note_with_its_line(world, run, editor):
    a, b = world.pair("pre-deploy.md")
    before = a.files()
    editor("""sed 's/^description: /&How to ship/' "$1" > "$1.new"; mv "$1.new" "$1" """)
    done = run(a, "edit", "deploy.md")
    assert "pre-deploy.md" in done.err
    b.host.sync()
    assert b.read(INDEX) == index_of("pre-deploy.md") + "- [deploy](deploy.md) — How to ship\n"
    undo(run, a, done)
    assert a.files() == before
    assert "--project" in run(a.host, "edit", "unheard-of", code=1).err


def test_the_first_note_of_a_checkout_starts_its_project(world, run, editor):
    a, _ = world.pair("deploy.md")
    blog = a.host.checkout("code/blog", "git@example.com:me/blog.git")
    before = a.files()
    editor('echo "Posts go out at noon." >> "$1"')
    assert "Saved in blog" in run(blog, "edit", "deploy").out
    assert a.files() == before and "(deploy.md) — Posts go out" in blog.read(INDEX)
    assert "Posts go out at noon." in world.everything_pushed()


@pytest.mark.parametrize("name", ["x", "new"])
@pytest.mark.parametrize(
    ("script", "code"),
    [("true", 0), ("exit 3", 1), (': > "$1"', 1), ('rm "$1"', 1), ('echo Kept >> "$1"; false', 1)],
)
def test_an_editor_that_fails_or_saves_nothing_changes_nothing(
    shop, run, editor, name, script, code
):
    shop.fill("x.md").host.look()
    before, commits, drafts = shop.files(), shop.host.commits(), editor(script)
    done = run(shop, "edit", name, code=code)
    assert (shop.files(), shop.host.commits()) == (before, commits)
    if "Kept" in script:
        assert Path(done.err.split("is in ")[1].strip()).read_text().endswith("Kept\n")
    else:
        assert not list(drafts.iterdir())


@pytest.mark.parametrize("name", ["x", "new"])
def test_a_typed_secret_is_held_until_an_edit_takes_it_out(world, run, editor, name):
    a, b = world.pair("x.md")
    secret = token()
    editor(f'echo "Use {secret}" >> "$1"; echo Fine. >> "$1"')
    assert "stays on this machine" in run(a, "edit", name).out
    assert secret in a.read(f"{name}.md")
    listed = {note["note"]: note for note in run(a, "ls", "--json").json}
    assert listed[f"{name}.md"]["held"] and secret not in str(listed)
    assert "new.md" not in world.everything_pushed()
    editor('grep -v ghp_ "$1" > "$1.new"; mv "$1.new" "$1"')
    done = run(a, "edit", name)
    b.host.sync()
    assert b.read(f"{name}.md").endswith("Fine.\n") and f"({name}.md)" in b.read(INDEX)
    assert secret not in world.everything_pushed()
    undo(run, a, done)
    assert a.notes() == {"x.md"} and "Fine" not in a.read("x.md")


def test_what_happens_while_the_editor_is_open_is_kept(world, run):
    a, b = world.pair()
    a.write("x.md", "Ship on Tuesday.\n\nTest first.\n\nTag it.\n")
    world.sync(a, b)

    def editor(file):
        b.write("x.md", b.read("x.md").replace("Tag it.", "Tag it, and sign the tag."))
        run(b, "mv", "x", "y")
        run(a, "sync")
        file.write_text(file.read_text().replace("Tuesday", "Thursday"))

    drafts.edit(Session(a.host.environment, directory=a.path), "x", editor)
    assert a.notes() == {"y.md"}
    assert a.read("y.md") == "Ship on Thursday.\n\nTest first.\n\nTag it, and sign the tag.\n"


def test_taking_out_a_secret_that_was_the_only_change_offers_no_undo(world, run, editor):
    a, _ = world.pair("db.md")
    before = a.read("db.md")
    a.write("db.md", f"{before}Key: {token()}\n").host.sync()
    editor('grep -v Key "$1" > "$1.new"; mv "$1.new" "$1"')
    said = run(a, "edit", "db").out
    assert "no longer held" in said and "--undo" not in said and a.read("db.md") == before


def test_a_note_that_is_erased_while_the_editor_is_open_stays_erased(world, editor):
    a, b = world.pair("walrus.md", "b.md")

    def erase_and_save(file):
        b.host.run("forget", "shop", "--note", "walrus", "--yes")
        a.host.sync()
        file.write_text(f"{file.read_text()}More.\n")

    with pytest.raises(MemsyncError, match="was erased meanwhile"):
        drafts.edit(Session(a.host.environment, None, a.path), "walrus", erase_and_save)
    world.sync(a, b)
    assert a.notes() == {"b.md"} and "walrus" not in world.everything_pushed()
