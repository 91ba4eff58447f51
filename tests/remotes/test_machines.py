"""The list of machines, and handing one back."""

import json
import os
import shutil

import pytest

from memsync.store import board
from support.fixing import follow_fix, needs
from support.remotes import QUIETLY, SHOP, add_acme
from support.world import git

pytestmark = pytest.mark.ci

DAY = 86_400


def listed(person, host):
    return {one["name"]: one for one in person.json(host, "machines")}


def test_each_is_listed_with_its_remotes_though_it_only_reads(
    world, person, laptop, workstation, api, acme
):
    add_acme(person, laptop, acme)
    theirs = world.host("theirs", remote=False)
    person.run(theirs, "init", acme.url, *QUIETLY)
    world.sync(workstation, laptop)
    found = listed(person, laptop)
    assert {name: (one["this"], one["remotes"]) for name, one in found.items()} == {
        "laptop": (True, ["default", "acme"]),
        "workstation": (False, ["default"]),
        "theirs": (False, ["acme"]),
    }
    assert all(one["last_sync"] and one["version"] and not one["retired"] for one in found.values())
    assert (
        set(listed(person, theirs)) == {"laptop", "theirs"}
        and "workstation" not in acme.everything()
    )


def test_a_renamed_machine_stays_one_here_and_in_the_log(world, person):
    shop, copy = world.pair("a.md")
    person.run(shop.host, "init", "--machine", "macbook", *QUIETLY)
    world.sync(shop.write("a.md", "Under the new name.\n"), copy)
    for host in (shop.host, copy.host):
        assert set(listed(person, host)) == {"macbook", "workstation"}
        changes = person.json(host, "log", "a.md", "--project", "shop")
        assert [change["machine"] for change in changes] == ["macbook", "macbook"]
        for name, count in (("macbook", 2), ("laptop", 1)):
            assert len(person.json(host, "log", "a.md", "--all", "--machine", name)) == count
        assert person.json(host, "projects")[0]["machines"] == ["macbook", "workstation"]


def test_a_name_in_use_gets_a_warning(world, person, laptop, workstation, own):
    world.sync(laptop, workstation)
    third = world.host("third", remote=False)
    assert "already in use" in person.run(third, "init", own.url, "--machine", "laptop", *QUIETLY)
    assert "already in use" in person.run(workstation, "init", "--machine", "laptop", *QUIETLY)
    assert "already in use" not in person.run(workstation, "init", "--machine", "desk", *QUIETLY)
    assert "one of their ids" in person.run(
        workstation, "machines", "--retire", "laptop", "--yes", code=1
    )


def test_being_seen_costs_one_push_a_day(world, laptop, own):
    tips = set()
    for _ in range(8):
        laptop.sync()
        tips.add(own.tips())
        world.skip(DAY / 4 + 1)
    assert len(tips) == 2


def test_a_silent_machine_is_mentioned_once_until_it_is_retired(
    world, person, laptop, workstation, acme
):
    world.skipped = -15 * DAY
    for host in (workstation, laptop):
        host.paths.settings.write_text(
            f"{host.paths.settings.read_text()}\nremotes: {{acme: {{url: {acme.url}}}}}"
        )
    world.sync(laptop, workstation)
    world.skip(13 * DAY)
    laptop.sync()
    assert laptop.attention("machine") == []
    world.skipped = 0
    laptop.sync()
    assert person.run(laptop, "status").startswith("✓")
    assert follow_fix(laptop, "machine").startswith("workstation has not synced since")
    third = world.host("third")
    third.sync()
    assert listed(person, third)["workstation"]["retired"] and needs(third) == []
    world.sync(workstation, laptop)
    assert listed(person, laptop)["workstation"]["retired"]


def test_a_machine_that_was_itself_away_blames_nobody(world, laptop, workstation):
    world.sync(laptop, workstation)
    world.skip(20 * DAY)
    workstation.sync()
    laptop.look()
    assert laptop.attention("machine") == []
    laptop.sync()
    assert laptop.attention("machine") == []


def test_a_board_that_is_lost_or_spoilt_is_published_again(world, person, laptop, workstation, own):
    world.sync(laptop, workstation)
    before = git(own.path, "show", f"memsync-machines:{board.FILE}")
    git(own.path, "update-ref", "-d", "refs/heads/memsync-machines")
    laptop.sync()
    assert git(own.path, "show", f"memsync-machines:{board.FILE}") == before
    odd = {"id": 5, "machines": {"a" * 12: {"name": 1}, "b": [], "c" * 12: None}, "retired": [1]}
    blob = git(own.path, "hash-object", "-w", "--stdin", stdin=json.dumps(odd).encode())
    tree = git(own.path, "mktree", stdin=f"100644 blob {blob}\t{board.FILE}\n".encode())
    git(
        own.path,
        "update-ref",
        "refs/heads/memsync-machines",
        git(own.path, "commit-tree", tree, "-m", "x"),
    )
    laptop.sync()
    assert git(own.path, "show", f"memsync-machines:{board.FILE}") == before


def test_purge_names_what_was_never_pushed_asks_and_retires(
    world, person, laptop, workstation, api, shop, acme
):
    laptop.set_patterns(local_only='["~/code"]')
    add_acme(person, laptop, acme, "--encrypt")
    other = laptop.paths.of_profile("other")
    other.data.mkdir(parents=True)
    (other.data / "key").write_text("Another profile's.")
    said = person.run(laptop, "uninstall", "--purge", code=1)
    assert "the history of shop" in said and "api" not in said and "Add --yes" in said
    assert laptop.paths.store.exists()

    api.write("last.md", "The last note.\n")
    key = person.run(laptop, "key", "export", "acme")
    person.run(laptop, "uninstall", "--purge", "--yes")
    paths = laptop.paths
    left = [
        p for top in (paths.config, paths.data, paths.cache, paths.state) for p in top.rglob("*")
    ]
    assert [path for path in left if path.is_file()] == [other.data / "key"]
    assert shop.notes() == {"stock.md"} and "last.md" in api.notes()
    (file := world.directory / "key.txt").write_text(key)
    assert "api (2 notes)" in add_acme(person, workstation, acme, "--key-file", file)
    assert listed(person, workstation)["laptop"]["retired"]

    person.run(laptop, "init", world.url, *QUIETLY)  # the markers still say what must stay
    assert not [word for word in ("sells tea", "Friday") if word in world.everything_pushed()]


def test_purge_with_the_remote_down_says_what_it_lacks(world, person, laptop, own):
    shop = laptop.checkout("shop", SHOP).open().fill("a.md")
    laptop.sync()
    own.path.rename(own.path.with_name("away"))
    shop.write("b.md", "Unsent.\n")
    said = person.run(laptop, "uninstall", "--purge", "--yes")
    assert "changes to shop, which default lacks" in said and "machines --retire laptop" in said


@pytest.mark.parametrize("copied", ["file by file", "block by block"])
def test_a_cloned_home_with_a_name_of_its_own_is_another_machine(
    world, person, monkeypatch, copied
):
    shop = world.host("laptop").checkout("code/shop", "git@example.com:me/shop.git").fill("a.md")
    host, aside = shop.host, world.directory / "aside"
    host.sync()
    host.sync()
    if copied == "block by block":  # then nothing on the disk tells the two apart
        monkeypatch.setattr("memsync.projects.clones.birthmark", lambda _: None)
    shutil.copytree(host.home, aside, symlinks=True)

    def go_to_the_other():
        """The two have their homes at one path."""
        between = host.home.rename(world.directory / "between")
        aside.rename(host.home)
        between.rename(aside)

    go_to_the_other()
    person.run(host, "init", "--machine", "desktop", *QUIETLY)
    for name in ("desktop", "laptop") * 3:
        shop.write(f"{name}.md", f"Written on the {name}: {os.urandom(4).hex()}.\n").host.sync()
        go_to_the_other()
    for _ in range(2):
        host.sync()
        assert sorted(one["name"] for one in person.json(host, "machines")) == ["desktop", "laptop"]
        for name in ("desktop", "laptop"):
            log = person.json(host, "log", f"{name}.md", "--project", "shop")
            assert [change["machine"] for change in log] == [name] * 3
        assert len(host.projects()) == 1 and host.attention("machine") == []
        go_to_the_other()
    before = git(world.remote, "for-each-ref")
    for _ in range(2):
        host.sync()
        go_to_the_other()
    assert git(world.remote, "for-each-ref") == before


def test_purge_keeps_the_notes_that_are_for_every_project(world):
    host = world.host("laptop", remote=False)
    shop = host.checkout("shop", SHOP).open().fill("pnpm.md")
    host.run("sync")
    host.run("mv", "pnpm", "--everywhere", cwd=shop.path)
    said = host.run("uninstall", "--purge", "--yes").text
    assert "All about pnpm" in (host.paths.everywhere / "pnpm.md").read_text()
    assert host.paths.shorten(host.paths.everywhere) in said and not host.paths.store.exists()
