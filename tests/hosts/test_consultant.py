"""A consultant's year with a remote for each customer, against a real git host."""

import shlex

import pytest

from support.fixing import needs
from support.gitea import Hosted
from support.remotes import API, QUIETLY, SHOP, homes
from support.world import git

pytestmark = pytest.mark.ci


def objects(repository):
    return git("/", f"--git-dir={repository}", "cat-file", "--batch-all-objects", "--batch")


def history(hosted):
    """What a clone would get. A host keeps erased commits until it collects garbage."""
    return git("/", f"--git-dir={hosted.path}", "log", "-p", "--text", "--all")


@pytest.fixture
def machine(world, hosted):
    def make(name):
        host = world.host(name)
        host.paths.settings.write_text(f"machine: {name}\n")
        host.environment["GIT_SSL_CAINFO"] = str(hosted.server.certificate)
        return host

    return make


def test_from_the_first_day_to_the_end_of_the_contract(world, person, hosted, machine, tmp_path):
    own, acme = hosted, Hosted(hosted.server, tmp_path / "acme")
    init = ("init", own.url("ssh"), "--ssh-command", own.ssh_command, *QUIETLY)
    add = ("remote", "add", "acme", acme.url("ssh"), "--for", "git.acme.example", "--yes")
    add += ("--ssh-command", acme.ssh_command)

    # Acme's first note goes to the consultant's own remote, which is the only one.
    laptop = machine("laptop")
    laptop.checkout("code/shop", SHOP).open().write("stock.md", "My shop sells tea.\n")
    api = laptop.checkout("work/api", API).open().write("deploy.md", "Acme deploys on Friday.\n")
    for_the_next = shlex.split(person.run(laptop, *init).splitlines()[-1])[1:]
    assert "Acme deploys" in history(own)

    assert "moves from default" in person.run(laptop, *add, "--encrypt")
    assert homes(person, laptop) == {"api": "acme", "shop": "default"}
    assert "Acme deploys" not in history(own) + objects(acme.path)

    # The customer's laptop gets Acme's notes, and nothing else comes or goes.
    theirs = machine("acme-laptop")
    copy = theirs.checkout("api", API).open()
    theirs.checkout("blog", "git@example.com:me/blog.git").open().write("a.md", "Lunch break.\n")
    (key := tmp_path / "acme.key").write_text(person.run(laptop, "key", "export", "acme"))
    person.run(theirs, "init", *QUIETLY)
    person.run(theirs, *add, "--key-file", key)
    assert copy.files() == api.files() and "sells tea" not in objects(theirs.paths.store)
    copy.write("keys.md", "Acme rotates keys in May.\n")
    for host in (theirs, laptop):
        person.run(host, "sync")
        assert person.run(host, "status", "--check").startswith("✓")
    assert "keys.md" in api.notes() and "Lunch" not in objects(laptop.paths.store)

    # A machine without Acme's remote keeps what it learns there.
    workstation = machine("workstation")
    late = workstation.checkout("src/api", API).open().write("late.md", "Acme is moving.\n")
    person.run(workstation, *for_the_next, *QUIETLY)
    (need,) = needs(workstation)
    assert need["fix"].startswith("memsync remote add acme URL")
    person.run(workstation, *add, "--key-file", key)
    person.run(laptop, "sync")
    assert api.files() == late.files() and needs(workstation) == []

    # The laptop is handed back.
    assert "the history of blog" in person.run(theirs, "uninstall", "--purge", "--yes")
    assert not theirs.paths.data.exists() and "keys.md" in copy.notes()
    person.run(laptop, "sync")
    retired = {one["name"]: one["retired"] for one in person.json(laptop, "machines")}
    assert retired == {"laptop": False, "workstation": False, "acme-laptop": True}

    person.run(laptop, "forget", "api", "--yes")
    person.run(workstation, "sync")
    for checkout in (api, late):
        person.run(checkout.host, "remote", "remove", "acme", "--yes")
        assert not checkout.notes() and "Acme " not in objects(checkout.host.paths.store)
        checkout.write("after.md", "Acme called again.\n")
        person.run(checkout.host, "sync")
    assert "sells tea" in history(own) and "Acme " not in history(own)
    for words in ("rotates keys", "is moving", "called again", "Lunch"):
        assert words not in objects(own.path)
