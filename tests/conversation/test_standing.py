"""What a recalled passage says of how far to trust it."""

import re
import time

import pytest

from support.world import git

DAY = 86_400
LEDGER = "The ledger is reconciled against Stripe payouts, which takes about an hour.\n"


def about(text):
    label = text.split("\n")[1].partition("(")[2].partition("): ")[0]
    return re.sub(r", from \w+", "", label)


@pytest.mark.parametrize("has_started", [True, False])
def test_the_age_is_that_of_the_sentence(talk, shop, has_started):
    shop.write("money.md", LEDGER, mtime=time.time() - 15.5 * DAY).host.look()
    shop.write(
        "money.md", f"{LEDGER[:20]}{LEDGER[20:].replace(' ', chr(10), 1)}Refunds need a ticket.\n"
    )
    shop.host.look()
    for prompt, age in (
        ("reconcile the ledger", "15 days old"),
        ("refund ticket", "written today"),
    ):
        conversation = talk(shop)
        if has_started:
            conversation.start()
        assert about(conversation.say(prompt)) == age


@pytest.mark.ci
def test_a_merge_renews_no_age_and_only_the_disputed_passage_is_marked(world, talk):
    a, b = world.pair("other.md")
    text = f"{LEDGER}\nDeploys to production go out on DAY, after the smoke test has passed.\n"
    a.write("n.md", text.replace("DAY", "Sunday"), mtime=time.time() - 30.5 * DAY)
    world.sync(a, b)
    a.write("n.md", text.replace("DAY", "Monday"), mtime=time.time() - 16.5 * DAY)
    b.write("n.md", text.replace("DAY", "Friday"), mtime=time.time() - 15.5 * DAY)
    world.sync(a, b, a)
    assert about(talk(a).say("deploy to production")).startswith("15 days old; disputed")
    assert about(talk(a).say("reconcile the ledger")) == "30 days old"


@pytest.mark.ci
@pytest.mark.parametrize(
    "note", ["This week we have a code freeze.", "Tento týden máme code freeze."]
)
@pytest.mark.parametrize(("days", "has_lapsed"), [(70, True), (2, False)])
def test_a_wording_whose_time_has_passed_is_marked(talk, shop, note, days, has_lapsed):
    shop.write("freeze.md", note, mtime=time.time() - (days + 0.5) * DAY).host.look()
    said = about(talk(shop).say("is there a code freeze?"))
    assert said.startswith(f"{days} days old") and ("lapsed" in said) == has_lapsed


def test_a_path_that_is_gone_is_marked_with_its_new_name(talk, shop):
    (shop.path / "bin").mkdir()
    (shop.path / "bin/ledger.sh").write_text("echo reconciling\n")
    git(shop.path, "add", ".")
    shop.commit()
    shop.write("money.md", "Reconcile the payouts with `bin/ledger.sh`, not `bin/never.sh`.\n")
    shop.host.look()
    assert about(talk(shop).say("reconcile payouts")) == "written today"
    git(shop.path, "mv", "bin/ledger.sh", "bin/books.sh")
    shop.commit()
    gone = "outdated: bin/ledger.sh is gone, renamed to bin/books.sh"
    assert about(talk(shop).say("reconcile payouts")) == f"written today; {gone}"
