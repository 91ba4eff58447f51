"""The rules that say which checkouts are one project."""

import random
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memsync.projects.evidence import Evidence
from memsync.projects.matching import same_projects
from memsync.projects.origin import is_network, normalise, owner_and_name
from support.simulation import scratch_directory
from support.world import World, git


@pytest.mark.parametrize(
    ("url", "origin"),
    [
        ("git@example.com:me/shop.git", "example.com/me/shop"),
        ("example.com:/me/shop", "example.com/me/shop"),
        ("ssh://git@ssh.example.com:443/me/shop.git", "example.com/me/shop"),
        ("https://me:p@ss/word@Example.com/Me/Shop.git/", "example.com/me/shop"),
        ("https://example.com/me/shop?token=abc", "example.com/me/shop"),
        ("https://example.com/org/team/_git/shop", "example.com/org/team/shop"),
        ("gcrypt::git@example.com:me/shop", "example.com/me/shop"),
        ("file:///srv/git/shop.git", "/srv/git/shop"),
        ("../Shop/.git", "/code/Shop"),
        ("", None),
    ],
)
def test_every_url_of_a_repository_is_one_origin(url, origin):
    assert normalise(url, Path("/code/clone")) == origin


def groups(*checkouts, projects=None, apart=()):
    evidence = [Evidence(str(n), *checkout) for n, checkout in enumerate(checkouts)]
    found = same_projects(
        dict(zip(evidence, projects or [None] * len(evidence), strict=True)), apart
    )
    return sorted("".join(sorted(member.checkout for member in group)) for group in found)


def test_equal_roots_alone_do_not_link():
    assert groups(("a", "one", None, "r"), ("b", "other", None, "r")) == ["0", "1"]
    assert groups(("a", "app", None, "r"), ("a", "app", None, "r")) == ["0", "1"]


def test_a_mirror_needs_the_same_root():
    mirrors = ("a", "x", "one.org/me/x", "r"), ("a", "x", "two.org/me/x", "r")
    assert groups(*mirrors, ("a", "x", "three.org/me/x", "s")) == ["01", "2"]


def test_a_checkout_without_an_origin_never_bridges_two_origins():
    ends = ("a", "app", "h.org/acme/app", "r"), ("c", "app", "h.org/globex/app", "r")
    assert groups(ends[0], ("b", "app", None, "r")) == ["01"]
    assert groups(*ends, ("b", "app", None, "r")) == ["0", "1", "2"]


def test_unlink_outranks_every_rule_and_a_new_clone_then_joins_neither():
    clones = [("a", "x", "h.org/me/x", "r")] * 3
    assert groups(*clones, projects=["p", "q", None], apart=[("p", "q")]) == ["0", "1", "2"]


checkouts = st.lists(
    st.tuples(
        st.sampled_from("abc"),
        st.sampled_from(["app", "site"]),
        st.sampled_from([None, "h.org/acme/app", "alias/acme/app", "h.org/globex/app", "/srv/app"]),
        st.sampled_from([None, "template", "own"]),
        st.sampled_from([None, "~/app"]),
    ),
    max_size=8,
)


@pytest.mark.ci
@given(checkouts, st.randoms())
@settings(max_examples=300)
def test_the_answer_is_the_same_in_any_order_and_never_joins_differing_origins(found, chance):
    evidence = [Evidence(str(number), *checkout) for number, checkout in enumerate(found)]
    answer = same_projects(dict.fromkeys(evidence))
    chance.shuffle(evidence)
    assert same_projects(dict.fromkeys(evidence)) == answer
    for group in answer:
        assert len({owner_and_name(c.origin) for c in group if is_network(c.origin)}) <= 1


@pytest.mark.ci
@pytest.mark.parametrize("seed", range(4))
def test_real_checkouts_that_are_cloned_templated_moved_and_renamed_never_mix(seed):
    chance = random.Random(seed)
    with scratch_directory() as directory:
        world = World(directory)
        hosts = [world.host(name) for name in ("laptop", "workstation")]
        template = hosts[0].checkout("template")
        live = {}  # a checkout, and the customer whose work it is
        origins = {}
        for step in range(14):
            host, customer = chance.choice(hosts), chance.randrange(3)
            own = [checkout for checkout in live if live[checkout] == customer]
            action = chance.choice(["clone", "clone", "move", "origin"]) if own else "template"
            if action == "template":
                origins[customer] = f"git@example.com:customer{customer}/app"
                live[host.checkout(f"c{step}/app", origins[customer], clone=template)] = customer
            elif action == "clone":
                live[host.checkout(f"c{step}/app", origins[customer], clone=own[0])] = customer
            elif action == "move":
                del live[own[0]]
                live[own[0].move(f"c{step}/app")] = customer
            else:
                origins[customer] += "2"
                for checkout in own:
                    git(checkout.path, "remote", "set-url", "origin", origins[customer])
            checkout = chance.choice(list(live))
            checkout.write(f"{live[checkout]}-{step}.md", f"Step {step}.\n")
            chance.choice(hosts).sync()
        for checkout in live:
            checkout.open()
        world.sync(*hosts)
        for checkout, customer in live.items():
            assert {name[0] for name in checkout.notes()} <= {str(customer)}
            first = next(other for other in live if live[other] == customer)
            assert checkout.project() is None or checkout.project().branch == first.project().branch
