"""Both machines change a folder before they meet. The merge rules themselves: tests/merge."""

import unicodedata

import pytest

from support.world import INDEX, git, index_of

pytestmark = pytest.mark.ci


def note(body, modified="2026-01-01T00:00:00Z", description="How we deploy"):
    return f"---\nname: deploy\ndescription: {description}\nmodified: {modified}\n---\n\n{body}"


@pytest.fixture
def meet(world):
    """Start from these files, make the laptop's edits and then the workstation's, and sync."""

    def play(base, laptop, workstation):
        shop, copy = world.pair("keep.md", "also.md")
        for checkouts, edits in (([shop, copy], base), ([shop], laptop), ([copy], workstation)):
            world.skip(10)
            for name, text in edits.items():
                checkouts[0].delete(name) if text is None else checkouts[0].write(name, text)
            world.sync(*checkouts) if len(checkouts) > 1 else checkouts[0].host.look()
        world.sync(shop, copy)
        assert shop.files() == copy.files()
        return shop, copy

    return play


def test_index_lines_that_both_add_are_there_once_each_in_their_sections(meet):
    def index(work, people):
        return f"## Work\n{index_of('keep.md', *work)}\n## People\n{index_of('also.md', *people)}"

    shop, _ = meet(
        {INDEX: index([], [])},
        {INDEX: index(["a.md"], ["both.md"])},
        {INDEX: index(["b.md"], ["both.md"])},
    )
    assert shop.read(INDEX) == index(["a.md", "b.md"], ["both.md"])


def test_an_index_entry_that_both_change_stays_one_line(meet):
    shop, _ = meet({}, *({INDEX: f"- [Keep](keep.md) — {hook}\n"} for hook in ("older", "newer")))
    assert shop.read(INDEX) == "- [Keep](keep.md) — newer\n"


def test_edits_of_different_sentences_are_both_kept_with_the_later_stamp(meet):
    shop, _ = meet(
        {"d.md": note("Build first. Then test. Ship last.\n")},
        {"d.md": note("Build twice. Then test. Ship last.\n", "2026-03-01T00:00:00Z")},
        {"d.md": note("Build first. Then test. Ship never.\n", "2026-02-01T00:00:00Z")},
    )
    assert shop.read("d.md") == note(
        "Build twice. Then test. Ship never.\n", "2026-03-01T00:00:00Z"
    )


def test_a_disagreement_is_a_remark_that_neither_multiplies_nor_outlives_its_resolution(
    world, meet
):
    days = (
        {"d.md": f"First.\n\nDeploys go out on {day}.\n\nLast.\n"}
        for day in ("Monday", "Tuesday", "Thursday")
    )
    shop, copy = meet(*days)
    text = shop.read("d.md")
    assert "on Thursday.\n\n> [!memsync] laptop wrote this differently on 20" in text
    assert "> Deploys go out on Tuesday.\n" in text and shop.host.attention("disagreement")
    shop.write("d.md", text.replace("First.", "Opening."))
    copy.write("d.md", text.replace("Last.", "Closing."))
    world.sync(shop, copy)
    assert shop.read("d.md") == text.replace("First.", "Opening.").replace("Last.", "Closing.")
    [item] = copy.host.json("status")["attention"]
    copy.host.run(*item["fix"].split()[1:])
    world.sync(copy, shop)
    assert shop.read("d.md") == "Opening.\n\nDeploys go out on Thursday.\n\nClosing.\n"
    assert not shop.host.attention()


def test_an_edit_beats_a_deletion_and_its_index_line_comes_back(meet):
    shop, _ = meet({}, {"also.md": "Edited.\n"}, {"also.md": None, INDEX: index_of("keep.md")})
    assert (shop.read("also.md"), shop.read(INDEX)) == ("Edited.\n", index_of("keep.md", "also.md"))


def test_an_edit_follows_a_rename(meet):
    text = note("We deploy on Tuesdays.\n")
    shop, _ = meet({"d.md": text}, {"d.md": None, "deploy.md": text}, {"d.md": text + "\nMore.\n"})
    assert (shop.read("d.md"), shop.read("deploy.md")) == (None, text + "\nMore.\n")


def test_two_folders_on_one_machine_that_rename_a_note_differently_keep_one(world):
    shop, _ = world.pair("a.md", "b.md")
    clone = shop.host.checkout("code/clone", "git@example.com:me/shop.git").open()
    shop.host.look()
    (shop.folder / "a.md").rename(shop.folder / "one.md")
    (clone.folder / "a.md").rename(clone.folder / "other.md")
    shop.host.look()
    assert shop.files() == clone.files() and len(shop.notes()) == 2


def test_a_note_can_be_renamed_and_then_renamed_back(world):
    shop, copy = world.pair("a.md", "b.md")
    for old, new in (("a.md", "c.md"), ("c.md", "a.md")):
        world.skip(10)
        (shop.folder / old).rename(shop.folder / new)
        world.sync(shop, copy)
        assert shop.notes() == copy.notes() == {new, "b.md"}


def test_a_field_is_edited_while_the_client_nests_the_front_matter(meet):
    shop, _ = meet(
        {"d.md": "---\nname: d\ntype: project\n---\nText.\n"},
        {"d.md": "---\nname: d\ntype: feedback\n---\nText.\n"},
        {"d.md": "---\nname: d\nmetadata:\n  node_type: memory\n  type: project\n---\nText.\n"},
    )
    assert (
        shop.read("d.md")
        == "---\nname: d\nmetadata:\n  node_type: memory\n  type: feedback\n---\nText.\n"
    )


def test_a_real_description_beats_a_newer_empty_stub(meet):
    shop, _ = meet(*({"d.md": note("Text.\n", description=d)} for d in ("Old", "Real", '""')))
    assert shop.read("d.md") == note("Text.\n", description="Real")


def test_changed_line_endings_are_no_disagreement(meet):
    shop, _ = meet(
        {"d.md": "One.\nTwo.\n"}, {"d.md": "One.\nThree.\n"}, {"d.md": "One.\r\nTwo.\r\n"}
    )
    assert shop.files()["d.md"] == b"One.\r\nThree.\r\n"


def test_entries_that_a_stale_read_dropped_are_put_back_once(world):
    shop, copy = world.pair("a.md")
    copy.write(INDEX, index_of("a.md") + "\n")
    world.sync(copy, shop)
    world.sync(shop.write("b.md", "New.\n").write(INDEX, index_of("a.md", "b.md")), copy)
    world.sync(copy.write(INDEX, index_of("a.md", "c.md")), shop)
    assert sorted(shop.read(INDEX).splitlines(True)) == [
        index_of(n) for n in ("a.md", "b.md", "c.md")
    ]
    world.sync(copy.write(INDEX, index_of("a.md", "c.md", "d.md")), shop)
    assert shop.read(INDEX) == index_of("a.md", "c.md", "d.md")


def test_status_names_the_entries_that_a_merge_pushed_past_the_clients_limit(meet):
    shop, _ = meet({}, *({INDEX: index_of(*(f"{s}{n}.md" for n in range(101)))} for s in "xy"))
    [item] = shop.host.attention("index_too_long")
    assert item.message.endswith("no longer loads y99.md, y100.md")


@pytest.mark.parametrize(
    "names",
    [("Note.md", "note.md"), ("café.md", unicodedata.normalize("NFD", "café.md")), ("x", "x/y.md")],
)
def test_names_that_one_disk_could_not_hold_together_are_both_kept(world, meet, names):
    shop, copy = meet({}, {names[0]: "The first.\n"}, {names[1]: "The second.\n"})
    assert {b"The first.\n", b"The second.\n"} <= set(shop.files().values())
    assert len({unicodedata.normalize("NFC", name).lower() for name in shop.notes()}) == 4
    before = shop.host.commits()
    world.sync(shop, copy)
    assert shop.host.commits() == before and not shop.host.attention()


@pytest.mark.parametrize("skew", [86_400, -86_400])
def test_a_clock_that_is_a_day_off_loses_nothing(world, skew):
    shop, copy = world.pair("a.md", "b.md")
    copy.host.skew, first = skew, shop.read("a.md")
    world.sync(copy.write("a.md", "From the wrong clock.\n"), shop.write("b.md", "Right.\n"))
    world.sync(shop.write("a.md", first), copy)  # going back to an earlier text is an edit
    assert shop.files() == copy.files() and (copy.read("a.md"), copy.read("b.md")) == (
        first,
        "Right.\n",
    )
    times = git(shop.host.paths.store, "log", "--first-parent", "--format=%ct", shop.project().tip)
    assert times.split() == sorted(times.split(), reverse=True)


def test_a_note_deleted_after_both_machines_made_the_same_join_stays_deleted(world):
    shop, copy = world.pair("a.md", "b.md")
    blogs = [c.host.checkout("blog", "git@example.com:me/blog").open() for c in (shop, copy)]
    world.sync(blogs[0].fill("c.md"), copy)
    for checkout, blog in zip((shop, copy), blogs, strict=True):
        checkout.host.link(checkout, blog)
        checkout.host.look()
    shop.delete("c.md")
    world.sync(shop, copy)
    assert [c.notes() for c in (shop, copy, *blogs)] == [{"a.md", "b.md"}] * 4
