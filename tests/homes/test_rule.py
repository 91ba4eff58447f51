"""The rule for a project's home, on plain values."""

import pytest

from memsync.projects.homes import Facts, Member, Policy, combined, home_of
from memsync.projects.patterns import Coverage
from memsync.projects.registry import ALONE, BY_USER, EARLIER, NEW_PROJECTS, StoredHome

NEW, SYNCED = StoredHome(), StoredHome("default", None, ("default",))
ONE = Policy(frozenset({"default"}))
WARY = Policy(frozenset({"default"}), has_origin_patterns=True)
SEVERAL = Policy(frozenset({"default", "acme", "globex"}))

PLAIN = Member("~/code/shop")
PRIVATE = Member("~/private/shop", Coverage(local_only="~/private"))
EXCLUDED = Member("~/scratch/shop", Coverage(exclude="~/scratch"))
LET_GO = Member("~/code/shop", Coverage(sync="~/code"))
DELETED = Member("~/old/shop", is_in_use=False)
ORPHAN = Member("shop", is_orphan=True)
FORBIDDEN = Member("~/code/shop", unreadable="~/code/shop cannot be read")
ACME = Member("~/acme/shop", Coverage(remotes=frozenset({"acme"})))
GLOBEX = Member("~/globex/shop", Coverage(remotes=frozenset({"globex"})))


@pytest.mark.parametrize(
    ("stored", "members", "policy", "remote", "asks", "reason"),
    [
        (NEW, [PLAIN], ONE, "default", False, "nothing keeps it"),
        (NEW, [PLAIN], Policy(frozenset()), None, False, "no remote"),
        (NEW, [PLAIN, PRIVATE], ONE, None, False, '"~/private" covers ~/private/shop'),
        (SYNCED, [PRIVATE, DELETED, ORPHAN], ONE, None, False, "local_only"),
        (SYNCED, [PLAIN, PRIVATE], ONE, None, True, "~/code/shop no longer syncs"),
        (SYNCED._replace(kept=BY_USER), [PLAIN, PRIVATE], ONE, None, False, "local_only"),
        (NEW, [PLAIN, EXCLUDED], ONE, None, False, "exclude"),
        (SYNCED, [DELETED, EXCLUDED], ONE, None, False, "exclude"),
        (SYNCED, [PLAIN, EXCLUDED], ONE, "default", False, "fetched"),
        (StoredHome(kept=NEW_PROJECTS), [PLAIN], ONE, None, False, "new_projects"),
        (StoredHome(kept=NEW_PROJECTS), [LET_GO, ORPHAN], ONE, "default", False, "nothing"),
        (StoredHome(kept=NEW_PROJECTS), [LET_GO, PLAIN], ONE, None, False, "new_projects"),
        (StoredHome(kept=BY_USER), [LET_GO], ONE, None, False, "you chose"),
        (StoredHome(kept=ALONE), [LET_GO], ONE, None, False, "one folder"),
        (StoredHome(kept=EARLIER), [PLAIN], ONE, None, True, "stayed here before"),
        (StoredHome(kept="from a later version"), [PLAIN], ONE, None, True, "stayed here"),
        (None, [PLAIN], ONE, None, True, "lost"),
        (NEW, [ORPHAN], ONE, "default", False, "nothing"),
        (NEW, [ORPHAN], WARY, None, True, "cannot be found"),
        (NEW, [ORPHAN, PLAIN], WARY, "default", False, "nothing"),
        (NEW, [FORBIDDEN], WARY, None, True, "cannot be read"),
        (SYNCED, [FORBIDDEN], WARY, None, True, "cannot be read"),
        (SYNCED, [FORBIDDEN], ONE, "default", False, "fetched"),
        (NEW, [ACME, ORPHAN], SEVERAL, "acme", False, "cover all"),
        (NEW, [ACME, PLAIN], SEVERAL, None, True, "acme"),
        (NEW, [ACME, GLOBEX], SEVERAL, None, True, "acme and globex"),
        (SYNCED, [ACME], SEVERAL, None, True, "patterns of acme"),
        (StoredHome("acme"), [PLAIN], SEVERAL, "acme", False, "fetched"),
        (StoredHome("acme"), [PLAIN], ONE, None, True, "removed"),
        (NEW, [PLAIN], Policy(frozenset({"acme"})), None, False, "no default"),
    ],
)
def test_the_first_rule_that_applies_decides(stored, members, policy, remote, asks, reason):
    home = home_of(Facts(stored, members, policy))
    assert (home.remote, home.asks) == (remote, asks) and reason in home.reason


def test_what_kept_either_of_two_projects_here_keeps_the_one_that_they_become():
    both = combined([SYNCED, StoredHome(kept=EARLIER), StoredHome(kept=BY_USER)])
    assert both == StoredHome("default", BY_USER, ("default",))


def test_projects_of_two_remotes_that_become_one_go_to_neither():
    assert home_of(Facts(combined([SYNCED, StoredHome("acme")]), [PLAIN], SEVERAL)).remote is None
