"""What one history has and another lacks does not depend on the dates, which a cut turns round."""

import random

import pygit2

from memsync.store import ancestry
from memsync.store.repository import Store


def test_on_random_histories_with_random_dates(tmp_path):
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
