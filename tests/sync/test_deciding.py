"""Grouping, placing and what may leave, each decided on plain values with no store and no disk."""

from dataclasses import replace
from pathlib import Path

import pytest

from memsync.folder.marker import Marker
from memsync.projects import decisions, outgoing, placing
from memsync.projects.evidence import Sighting
from memsync.projects.homes import Policy
from memsync.projects.patterns import Coverage
from memsync.projects.registry import BY_USER, SHARED_SLUG, Checkout, Folder, StoredHome
from memsync.projects.snapshot import Snapshot
from memsync.store.entries import END, LogEntry
from memsync.store.layout import Branch

SHOP, COPY = Branch("shop-1a1a1a1a1a1a"), Branch("shop-2b2b2b2b2b2b")
SYNCED = StoredHome("default", None, ("default",))
FOLDER = Path("/home/me/memory")


def checkout(name, branch=None, origin="example.com/me/shop"):
    made = Checkout(name, name, Sighting(f"/home/me/{name}", origin), project=branch and branch.key)
    return made._replace(recorded=made.evidence("m"))


def snapshot(*checkouts, stored, ended=None, logs=None):
    """A pattern covers each checkout whose name says so."""
    coverage = {
        one.id: Coverage("p" * ("private" in one.id) or None, "e" * ("excluded" in one.id) or None)
        for one in checkouts
    }
    records = {
        one.branch: (decisions.checkout_record(one.evidence("m"), "laptop", 0),)
        for one in checkouts
        if one.branch
    }
    policy, known = Policy(frozenset({"default"})), {one.id: one for one in checkouts}
    return Snapshot(
        "m",
        "laptop",
        policy,
        known,
        coverage,
        "/home/me",
        frozenset(),
        records,
        {},
        ended or {},
        stored,
        logs=logs or {},
    )


def test_a_settled_machine_has_nothing_to_do():
    assert (
        decisions.group_checkouts(snapshot(checkout("a", SHOP), stored={"1a1a1a1a1a1a": SYNCED}))
        == []
    )


def test_two_projects_of_one_origin_are_joined_into_the_smaller_id():
    now = snapshot(
        checkout("a", SHOP),
        checkout("b", COPY),
        stored={"1a1a1a1a1a1a": SYNCED, "2b2b2b2b2b2b": SYNCED},
    )
    assert decisions.group_checkouts(now) == [
        decisions.Join(SHOP, COPY),
        decisions.Assign("b", SHOP, 0),
    ]


@pytest.mark.parametrize("branch", [None, COPY])
def test_no_rule_brings_a_checkout_that_must_stay_to_a_project_on_a_remote(branch):
    stored = {"1a1a1a1a1a1a": SYNCED, "2b2b2b2b2b2b": StoredHome()}
    now = snapshot(checkout("a", SHOP), checkout("private", branch), stored=stored)
    assert decisions.group_checkouts(now) == []


def test_a_project_that_has_never_left_takes_such_a_checkout_in():
    now = snapshot(checkout("a", SHOP), checkout("private"), stored={"1a1a1a1a1a1a": StoredHome()})
    assert decisions.group_checkouts(now) == [decisions.Assign("private", SHOP, 1)]


@pytest.mark.parametrize(
    ("owners", "changes", "last"),
    [
        (["a"], {}, decisions.Keep(FOLDER, SHOP)),
        (["new"], {"has_notes": True}, decisions.WaitForFetch(FOLDER)),
        (["new"], {}, decisions.Register(FOLDER, Folder("new"))),
        (["excluded"], {"has_notes": True}, decisions.Register(FOLDER, Folder("excluded"))),
        (["a", "new"], {"has_notes": True}, decisions.Create(FOLDER, None)),
        (["new"], {"entry": Folder("a", SHOP)}, decisions.ChangeHands(FOLDER, "new", None)),
        (
            ["a", "new"],
            {"entry": Folder("a", SHOP)},
            decisions.ChangeHands(FOLDER, "a", SHARED_SLUG),
        ),
        (["a"], {"entry": Folder("a", SHOP), "exists": False, "can_be_filled": True}, None),
    ],
)
def test_what_becomes_of_a_folder(owners, changes, last):
    others = (checkout(name, origin=f"example.com/me/{name}") for name in ("new", "excluded"))
    now = snapshot(checkout("a", SHOP), *others, stored={"1a1a1a1a1a1a": SYNCED})
    seen = replace(placing.ObservedFolder(FOLDER, None, owners), **changes)
    assert [None, *placing.place_folder(now, seen, may_create=False)][-1] == last


def test_a_marker_gives_a_lost_home_back():
    now, marker = (
        snapshot(checkout("a", SHOP), stored={}),
        Marker(SHOP.key, None, folder=str(FOLDER), kept=BY_USER),
    )
    decided = list(placing.recover_folder(now, FOLDER, ["a"], marker))
    assert decisions.Inherit("1a1a1a1a1a1a", StoredHome(kept=BY_USER)) in decided


def test_a_push_has_only_what_a_rule_names():
    stored = {
        "1a1a1a1a1a1a": SYNCED,
        "2b2b2b2b2b2b": SYNCED,
        "3c3c3c3c3c3c": SYNCED,
        "4d4d4d4d4d4d": StoredHome(),
    }
    end = LogEntry(END, "5e5e5e5e5e5e")
    logs = {project_id: {end.id: end} for project_id in ("3c3c3c3c3c3c", "4d4d4d4d4d4d")}
    ended = dict.fromkeys(logs, end)
    now = snapshot(
        checkout("a", SHOP), checkout("private", COPY), stored=stored, ended=ended, logs=logs
    )
    entries = [f"entries/{project_id}-{end.id}" for project_id in logs]
    names = ["memsync", "backup", SHOP.name, COPY.name, "projects/x-9", *entries]
    sent = outgoing.updates(now, "default", dict.fromkeys(names, "new"), {})
    assert [update.branch for update in sent] == [entries[0], "memsync", SHOP.name]
    assert outgoing.allowed(now, "acme") == {"memsync"}
