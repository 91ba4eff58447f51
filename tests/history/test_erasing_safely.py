"""An erasure takes what was named and nothing else, whatever goes on beside it."""

import contextlib
import errno
import os
import shlex
import shutil
import signal
import subprocess
import sys
import time
from unittest import mock

import pytest

from memsync.api import drafts
from memsync.folder.passes import Passes
from memsync.notes.names import MAX_BYTES
from memsync.session import Session
from memsync.store import erasure
from memsync.sync import exchange
from memsync.sync.cycle import fetch_only
from support.local_files import LOCAL, ignore, put
from support.person import answering
from support.remotes import QUIETLY, Repository
from support.world import INDEX, MEMSYNC, eventually, git, index_of, token, traces

DB = "The database is on port 5433.\nIts user is deploy.\nIts nickname is swordfish.\n"
FORMS = pytest.mark.parametrize("how", [["--note", "db"], ["--keep-notes"]])


@pytest.fixture
def shops(world, either_remote):
    a, b = world.pair("other.md")
    a.write("db.md", DB).write(INDEX, index_of("other.md", "db.md"))
    world.sync(a, b)
    return a, b


@pytest.fixture
def acme(world, shops, run, tmp_path):
    """A second remote, which both machines have. It is encrypted if the first is."""
    remote, options = Repository(world, "acme"), []
    if world.key:
        (tmp_path / "key").write_text(world.key)
        options = ["--key-file", tmp_path / "key"]
    for one in shops:
        run(one, "remote", "add", "acme", remote.url, "--for", "~/none", *options, "--yes")
    return remote


def forget(run, checkout, *how, code=0):
    return run(checkout, "forget", "shop", *how, "--yes", code=code)


def homes(run, *checkouts):
    return {run(one, "home", "shop", "--json").json["home"] for one in checkouts}


def is_well(run, checkout):
    return run(checkout, "status", "--check").out.startswith("✓")


def test_an_offline_note_survives_a_move_and_two_erasures(world, shops, acme, run, save):
    a, b = shops
    world.sync(a.write("keys.md", "The door code is marlin.\n"), b)
    save(b, "offline.md", "Written on the train.\n")

    run(a, "home", "shop", "acme", "--yes")
    forget(run, a, "--note", "db")
    forget(run, a, "--note", "keys")
    world.sync(b, a)
    assert a.files() == b.files() and a.notes() == {"other.md", "offline.md"}
    left = traces(a.host, b.host) + world.readable() + acme.everything()
    assert "swordfish" not in left and "marlin" not in left
    assert "train" not in world.readable() and is_well(run, b)


@pytest.mark.parametrize("first", ["entries/", "projects/"])
def test_a_held_version_goes_on_a_machine_that_fetches_during_the_push(world, shops, run, first):
    a, b = shops
    secret = token()
    b.write("db.md", DB + secret).host.sync()
    whole, halves = exchange._first_things_first, []

    def in_two_halves(updates):
        if not (half := [u for u in updates if u.branch.startswith(first)]) or halves:
            if halves == [True]:
                halves.append(True)
                assert fetch_only(b.host.machine(), "default") is None
                assert "db.md" not in b.notes()
            return whole(updates)
        halves.append(True)
        return half

    with mock.patch.object(exchange, "_first_things_first", in_two_halves):
        forget(run, a, "--note", "db")
    world.sync(b, a)
    left = traces(a.host, b.host) + world.readable()
    assert len(halves) == 2 and "swordfish" not in left and secret.lower() not in left
    assert a.files() == b.files() and is_well(run, b)


def edit_in_four_ways(folder):
    (folder / "changed.md").write_text("Deploys go out on Thursday.\n")
    (folder / "cut.md").write_text("Keep this line.\n")
    (folder / "deleted.md").unlink()
    (folder / "old.md").rename(folder / "new.md")


MOMENTS = ["unrecorded", "during the rewrite", "during a pass"]


@pytest.mark.parametrize(
    ("how", "when"),
    [
        *((["--note", "db"], when) for when in [*MOMENTS, "away"]),
        *((["--keep-notes"], when) for when in MOMENTS),
    ],
)
def test_edits_beside_an_erasure_stand(world, shops, run, how, when):
    a, b = shops
    a.write("changed.md", "Deploys go out on Tuesday.\n").write("deleted.md", "Out of date.\n")
    a.write("cut.md", "Keep this line.\nDrop this one.\n").write("old.md", "It gets a new name.\n")
    world.sync(a, b)
    world.skip(60)
    if how == ["--keep-notes"]:
        run(a, "rm", "db")
    forget(run, a, *how)

    def once_within(owner, name):
        real, edits = getattr(owner, name), [b.folder]

        def racing(*arguments, **options):
            result = real(*arguments, **options)
            while edits:
                edit_in_four_ways(edits.pop())
            return result

        return mock.patch.object(owner, name, racing)

    if when == "unrecorded":
        edit_in_four_ways(b.folder)
        fetch_only(b.host.machine(), "default")
    elif when == "away":
        edit_in_four_ways(b.folder)
        with world.outage(b.folder):
            b.host.sync()
    else:
        step = (
            (erasure.Eraser, "__init__") if when == "during the rewrite" else (Passes, "_compare")
        )
        with once_within(*step):
            fetch_only(b.host.machine(), "default")
    world.sync(b, a)

    assert a.files() == b.files() and a.notes() == {"other.md", "changed.md", "cut.md", "new.md"}
    assert a.read("changed.md") == "Deploys go out on Thursday.\n"
    assert a.read("cut.md") == "Keep this line.\n"
    assert "swordfish" not in traces(a.host, b.host) + world.readable()


def test_a_move_and_an_erasure_each_during_an_outage_both_hold(world, shops, acme, run):
    a, b = shops
    with world.outage():
        run(b, "home", "shop", "acme", "--yes", code=1)
    with world.outage(acme.path):
        forget(run, a, "--note", "db", code=None)
    world.sync(b, a, b)
    world.sync(a.write("later.md", "Written afterwards.\n"), b)

    assert homes(run, a, b) == {"acme"} and a.files() == b.files()
    assert a.notes() == {"other.md", "later.md"} and is_well(run, a) and is_well(run, b)
    assert "swordfish" not in traces(a.host, b.host) + acme.everything()
    assert "other.md" not in world.readable()


def test_two_moves_at_once_end_on_one_remote_and_the_other_machine_asks(world, shops, acme, run):
    a, b = shops
    globex = Repository(world, "globex")
    for one in shops:
        run(one, "remote", "add", "globex", globex.url, "--for", "~/nothing", "--yes")
    with world.outage():
        run(a.write("a.md", "From a.\n"), "home", "shop", "acme", "--yes", code=1)
        world.skip(5)
        run(b.write("b.md", "From b.\n"), "home", "shop", "globex", "--yes", code=1)
    world.sync(a, b, a)
    assert homes(run, a) == {None} and a.host.attention("home")

    run(a, "home", "shop", "globex", "--yes")
    world.sync(a, b)
    assert homes(run, a, b) == {"globex"} and a.files() == b.files() and len(a.notes()) == 4
    assert "swordfish" not in world.readable() + acme.everything() and is_well(run, a)


def test_a_note_with_no_body_is_erased_under_both_its_names(world, shops, run):
    a, b = shops
    a.write("pw.md", "---\nname: pw\ndescription: the code is marlin\n---\n").host.sync()
    run(a, "mv", "pw", "codes")
    assert "codes.md (once pw.md)" in forget(run, a, "--note", "codes").out
    b.host.sync()
    assert "marlin" not in traces(a.host, b.host) + world.readable()


@pytest.mark.parametrize("project", ["everywhere", "shop"])
def test_a_note_that_changed_projects_is_erased_in_both(world, shops, run, project):
    a, b = shops
    run(a, "mv", "db", "--everywhere", "--yes")
    world.sync(a, b)
    assert "which is the same note" in run(a, "forget", project, "--note", "db", "--yes").out
    b.host.sync()
    assert "swordfish" not in traces(a.host, b.host) + world.readable()


def test_so_is_one_that_another_machine_moved_meanwhile(world, shops, run):
    a, b = shops
    with world.outage():
        run(b, "mv", "db", "--everywhere", "--yes")
    forget(run, a, "--note", "db")
    world.sync(b, a)
    assert "swordfish" not in traces(a.host, b.host) + world.readable()


@pytest.mark.parametrize("passes", [1, 2])
@pytest.mark.parametrize("answers", [None, ("no", "yes")])
def test_a_note_that_only_reads_alike_is_left_and_named(world, shops, run, save, passes, answers):
    a, b = shops
    staging = DB + "This one is for staging.\n"
    world.skip(5)
    a.write("db-staging.md", staging)
    if passes == 2:
        a.host.look()
    a.delete("db.md")
    world.sync(a, b)

    if answers:
        with answering(*answers):
            said = run(a, "forget", "shop", "--note", "db.md").out
    else:
        said = forget(run, a, "--note", "db.md").out
    b.host.sync()
    assert a.read("db-staging.md") == b.read("db-staging.md") == staging
    assert "db-staging.md reads like it, and was left alone" in said and is_well(run, b)

    (command,) = (line for line in said.splitlines() if line.startswith("  memsync forget"))
    run(a, *shlex.split(command)[1:], "--yes")
    assert "swordfish" not in traces(a.host) + world.readable()


@FORMS
def test_the_project_keeps_its_id_for_an_open_editor_and_for_scripts(world, shops, run, how):
    a, _ = shops
    branch = a.project().branch

    def editor(file):
        forget(run, a, *how)
        file.write_text("Edited meanwhile.\n")

    drafts.edit(Session(a.host.environment, directory=a.path), "other", editor)
    assert a.read("other.md") == "Edited meanwhile.\n" and a.project().branch == branch
    assert run(a.host, "ls", "--project", branch.id, "--json").json


def test_a_dry_run_whose_terminal_was_closed_leaves_no_copy_after_an_erasure(
    world, shops, tmp_path
):
    a, _ = shops
    temporary = tmp_path / "tmp"
    temporary.mkdir()
    a.host.environment["TMPDIR"] = str(temporary)
    hang = "import signal; signal.signal(signal.SIGHUP, signal.SIG_DFL); "  # also under nohup
    hang += "import time; from memsync.setup import preview; preview.fetch_only = None; "
    hang += "preview.Cycle = lambda *_, **__: time.sleep(600); "
    hang += "from memsync_cli.__main__ import main; main()"
    with subprocess.Popen(
        [MEMSYNC[0], "-c", hang, "init", "--dry-run"], env=a.host.environment
    ) as init:
        eventually(lambda: list(temporary.glob("*/registry.json")))
        init.send_signal(signal.SIGHUP)
    assert list(temporary.glob("*/store.git"))

    a.host.run("forget", "shop", "--note", "db", "--yes")
    assert os.listdir(temporary) == []


def test_an_erasure_reads_each_commit_once_and_no_other_projects_folder(world, shops, run, save):
    """What keeps it linear. ``benchmarks/erasing.py`` has the times."""
    a, _ = shops
    for name in ("blog", "wiki"):
        a.host.checkout(f"code/{name}").open().fill("a.md")
    for number in range(10):
        save(
            a.write(INDEX, a.read(INDEX) + index_of(f"{number}.md")), f"{number}.md", f"{number}\n"
        )
    a.host.sync()

    copying = mock.patch.object(
        erasure.Eraser, "_copy", autospec=True, side_effect=erasure.Eraser._copy
    )
    passing = mock.patch.object(Passes, "run", autospec=True, side_effect=Passes.run)
    with copying as copied, passing as passed:
        forget(run, a, "--note", "db")
    commits = [call.args[1].commit for call in copied.call_args_list]
    assert len(commits) == len(set(commits)) > 20
    assert {call.args[1].folder for call in passed.call_args_list} == {a.folder}


def test_a_remote_that_lacks_its_format_branch_is_accepted_with_local_files(world, shops, run):
    a, _ = shops
    a.host.configure(local_files=True)
    put(ignore(a), LOCAL, "The sandbox is on port 8001.\n").host.sync()
    git(world.remote, "update-ref", "-d", "refs/heads/memsync")
    new = world.host("new", remote=False)
    key = ["--key-file", a.host.paths.key] if world.key else []
    run(new, "init", world.url, *key, *QUIETLY)
    assert [project.name for project in new.projects()] == ["shop"]


@FORMS
def test_a_restored_backup_does_not_bring_it_back(world, shops, run, tmp_path, how):
    a, b = shops
    shutil.copytree(b.folder, tmp_path / "backup")
    if how == ["--keep-notes"]:
        run(a, "rm", "db")
    forget(run, a, *how)
    b.host.sync()

    shutil.rmtree(b.folder)
    shutil.copytree(tmp_path / "backup", b.folder)
    world.sync(b, a)
    assert a.notes() == {"other.md"} and "db.md" in b.host.attention("other_notes")[0].message
    assert not [word for word in ("swordfish", "db.md") if word in world.readable()]


def test_a_new_note_may_take_the_erased_name_and_even_its_text(world, shops, run):
    a, b = shops
    forget(run, a, "--note", "db")
    world.sync(a.write("db.md", DB).write(INDEX, index_of("other.md", "db.md")), b)
    assert b.read("db.md") == DB and b.read(INDEX) == index_of("other.md", "db.md")
    assert is_well(run, a) and is_well(run, b)


def test_no_hash_of_the_old_history_is_left_to_confirm_a_guess(world, shops, run, save):
    a, b = shops
    save(a, "other.md", "A mistake.\n")
    run(a, "restore", "--undo", run(a, "log", "other", "--json").json[0]["commit"])
    a.host.sync()
    added = git(
        a.host.paths.store, "log", "--format=%H", a.project().branch.ref, "--", "memory/db.md"
    )
    old = [added, *git(a.host.paths.store, "rev-list", f"{added}..{a.project().tip}").split()]

    forget(run, a, "--note", "db")
    b.host.sync()
    left = traces(a.host, b.host) + world.readable()
    assert not [commit for commit in old if commit[:7] in left]


@pytest.mark.parametrize("is_first", [True, False])
def test_two_cuts_at_once_bring_back_nothing_that_either_removed(world, shops, run, save, is_first):
    a, b = shops
    world.sync(a.write("list.md", "One is marlin.\nTwo is fine.\nThree is tuna.\n"), b)
    world.skip(60)
    save(a, "list.md", "Two is fine.\nThree is tuna.\n")
    save(b, "list.md", "One is marlin.\nTwo is fine.\n")
    with world.outage():
        for one in shops:
            assert "It stays on disk until" in forget(run, one, "--keep-notes", code=1).out
            assert len(run(one, "log", "list", "--json").json) == 1
    world.sync(*(shops if is_first else shops[::-1]))

    assert a.read("list.md") == b.read("list.md") == "Two is fine.\n"
    left = traces(a.host, b.host) + world.readable()
    assert "marlin" not in left and "tuna" not in left


@FORMS
def test_a_host_that_forbids_forced_pushes_gets_a_deletion_and_a_new_branch(world, shops, run, how):
    a, b = shops
    git(world.remote, "config", "receive.denyNonFastForwards", "true")
    run(a, "rm", "db")
    forget(run, a, *how)
    b.host.sync()
    assert "swordfish" not in traces(a.host, b.host) + world.readable() and is_well(run, b)


def test_a_host_that_forbids_both_is_named_and_the_project_goes_on_syncing(world, shops, run):
    a, b = shops
    for rule in ("denyNonFastForwards", "denyDeletes"):
        git(world.remote, "config", f"receive.{rule}", "true")
    assert "The remote still has it" in forget(run, a, "--note", "db", code=1).err
    b.write("later.md", "Written afterwards.\n")
    for one in (b, a, b):
        one.host.sync(may_fail=True)
        assert "The host still has what was erased" in " ".join(run(one, "status").out.split())
    assert a.files() == b.files() and a.notes() == {"other.md", "later.md"}
    assert "swordfish" not in traces(a.host, b.host)

    git(world.remote, "config", "receive.denyDeletes", "false")
    world.sync(b, a)
    assert "swordfish" not in world.readable() and is_well(run, a) and is_well(run, b)


def test_a_project_that_is_kept_here_loses_the_note_on_its_remote_and_nothing_else(
    world, shops, run
):
    a, b = shops
    run(a, "home", "shop", "here")
    b.write("theirs.md", "From the other machine.\n").host.sync()
    forget(run, a.write("private.md", "Not for the remote.\n"), "--note", "db")
    there = world.readable()
    assert "swordfish" not in there and "not for the remote" not in there
    assert "from the other machine" in there


def test_the_branch_of_a_linked_project_loses_the_note_too(world, shops, run):
    a, b = shops
    blog = a.host.checkout("code/blog").open().write("keys.md", "The door code is marlin.\n")
    a.host.sync()
    run(a, "link", "shop", blog.path, "--yes")
    world.sync(a, b)
    forget(run, b, "--note", "keys")
    a.host.sync()
    left = traces(a.host, b.host) + world.readable()
    assert "marlin" not in left and "keys.md" not in left


def test_an_edit_goes_with_a_renamed_note_and_not_into_one_that_took_its_name(
    world, shops, run, save
):
    a, b = shops
    world.skip(60)
    save(b, "db.md", DB + "The replica's is marlin.\n")
    run(a, "mv", "db", "database")
    save(a, "db.md", "Ask the platform team.\n")
    world.sync(a, b)
    assert a.read("db.md") == "Ask the platform team.\n" and "marlin" in a.read("database.md")

    forget(run, a, "--note", "database")
    assert a.read("db.md") == "Ask the platform team.\n" and "marlin" not in traces(a.host)


def test_an_erasure_leaves_the_undo_of_a_mass_deletion(world, shops, run):
    a, _ = shops
    names = [f"{number}.md" for number in range(6)]
    a.fill("other.md", *names).host.sync()
    a.delete("db.md", *names)
    a.host.sync()
    forget(run, a, "--note", "db")
    run(a, *shlex.split(a.host.attention("mass_deletion")[0].fix)[1:], "--yes")
    assert a.notes() == {"other.md", *names} and "db.md" not in world.readable()


@pytest.fixture
def blogs(world, shops):
    a, b = shops
    one = a.host.checkout("code/blog", "git@example.com:me/blog.git").open()
    other = b.host.checkout("src/blog", "git@example.com:me/blog.git", clone=one).open()
    one.write("style.md", "Write plainly.\n").write("db.md", "The blog uses Berkeley DB.\n")
    one.write(INDEX, index_of("style.md", "db.md"))
    world.sync(one, other)
    return one, other


@pytest.mark.parametrize("offline", ["link", "forget"])
@pytest.mark.parametrize("forgotten", [min, max])
def test_forgetting_a_project_spares_one_that_was_linked_to_it_meanwhile(
    world, shops, blogs, run, offline, forgotten
):
    """Which of the two has the smaller id decides whose branch the link has made the main one."""
    gone = forgotten(shops, blogs, key=lambda pair: pair[0].project().branch.id)
    kept = blogs if gone is shops else shops
    erased, own = ("swordfish", "Berkeley") if gone is shops else ("berkeley", "swordfish")
    name, notes = gone[0].path.name, kept[0].notes()

    with world.outage() if offline == "link" else contextlib.nullcontext():
        run(kept[1], "link", kept[1].path.name, gone[1].path, "--yes", code=None)
        kept[1].write("later.md", "Written after the link.\n").host.sync(may_fail=True)
    with world.outage() if offline == "forget" else contextlib.nullcontext():
        run(gone[0], "forget", name, "--yes", code=None)
    world.sync(*kept, kept[0])

    assert kept[0].files() == kept[1].files() == gone[1].files()
    assert kept[0].notes() == notes | {"later.md"} and own in kept[0].read("db.md")
    assert erased not in traces(kept[0].host, kept[1].host) + world.readable()


@pytest.mark.parametrize("landed", [min, max])
def test_half_a_push_ends_a_linked_project_whole_so_that_later_notes_are_kept(world, run, landed):
    """Each of the linked projects has its own log, and a push can be cut off between the two."""
    a, b = world.pair("db.md")
    blog = a.host.checkout("code/blog", "git@example.com:me/blog.git").open().fill("style.md")
    run(a, "link", "shop", blog.path, "--yes")
    world.sync(a, b)
    with world.outage():
        run(a, "forget", "shop", "--yes", code=None)
    store = a.host.paths.store
    ends = git(store, "for-each-ref", "--format=%(refname)", "refs/heads/entries").split()
    assert len(ends) == 2
    git(store, "push", "-q", str(world.remote), landed(ends))

    b.host.sync()
    assert not b.files() and not b.host.projects()
    b.write("later.md", "Written once the folder was empty.\n")
    world.sync(a, b)

    assert a.notes() == b.notes() == {"later.md"}


@pytest.mark.parametrize("first", ["erasure", "namesake"])
def test_a_namesake_that_the_erasing_machine_never_saw_stays_and_is_named(world, shops, run, first):
    a, b = shops
    a.write("todo.md", "Change the door code, marlin.\n").host.sync()
    b.write("todo.md", "Water the plants.\n").write(INDEX, b.read(INDEX) + index_of("todo.md"))

    with world.outage() if first == "namesake" else contextlib.nullcontext():
        run(a, "forget", "shop", "--note", "todo", "--yes", code=None)
    world.sync(b, a, b)

    assert a.files() == b.files() and a.read("todo.md") == "Water the plants.\n"
    assert "todo.md" in a.read(INDEX) and "todo.md" in run(a, "status").out
    assert "marlin" not in traces(a.host, b.host) + world.readable()


def test_a_deleted_note_goes_with_the_one_that_took_its_name_and_was_renamed(world, shops, run):
    a, b = shops
    run(a, "rm", "db")
    a.write("db.md", "The credentials are in the vault now.\n").host.sync()
    run(a, "mv", "db", "database")
    a.write("db.md", "A third note, about indexes.\n").host.sync()

    forget(run, a, "--note", "database")
    b.host.sync()

    assert "swordfish" not in traces(a.host, b.host) + world.readable()
    assert b.read("db.md") == "A third note, about indexes.\n"


def test_a_remote_that_this_machine_lacks_is_not_said_to_be_erased(world, shops, acme, run):
    a, b = shops
    run(b, "remote", "remove", "acme", "--yes")
    run(a, "home", "shop", "acme", "--yes")

    said = forget(run, b, "--note", "db", code=1)
    assert "still on acme" in said.err and "Erased on the remote" not in said.out

    run(a, "remote", "remove", "acme", "--yes")
    assert "still on acme" in forget(run, a, code=1).err


@pytest.mark.parametrize("first", ["cut", "edit"])
def test_a_note_that_an_offline_edit_brings_back_across_a_cut_is_named(world, shops, run, first):
    a, b = shops
    b.write("db.md", f"{DB}It is backed up at night.\n")
    with world.outage() if first == "edit" else contextlib.nullcontext():
        run(a, "rm", "db", code=None)
        forget(run, a, "--keep-notes", code=None)
    world.sync(b, a, b)

    assert "at night" in a.read("db.md")
    assert all("forget shop --note db.md" in run(one, "status").out for one in shops)


def test_so_is_one_that_an_offline_rename_brings_back(world, shops, run):
    a, b = shops
    with world.outage():
        run(b, "mv", "db", "port", code=None)
    run(a, "rm", "db")
    forget(run, a, "--keep-notes")
    world.sync(b, a, b)
    assert all("forget shop --note port.md" in run(one, "status").out for one in shops)


@pytest.mark.parametrize("late_name", ["port", "database"])
def test_one_that_was_only_renamed_before_the_cut_is_not_offered_for_erasing(
    world, shops, run, late_name
):
    a, b = shops
    with world.outage():
        run(b, "mv", "db", late_name, code=None)
        run(a, "mv", "db", "database", code=None)
        forget(run, a, "--keep-notes", code=None)
    world.sync(b, a, b)
    world.sync(a, b)

    assert len(a.notes() & {"port.md", "database.md"}) == 1
    assert not a.host.attention("returned") and not b.host.attention("returned")


def test_a_line_that_was_cut_stays_gone_on_a_machine_that_was_killed_as_it_joined(world, run):
    origin, removed = "git@example.com:me/shop.git", "Its motto is marmalade.\n"
    a = world.host("laptop").checkout("shop", origin).open().write("db.md", DB + removed)
    b = world.host("workstation").checkout("shop", origin).open().fill("own.md")
    a.host.sync()
    b.host.look()
    write_marker = Passes._write_marker

    def killed_once_the_note_is_there(*arguments):
        return write_marker(*arguments) if "db.md" not in b.notes() else sys.exit()

    killed = mock.patch.object(Passes, "_write_marker", killed_once_the_note_is_there)
    with killed, pytest.raises(SystemExit):
        b.host.sync()
    a.write("db.md", DB)
    forget(run, a, "--keep-notes")
    b.write("db.md", f"{DB}{removed}It has two replicas.\n")
    world.sync(b, a, b)

    assert a.read("db.md") == b.read("db.md") == f"{DB}It has two replicas.\n"
    assert "marmalade" not in traces(a.host, b.host) + world.readable()


def test_what_a_killed_fetch_left_is_erased_on_a_machine_that_never_had_the_project(world, run):
    a, _ = world.pair("other.md")
    late = world.host("late").configure(remote=str(world.remote))
    run(late, "sync")
    api = a.host.checkout("api").write("db.md", DB)
    world.sync(api)
    git(late.paths.store, "fetch", "-q", world.remote, "refs/heads/projects/*:refs/killed/*")
    for ref in git(late.paths.store, "for-each-ref", "--format=%(refname)", "refs/killed").split():
        git(late.paths.store, "update-ref", "-d", ref)
    assert "swordfish" in traces(late)

    run(api, "forget", "api", "--note", "db", "--yes")
    run(late, "sync")
    assert "swordfish" not in traces(late)


def test_a_stale_copy_that_was_fetched_and_never_taken_in_is_erased(world, run):
    a, b = world.pair("other.md")
    world.sync(a.write("db.md", DB), b)
    backup = shutil.copytree(world.remote, world.directory / "backup.git")
    forget(run, a, "--note", "db")
    run(b, "sync")
    assert "swordfish" not in traces(b.host)

    # As if the host had gone back to its backup for a while, and that fetch had been killed.
    projects = "+refs/heads/projects/*:refs/remotes/origin/projects/*"
    git(b.host.paths.store, "fetch", "-q", backup, projects)
    assert "swordfish" in traces(b.host)
    run(b, "sync")
    assert "swordfish" not in traces(b.host)


def test_what_a_push_that_lost_a_race_left_in_a_path_remote_is_erased_too(world):
    shop, _ = world.pair("keep.md")
    shop.write("door.md", "The code is swordfish.\n").host.look()
    git(shop.host.paths.store, "push", "-q", world.remote, f"{shop.project().tip}:refs/lost/race")
    git(world.remote, "update-ref", "-d", "refs/lost/race")
    for file in world.remote.glob("objects/??/*"):
        os.utime(file, (time.time() - 60,) * 2)
    with world.outage():
        shop.host.run("forget", "shop", "--note", "door", "--yes", check=False)
    assert "swordfish" in world.readable()
    shop.host.sync()
    assert "swordfish" not in world.readable()


@pytest.mark.parametrize("options", [["--note", "door"], ["--keep-notes"], []])
def test_what_has_not_been_pushed_is_not_pushed_on_the_way(world, options):
    shop = world.host("laptop").checkout("code/shop").fill("a.md")
    shop.host.sync()
    (hook := world.remote / "hooks" / "pre-receive").parent.mkdir(exist_ok=True)
    hook.write_text(
        "#!/bin/sh\nwhile read old new ref; do git log -p $new --; done >> offered\nexit 0\n"
    )
    hook.chmod(0o755)
    shop.write("door.md", "The code is walrus.\n").host.look()
    if options == ["--keep-notes"]:
        shop.write("door.md", "The code is in the safe.\n")
    shop.host.run("forget", "shop", *options, "--yes")
    offered = (world.remote / "offered").read_text()
    assert offered and "walrus" not in offered


@pytest.mark.parametrize("how", [["--note", "db"], []], ids=["note", "project"])
@pytest.mark.parametrize("is_here", [True, False])
def test_a_note_that_cannot_be_read_meanwhile_does_not_come_back(world, shops, run, how, is_here):
    a, b = shops
    broken = a if is_here else b
    note = broken.folder / "db.md"
    os.truncate(note, MAX_BYTES + 1)  # root could read it whatever its mode
    broken.host.sync()
    assert ("delete them yourself" in forget(run, a, *how).out) == is_here
    world.sync(a, b)
    broken.write("db.md", DB)
    world.sync(broken.write("new.md", "New.\n"), a, b)
    assert "swordfish" not in world.readable() and a.read("new.md") == b.read("new.md") == "New.\n"
    said = run(broken, "status").out
    assert "db.md" in said and not said.startswith("✓")

    broken.delete("db.md")
    broken.host.sync()
    world.sync(broken.write("db.md", "Another database.\n"), a, b)
    assert a.read("db.md") == b.read("db.md") == "Another database.\n"


@pytest.mark.ci
@pytest.mark.parametrize("how", [["--keep-notes"], []], ids=["past", "project"])
@pytest.mark.parametrize("rest", [None, "The database is on port 5433.\n"])
def test_nor_does_text_that_was_deleted_while_it_could_not_be_read(world, shops, run, how, rest):
    a, b = shops
    os.truncate(b.folder / "db.md", MAX_BYTES + 1)
    a.write("db.md", rest) if rest else a.delete("db.md")
    world.sync(a, b)
    forget(run, a, *how)
    world.sync(a, b)
    world.sync(b.write("db.md", DB), a)
    assert "swordfish" not in world.readable()
    assert a.read("db.md") == (rest if how else None)


@pytest.mark.ci
@pytest.mark.parametrize("directory", ["", "topic"], ids=["folder", "subdirectory"])
def test_nor_does_what_was_in_a_directory_that_could_not_be_listed(world, shops, run, directory):
    a, b = shops
    name, scandir = "topic/new.md" if directory else "db.md", os.scandir
    b.write(name, DB)

    def refuse(path):  # root could list it whatever its mode
        if os.path.normpath(str(path)) == str(b.folder / directory):
            raise PermissionError(errno.EACCES, "Permission denied")
        return scandir(path)

    with mock.patch("os.scandir", refuse):
        forget(run, a)
        b.host.sync(may_fail=True)
    world.sync(b.write(name, f"{DB}More.\n").write("later.md", "Later.\n"), a)
    assert "swordfish" not in world.readable() and a.notes() == {"later.md"}
    assert name in run(b, "status").out


@pytest.mark.ci
@pytest.mark.parametrize("how", [["--note", LOCAL], []], ids=["note", "project"])
def test_nor_does_a_local_file_that_cannot_be_read(world, shops, run, how):
    a, b = shops
    for one in shops:
        one.host.configure(local_files=True)
        ignore(one)
    put(a, LOCAL, DB.replace("swordfish", "marlin"))
    world.sync(a, b)
    text = (file := b.path / LOCAL).read_text()
    os.truncate(file, MAX_BYTES + 1)
    forget(run, a, *how)
    world.sync(a, b)
    world.sync(b.write("new.md", "New.\n"), a, b)
    file.write_text(text)
    world.sync(b, a, b)
    assert "marlin" not in world.readable() and not (a.path / LOCAL).exists()
