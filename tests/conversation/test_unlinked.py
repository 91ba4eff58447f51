"""After ``unlink``, the history of a project still holds what the other checkout wrote."""

import pytest

from memsync.conversation import tools
from memsync.conversation.checkout import identify
from memsync.errors import MemsyncError
from support.world import INDEX

pytestmark = pytest.mark.ci

NAMES = ("deploys", "invoices", "shared", INDEX, "payroll", "payrol", "wages", "loans")


def told(checkout):
    """Every answer that the model's tools can give."""
    host, answers = checkout.host, []
    paths, scope = host.paths, identify(host.machine(), checkout.path, {})
    commits = [line.split()[1] for line in checkout.history().split("\n") if line[:7] == "commit "]

    def ask(tool, *arguments, **options):
        try:
            answers.append(tool(paths, scope, *arguments, **options))
        except MemsyncError as error:
            answers.append(error.message)

    for word in ("walrus", "heron", "md"):
        ask(tools.search, word, history=True)
    for name in NAMES:
        ask(tools.note_log, name, 100)
        for when in ("", *commits):
            ask(tools.note_at, name, when, host.clock())
    return "\n".join(answers)


def write(checkout, name, text):
    checkout.host.world.skip(600)
    checkout.write(name, text).host.look()


def delete(checkout, name):
    checkout.delete(name)
    checkout.host.look()


@pytest.fixture
def bank(shop):
    """Linked by mistake. All that it writes names a walrus."""
    bank = shop.host.checkout("code/bank", "git@example.com:acme/bank.git").open()
    write(bank, "payroll.md", "The walrus is paid on Fridays.\n")
    shop.host.link(shop, bank)
    shop.host.look()
    return bank


def unlink(checkout):
    checkout.host.run("unlink", checkout.path, "--yes")
    checkout.host.look()


@pytest.mark.parametrize("deleter", ["shop", "bank"])
def test_a_note_that_was_deleted_before_is_not_found(request, shop, bank, deleter):
    delete(request.getfixturevalue(deleter), "payroll.md")
    assert "walrus" in told(shop)
    unlink(bank)
    assert "walrus" not in told(shop)
    assert "payroll.md" not in told(shop)
    done = shop.host.run("search", "walrus", "--history", "--json", cwd=shop.path, check=False)
    assert b"payroll" not in done.stdout
    assert "walrus" in shop.host.run("log", cwd=shop.path).text


def test_each_side_is_told_only_of_its_own(shop, bank):
    write(shop, "invoices.md", "The heron rounds up.\n")
    write(shop, "invoices.md", "Nobody rounds.\n")
    write(bank, "loans.md", "The walrus lends.\n")
    write(shop, "loans.md", "The walrus lends.\nAt interest.\n")
    write(bank, INDEX, bank.read(INDEX) + "- [Loans](loans.md) — what the walrus lends\n")
    (bank.folder / "payroll.md").rename(bank.folder / "wages.md")
    bank.host.look()
    delete(shop, "wages.md")
    write(bank, "shared.md", "A walrus had this name first.\n")
    delete(bank, "shared.md")
    write(shop, "shared.md", "A heron has it now.\n")
    unlink(bank)

    answers = told(shop)
    assert "walrus" not in answers
    for own in ("The heron rounds up", "A heron has it now", "- [Deploys](deploys.md)"):
        assert own in answers
    assert "heron" not in told(bank)

    write(shop, INDEX, "# A heron's index\n")
    write(shop, INDEX, "# Shop\n")
    assert "walrus" not in told(shop)
    assert "A heron's index" in told(shop)


def test_another_machine_hides_the_same(world, shop, bank):
    copy = world.host("workstation").checkout("shop", "git@example.com:me/shop.git", clone=shop)
    delete(bank, "payroll.md")
    world.sync(shop, copy.open())
    assert "walrus" in told(copy)
    unlink(bank)
    world.sync(shop, copy)
    assert "walrus" not in told(copy)


def test_linking_again_brings_the_past_back_until_the_next_unlink(shop, bank):
    delete(bank, "payroll.md")
    unlink(bank)
    assert "walrus" not in told(shop)
    shop.host.link(shop, bank)
    shop.host.look()
    assert "> payroll.md (" in told(shop)
    unlink(shop)
    assert "walrus" in told(bank)
    assert "Thursday" not in told(bank)
