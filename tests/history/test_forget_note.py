"""``forget PROJECT --note NOTE``."""

import shlex
from unittest import mock

import pytest

from memsync.notes.index_lines import without_mention
from memsync.notes.text import blob_id
from memsync.store import erasure, reasons
from memsync.store.records import Reason
from memsync.sync import scrubbing
from support.marks import in_ci
from support.person import answering
from support.simulated import Crash
from support.world import INDEX, git, index_of, token, traces

LOGIN = "The staging database is on port 5433.\nIts user is deploy.\nIts nickname is swordfish.\n"
LINE = "- [Login](login.md) — try SWORDFISH\n"


def versions(run, checkout, note):
    return [(one["machine"], one["time"]) for one in run(checkout, "log", note, "--json").json]


def erase(run, checkout, note, code=0):
    return run(checkout, "forget", "shop", "--note", note, "--yes", code=code)


def say_why(checkout, note, prompt):
    key, blob = checkout.project().branch.key, blob_id(checkout.files()[note])
    with checkout.host.machine().locked() as tx:
        reasons.add(tx.writer(), key, Reason(note, blob, "talk-1", prompt))


def prompts(run, checkout, note):
    return [one["prompt"] for one in run(checkout, "log", note, "--json").json]


@pytest.fixture
def shops(world):
    a, b = world.pair("other.md")
    a.write("login.md", LOGIN).write(INDEX, index_of("other.md") + LINE)
    world.sync(a, b)
    return a, b


def test_every_version_goes_everywhere_and_the_rest_keeps_its_history(any_remote, shops, run, save):
    a, b = shops
    say_why(a, "login.md", "remember swordfish")
    say_why(a, INDEX, "list swordfish")
    say_why(a, "other.md", "remember swordfish")
    save(b, "other.md", "Use pnpm.\n")
    say_why(b, "other.md", "which package manager?")
    save(b, "login.md", LOGIN + "Or swordfish2.\n")
    any_remote.sync(b, a)
    run(a, "mv", "login", "staging-db")
    any_remote.sync(a, b)
    for one in shops:
        assert run(one, "search", "swordfish", "--history", "--json").json
    before = versions(run, b, "other")

    done = erase(run, a, "login")
    assert "staging-db.md (once login.md) from shop: its 2 versions" in done.out
    b.host.sync()
    if any_remote.ssh_command:  # a server keeps what is unreachable until it is told otherwise
        git(any_remote.remote, "gc", "--prune=now")
    reader = any_remote.host("reader")
    reader.sync()
    left = traces(a.host, b.host, reader) + any_remote.everything_pushed().lower()
    assert not [word for word in ("swordfish", "login.md", "staging-db") if word in left]
    assert a.files() == b.files() == {"other.md": b"Use pnpm.\n", INDEX: mock.ANY}
    assert a.read(INDEX) == index_of("other.md")
    assert versions(run, a, "other") == versions(run, b, "other") == before
    assert prompts(run, b, "other") == ["which package manager?", None]
    assert not (a.host.attention() or b.host.attention())


def test_offline_edits_keep_their_history_but_those_of_the_note_go(world, shops, run, save):
    a, b = shops
    save(b, "other.md", "One.\n")
    save(b, "other.md", "Two.\n")
    save(b, "login.md", LOGIN + "The root nickname is marlin.\n")
    (b.folder / "login.md").rename(b.folder / "db.md")
    save(b, INDEX, index_of("other.md", "login.md") + "- [DB](db.md) — marlin\n")
    save(b, "login.md", "Another note, which takes the free name.\n")
    before = versions(run, b, "other")
    erase(run, a, "login.md")
    world.sync(b, a)
    assert a.files() == b.files() and a.notes() == {"other.md", "login.md"}
    assert a.read(INDEX) == index_of("other.md", "login.md") and a.read("other.md") == "Two.\n"
    assert versions(run, a, "other") == before
    left = traces(a.host, b.host) + world.everything_pushed().lower()
    assert "swordfish" not in left and "marlin" not in left


def test_a_note_that_took_its_old_name_is_left_alone(shop, run, save):
    save(shop.write(INDEX, LINE), "login.md", LOGIN)
    run(shop, "mv", "login", "db")
    save(shop.write(INDEX, shop.read(INDEX) + index_of("login.md")), "login.md", "Use SSO.\n")
    erase(run, shop, "db")
    assert shop.files() == {"login.md": b"Use SSO.\n", INDEX: index_of("login.md").encode()}
    assert len(versions(run, shop, "login")) == 1 and "swordfish" not in traces(shop.host)


@pytest.mark.parametrize("name", ["login", "db"])
def test_a_rename_in_two_steps_is_followed_if_the_user_agrees(world, shop, run, save, name):
    save(shop.fill("other.md"), "login.md", LOGIN)
    save(shop, "db.md", LOGIN + "More.\n")
    shop.delete("login.md")
    shop.host.look()
    with answering("yes", "yes") as asked:
        run(shop, "forget", "shop", "--note", name)
    assert ("db.md" if name == "login" else "login.md") in asked[0]
    assert shop.notes() == {"other.md"} and "swordfish" not in traces(shop.host)


def test_such_a_rename_made_offline_is_only_a_guess_so_status_asks(world, shops, run, save):
    a, b = shops
    save(b, "db.md", LOGIN + "More.\n")
    b.delete("login.md")
    b.host.look()
    erase(run, a, "login")
    world.sync(b, a)
    (warning,) = a.host.attention("returned")
    run(a, *shlex.split(warning.fix)[1:], "--yes")
    b.host.sync()
    assert "swordfish" not in traces(a.host, b.host) and not b.host.attention()


def test_a_deleted_note_and_the_last_note_can_be_erased(world, shops, run):
    a, b = shops
    run(a, "rm", "login")
    erase(run, a, "login")
    erase(run, a, "other")
    world.sync(b, a)
    assert a.notes() == b.notes() == set() and not b.host.attention()
    assert "swordfish" not in traces(a.host, b.host)
    b.write("login.md", "Use SSO.\n")
    world.sync(b, a)
    assert a.notes() == {"login.md"} and not a.host.attention()


def test_held_versions_go_on_each_machine_and_other_held_notes_stay(world, shops, run):
    a, b = shops
    secrets, kept = [token(), token(), token()], token()
    a.write("login.md", LOGIN + secrets[0]).write("key.md", kept)
    a.write(INDEX, index_of("other.md", "key.md") + f"- [Login](login.md) — {secrets[1]}\n")
    b.write("login.md", LOGIN + secrets[2])
    world.sync(a, b)
    erase(run, a, "login")
    b.host.sync()
    assert (a.notes(), b.notes()) == ({"other.md", "key.md"}, {"other.md"})
    assert a.read(INDEX) == index_of("other.md", "key.md")
    left = traces(a.host, b.host)
    assert not [one for one in (*secrets, "swordfish") if one.lower() in left]
    assert len(versions(run, a, "key")) == 1 and "key.md" not in world.everything_pushed()


def test_a_note_that_was_only_ever_held_is_erased_without_a_word_to_the_remote(world, run):
    a, _ = world.pair("other.md")
    secret = token()
    a.write("key.md", secret).write(INDEX, index_of("other.md", "key.md")).host.sync()
    pushed = world.everything_pushed()
    assert "which it never left" in erase(run, a, "key").out
    assert world.everything_pushed() == pushed and a.read(INDEX) == index_of("other.md")
    assert secret.lower() not in traces(a.host) and not a.host.attention()


@pytest.mark.parametrize("how", [["--note", "other"], ["--note", "login"], ["--keep-notes"], []])
@pytest.mark.parametrize("is_first", [True, *in_ci(False)])
def test_two_machines_that_forget_while_offline_both_get_their_way(
    world, shops, run, save, how, is_first
):
    a, b = shops
    save(b, "third.md", "It once said marlin.\n")
    save(b, "third.md", "Third.\n")
    world.sync(b, a)
    save(a, "laptop.md", "From the laptop.\n")
    save(b, "workstation.md", "From the workstation.\n")
    away = world.remote.rename(world.directory / "away")
    assert "The remote still has it" in erase(run, a, "login", code=1).err
    run(b, "forget", "shop", *how, "--yes", code=1)
    away.rename(world.remote)
    world.sync(*(shops if is_first else shops[::-1]))
    notes = {"third.md", "laptop.md", "workstation.md", *["other.md"] * ("other" not in how)}
    assert a.files() == b.files() and a.notes() == (notes if how else set())
    left = traces(a.host, b.host) + world.everything_pushed().lower()
    assert "swordfish" not in left
    assert ("marlin" in left) == ("--note" in how)
    assert len(a.host.projects()) == len(b.host.projects()) == bool(how)


@pytest.mark.parametrize("how", [["--note", "login"], ["--keep-notes"]])
def test_what_was_pushed_meanwhile_survives_though_its_machine_never_returns(
    world, shops, run, how
):
    a, b = shops
    away = world.remote.rename(world.directory / "away")
    run(a, "forget", "shop", *how, "--yes", code=1)
    away.rename(world.remote)
    b.write("late.md", "Written meanwhile.\n").host.sync()
    a.host.sync()
    assert a.read("late.md") == "Written meanwhile.\n"
    a.delete("late.md")
    world.sync(a, b)
    assert a.files() == b.files() and "late.md" not in b.notes()


def test_a_machine_that_was_away_follows_several_forgettings(world, shops, run, save):
    a, b = shops
    save(b, "login.md", LOGIN + "Or marlin.\n")
    save(b, "late.md", "Written meanwhile.\n")
    run(a, "forget", "shop", "--keep-notes", "--yes")
    erase(run, a, "login")
    erase(run, a, "other")
    world.sync(b, a)
    assert a.files() == b.files() and a.notes() == {"late.md"}
    assert "marlin" not in traces(a.host, b.host)


def test_under_local_only_the_others_erase_it_and_get_nothing_new(world, shops, run):
    a, b = shops
    before = versions(run, b, "other")
    a.host.set_patterns(local_only=[str(a.path)])
    a.write("private.md", "PRIVATE thoughts.\n")
    erase(run, a, "login")
    world.sync(b, a)
    assert b.notes() == {"other.md"} and versions(run, b, "other") == before
    assert "swordfish" not in traces(a.host, b.host) + world.everything_pushed().lower()
    assert "PRIVATE" not in world.everything_pushed()


@pytest.mark.parametrize(
    "step", [(erasure.Eraser, "rewrite"), (scrubbing, "scrub"), (scrubbing, "drop_copies")]
)
def test_it_is_finished_after_a_crash(world, shops, run, step):
    a, b = shops
    with mock.patch.object(*step, side_effect=Crash), pytest.raises(Crash):
        erase(run, a, "login")
    world.sync(a, b)
    assert a.notes() == b.notes() == {"other.md"} and len(a.host.projects()) == 1
    assert "swordfish" not in traces(a.host, b.host)


def test_nothing_is_erased_without_a_whole_name_and_a_yes(shops, run):
    a, _ = shops
    before = a.host.commits()
    assert "The nearest:\n  login.md" in erase(run, a, "logi", code=1).err
    assert "There is no note" in erase(run, a, "", code=1).err
    assert "--keep-notes" in erase(run, a, INDEX, code=1).err
    assert "--yes" in run(a, "forget", "shop", "--note", "login", code=1).err
    run(a, "forget", "shop", "--note", "login", "--keep-notes", "--yes", code=2)
    assert a.host.commits() == before and a.read("login.md") == LOGIN
    words = ("forget", "shop", "--note", "l")
    assert run(a.host, "completion", "bash", "--", *words).out == "login.md\n"


@pytest.mark.parametrize(
    ("index", "left"),
    [
        ("- [A](a.md) — x\r\n  more of x\r\n- [B](b.md)\r\n", "- [B](b.md)\r\n"),
        ("- [A](a.md) — x\r- [B](b.md)\r", "- [B](b.md)\r"),
        ("- [A](a.md) — x · [B](b.md) — y\n", "- [B](b.md) — y\n"),
        ("- [B](b.md) — y · [A](./a.md#top) — x\n", "- [B](b.md) — y\n"),
        ("- [A](a.md)\n  - [B](b.md)\n    of b\n", "  - [B](b.md)\n    of b\n"),
        ("- [A](a.md) — for [B](b.md) use x · [C](c.md) — y\n", "- [B](b.md), [C](c.md) — y\n"),
        ("- [A](a) x\n- [A](memory/a.md) x\n- [[A]] x\n- ./a.md: x\n- b/a.md\n", "- b/a.md\n"),
        ("- `a.md`: x\n- [[a]] x\n- data.md: y\n<!-- [A](a.md) -->", "- data.md: y\n"),
    ],
)
def test_the_index_keeps_no_word_about_it(index, left):
    assert without_mention(index, {"a.md"}) == left


@pytest.mark.parametrize("start", ["", LOGIN])
def test_a_new_note_under_its_old_name_is_another_though_both_began_alike(shop, run, save, start):
    save(shop, "login.md", start)
    save(shop, "login.md", LOGIN + "Or marlin.\n")
    run(shop, "mv", "login", "db")
    save(shop, "login.md", start)
    save(shop, "login.md", "Use SSO.\n")
    erase(run, shop, "db")
    assert shop.files() == {"login.md": b"Use SSO.\n"} and "marlin" not in traces(shop.host)
    assert len(versions(run, shop, "login")) == 2


def test_a_note_that_it_was_folded_into_offline_stays_and_status_asks(world, shops, run):
    a, b = shops
    own = "The queue runs on RabbitMQ.\nBackups are kept for a month.\nDNS is with the registrar.\n"
    b.write("infra.md", LOGIN + own).delete("login.md")
    b.host.look()
    erase(run, a, "login")
    world.sync(b, a)
    assert own in a.read("infra.md") and "infra.md" in a.host.attention("returned")[0].fix


@pytest.mark.parametrize("name", ["login", "db"])
@pytest.mark.parametrize("was_shared", [True, False])
def test_a_note_that_was_renamed_while_held_is_one_note(world, run, save, name, was_shared):
    a, _ = world.pair("other.md")
    secret = token()
    if was_shared:
        a.write("login.md", LOGIN).host.sync()
    save(a, "login.md", LOGIN + secret)
    (a.folder / "login.md").rename(a.folder / "db.md")
    assert ("never left" in erase(run, a, name).out) != was_shared
    left = traces(a.host) + world.everything_pushed()
    assert a.notes() == {"other.md"} and secret.lower() not in left and "swordfish" not in left


def test_a_held_version_goes_though_its_name_was_taken_since(shop, run, save):
    secret = token()
    for text in (LOGIN, LOGIN + secret, LOGIN + "No more.\n"):
        save(shop, "login.md", text)
    run(shop, "mv", "login", "db")
    save(shop, "login.md", "Use SSO.\n")
    erase(run, shop, "db")
    assert shop.notes() == {"login.md"} and secret.lower() not in traces(shop.host)


def test_a_folder_that_was_away_catches_up(world, shops, run):
    a, b = shops
    away = b.folder.rename(b.host.home / "away")
    erase(run, a, "login")
    b.host.sync()
    away.rename(b.folder)
    world.sync(b, a)
    assert a.files() == b.files() and "swordfish" not in traces(a.host, b.host)


def test_a_line_that_an_open_conversation_writes_again_is_named(world, shops, run):
    a, _ = shops
    index = a.read(INDEX)
    erase(run, a, "login")
    a.write(INDEX, index).host.sync()
    run(a, *shlex.split(a.host.attention("returned")[0].fix)[1:], "--yes")
    assert "swordfish" not in traces(a.host) and not a.host.attention()


def test_a_process_that_lasts_records_anew_a_text_that_another_has_erased(shop, run, save):
    save(shop, "login.md", "The nickname is swordfish.\n")
    save(shop, "other.md", "Something else.\n")
    git(shop.host.paths.store, "repack", "-adq")
    service = shop.host.machine()
    with service.locked() as tx:
        assert tx.store.read(tx.notes(tx.catalog.living()[0].branch)["login.md"])
    run(shop, "forget", "shop", "--note", "login", "--yes")
    shop.write("again.md", "The nickname is swordfish.\n")
    service.look()
    assert "swordfish" in shop.history()
    git(shop.host.paths.store, "fsck")
