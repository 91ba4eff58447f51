"""Against a real git host. Each trouble shows at once, in the host's words, until it is over."""

import pytest

from memsync.remote import keys
from support.world import git, traces

pytestmark = pytest.mark.ci


@pytest.fixture
def machine(world, hosted, kind):
    world.url, world.ssh_command = hosted.url(kind.split("-")[0]), hosted.ssh_command
    world.key = keys.generate() if "encrypted" in kind else None

    def make(name):
        host = world.host(name)
        host.environment["GIT_SSL_CAINFO"] = str(hosted.server.certificate)
        return host.checkout("code/shop", "git@example.com:me/shop.git").open()

    return make


@pytest.fixture
def shop(machine, person):
    checkout = machine("laptop").fill("a.md")
    person.run(checkout.host, "sync")
    return checkout


def over(*kinds):
    return pytest.mark.parametrize("kind", kinds)


@over("ssh", "https-encrypted")
def test_notes_travel_and_a_forgotten_project_leaves_the_host(person, hosted, machine, shop, kind):
    def history():
        return git("/", f"--git-dir={hosted.path}", "log", "-p", "--text", "--all")

    copy = machine("workstation")
    person.run(copy.host, "sync")
    assert copy.files() == shop.files()
    assert ("All about a.md" in history()) == ("encrypted" not in kind)
    before = git("/", f"--git-dir={hosted.path}", "rev-list", "--exclude=memsync*", "--branches")
    person.run(shop.host, "forget", "shop", "--yes")
    person.run(copy.host, "sync")
    assert not [commit for commit in before.split() if f"commit {commit}" in history()]
    assert "All about a.md" not in history() and not copy.notes()
    assert person.run(shop.host, "status", "--check").startswith("✓")


@over("ssh-encrypted")
def test_a_key_that_may_only_read_fails_doctor_before_any_push(person, hosted, shop):
    hosted.set_key(read_only=True)
    assert person.verdict(shop.host)["state"] == "failed"
    assert person.sees_trouble(shop.write("b.md", "New.\n").host, "not authorized to write") is None
    hosted.set_key(read_only=False)
    person.run(shop.host, "sync")
    person.sees_all_well(shop.host)


@over("https")
def test_an_archived_repository_needs_a_person(person, hosted, shop):
    hosted.call("PATCH", archived=True)
    assert person.sees_trouble(shop.write("b.md", "New.\n").host, "is archived") is None
    hosted.call("PATCH", archived=False)
    person.run(shop.host, "sync")
    person.sees_all_well(shop.host)


@over("https-encrypted")
def test_a_deleted_repository_needs_a_person_and_is_filled_again(person, hosted, shop):
    hosted.call("DELETE")
    assert person.sees_trouble(shop.host, "not found") is None
    hosted.create()
    person.run(shop.host, "sync")
    person.sees_all_well(shop.host)
    assert git("/", f"--git-dir={hosted.path}", "for-each-ref")


@over("https")
def test_a_protected_branch_needs_a_person(person, hosted, shop):
    rule = hosted.call("POST", "/branch_protections", rule_name="**")["rule_name"]
    assert person.sees_trouble(shop.write("b.md", "New.\n").host, "protected branch") is None
    hosted.call("DELETE", f"/branch_protections/{rule}")
    person.run(shop.host, "sync")
    person.sees_all_well(shop.host)


@over("https")
def test_a_certificate_that_is_not_trusted_needs_a_person(person, machine):
    host = machine("laptop").host
    trusted = host.environment.pop("GIT_SSL_CAINFO")
    assert person.sees_trouble(host, "certificate") is None
    host.environment["GIT_SSL_CAINFO"] = trusted
    person.run(host, "sync")
    person.sees_all_well(host)


def on_the_host(hosted):
    return git("/", f"--git-dir={hosted.path}", "log", "-p", "--text", "--all")


@over("ssh")
def test_an_erasure_works_where_forced_pushes_are_forbidden(person, hosted, machine, shop):
    git("/", f"--git-dir={hosted.path}", "config", "receive.denyNonFastForwards", "true")
    copy = machine("workstation")
    for one in (shop.write("db.md", "The nickname is swordfish.\n"), copy):
        person.run(one.host, "sync")

    person.run(shop.host, "forget", "shop", "--note", "db", "--yes")
    person.run(copy.host, "sync")
    assert "swordfish" not in on_the_host(hosted) + traces(shop.host, copy.host)
    assert "All about a.md" in on_the_host(hosted) and copy.notes() == {"a.md"}
    person.sees_all_well(shop.host)


@over("https", "https-encrypted")
def test_a_branch_that_may_only_grow_keeps_erased_text_and_status_says_so(
    person, hosted, machine, shop
):
    rule = hosted.call("POST", "/branch_protections", rule_name="**", enable_push=True)["rule_name"]
    copy = machine("workstation")
    for one in (shop.write("db.md", "The nickname is swordfish.\n"), copy):
        person.run(one.host, "sync")

    person.run(shop.host, "forget", "shop", "--note", "db", "--yes", code=1)
    for one in (copy.write("b.md", "New.\n"), shop):
        assert person.sees_trouble(one.host, "The host still has what was erased") is None
    assert shop.notes() == copy.notes() == {"a.md", "b.md"}
    assert "swordfish" not in traces(shop.host, copy.host)

    hosted.call("DELETE", f"/branch_protections/{rule}")
    person.run(shop.host, "sync")
    person.sees_all_well(shop.host)
    assert "swordfish" not in on_the_host(hosted)
