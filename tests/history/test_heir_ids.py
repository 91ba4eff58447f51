"""A project is memsync's own whatever its id looks like."""

import os

import pytest

from memsync.identity.registry import new_id
from memsync.sync import forgetting
from support.world import git

LIKE_A_DATE = "202612261200"


@pytest.mark.parametrize("how", [["--note", "b"], ["--keep-notes"]])
@pytest.mark.parametrize("ids", [(LIKE_A_DATE, "abcdef123456"), ("abcdef123456", LIKE_A_DATE)])
def test_one_of_two_heirs_is_not_taken_for_a_dated_backup(world, run, monkeypatch, how, ids):
    a, b = world.pair("a.md", "b.md", "c.md")
    a.write("laptop.md", "From the laptop.\n")
    away = world.remote.rename(world.directory / "away")
    for checkout, heir, options in zip((a, b), ids, (["--note", "a"], how), strict=True):
        with monkeypatch.context() as patch:
            patch.setattr(forgetting, "new_id", lambda heir=heir: heir)
            run(checkout, "forget", "shop", *options, "--yes", code=1)
    away.rename(world.remote)
    world.sync(a, b)
    assert a.files() == b.files()
    assert a.notes() == {"b.md", "c.md", "laptop.md"} - {f"{how[-1]}.md"}
    assert "All about a.md" not in world.everything_pushed()


def test_nor_is_an_heir_whose_checkout_changed_meanwhile(world, run, monkeypatch):
    a, b = world.pair("a.md", "b.md")
    monkeypatch.setattr(forgetting, "new_id", lambda: LIKE_A_DATE)
    b.move("src/store").open().write("late.md", "Written meanwhile.\n").host.look()
    run(a, "forget", "shop", "--note", "a", "--yes")
    world.sync(b, a)
    assert a.notes() == {"b.md", "late.md"}
    assert "All about a.md" not in git(b.host.paths.store, "log", "-p", "--all")


def test_no_new_id_is_only_digits(monkeypatch):
    draws = iter([bytes.fromhex(LIKE_A_DATE), bytes.fromhex("abcdef123456")])
    monkeypatch.setattr(os, "urandom", lambda size: next(draws))
    assert new_id() == "abcdef123456"
