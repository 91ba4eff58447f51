"""One refused branch holds up no other, and the host's reason is shown with the note it names."""

import contextlib
import itertools

import pytest

from memsync.remote.plain import PlainRemote
from memsync.sync import vetting
from memsync.sync.cycle import Cycle
from support.fixing import follow_fix, needs
from support.world import INDEX, eventually, git

pytestmark = pytest.mark.ci

# As a host's push protection does, it refuses the whole push, and names the file last.
PROTECTION = r"""
while read old new ref; do
  echo "$ref" >> offered
  found=$(git rev-list "$new" --not --all | xargs -r git grep -l HOSTWORD | head -1)
  [ -n "$found" ] && bad=$found
done
[ -z "$bad" ] && exit 0
echo "error: Repository rule violations found."
echo "- PUSH PROTECTION is enforced"
echo "  —————————————————————————————————————————"
for line in 1 2 3 4 5 6; do echo "  $line. Resolve the following violations before pushing again, as the manual says."; done
echo "  - commit: ${bad%%:*}"
echo "    path: ${bad#*:}:1"
echo "  To allow it: https://localhost/unblock/1"
exit 1
"""  # noqa: E501


def on_receiving(world, script):
    hook = world.remote / "hooks" / "pre-receive"
    hook.parent.mkdir(exist_ok=True)
    hook.write_text(f"#!/bin/sh\n{script}\n")
    hook.chmod(0o755)
    return hook


def offered(world):
    return (world.remote / "offered").read_text().split()


def pushed(world):
    names = git(world.remote, "for-each-ref", "--format=%(refname:lstrip=3)", "refs/heads/projects")
    return {name.rpartition("-")[0] for name in names.split()}


def projects(world, *names):
    laptop = world.host("laptop")
    return [laptop.checkout(f"code/{name}").fill("a.md") for name in names]


@pytest.mark.parametrize("note", ["deploy.md", "sub/my deploy.md"])
def test_the_other_projects_go_and_the_note_is_named(world, person, note):
    _, shop, _ = projects(world, "blog", "shop", "wiki")
    on_receiving(world, PROTECTION)
    shop.write(note, "HOSTWORD\n").host.sync(may_fail=True)
    assert pushed(world) == {"blog", "wiki"}
    assert "deploy" not in person.verdict(shop.host)["message"]
    said = follow_fix(shop.host, "remote")
    assert f"refused shop because of {note}" in said and "https://localhost/unblock/1" in said
    assert pushed(world) == {"blog", "shop", "wiki"} and shop.notes() == {"a.md"}


def test_a_refused_line_of_the_index_costs_no_note(world):
    [shop] = projects(world, "shop")
    on_receiving(world, PROTECTION)
    index = shop.read(INDEX)
    shop.write(INDEX, f"{index}HOSTWORD\n").host.sync(may_fail=True)
    shop.write(INDEX, index).host.sync(may_fail=True)
    assert "take that out of the index" in follow_fix(shop.host, "remote")
    assert pushed(world) == {"shop"} and shop.notes() == {"a.md"}


def test_a_host_that_takes_five_branches_in_a_push_gets_them_all(world, person):
    names = [f"p{number}" for number in range(9)]
    first, *_ = projects(world, *names)
    on_receiving(world, '[ "$(wc -l)" -le 5 ] || { echo "Not more than 5 branches"; exit 1; }')
    first.host.sync()
    assert pushed(world) == set(names)
    person.sees_all_well(first.host)


def test_a_host_that_refuses_everything_is_not_asked_for_each_branch(world, monkeypatch):
    monkeypatch.setattr("memsync.remote.plain._REFUSES_EVERYTHING", 2)
    first, *_ = projects(world, *(f"p{number}" for number in range(6)))
    on_receiving(world, "echo push >> offered; echo Commits must be signed; exit 1")
    assert "Commits must be signed" in first.host.sync(may_fail=True).error.message
    assert len(offered(world)) < 8  # eight branches would take 15


def test_the_same_update_is_offered_again_only_after_a_rest(world):
    (shop,) = projects(world, "shop")
    shop.host.sync()
    hook = on_receiving(world, PROTECTION)
    shop.write("deploy.md", "HOSTWORD\n").host.look()
    with contextlib.closing(Cycle(shop.host.machine())) as cycle:
        offers = []
        for _ in range(4):
            for _ in range(2):
                cycle.run()
                assert "deploy.md" in cycle.error.message
            offers.append(len(offered(world)))
            world.skip(vetting.FIRST_REST)
        assert offers == [1, 2, 2, 3]
        hook.unlink()
        world.skip(vetting.LAST_REST)
        cycle.run()
        assert cycle.error is None


def test_losing_every_race_needs_no_person(world, monkeypatch):
    (shop,) = projects(world, "shop")
    shop.host.sync()
    other = world.host("desk").checkout("code/shop", clone=shop).open()
    other.host.sync()
    push, numbers = PlainRemote.push, itertools.count()

    def after_another_machine(remote, updates):
        with monkeypatch.context() as patch:
            patch.setattr(PlainRemote, "push", push)
            other.write("b.md", f"Edit {next(numbers)}.\n").host.sync()
        return push(remote, updates)

    with monkeypatch.context() as patch:
        patch.setattr(PlainRemote, "push", after_another_machine)
        error = shop.write("a.md", "Too slow.\n").host.sync(may_fail=True).error
    assert "busy" in error.message and not needs(shop.host, "remote")
    shop.host.sync()
    assert "Too slow." in world.history_pushed()


def test_the_service_goes_on_at_once_with_the_other_projects(world):
    blog, shop = projects(world, "blog", "shop")
    shop.host.sync()
    on_receiving(world, PROTECTION)
    shop.host.start()
    shop.write("deploy.md", "HOSTWORD\n")
    eventually(lambda: needs(shop.host, "remote"))
    for number in range(8):  # waiting twice as long after each refusal would take minutes
        blog.write("a.md", f"Post {number}.\n")
        eventually(lambda: f"Post {number}." in world.history_pushed())  # noqa: B023
    assert sum("shop" in ref for ref in offered(world)) < 4  # not with each post
    assert "deploy.md" in needs(shop.host, "remote")[0]["message"]
