import shutil
import sqlite3
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

from memsync import databases
from memsync.errors import MemsyncError
from memsync.search import indexing
from memsync.search.find import search
from memsync.sync import forgetting, linking, unlinking
from support.world import INDEX, git


@pytest.fixture
def shop(world):
    return world.host("laptop", remote=False).checkout("code/shop").open()


def hits(checkout, query, **options):
    options.setdefault("project", None)
    return search(checkout.host.paths, query, **options).hits


def found(checkout, query, **options):
    return [hit.note for hit in hits(checkout, query, **options)]


def said(checkout, query):
    return [(h.note, h.snippet, h.ended is None) for h in hits(checkout, query, history=True)]


def record(checkout, name, content):
    checkout.host.world.skip(60)
    checkout.write(name, content).host.look()
    return checkout.project().tip


def stamped(text, day):
    return f"---\nname: deploy\nmetadata:\n  modified: 2026-01-{day:02}T00:00:00Z\n---\n{text}\n"


def test_every_word_is_needed_and_a_title_or_a_phrase_ranks_higher(shop):
    for number in range(8):
        shop.write(f"other{number}.md", f"Nothing of the kind, number {number}.\n")
    shop.write("a.md", "Test for smoke in the server room.\n")
    shop.write("b.md", "A smoke test runs before each release.\n")
    shop.write("c.md", "---\ndescription: The smoke test\n---\nIt takes a minute.\n")
    shop.write("d.md", "No smoke without fire.\n").host.look()
    assert found(shop, "smoke test") == ["c.md", "b.md", "a.md"]
    limited = search(shop.host.paths, "smoke", project=None, limit=3)
    assert (len(limited.hits), limited.more) == (3, True)
    assert not search(shop.host.paths, "smoke", project=None, limit=4).more


def test_the_index_is_found_only_where_it_adds_something(shop):
    shop.write("deploy.md", "Deploys go out on Tuesday.\n")
    shop.write(INDEX, "- [Deploys](deploy.md) — when we ship\n").host.look()
    assert found(shop, "deploys") == ["deploy.md"]
    assert found(shop, "ship") == [INDEX]


def test_files_are_read_however_they_were_saved(shop):
    text = "---\nname: x\n---\nThe café opens at nine.\n"
    saved = {
        "utf-16.md": text.encode("utf-16"),
        "utf-16-be.md": f"\ufeff{text}".encode("utf-16-be"),
        "latin-1.md": text.encode("latin-1"),
        "bom.md": text.encode("utf-8-sig"),
        "crlf.md": text.replace("\n", "\r\n"),
        "cr.md": text.replace("\n", "\r"),
        "coloured.md": text.replace("café", "\x1b[1;31mcafé\x1b[0m"),
        "nul.md": text.replace("café ", "café\0"),
        "decomposed.md": text.replace("é", "e\u0301"),
        "-invalid 部署.md": text.replace("x", "a: [b"),
    }
    for name, content in (saved | {"empty.md": "", "logo.png": b"\x89PNG cafe"}).items():
        shop.write(name, content)
    shop.host.look()
    snippets = {hit.note: hit.snippet for hit in hits(shop, "cafe opens")}
    assert snippets == dict.fromkeys(saved, "The café opens at nine.")
    assert found(shop, "empty") + found(shop, "logo") == ["empty.md", "logo.png"]
    assert found(shop, "部署") == ["-invalid 部署.md"]


def test_history_has_one_hit_for_what_many_versions_said_and_when_it_ended(shop):
    for number in range(3):
        last = record(shop, "deploy.md", stamped(f"Deploys go out on Tuesday, take {number}.", 1))
    record(shop, "deploy.md", stamped("Deploys go out on Tuesday, take 2.", 2))
    assert [hit.written.commit for hit in hits(shop, "tuesday", history=True)] == [last]
    ended = record(shop, "deploy.md", stamped("Deploys go out on Thursday.", 3))
    record(shop, "deploy.md", stamped("Deploys go out on Friday.", 4))
    assert found(shop, "tuesday") == []
    (hit,) = hits(shop, "tuesday", history=True)
    assert hit.snippet == "Deploys go out on Tuesday, take 2."
    assert (hit.written.commit, hit.ended.commit, hit.ended.machine) == (last, ended, "laptop")
    assert said(shop, "deploys") == [("deploy.md", "Deploys go out on Friday.", True)]
    assert found(shop, "2026", history=True) == []


def test_history_finds_a_changed_line_though_its_words_stand_elsewhere(shop):
    record(shop, "week.md", "# Payments\nDeploys are on Tuesday.\nStandup is on Tuesday.\n")
    record(shop, "week.md", "# Payments\nDeploys are on Friday.\nStandup is on Tuesday.\n")
    assert said(shop, "deploys tuesday")[1:] == [("week.md", "Deploys are on Tuesday.", False)]
    record(shop, "week.md", "# Payments\nDeploys are on Monday.\nStandup is on Tuesday.\n")
    assert said(shop, "payments friday") == [("week.md", "Deploys are on Friday.", False)]


def test_history_follows_renames_and_deletions_and_what_came_back(shop):
    shop.fill("one.md", "two.md")
    record(shop, "db.md", "We use MySQL.\nBackups run nightly.\n")
    record(shop, "db.md", "We use Postgres.\nBackups run nightly.\n")
    (shop.folder / "db.md").rename(shop.folder / "storage.md")
    shop.host.look()
    assert said(shop, "mysql") == [("storage.md", "We use MySQL.", False)]
    assert said(shop, "backups") == [("storage.md", "Backups run nightly.", True)]
    shop.delete("storage.md")
    shop.host.look()
    assert [hit.deleted for hit in hits(shop, "storage", history=True)] == [True]
    assert said(shop, "backups") == [("storage.md", "Backups run nightly.", False)]
    record(shop, "storage.md", "Backups run nightly.\n")
    assert said(shop, "backups") == [("storage.md", "Backups run nightly.", True)]


@pytest.mark.ci
def test_history_finds_the_value_that_lost_in_a_merge(world):
    one, other = world.pair("a.md")
    one.write("plan.md", "---\ndescription: undecided\n---\nText.\n")
    world.sync(one, other)
    record(one, "plan.md", "---\ndescription: redis\n---\nText.\n")
    record(other, "plan.md", "---\ndescription: memcached\n---\nText.\n")
    world.sync(one, other)
    assert said(one, "memcached") == [("plan.md", "memcached", True)]
    assert said(one, "redis") == [("plan.md", "redis", False)]


def test_one_project_never_shows_another_nor_a_held_note(shop):
    blog = shop.host.checkout("code/blog").open()
    record(blog, "blog.md", "The walrus was here.\n")
    record(blog, "blog.md", "The walrus sleeps.\n")
    shop.write("key.md", "The walrus key is ghp_" + "aB3dE6gH9" * 4 + "\n")
    record(shop, "shop.md", "A walrus is for sale.\n")
    assert sorted(found(shop, "walrus")) == ["blog.md", "shop.md"]
    own = shop.project().branch
    assert found(shop, "walrus", project=own.key, history=True) == ["shop.md"]
    assert found(shop, "walrus here", project=own.id, history=True) == []
    assert found(shop, "walrus", project="unknown-0123") == found(shop, "walrus", project="") == []


def test_joined_unlinked_and_forgotten_projects_leave_nothing_behind(shop):
    host = shop.host
    blog = host.checkout("code/blog").open()
    record(blog, "blog.md", "The walrus was here.\n")
    record(blog, "blog.md", "The walrus sleeps.\n")
    record(shop, "shop.md", "A walrus is for sale.\n")
    keys = [checkout.project().branch.key for checkout in (shop, blog)]
    assert len(found(shop, "walrus")) == 2

    host.link(shop, blog)
    host.look()
    for project in (None, *keys):
        assert sorted(found(shop, "walrus", project=project)) == ["blog.md", "shop.md"]
    with host.machine().locked() as tx:
        unlinking.unlink(tx, unlinking.plan_unlink(tx, linking.checkout_at(tx, blog.path)))
    host.look()
    assert found(shop, "walrus", project=shop.project().branch.key, history=True) == ["shop.md"]

    forgotten = blog.project().branch
    assert found(shop, "sleeps") == ["blog.md"]
    with host.machine().locked() as tx:
        forgetting.forget(tx, forgotten, keep_notes=False)
    assert found(shop, "walrus", history=True) == ["shop.md"]
    with sqlite3.connect(databases.CACHE.file_of(host.paths)) as opened:
        assert "sleeps" not in str(opened.execute("SELECT * FROM present_words").fetchall())
    opened.close()


def test_only_new_commits_are_read(shop, monkeypatch):
    shop.fill("a.md", "b.md").host.look()
    assert found(shop, "about") == ["a.md", "b.md"]
    record(shop, "c.md", "A heron.\n")
    taken, take_in = [], indexing._Indexer._take_in
    monkeypatch.setattr(
        indexing._Indexer, "_take_in", lambda self, e: (taken.append(e.note), take_in(self, e))
    )
    assert found(shop, "heron") == found(shop, "heron") == taken == ["c.md"]


def test_a_branch_that_went_back_is_read_afresh(shop):
    earlier = record(shop, "a.md", "A heron.\n")
    record(shop, "a.md", "A stork.\n")
    assert found(shop, "stork") == ["a.md"]
    git(shop.host.paths.store, "update-ref", shop.project().branch.ref, earlier)
    assert (said(shop, "stork"), said(shop, "heron")) == ([], [("a.md", "A heron.", True)])


def test_a_deleted_damaged_or_unwritable_cache_costs_only_time(shop):
    record(shop, "a.md", "A heron.\n")
    derived = shop.host.paths.derived
    assert found(shop, "heron") == ["a.md"]
    files = [path for path in derived.rglob("*") if path.is_file()]
    assert {stat.S_IMODE(file.stat().st_mode) for file in files} == {0o600}
    for damage in (
        lambda data: b"",
        lambda data: b"garbage" * 999,
        lambda data: data[: len(data) // 2],
        lambda data: data[:4096] + b"\xff" * (len(data) - 4096),
        lambda data: data[:60] + b"\0\0\1\0" + data[64:],  # another version
    ):
        for file in files:
            file.write_bytes(damage(file.read_bytes()))
        assert found(shop, "heron") == ["a.md"]
    shutil.rmtree(derived)
    assert found(shop, "heron") == ["a.md"]
    shutil.rmtree(derived)
    derived.write_text("in the way")
    assert found(shop, "heron") == ["a.md"]


def test_the_cache_may_go_in_the_middle_of_a_search(shop):
    record(shop, "a.md", "A heron.\n")
    once = [shop.host.paths.derived]
    assert found(shop, "heron", on_indexing=lambda: once and shutil.rmtree(once.pop())) == ["a.md"]
    assert not once


@pytest.mark.ci
def test_processes_that_search_at_once_agree(shop):
    shop.fill(*(f"note{number}.md" for number in range(30))).host.look()
    with ThreadPoolExecutor() as pool:
        answers = list(pool.map(lambda _: shop.host.json("search", "note7"), range(3)))
    assert [[hit["note"] for hit in answer] for answer in answers] == [["note7.md"]] * 3


@pytest.mark.parametrize("query", ["", " \t", "word " * 300])
def test_an_empty_or_endless_query_is_refused(shop, query):
    with pytest.raises(MemsyncError, match="query"):
        hits(shop, query)
