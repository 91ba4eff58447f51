"""Links stay right through every edit, and a sentence keeps its age and its author."""

import shlex

import pytest

from support.world import INDEX, index_of, token

GATEWAY = "---\nname: gateway\n---\nThe edge speaks HTTP/3.\n"
FREEZE = "---\ntype: project\n---\nThe freeze ends by Friday, says [[gateway]].\n"
NODE = "---\ndescription: Use Node {}\n---\nSee the CI file.\n"


def findings(run, checkout, *kinds):
    options = (word for kind in kinds for word in ("--kind", kind))
    return [(it["kind"], it["note"]) for it in run(checkout, "review", "--json", *options).json]


def undo_of(done):
    return shlex.split(done.out.partition("To reverse this: memsync ")[2])


@pytest.mark.ci
@pytest.mark.parametrize(
    "link",
    [
        "| a | b |\n|---|---|\n| [[{}\\|the edge]] | x |",
        "| a | b |\n|---|---|\n| [[{}|the edge]] | x |",
        'See [the edge][g].\n\n[g]: {}.md "Its title"',
        "> - [g]:\n>   <{}.md#ports>",
        "Read {}.md first, but not HEAD:gateway.md, C:\\gateway.md or x.test/?file=gateway.md",
        "[It]({}.md 'Its title')",
        "Read `{}.md` first.",
        "[`it`]({}.md), but not ``[x](gateway.md) ` `` or docs/gateway.md",
        "[[{}]]\n\n    [[gateway]] is code\n\n> ~~~\n> gateway.md\n> ~~~",
    ],
)
def test_every_form_of_link_follows_a_rename_and_is_named_by_rm(shop, run, save, link):
    shop.write("gateway.md", GATEWAY).write(INDEX, index_of("hub.md"))
    save(shop, "hub.md", link.format("gateway").replace("\n", "\r\n"))
    assert findings(run, shop, "unindexed", "dead_link") == []
    assert run(shop, "mv", "gateway", "edge").err == ""
    assert shop.files()["hub.md"].decode() == link.format("edge").replace("\n", "\r\n")
    assert "Still linking to edge.md: hub.md" in run(shop, "rm", "edge").err


def test_a_bare_name_that_a_checkout_s_file_has_too_is_left_and_named(shop, run, save):
    (shop.path / "gateway.md").write_text("")
    save(shop.write("gateway.md", GATEWAY), "hub.md", "Edit gateway.md, as [[gateway]] says.\n")
    assert "Still linking to gateway.md: hub.md" in run(shop, "mv", "gateway", "edge").err
    assert shop.read("hub.md") == "Edit gateway.md, as [[edge]] says.\n"


def test_a_hub_in_a_subdirectory_leads_upwards(shop, run, save):
    shop.write("locks.md", "Locks.\n").write(INDEX, index_of("db/hub.md"))
    save(shop, "db/hub.md", "[Locks](../locks.md)\n")
    assert findings(run, shop, "unindexed", "dead_link") == []


def test_a_name_that_brackets_cannot_hold_becomes_a_path(shop, run, save):
    save(shop.write("gateway.md", GATEWAY), "hub.md", "[[gateway]], [[gateway|the edge]]\n")
    run(shop, "mv", "gateway", "C# tips")
    assert shop.read("hub.md") == "[C# tips](C%23%20tips.md), [the edge](C%23%20tips.md)\n"
    assert findings(run, shop, "dead_link") == []
    run(shop, "mv", "C# tips", "tips")
    assert shop.read("tips.md").startswith("---\nname: tips\n")


def test_renaming_a_note_for_every_project_names_the_links_in_the_others(shop, run, save):
    save(shop.write("gateway.md", GATEWAY), "freeze.md", FREEZE)
    run(shop, "mv", "gateway", "--everywhere", "--yes")
    assert "gateway.md: freeze.md in shop" in run(shop, "mv", "gateway", "edge").err


@pytest.mark.parametrize("is_undone", [True, False])
def test_a_restored_note_s_links_follow_the_renames_since(shop, run, save, is_undone):
    shop.write("gateway.md", GATEWAY).write("old.md", "Gone soon.\n")
    save(shop, "hub.md", "[[gateway]], [it](gateway.md) and [[old]]\n")
    removed = run(shop, "rm", "hub")
    run(shop, "mv", "gateway", "edge")
    run(shop, "rm", "old")
    done = run(shop, *(undo_of(removed) if is_undone else ["restore", "hub"]))
    assert shop.read("hub.md") == "[[edge]], [it](edge.md) and [[old]]\n"
    assert "Still linking to old.md: hub.md" in done.err


def test_an_old_version_takes_the_note_s_present_name_and_place(shop, run, save):
    save(shop.write("db.md", "Postgres.\n"), "gateway.md", f"{GATEWAY}[Db](db.md)\n")
    save(shop, "gateway.md", f"{GATEWAY}Wrong.\n")
    run(shop, "mv", "gateway", "ops/edge")
    run(shop, "restore", "edge")
    assert shop.read("ops/edge.md") == GATEWAY.replace("gateway", "edge") + "[Db](../db.md)\n"


@pytest.mark.parametrize("move", [("gateway", "edge"), ("freeze", "--to", "blog")])
def test_neither_a_rewritten_link_nor_a_move_renews_a_sentence(shop, run, save, move):
    blog = shop.host.checkout("code/blog").open().fill("x.md")
    save(shop.write("gateway.md", GATEWAY), "freeze.md", FREEZE, days_ago=30)
    before = run(shop, "blame", "freeze", "--json").json[-1]
    run(shop, "mv", *move)
    place = blog if "blog" in move else shop
    after = run(place, "blame", "freeze", "--json").json[-1]
    assert (after["commit"], after["time"]) == (before["commit"], before["time"])
    assert findings(run, place, "lapsed") == [("lapsed", "freeze.md")]
    assert before["time"] in [note["time"] for note in run(place, "ls", "--json").json]


@pytest.mark.ci
def test_each_sentence_of_a_paragraph_has_its_own_author(world, run):
    a, b = world.pair()
    first = "Deploys go out on Thursday, after the smoke test has passed on the staging cluster."
    world.sync(a.write("deploy.md", f"- {first}\n"), b)
    world.sync(b.write("deploy.md", f"- {first} Tell support.\n"), a)
    (line,) = run(a, "blame", "deploy", "--json").json
    assert (line["text"], line["machine"]) == (f"- {first} Tell support.", "workstation")
    assert [(one["text"], one["machine"]) for one in line["sentences"]] == [
        (f"- {first}", "laptop"),
        ("Tell support.", "workstation"),
    ]
    rows = run(a, "blame", "deploy").out.splitlines()
    assert [("laptop" in row, "Deploys" in row) for row in rows[2:4]] == [(1, 1), (0, 0)]

    world.sync(b.write("deploy.md", f"- {first}\n".replace(" on the", "\n  on the")), a)
    assert {line["machine"] for line in run(a, "blame", "deploy", "--json").json} == {"laptop"}


def test_a_moved_note_is_shown_as_moved_and_is_not_restored_as_a_copy(shop, run, save):
    blog = shop.host.checkout("code/blog").open().fill("x.md")
    save(shop, "gateway.md", GATEWAY)
    run(shop, "mv", "gateway", "edge", "--to", "blog")
    left = run(shop, "log", "gateway").out
    assert "moved out" in left and "memsync log edge.md --project blog" in left
    assert "Deleted" not in left
    assert "memsync log gateway.md --project shop" in run(blog, "log", "edge").out
    assert run(blog, "log", "edge", "--json").json[0]["moved"]["note"] == "gateway.md"
    refusal = run(shop, "restore", "gateway", code=1).err
    run(shop, *shlex.split(refusal.splitlines()[-1])[1:])
    assert shop.notes() == {"edge.md"} and blog.notes() == {"x.md"}


def test_a_held_note_is_not_restored_for_the_other_machines_alone(world, run, save):
    a, _ = world.pair()
    for text in ("One.\n", "Two.\n", f"Three {token()}\n"):
        save(a, "db.md", text)
    commits = a.host.commits()
    assert "db.md is held here" in run(a, "restore", "db", code=1).err
    assert a.host.commits() == commits


@pytest.mark.ci
@pytest.mark.parametrize("is_by_the_command", [True, False])
def test_an_index_line_that_repeated_the_description_follows_it(
    world, run, monkeypatch, is_by_the_command
):
    a, b = world.pair()
    index = "- [Node](node.md) — use Node {}.\r\n- [Old](old.md) — Use Node 18\r\n"
    a.write("node.md", NODE.format(18)).write("old.md", "Old.\n").write(INDEX, index.format(18))
    world.sync(a, b)
    if is_by_the_command:
        monkeypatch.setenv("VISUAL", "perl -pi -e s/18/22/")
        run(a, "edit", "node")
    else:
        a.write("node.md", NODE.format(22))
    world.sync(a, b)
    followed = index.replace("use Node {}.", "Use Node 22").encode()
    assert a.files()[INDEX] == b.files()[INDEX] == followed
    assert a.host.attention() == []
    run(b, "restore", "node")
    assert "22" not in b.read(INDEX)


def test_a_sentence_that_was_cut_short_is_a_new_one(shop, run, save):
    save(
        shop, "a.md", "- Force-push to the main branch is allowed only with consent\n", days_ago=50
    )
    save(shop, "a.md", "- Force-push to the main branch is allowed\n")
    latest = run(shop, "log", "a", "--json").json[0]
    assert run(shop, "blame", "a", "--json").json[0]["commit"] == latest["commit"]
