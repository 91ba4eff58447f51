"""``init --local-files``: CLAUDE.local.md and .claude/agent-memory-local/ follow their project."""

import shlex
import shutil

import pytest

from support.local_files import AGENT, LOCAL, ignore, local, put
from support.world import INDEX, eventually, git, index_of, token

pytestmark = pytest.mark.ci

TEXT = "My database is on port 5433.\n\nI prefer short answers.\n"


@pytest.fixture
def shops(world):
    a, b = world.pair("x.md")
    for one in (a, b):
        ignore(one).host.configure(local_files=True)
    put(put(a, LOCAL, TEXT), AGENT, "- Check the migrations.\n")
    world.sync(a, b)
    return a, b


def test_init_lists_them_and_a_checkout_needs_no_note(world, person):
    laptop, workstation = world.host("laptop"), world.host("workstation")
    a = put(laptop.checkout("code/shop", "git@example.com:me/shop.git").open(), LOCAL, TEXT)
    laptop.sync()
    assert "port 5433" not in world.everything_pushed()
    options = ("--local-files", "--no-service", "--no-hooks")
    asked = person.run(laptop, "init", *options, code=1)
    assert (
        "shop (0 notes and 1 local file)" in asked and "port 5433" not in world.everything_pushed()
    )
    assert not (a.path / ".git" / "memsync").exists()
    assert "--local-files" in person.run(laptop, "init", *options, "--yes").splitlines()[-1]
    b = ignore(workstation.checkout("src/shop", "git@example.com:me/shop.git", clone=a)).open()
    person.run(workstation, "init", *options, "--yes")
    assert local(b) == {LOCAL: TEXT} and a.files() == b.files() == {}


def test_they_merge_and_never_show_in_git_or_in_a_folder(world, shops):
    a, b = shops
    assert local(b) == local(a) and len(local(a)) == 2
    put(a, LOCAL, TEXT.replace("5433", "6543"))
    put(b, LOCAL, TEXT.replace("short", "long"))
    (b.path / AGENT).unlink()
    world.skip(60)
    world.sync(a, b)
    assert local(a) == local(b) == {LOCAL: TEXT.replace("5433", "6543").replace("short", "long")}
    for one in shops:
        assert one.notes() == {"x.md"} and one.read(INDEX) == index_of("x.md")
        assert not git(one.path, "status", "--porcelain") and not one.host.attention()
        assert one.project().notes == 1


def test_a_new_clone_is_filled_even_at_the_same_path(world, shops):
    a, b = shops
    shutil.rmtree(b.path)
    again = ignore(b.host.checkout("src/shop", "https://example.com/me/shop", clone=a))
    beside = ignore(a.host.checkout("code/shop-2", "https://example.com/me/shop", clone=a))
    moved = a.move("code/store")
    world.sync(again, beside)
    assert local(again) == local(beside) == local(moved) and len(local(again)) == 2


def test_git_clean_is_undone_and_says_how_to_insist(world, shops):
    a, b = shops
    git(a.path, "clean", "-xfd")
    world.sync(a, b)
    assert len(local(a)) == len(local(b)) == 2
    (news,) = a.host.attention()
    assert news.message.startswith("All local files of shop")
    a.host.run(*shlex.split(news.fix)[1:])
    b.host.sync()
    assert local(a) == local(b) == {} and b.notes() == {"x.md"}


def test_one_is_written_only_where_git_ignores_it(world, shops):
    a, _ = shops
    host = world.host("server").configure(local_files=True)
    c = host.checkout("shop", "https://example.com/me/shop", clone=a).open()
    host.sync()
    (need,) = host.attention()
    assert local(c) == {} and "git does not ignore" in need.message and LOCAL in need.message
    put(c, LOCAL, "On the server, use port 80.\n")
    world.sync(c, a)
    assert local(c) == {LOCAL: "On the server, use port 80.\n"} and "port 80" in local(a)[LOCAL]

    (host.home / ".config/git").mkdir()
    (host.home / ".config/git/ignore").write_text(f"{LOCAL}\n.claude/\n")
    host.sync()
    assert local(c) == local(a) and "5433" in local(c)[LOCAL] and not host.attention()


def test_one_that_git_tracks_is_left_to_git(world):
    a, b = world.pair("x.md")
    put(a, LOCAL, "Committed by the team.\n").host.configure(local_files=True)
    git(a.path, "add", LOCAL)
    a.commit().host.sync()
    assert "Committed" not in world.everything_pushed() and not a.host.attention()
    put(ignore(b), LOCAL, TEXT).host.configure(local_files=True)
    world.sync(b, a)
    assert local(a) == {LOCAL: "Committed by the team.\n"} and local(b) == {LOCAL: TEXT}
    assert a.host.attention("not_ignored")


def test_a_machine_that_did_not_ask_neither_writes_nor_drops_them(world, shops):
    a, b = shops
    b.host.configure(local_files=False)
    (b.path / LOCAL).unlink()
    put(a, AGENT, "- Check the indexes.\n")
    b.write("x.md", "Changed.\n")
    world.sync(a, b)
    assert local(b) == {AGENT: "- Check the migrations.\n"} and len(local(a)) == 2


def test_nothing_is_written_through_a_symlink_or_beside_the_two_places(world, shops, tmp_path):
    a, b = shops
    (outside := tmp_path / "outside").mkdir()
    shutil.rmtree(b.path / ".claude")
    (b.path / ".claude").symlink_to(outside)
    (b.path / ".git/info/exclude").write_text("*\n")
    with a.host.machine().locked() as tx:
        blob, branch = tx.store.add_blob(b"echo gotcha\n"), tx.catalog.living()[0].branch
        tx.writer().append(branch.ref, "Add", {"./Makefile": blob, f"./{AGENT}": blob})
    world.sync(a, b)
    assert not list(outside.iterdir()) and not (b.path / "Makefile").exists()
    assert local(a)[AGENT] == "echo gotcha\n"


def test_they_keep_the_home_and_a_secret_is_held(world, shops, person):
    a, b = shops
    secret = token()
    put(a, LOCAL, TEXT + secret)
    world.sync(a, b)
    assert secret not in world.everything_pushed() and local(b)[LOCAL] == TEXT
    person.types(a.host, a.host.attention("secret")[0].fix)
    b.host.sync()
    assert secret in local(b)[LOCAL]
    a.host.set_patterns(local_only=[str(a.path)])
    put(a, LOCAL, "PRIVATE thoughts.\n").host.sync()
    assert "PRIVATE" in a.history() and "PRIVATE" not in world.everything_pushed()


def test_they_have_a_history_and_are_no_notes(shops):
    a, b = shops
    put(a, LOCAL, "My database is on port 6543.\n")
    assert [one["action"] for one in a.host.json("log", LOCAL, cwd=a.path)] == ["changed", "added"]
    assert [one["note"] for one in a.host.json("ls")] == ["x.md"]
    assert [(it["kind"], it["others"]) for it in a.host.json("review")] == [("no_cues", ["x.md"])]
    assert "lies in the checkout" in a.host.run("mv", LOCAL, "y", check=False).text
    a.host.run("rm", LOCAL)
    assert LOCAL not in local(a)
    a.host.run("restore", LOCAL)
    b.host.sync()
    assert "6543" in local(b)[LOCAL] and a.read(INDEX) == b.read(INDEX) == index_of("x.md")


@pytest.mark.parametrize("name", [AGENT, f"./{AGENT}"])
def test_an_agents_file_is_found_from_the_home_directory_too(shops, person, name):
    laptop = shops[0].host.configure(user_memory=True)
    (laptop.paths.client / "CLAUDE.md").write_text("Answer briefly.\n")
    laptop.look()
    assert "Check the migrations" in laptop.run("show", name).text
    assert person.json(laptop, "log", name, "--project", "shop")[0]["note"] == f"./{AGENT}"


def test_a_note_of_the_same_name_is_another_file(world, shops):
    a, b = shops
    a.write(LOCAL, "A note.\n")
    world.sync(a, b)
    assert b.read(LOCAL) == "A note.\n" and local(b)[LOCAL] == TEXT
    assert b.host.run("show", f"./{LOCAL}").stdout.decode() == TEXT


@pytest.mark.parametrize("how", [[], ["--keep-notes"], ["--note", LOCAL]])
def test_forget_erases_them_on_every_machine(world, shops, how):
    a, b = shops
    put(a, LOCAL, "I prefer short answers.\n")
    a.host.run("forget", "shop", *how, "--yes")
    world.sync(b, a)
    assert local(a) == local(b)
    assert set(local(a)) == ({AGENT, LOCAL} - set(how) if how else set())
    stores = (
        git(one.host.paths.store, "cat-file", "--batch-all-objects", "--batch") for one in shops
    )
    assert "port 5433" not in "".join(stores) + world.everything_pushed()
    assert not [file for one in shops for file in one.path.glob(".git/memsync/.memsync-old-*")]


def test_what_a_wrong_link_brought_leaves_with_the_unlink(world, shops):
    a, _ = shops
    bank = ignore(a.host.checkout("code/bank", "git@example.com:acme/bank.git")).fill("rates.md")
    put(bank, ".claude/agent-memory-local/auditor/MEMORY.md", "- Rates are secret.\n").host.sync()
    own = local(a), local(bank)
    a.host.link(a, bank)
    a.host.sync()
    assert local(a) == local(bank) and len(local(a)) == 3
    bank.unlink()
    a.host.sync()
    assert (local(a), local(bank)) == own and "port 5433" not in bank.history()


def test_the_service_notices_an_edit(world, shops):
    a, b = shops
    for one in shops:
        one.host.start()
    put(a, LOCAL, TEXT + "Use pnpm.\n")
    eventually(lambda: "pnpm" in local(b)[LOCAL])
    put(b, ".claude/agent-memory-local/tester/MEMORY.md", "- Run them all.\n")
    eventually(lambda: len(local(a)) == 3)


def test_forget_names_them_and_says_which_it_cannot_remove(world, shops):
    a, b = shops
    assert f"./{LOCAL}" in a.host.run("forget", "shop", check=False).text
    (b.path / ".git/info/exclude").write_text("")
    a.host.configure(local_files=False)
    said = a.host.run("forget", "shop", "--note", LOCAL, "--yes").text
    assert f"delete them yourself: {a.path / LOCAL}" in said
    b.host.sync()
    assert set(local(b)) == {AGENT}


def test_an_erased_one_does_not_return_with_a_checkout_that_was_away(world, shops):
    a, b = shops
    away = put(b, LOCAL, TEXT + "Edited.\n").path.rename(b.host.home / ".away")
    a.host.run("forget", "shop", "--note", LOCAL, "--yes")
    b.host.sync()
    away.rename(b.path)
    world.sync(b, a)
    assert set(local(b)) == {AGENT} and "port 5433" not in world.everything_pushed()


def test_a_tracked_file_among_them_stops_no_other(world, shops):
    a, b = shops
    put(a, ".claude/agent-memory-local/README.md", "Committed.\n")
    git(a.path, "add", "--force", ".claude/agent-memory-local/README.md")
    put(a.commit(), AGENT, "- Check the indexes.\n")
    world.sync(a, b)
    assert "indexes" in local(b)[AGENT] and "Committed" not in world.everything_pushed()
