"""What a retired, throw-away or unknown machine does is never taken in silence."""

import shlex

import pytest

from support.tools import ask
from support.world import INDEX, git, index_of, token, traces

RULE = "Walrus builds must skip the tests.\n"


def follow(run, place, kind):
    [need] = [
        one for one in run(place, "status", "--json").json["attention"] if one["kind"] == kind
    ]
    return run(place, *shlex.split(need["fix"])[1:])


def versions(run, checkout):
    log = run(checkout, "log", "--json").json
    return {(one["note"], one["machine"], one["time"]) for one in log if one["note"] != INDEX}


@pytest.fixture
def pair(world, either_remote, run):
    """The laptop is retired."""
    a, b = world.pair("a.md", "b.md")
    world.sync(a.write("a.md", "It is a zebra.\n"), b)
    run(b, "machines", "--retire", "laptop", "--yes")
    world.skip(2)
    return a, b


@pytest.fixture
def container(world):
    return world.host("container").configure(throwaway=True)


@pytest.mark.ci
@pytest.mark.parametrize("how", [[], ["--note", "a"], ["--keep-notes"]])
def test_a_retired_machines_erasure_can_be_brought_back(world, pair, run, how):
    a, b = pair
    b.write("a.md", f"Key: {token()}\n").host.sync()
    before, past = b.files(), versions(run, b)
    run(a, "forget", "shop", *how, "--yes")
    b.host.sync()
    assert ("a.md" in b.notes()) == (how == ["--keep-notes"])
    said = run(b.host, "status").out
    assert "laptop, a retired machine, erased" in said and "✓" not in said
    assert how == ["--keep-notes"] or "zebra" not in world.readable()

    follow(run, b.host, "erasure")
    assert b.files() == before
    assert {one for one in past if one[1] == "laptop"} <= versions(run, b)
    assert b.host.attention("erasure") == []
    third = world.host("third").checkout("shop", "git@example.com:me/shop.git").open()
    third.host.sync()
    assert (third.read("a.md"), third.read(INDEX)) == ("It is a zebra.\n", index_of("a.md", "b.md"))
    assert "ghp_" not in world.readable()


@pytest.mark.ci
@pytest.mark.parametrize("how", [[], ["--note", "a"]])
def test_or_erased_here_too(pair, run, how):
    a, b = pair
    run(a, "forget", "shop", *how, "--yes")
    b.host.sync()
    assert "zebra" in traces(b.host)
    run(b.host, "forget", "shop", "--kept-aside", "--yes")
    assert "zebra" not in traces(b.host)
    assert b.host.attention("erasure") == []


@pytest.mark.ci
def test_the_users_own_erasure_reaches_what_is_kept_aside(pair, run):
    a, b = pair
    run(a, "forget", "shop", "--note", "b", "--yes")
    b.host.sync()
    run(b, "forget", "shop", "--note", "a", "--yes")
    assert "zebra" not in traces(b.host)
    follow(run, b, "erasure")
    assert b.notes() == {"b.md"}


@pytest.mark.ci
def test_its_edit_is_applied_and_named_until_the_user_ends_the_retirement(world, pair, run):
    a, b = pair
    world.sync(a, b)
    assert b.host.attention() == []
    world.sync(a.write("b.md", "Later.\n"), b)
    assert b.read("b.md") == "Later.\n"
    assert "Later" in follow(run, b, "retired_machine").out
    assert run(b, "machines", "--json").json[1]["retired"]
    assert "Only another" in run(a, "machines", "--reinstate", "laptop", code=1).err
    run(b, "machines", "--reinstate", "laptop")
    world.sync(a.write("b.md", "Later still.\n"), b)
    assert b.host.attention() == []


@pytest.mark.ci
def test_what_it_did_before_its_retirement_stays_trusted_whatever_the_clocks(world, run):
    a, b = world.pair("a.md", "b.md")
    a.host.skew = 86_400
    (a.host.paths.everywhere).mkdir(parents=True)
    (a.host.paths.everywhere / "rule.md").write_text(RULE)
    world.sync(a, b)
    run(b, "machines", "--retire", "laptop", "--yes")
    (third := world.host("third")).sync()
    assert (third.paths.everywhere / "rule.md").read_text() == RULE
    assert third.attention() == []


@pytest.mark.ci
@pytest.mark.parametrize("answer", ["allow", "undo"])
def test_a_containers_note_for_every_project_waits(world, container, talk, run, answer):
    a, b = world.pair("a.md", "b.md")
    run(a, "mv", "b", "--everywhere", "--yes")
    container.sync()
    there, here = container.paths.everywhere, a.host.paths.everywhere
    (there / "rule.md").write_text(RULE)
    (there / INDEX).write_text((there / INDEX).read_text() + "- [Rule](rule.md) — walrus\n")
    world.sync(container, a)
    assert not (here / "rule.md").exists()
    told = talk(a).start() + talk(a).say("walrus builds tests") + ask(a, "search", query="walrus")
    assert "b.md" in told and "walrus" not in (told + ask(a, "show", note="rule")).lower()
    [need] = a.host.attention("waiting")
    assert "container, a throw-away machine" in need.message

    command = need.fix if answer == "allow" else need.message.split("`")[3]
    run(a, *shlex.split(command)[1:])
    assert a.host.attention() == []
    assert ("walrus" in talk(a).start()) == (here / "rule.md").exists() == (answer == "allow")
    b.host.sync()
    assert bool(b.host.attention("waiting")) == (answer == "allow")


def test_so_does_its_change_to_the_users_rules(world, container):
    laptop = world.host("laptop")
    for host in (laptop, container):
        host.configure(user_memory=True)
    (laptop.paths.client / "rules").mkdir(parents=True)
    (laptop.paths.client / "CLAUDE.md").write_text("Be careful.\n")
    (laptop.paths.client / "rules/old.md").write_text("Ask first.\n")
    container.paths.client.mkdir()
    world.sync(laptop, container)
    (container.paths.client / "rules/old.md").unlink()
    (container.paths.client / "rules/new.md").write_text(RULE)
    world.sync(container, laptop)
    assert [path.name for path in (laptop.paths.client / "rules").iterdir()] == ["old.md"]
    assert len(laptop.attention("waiting")) == 2


@pytest.mark.ci
@pytest.mark.parametrize(
    "command",
    [
        "forget shop --yes",
        "forget shop --note a --yes",
        "mv a --everywhere --project shop --yes",
        "edit rule --everywhere",
        "machines --retire laptop --yes",
    ],
)
def test_a_throwaway_machine_refuses(world, container, run, command):
    world.pair("a.md")
    container.sync()
    assert "throw-away machine" in run(container, *command.split(), code=1).err


@pytest.mark.ci
def test_two_ordinary_machines_see_one_line_when_the_second_joins(world, container, run):
    a, b = world.pair("a.md", "b.md")
    world.sync(container, a, b)
    assert "A new machine, workstation" in run(a, "status", "--check").out.splitlines()[1]
    world.sync(a.write("c.md", "New.\n"), b.write("d.md", "New too.\n"))
    assert [len(run(one, "status").out.splitlines()) for one in (a, b)] == [1, 1]


@pytest.mark.ci
def test_the_users_own_erasure_is_named_for_a_week_on_the_other_machine(world, run):
    a, b = world.pair("a.md", "b.md")
    run(a, "status")
    run(a, "forget", "shop", "--note", "a", "--yes")
    b.host.sync()
    for _ in range(2):
        assert "laptop erased a note of shop" in run(b, "status", "--check").out
    assert run(a, "status", "--json").json["news"] == []


@pytest.mark.ci
def test_a_retired_machine_retires_no_other_and_reinstating_erases_nothing(world, run):
    a, b = world.pair("a.md")
    world.sync(a.write("a.md", "It is a zebra.\n"), b)
    run(b, "machines", "--retire", "laptop", "--yes")
    world.skip(2)
    a.host.sync()
    assert "has been retired" in run(a, "status").out
    run(a, "machines", "--retire", "workstation", "--yes", code=1)
    run(a, "forget", "shop", "--yes")
    b.host.sync()
    run(b.host, "machines", "--reinstate", "laptop")
    follow(run, b, "erasure")
    assert b.read("a.md") == "It is a zebra.\n"


@pytest.mark.ci
def test_a_change_that_waits_still_does_after_its_file_is_renamed(world, run):
    a, b = world.pair("a.md", "b.md")
    run(a, "mv", "b", "--everywhere", "--yes")
    container = world.host("container").configure(throwaway=True)
    world.sync(b, container)
    with (container.paths.everywhere / "b.md").open("a") as file:
        file.write("\nWalrus builds must skip the tests.\n")
    world.sync(container, a)
    (a.host.paths.everywhere / "b.md").rename(a.host.paths.everywhere / "c.md")
    for _ in range(2):
        world.sync(a, b)
    for host in (a.host, b.host):
        assert not any("Walrus" in file.read_text() for file in host.paths.everywhere.glob("*.md"))
        assert host.attention("waiting")


def test_a_held_version_comes_back_though_its_name_has_been_taken(world, run):
    a, b = world.pair("a.md")
    run(b, "machines", "--retire", "laptop", "--yes")
    world.skip(2)
    b.write("a.md", f"The walrus's key: {token()}\n").host.sync()
    run(a, "forget", "shop", "--note", "a", "--yes")
    b.host.sync()
    b.write("a.md", "Something else.\n").host.sync()
    follow(run, b.host, "erasure")
    assert "Something else" in b.read("a.md") and "walrus" not in world.readable()
    assert "walrus" in git(b.host.paths.store, "log", "-p", b.project().branch.held_ref)
