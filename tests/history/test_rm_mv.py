"""``rm`` and ``mv``."""

import shlex

import pytest

from support.world import INDEX, git, index_of, token

DEPLOY = "---\nname: deploy\ndescription: How to ship\n---\nShip on Tuesday, after the tests.\n"


def undo(run, place, done):
    command = done.out.split("To reverse this: ")[1].splitlines()[0]
    run(place, *shlex.split(command)[1:], *["--yes"] * (" mv " in command))


@pytest.fixture
def blog(world):
    checkout = world.host("laptop").checkout("code/blog", "git@example.com:me/blog.git")
    checkout.fill("style.md").host.sync()
    return checkout


def test_rm_is_one_commit_that_reaches_the_other_machine_and_is_undone(world, run):
    a, b = world.pair("a.md", "deploy.md", "z.md")
    a.write("z.md", "See [[deploy]].\n").host.sync()
    before, commits = a.files(), a.host.commits()
    done = run(a, "rm", "depl", "a")
    assert a.host.commits() == commits + 1
    assert "Still linking to deploy.md: z.md" in done.err
    b.host.sync()
    assert b.files() == {"z.md": before["z.md"], INDEX: index_of("z.md").encode()}
    undo(run, a, done)
    b.host.sync()
    assert a.files() == b.files() == before


@pytest.mark.parametrize(
    ("line", "left"),
    [
        ("- [A](a.md), [B](b.md) · [C](c.md)\n", "- [A](a.md), [C](c.md)\n"),
        ("- [A](a.md) — as in [B](b.md) above\n", "- [A](a.md) — as in B above\n"),
        ("- [C](c.md), [B](b.md)\n", "- [C](c.md)\n"),
        ("- [B](b.md) — like [A](a.md)\n- [A](a.md)\n", "- [A](a.md)\n"),
    ],
)
def test_rm_leaves_the_other_notes_of_a_shared_line(shop, run, line, left):
    shop.fill("a.md", "b.md", "c.md").write(INDEX, line).host.look()
    run(shop, "rm", "b")
    assert shop.read(INDEX) == left


def test_a_name_that_is_gone_or_unknown_never_takes_another_note(shop, run):
    shop.fill(
        "deploy.md", "pre-deploy.md", "old.md", "older.md", "db-one.md", "db-two.md"
    ).host.look()
    run(shop, "rm", "deploy")
    run(shop, "mv", "old", "new")
    before = shop.files()
    assert "was deleted" in run(shop, "rm", "deploy", code=1).err
    assert "is now called new.md" in run(shop, "rm", "old", code=1).err
    assert "db-one.md" in run(shop, "rm", "one.md", code=1).err
    assert "db-one.md\n  db-two.md" in run(shop, "rm", "new", "db", code=1).err
    assert "is the index" in run(shop, "rm", "MEMORY.md", code=1).err
    assert "There is no note" in run(shop, "rm", "", code=1).err
    run(shop, "rm", "new", "--dry-run")
    assert shop.files() == before


def test_rm_all_asks_and_takes_whole_names_only(world, run, blog):
    a, _ = world.pair("use_pnpm.md", "x.md")
    blog.fill("style.md", "use-pnpm.md")
    assert "There is no note" in run(a, "rm", "pnpm", "--all", "-y", code=1).err
    assert "--yes" in run(a, "rm", "use-pnpm", "--all", code=1).err
    assert len(run(a, "rm", "use-pnpm", "--all", "-y", "--json").json) == 2
    assert (a.notes(), blog.notes()) == ({"x.md"}, {"style.md"})


@pytest.mark.parametrize("was_shared", [False, True])
def test_rm_takes_a_held_note_and_its_line_and_sends_neither(world, run, was_shared):
    a, b = world.pair("x.md", *["key.md"] * was_shared)
    secret = token()
    a.write("key.md", f"It is {secret}\n").write(INDEX, index_of("x.md", "key.md")).host.sync()
    assert "seems to hold a secret" in run(a, "mv", "key", "other", code=1).err
    assert "cannot be restored" in run(a, "rm", "key", code=1).out
    run(a, "rm", "key", "--yes")
    world.sync(a, b)
    assert a.files() == b.files() and a.read(INDEX) == index_of("x.md") and a.notes() == {"x.md"}
    assert not a.host.attention()
    assert secret not in world.everything_pushed()
    assert was_shared or "key.md" not in world.everything_pushed()
    assert secret in git(a.host.paths.store, "log", "-p", "--all")


@pytest.mark.ci
def test_links_and_names_follow_a_rename_and_its_undo(world, run):
    a, b = world.pair()
    a.write("deploy.md", DEPLOY + "Then [tidy](ops/tidy.md).\n")
    a.write(
        "ops/tidy.md", "After [it](../deploy.md#steps) or [[Deploy|that]].\r\n".encode("utf-16")
    )
    code = "`[[deploy]]`\n```\n[x](deploy.md)\n```\n[[deploy-keys]], `cat deploy.md`\n"
    a.write("other.md", f"[[deploy]] and [deploy](./deploy.md)\n{code}")
    a.write(INDEX, "- [deploy.md](deploy.md) — how\n- [O](other.md) — not deploy.md\n")
    a.host.sync()
    before, commits = a.files(), a.host.commits()
    done = run(a, "mv", "deploy", "ops/new deploy")
    assert a.host.commits() == commits + 1
    b.host.sync()
    moved = DEPLOY.replace("name: deploy", 'name: "new deploy"') + "Then [tidy](tidy.md).\n"
    assert b.files() == {
        "ops/new deploy.md": moved.encode(),
        "ops/tidy.md": "After [it](new%20deploy.md#steps) or [[new deploy|that]].\r\n".encode(
            "utf-16"
        ),
        "other.md": f"[[new deploy]] and [new deploy](ops/new%20deploy.md)\n{code}".encode(),
        INDEX: "- [ops/new deploy.md](ops/new%20deploy.md) — how\n"
        "- [O](other.md) — not [new deploy](ops/new%20deploy.md)\n".encode(),
    }
    assert [one["action"] for one in run(b, "log", "new deploy", "--json").json] == [
        "renamed",
        "added",
    ]
    undo(run, a, done)
    assert a.files() == before


def test_an_edit_made_elsewhere_meanwhile_follows_the_rename(world, run):
    a, b = world.pair()
    a.write("deploy.md", DEPLOY).write(INDEX, index_of("deploy.md"))
    world.sync(a, b)
    b.write("deploy.md", DEPLOY + "Never on Friday.\n")
    run(a, "mv", "deploy", "release")
    world.sync(b, a)
    assert a.files() == b.files() and a.notes() == {"release.md"}
    assert "Never on Friday" in a.read("release.md")


@pytest.mark.parametrize(
    "name",
    [
        "b",
        "B.md",
        "b.md/c",
        "dir.md",
        "link",
        "../out",
        "/tmp/x",
        ".hid",
        "memory",
        "team/x",
        "ops/MEMORY",
        "a\nb",
        "x" * 300,
        "",
    ],
)
def test_a_name_that_is_taken_or_cannot_be_is_refused(shop, run, name):
    shop.fill("a.md", "b.md", "dir.md/in.md").host.look()
    (shop.folder / "link.md").symlink_to("b.md")
    before = shop.files()
    assert "Nothing was changed" in run(shop, "mv", "a.md", name, code=1).err
    assert shop.files() == before


@pytest.mark.ci
def test_a_move_takes_the_line_along_and_is_undone_in_place(world, run, blog):
    a, b = world.pair("a.md", "deploy.md", "z.md")
    before, theirs = a.files(), blog.files()
    done = run(a, "mv", "deploy", "--to", "blog")
    b.host.sync()
    assert b.notes() == {"a.md", "z.md"} and b.read(INDEX) == index_of("a.md", "z.md")
    assert blog.files()["deploy.md"] == before["deploy.md"]
    assert blog.read(INDEX) == index_of("style.md", "deploy.md")
    undo(run, a, done)
    assert (a.files(), blog.files()) == (before, theirs)
    blog.fill("style.md", "z.md")
    assert "blog has z.md already" in run(a, "mv", "z", "--to", "blog", code=1).err
    run(a, "mv", "z", "y", "--to", "blog")
    assert blog.read(INDEX).endswith("- [y.md](y.md) — about y.md\n")


def test_a_project_without_an_index_gets_one_of_all_its_notes(world, run, blog):
    a, _ = world.pair("x.md")
    blog.delete(INDEX)
    run(a, "mv", "x", "--to", "blog")
    assert "(style.md)" in blog.read(INDEX) and "(x.md)" in blog.read(INDEX)


def test_a_move_to_another_home_asks_and_sends_only_the_note(world, run, blog):
    host = blog.host
    host.set_patterns(local_only=["~/clients"])
    kept = host.checkout("clients/initech").fill("tip.md", "plans.md", "key.md")
    kept.write(INDEX, "- [Tip](tip.md) — see [Takeover](plans.md)\n")
    host.look()
    world.skip(5)
    kept.write("tip.md", "Use pnpm.\n").write("key.md", f"{token()}\n")
    run(kept, "allow", "key")
    asked = run(kept, "mv", "tip", "--to", "blog", code=1)
    assert f"So {world.url} and every machine" in asked.out and "tip.md" in kept.notes()
    assert "allowed only in initech" in run(kept, "mv", "key", "--to", "blog", "-y", code=1).err
    run(kept, "mv", "tip", "--to", "blog", "--yes")
    pushed = world.everything_pushed()
    assert "Use pnpm." in pushed
    assert not [word for word in ("initech", "All about tip", "Takeover", "ghp_") if word in pushed]
    assert "only this machine" in run(blog, "mv", "tip", "--to", "initech", code=1).out


def test_completion_offers_present_notes_and_projects(world, run, blog):
    a, _ = world.pair("one.md", "other.md")
    run(a, "rm", "other")
    assert run(a, "completion", "bash", "--", "rm", "o").out == "one.md\n"
    assert run(a, "completion", "bash", "--", "mv", "one.md", "--to", "b").out == "blog\n"
