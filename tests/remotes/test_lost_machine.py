"""After a laptop is lost, its key opens nothing new."""

import shlex
import shutil

import pytest

from memsync.remote import keys
from memsync.remote.encrypted import EncryptedRemote
from memsync.setup import keyfile
from support.remotes import QUIETLY, Repository, add_acme
from support.world import eventually, git

pytestmark = pytest.mark.ci


@pytest.fixture
def pair(world):
    world.key = keys.generate()
    return world.pair("a.md")


def key_file(person, host, *remote):
    file = host.world.directory / "key.txt"
    file.write_text(person.run(host, "key", "export", *remote))
    return file


def test_after_a_rotation_the_other_machine_stops_and_loses_nothing(world, person, pair):
    one, other = pair
    other.write("pushed.md", "Only the remote has it so far.\n").host.sync()
    other.write("b.md", "Not pushed yet.\n")
    ciphertext = git(world.remote, "rev-parse", "memsync-encrypted")

    said = person.run(one.host, "key", "rotate", "--yes")

    assert "workstation" in said and one.read("pushed.md")
    assert ciphertext not in world.everything_pushed()
    tips = git(world.remote, "for-each-ref")
    assert other.host.sync(may_fail=True).error.kind == "key"
    assert "--key-file" in person.run(other.host, "status", "--check", code=1)
    assert git(world.remote, "for-each-ref") == tips

    person.run(other.host, "init", "--key-file", key_file(person, one.host), *QUIETLY)
    one.host.sync()
    assert one.files() == other.files() and one.read("b.md")
    assert keys.parse(person.run(one.host, "key", "export")) != world.key


def test_running_services_take_up_the_new_key(world, person, pair):
    one, other = pair
    one.host.start()
    other.host.start()
    one.host.run("key", "rotate", "--yes")
    other.host.run("init", "--key-file", key_file(person, one.host), *QUIETLY)

    one.write("b.md", "Under the new key.\n")

    eventually(lambda: other.read("b.md"), 60)


@pytest.mark.parametrize(
    ("where", "name"), [(EncryptedRemote, "change_key"), (keyfile, "save_key")]
)
def test_an_interrupted_rotation_is_finished_by_the_next(
    world, person, pair, monkeypatch, where, name
):
    one, other = pair
    with monkeypatch.context() as patch:
        patch.setattr(where, name, lambda *_: (_ for _ in ()).throw(KeyboardInterrupt))
        person.run(one.host, "key", "rotate", "--yes", code=None)
    one.write("b.md", "Written in between.\n")

    fix = one.host.sync(may_fail=True).error.fix
    assert fix == "memsync key rotate"
    person.run(one.host, *shlex.split(fix)[1:], "--yes")

    assert other.host.sync(may_fail=True).error.kind == "key"
    person.run(other.host, "init", "--key-file", key_file(person, one.host), *QUIETLY)
    assert other.read("b.md") and other.read("a.md")


def test_a_remote_that_is_put_back_gets_nothing_under_the_old_key(world, person, pair):
    one, other = pair
    shutil.copytree(world.remote, backup := world.directory / "backup.git")
    person.run(one.host, "key", "rotate", "--yes")
    other.host.sync(may_fail=True)
    shutil.rmtree(world.remote)
    backup.rename(world.remote)
    tips = git(world.remote, "for-each-ref")

    assert other.write("b.md", "Later.\n").host.sync(may_fail=True).error.kind == "key"
    assert "memsync key rotate" in one.host.sync(may_fail=True).error.message
    assert git(world.remote, "for-each-ref") == tips

    person.run(one.host, "key", "rotate", "--yes")
    person.run(other.host, "init", "--key-file", key_file(person, one.host), *QUIETLY)
    one.host.sync()
    assert one.read("b.md")


def test_a_host_that_forbids_rewriting_keeps_the_old_key_in_use(world, person, pair):
    one, other = pair
    for setting in ("denyNonFastForwards", "denyDeletes"):
        git(world.remote, "config", f"receive.{setting}", "true")

    assert "old key is still in use" in person.run(one.host, "key", "rotate", "--yes", code=1)

    world.sync(one.write("b.md", "Still the old key.\n"), other)
    assert other.read("b.md")


def test_only_the_named_remotes_key_changes(world, person, pair, acme):
    laptop = pair[0].host
    add_acme(person, laptop, acme, "--encrypt")
    before = person.run(laptop, "key", "export", "acme")

    assert "remote add acme" in person.run(laptop, "key", "rotate", "acme", "--yes")

    assert person.run(laptop, "key", "export", "acme") != before
    assert keys.parse(person.run(laptop, "key", "export")) == world.key
    laptop.sync()


def test_a_plain_remote_has_no_key_to_rotate(person, laptop):
    assert "--encrypt" in person.run(laptop, "key", "rotate", "--yes", code=1)
    assert "no remote called" in person.run(laptop, "key", "rotate", "acme", "--yes", code=1)


@pytest.mark.parametrize("options", [(), ("--encrypt",)])
def test_a_new_encrypted_remote_gets_a_new_key(world, person, pair, options):
    one, lost = pair
    new = Repository(world, "new")

    assert "Made a key" in person.run(one.host, "init", new.url, *options, *QUIETLY)

    assert lost.host.sync(may_fail=True).error.kind == "left"
    assert "another key" in person.run(lost.host, "init", new.url, *QUIETLY, code=1)


def test_another_address_of_the_same_repository_keeps_the_key(world, person, pair):
    person.run(pair[0].host, "init", f"file://{world.remote}", *QUIETLY)
    assert keys.parse(person.run(pair[0].host, "key", "export")) == world.key


def test_retiring_a_machine_says_what_is_left_to_do(person, pair):
    said = person.run(pair[0].host, "machines", "--retire", "workstation", "--yes")
    assert "Revoke" in said and "memsync key rotate" in said
