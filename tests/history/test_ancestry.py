"""Reading a history, against a second way of working out the same."""

import random

import pygit2

from memsync.notes.names import LOCAL
from memsync.store import ancestry
from memsync.store.messages import Author
from memsync.store.repository import Store
from memsync.store.tracing import differences
from memsync.store.writer import Writer


def test_on_random_histories_with_random_dates(tmp_path):
    """What one has and another lacks does not depend on the dates, which a cut turns round."""
    store, chance = Store.create(tmp_path / "store.git"), random.Random(1)
    tree, pasts = store.repository.TreeBuilder().write(), {}
    for number in range(120):
        lately = list(pasts)[-12:]
        parents = chance.sample(lately, min(len(lately), chance.choice([1, 1, 1, 2])))
        who = pygit2.Signature("laptop", "memsync@localhost", chance.randrange(1, 10**6), 0)
        name = str(store.repository.create_commit(None, who, who, str(number), tree, parents))
        pasts[name] = {name}.union(*(pasts[parent] for parent in parents))
    for _ in range(300):
        one, other = chance.sample(list(pasts), 2)
        for walk in (store.commits(one, other), ancestry.oldest_first(store, one, other)):
            assert {str(commit.id) for commit in walk} == pasts[one] - pasts[other]
        common = pasts[one] & pasts[other]
        best = common.difference(*(pasts[name] - {name} for name in common))
        assert set(ancestry.merge_bases(store, one, other)) == best


def test_git_and_the_library_find_the_same_changes(world):
    """``differences`` asks git about many commits, and the library about a few."""
    (shop, _), chance = world.pair("keep.md"), random.Random(1)
    store, branch = Store(shop.host.paths.store), shop.project().branch
    writer = Writer(store, Author("laptop"), 1)
    names = ["a.md", "b c.md", "sub/é.md", 'quo"te.md', "new\nline.md", f"{LOCAL}CLAUDE.local.md"]
    for number in range(60):
        versions = [None, store.add_blob(b"same"), store.add_blob(b"%d" % number)]
        edits = {name: chance.choice(versions) for name in chance.sample(names, 3)}
        writer.append(branch.ref, "Edit", edits)
    commits = {str(one.id): one.parent_ids[:1] for one in store.commits(store.tip(branch.ref))}
    with shop.host.machine().locked() as tx:
        at_once = dict(differences(store, tx.git, commits))
        singly = dict(next(differences(store, tx.git, {one: commits[one]})) for one in commits)
    assert at_once == singly and len(set().union(*singly.values())) >= len(names)
