"""``show``, ``diff`` and ``blame``."""


def commits(run, checkout, *note):
    return [entry["commit"] for entry in run(checkout, "log", *note, "--json").json]


def test_show_picks_the_last_version_written_by_then_and_echoes_the_time(shop, run, save):
    save(shop, "a.md", "One.\n", days_ago=30)
    save(shop, "a.md", "Two.\n", days_ago=10)
    done = run(shop, "show", "a", "--at", "2 weeks ago")
    assert done.out == "One.\n" and done.err.startswith("--at 2 weeks ago is ")
    assert run(shop, "show", "a", "--at", "yesterday").out == "Two.\n"
    assert run(shop, "show", "a", "--at", commits(run, shop)[0][:7] + "^").out == "One.\n"
    assert "first written" in run(shop, "show", "a", "--at", "1 year ago", code=1).err
    assert "not a commit" in run(shop, "show", "a", "--at", "abcdef12", code=1).err


def test_show_at_a_commit_gives_that_sides_version(world, run, save):
    a, b = world.pair("x.md")
    save(a, "x.md", "From the laptop.\n")
    save(b, "x.md", "From the workstation.\n")
    world.sync(a, b)
    _, second, first, _ = commits(run, a, "x")
    assert run(a, "show", "x", "--at", first).out == "From the laptop.\n"
    assert run(a, "show", "x", "--at", second).out == "From the workstation.\n"
    assert run(a, "show", "x").out == a.read("x.md")


def test_a_deleted_note_is_shown_as_it_last_was(shop, run, save):
    shop.fill("b.md")
    save(shop, "a.md", "One.\n")
    shop.delete("a.md")
    done = run(shop, "show", "a")
    assert done.out == "One.\n" and "was deleted" in done.err
    assert "memsync restore a.md" in run(shop, "log", "a").out
    assert "deleted" in run(shop, "show", "a", "--at", commits(run, shop)[0], code=1).err


def test_diff(shop, run, save):
    save(shop, "a.md", "It is one.\n", days_ago=30)
    save(shop, "a.md", "It is two.\n", days_ago=20)
    save(shop, "b.md", "New.\n", days_ago=15)
    save(shop, "a.md", "It is three.\n", days_ago=10)
    assert "It is [-two-]{+three+}." in run(shop, "diff", "a").out
    assert "It is [-one-]{+three+}." in run(shop, "diff", "a", "--from", "25d").out
    assert "It is [-one-]{+two+}." in run(shop, "diff", "a", "--to", "12d").out
    found = run(shop, "diff", "--from", "25d", "--to", "12d", "--json").json
    assert [(one["note"], one["action"], one["changes"]) for one in found] == [
        ("a.md", "changed", [{"old": "It is one.", "new": "It is two."}]),
        ("b.md", "added", [{"old": None, "new": "New."}]),
    ]
    assert run(shop, "diff", "--from", "1d").err.endswith("No changes.\n")
    (shop.folder / "b.md").rename(shop.folder / "c.md")
    assert "c.md · renamed from b.md" in run(shop, "diff").out


def test_blame_sees_through_moves_twins_and_restores(shop, run, save):
    save(shop, "a.md", "same\nfirst\nsecond\n")
    save(shop, "a.md", "same\nsecond\nfirst\nthird\nsame\n")
    save(shop, "a.md", "gone\n")
    _, two, one = commits(run, shop)
    run(shop, "restore", "a")
    assert [line["commit"] for line in run(shop, "blame", "a", "--json").json] == [
        one,
        one,
        one,
        two,
        two,
    ]
