"""What a project is called after ``link`` and ``unlink``, whichever id survives the join."""

import pytest

from memsync.sync import applying

IDS = ("aaaaaaaaaaaa", "bbbbbbbbbbbb")


@pytest.mark.ci
@pytest.mark.parametrize("ids", [IDS, IDS[::-1]])
def test_the_project_that_was_named_keeps_its_name_and_origin(world, run, monkeypatch, ids):
    laptop, desk = world.host("laptop"), world.host("desk")
    monkeypatch.setattr(applying, "new_id", iter(ids).__next__)
    shop = laptop.checkout("shop", "git@example.com:me/shop.git").fill("a.md")
    laptop.sync()
    fork = laptop.checkout("fork", "git@example.com:other/fork.git").fill("b.md")
    laptop.sync()

    def projects():
        world.sync(laptop, desk)
        return [(project.label, project.origin) for project in desk.projects()]

    assert "called shop," in run(shop, "link", "shop", fork.path, "--yes").out
    assert projects() == [("shop", "example.com/me/shop")]
    desk.checkout("fork", "git@example.com:other/fork.git", clone=fork).open()
    assert projects() == [("shop", "example.com/me/shop")]
    run(fork, "unlink", "--yes")
    assert projects() == [("fork", "example.com/other/fork"), ("shop", "example.com/me/shop")]


@pytest.mark.ci
@pytest.mark.parametrize("notes", [["b.md"], []])
def test_so_does_its_heir(world, run, monkeypatch, notes):
    laptop = world.host("laptop")
    monkeypatch.setattr(applying, "new_id", iter(IDS[::-1]).__next__)
    shop = laptop.checkout("shop", "git@example.com:me/shop.git").fill("a.md")
    laptop.sync()
    fork = laptop.checkout("fork", "git@example.com:other/fork.git").fill(*notes)
    if not notes:
        fork.delete("MEMORY.md")
    laptop.sync()
    run(shop, "link", "shop", fork.path, "--yes")
    run(shop, "forget", "shop", "--keep-notes", "--yes")
    assert [(it.label, it.origin) for it in laptop.projects()] == [("shop", "example.com/me/shop")]
