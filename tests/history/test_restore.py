import shlex

import pytest

from memsync.history.plans import with_lines
from memsync_cli import terminal
from support.world import INDEX, git, index_of

SECRET = "ghp_" + "a1B2c3D4e5F6" * 3


def newest(run, checkout, *note):
    return run(checkout, "log", *note, "-n", 1, "--json").json[0]["commit"]


def follow(run, place, command):
    return run(place, *shlex.split(command)[1:])


def test_a_note_alone_means_its_previous_version_and_can_be_reversed(world, run, save):
    a, b = world.pair("x.md", "y.md")
    before = a.files()
    save(a, "x.md", "Wrong.\n")
    save(a, INDEX, index_of("x.md", "y.md").replace("about x.md", "wrong"))
    wrong = a.files()
    assert "would be done" in run(a, "restore", "x", "--dry-run").out and a.files() == wrong

    done = run(a, "restore", "x")
    b.host.sync()
    assert a.files() == b.files() == before
    assert run(b, "log", "x", "--json").json[0]["action"] == "restored"
    follow(run, a, done.out.partition("To reverse this: ")[2])
    assert a.files() == wrong


def test_the_previous_version_is_not_one_with_only_another_stamp(shop, run, save):
    for day, text in enumerate(["Right.", "Wrong.", "Wrong."], 1):
        save(shop, "a.md", f"---\nmodified: 2026-01-0{day}\n---\n{text}\n")
    run(shop, "restore", "a")
    assert shop.read("a.md").endswith("Right.\n")


@pytest.mark.parametrize("line_first", [True, False])
def test_a_deleted_note_comes_back_with_its_index_line_in_place(shop, run, save, line_first):
    shop.fill("x.md", "y.md", "z.md").host.look()
    before = shop.files()
    steps = [lambda: shop.write(INDEX, index_of("x.md", "z.md")), lambda: shop.delete("y.md")]
    for step in steps if line_first else steps[::-1]:
        step()
        shop.host.look()
    run(shop, "restore", "y")
    assert shop.files() == before


def test_a_renamed_note_is_restored_under_its_present_name(shop, run, save):
    shop.fill("old.md", "other.md").host.look()
    first, at = shop.read("old.md"), newest(run, shop)
    (shop.folder / "old.md").rename(shop.folder / "new name.md")
    save(shop, INDEX, "- [New](new%20name.md) — changed\n" + index_of("other.md"))
    save(shop, "new name.md", "Rewritten.\n")
    run(shop, "restore", "old", "--at", at)
    assert shop.notes() == {"new name.md", "other.md"} and shop.read("new name.md") == first
    assert shop.read(INDEX) == "- [old.md](new%20name.md) — about old.md\n" + index_of("other.md")


def test_the_whole_folder_is_restored_after_asking_and_later_notes_are_kept(shop, run, save):
    shop.fill("x.md", "y.md", "z.md").host.look()
    before, at = shop.files(), newest(run, shop)
    shop.delete("y.md")
    (shop.folder / "z.md").rename(shop.folder / "w.md")
    save(shop, "x.md", "Wrong.\n")
    save(shop, "new.md", "Added since.\n")
    save(shop, INDEX, index_of("x.md", "w.md", "new.md"))
    later = shop.files()

    refused = run(shop, "restore", "--at", at, code=1)
    assert "--yes" in refused.err and "restored  y.md" in refused.out and shop.files() == later
    done = run(shop, "restore", "--at", at, "--yes", "--json").json
    assert shop.files() | {INDEX: b""} == before | {"new.md": b"Added since.\n", INDEX: b""}
    listed = index_of("x.md", "y.md", "z.md", "new.md")
    assert sorted(shop.read(INDEX).splitlines()) == sorted(listed.splitlines())
    follow(run, shop, done["undo"])
    assert shop.files() == later


@pytest.mark.parametrize("by_time", [True, False])
def test_the_folder_gets_back_a_note_whose_name_another_has_taken(shop, run, save, by_time):
    save(shop, "a.md", "About apples.\n", days_ago=9)
    save(shop, "b.md", "On bees.\n", days_ago=8)
    save(shop, "c.md", "Cats, mostly.\n", days_ago=7)
    before, at = shop.files(), "3d" if by_time else newest(run, shop)
    shop.delete("b.md")
    shop.host.look()
    (shop.folder / "a.md").rename(shop.folder / "b.md")
    assert run(shop, "show", "b", "--at", at).out == "On bees.\n"
    run(shop, "restore", "--at", at, "--yes")
    assert shop.files() == before


def test_an_edit_made_while_asking_is_not_overwritten_unseen(shop, run, save, monkeypatch):
    shop.fill("x.md", "y.md").host.look()
    at = newest(run, shop)
    save(shop, "x.md", "Wrong.\n")
    monkeypatch.setattr(terminal, "confirm", lambda *_, **__: shop.write("y.md", "Meanwhile.\n"))
    assert "changed while" in run(shop, "restore", "--at", at, code=1).err
    assert (shop.read("x.md"), shop.read("y.md")) == ("Wrong.\n", "Meanwhile.\n")


@pytest.mark.ci
@pytest.mark.parametrize("passes", [1, 3])
def test_the_command_from_status_undoes_a_mass_deletion_everywhere(world, run, passes):
    names = [f"note-{number:02}.md" for number in range(30)]
    a, b = world.pair(*names)
    before, doomed = a.files(), names[3:26]
    for step in range(passes):
        a.delete(*doomed[step::passes])
        if step == passes - 1:
            a.write(INDEX, index_of(*sorted(a.notes())))
        b.write(names[0], f"Edited meanwhile, {step}.\n")
        world.sync(a, b)
    assert len(b.notes()) == 7

    (attention,) = b.host.attention("mass_deletion")
    follow(run, b.host, attention.fix)
    a.host.sync()
    edited = {names[0]: b"Edited meanwhile, %d.\n" % (passes - 1)}
    assert a.files() == b.files() == before | edited
    assert a.host.attention("mass_deletion") == b.host.attention("mass_deletion") == []
    assert "Nothing to undo" in follow(run, b.host, attention.fix).out


def test_undoing_a_tidy_up_keeps_the_line_of_the_note_that_it_added(shop, run):
    shop.fill("x.md", "y.md", "z.md").host.look()
    shop.delete("x.md", "y.md")
    shop.write("all.md", "A summary.\n").write(INDEX, index_of("z.md", "all.md"))
    run(shop, "restore", "--undo", newest(run, shop, "x"))
    assert shop.read(INDEX) == index_of("x.md", "y.md", "z.md", "all.md")


def test_undo_includes_both_ends_and_keeps_later_edits(shop, run, save):
    lines, commits = ["One.", "Two.", "Three.", "Four."], []
    save(shop, "a.md", "\n\n".join(lines))
    for at in range(4):
        lines[at] = lines[at].upper()
        save(shop, "a.md", "\n\n".join(lines))
        commits.append(newest(run, shop)[:7])
    run(shop, "restore", "--undo", f"{commits[2]}..{commits[1]}")
    assert shop.read("a.md") == "ONE.\n\nTwo.\n\nThree.\n\nFOUR."


def test_an_undo_that_clashes_keeps_both_texts_until_it_is_resolved(shop, run, save):
    save(shop, "a.md", "Deploys go out on Tuesday.\n")
    save(shop, "a.md", "Deploys go out on Thursday.\n")
    commit = newest(run, shop)
    save(shop, "a.md", "Deploys go out on Friday.\n")
    done = run(shop, "restore", "--undo", commit)
    assert shop.read("a.md").startswith("Deploys go out on Friday.\n\n> [!memsync] laptop")
    follow(run, shop, done.err[done.err.index("memsync resolve") :])
    assert shop.read("a.md") == "Deploys go out on Tuesday.\n"


def test_undo_can_be_limited_to_some_notes(shop, run):
    shop.fill("x.md", "y.md", "z.md").host.look()
    shop.delete("x.md", "y.md")
    shop.write(INDEX, index_of("z.md"))
    run(shop, "restore", "y", "--undo", newest(run, shop))
    assert shop.notes() == {"y.md", "z.md"} and shop.read(INDEX) == index_of("y.md", "z.md")


def test_empty_deletes_everywhere_and_can_be_reversed(world, run):
    a, b = world.pair("x.md", "y.md")
    before = a.files()
    run(a, "empty", "shop", code=1)
    assert a.files() == before
    done = run(a.host, "empty", "shop", "--yes", "--json").json
    world.sync(a, b)
    assert a.files() == b.files() == {}
    follow(run, b.host, done["undo"])
    world.sync(b, a)
    assert a.files() == b.files() == before


def test_a_held_secret_never_reaches_the_branch(world, run, save):
    a, _ = world.pair("x.md", "y.md")
    save(a, "x.md", f"Use {SECRET}.\n")
    save(a, INDEX, index_of("x.md", "y.md").replace("about x.md", SECRET))
    held = newest(run, a, "x")
    save(a, INDEX, index_of("x.md", "y.md"))
    save(a, "x.md", "Use the vault.\n")
    for options in (["x", "--at", held], ["--at", held, "--yes"], ["--undo", held]):
        assert "held as a possible secret" in run(a, "restore", *options, code=1).err
    run(a, "restore", "x")
    a.host.sync()
    assert a.read("x.md").startswith("All about") and SECRET not in world.everything_pushed()


def test_restoring_a_note_that_is_held_on_disk_says_that_the_file_stays(shop, run, save):
    for text in ("One.\n", "Two.\n", f"Use {SECRET}.\n"):
        save(shop, "a.md", text)
    assert "held" in run(shop, "restore", "a", code=1).err
    assert SECRET in shop.read("a.md") and SECRET not in shop.history()


def test_a_line_comes_back_beside_that_of_a_held_note(shop, run, save):
    shop.fill("x.md", "y.md").host.look()
    shop.delete("x.md")
    shop.write("key.md", SECRET)
    save(shop, INDEX, index_of("y.md", "key.md"))
    run(shop, "restore", "x")
    assert shop.read(INDEX) == index_of("x.md", "y.md", "key.md")
    assert "key.md" not in shop.history()


def test_a_folder_that_the_checkout_tracks_is_never_written(shop, run):
    folder = shop.path / ".memory"
    folder.mkdir()
    (folder / "a.md").write_text("One.\n")
    git(shop.path, "add", ".memory")
    shop.commit().host.look()
    run(shop, "track", folder, "--checkout", shop.path)
    (folder / "a.md").write_text("Two.\n")
    assert "never writes there" in run(shop, "restore", folder / "a.md", code=1).err
    assert (folder / "a.md").read_text() == "Two.\n"


def test_another_projects_commit_is_refused(shop, run, save):
    blog = shop.host.checkout("code/blog").open()
    save(shop, "a.md", "Shop.\n")
    save(blog, "a.md", "Blog.\n")
    run(shop, "restore", "--at", newest(run, blog), "--yes", code=1)
    assert shop.read("a.md") == "Shop.\n"


def test_what_cannot_be_restored_is_explained(shop, run, save):
    save(shop, "a.md", "One.\n")
    commits = shop.host.commits()
    assert "never said anything else" in run(shop, "restore", "a", code=1).err
    assert "did not exist" in run(shop, "restore", "a", "--at", "3d", code=1).err
    assert "had no notes" in run(shop, "restore", "--at", "3d", "--yes", code=1).err
    for usage in (
        [],
        ["--undo", "yesterday"],
        ["--undo", "abcd.."],
        ["--at", "1d", "--undo", "abcd"],
    ):
        run(shop, "restore", *usage, code=2)
    assert shop.host.commits() == commits


def test_a_file_does_not_replace_a_directory(shop, run, save):
    shop.fill("ops", "x.md").host.look()
    shop.delete("ops")
    shop.host.look()
    save(shop, "ops/a.md", "Inside.\n")
    assert "in each other's way" in run(shop, "restore", "ops", code=1).err


@pytest.mark.ci
@pytest.mark.parametrize(
    ("keep", "kept"), [("newer", ["Friday"]), ("older", ["Monday"]), ("both", ["Monday", "Friday"])]
)
def test_resolve_settles_a_disagreement_everywhere(world, run, save, keep, kept):
    a, b = world.pair()
    save(a, "x.md", "Deploys go out on Tuesday.\n")
    world.sync(a, b)
    save(a, "x.md", "Deploys go out on Monday.\n")
    save(b, "x.md", "Deploys go out on Friday.\n")
    world.sync(a, b)
    assert "laptop disagrees: Deploys go out on Monday." in run(a, "log", "x").out
    run(a, "resolve", "x", "--keep", keep)
    b.host.sync()
    assert [day for day in ("Monday", "Friday") if day in b.read("x.md")] == kept
    assert "[!memsync]" not in b.read("x.md") and b.host.attention("disagreement") == []
    assert "no disagreements" in run(b, "resolve", "x", "--keep", keep).out


SECTIONS = """# Memory

## Ops
- [a](a.md)
- [b](b.md)

## People
- [c](c.md)

## Last
- [d](d.md)
"""


@pytest.mark.parametrize(
    ("removed", "note"),
    [
        ("- [a](a.md)\n", "a.md"),
        ("- [b](b.md)\n", "b.md"),
        ("- [c](c.md)\n", "c.md"),
        ("## People\n- [c](c.md)\n\n", "c.md"),
        ("\n## Last\n- [d](d.md)\n", "d.md"),
    ],
)
@pytest.mark.parametrize(("codec", "ending"), [("utf-8", "\n"), ("utf-16", "\r\n")])
def test_a_line_returns_to_its_section(removed, note, codec, ending):
    whole, cut = (
        text.replace("\n", ending).encode(codec)
        for text in (SECTIONS, SECTIONS.replace(removed, ""))
    )
    assert with_lines(cut, whole, {note}) == whole
