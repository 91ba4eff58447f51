"""History against the trees themselves, after random work on two machines."""

import random
import shutil

import pytest

from memsync.history.project import History
from memsync.history.restoring import restore_folder
from memsync.history.undoing import undo
from memsync.history.when import Revision
from support.world import INDEX, index_of

pytestmark = pytest.mark.ci

SEEDS = (2, 14)


def history_of(checkout):
    paths = checkout.host.paths
    return History(checkout.project(), paths)


def work(rng, checkout):
    names = sorted(checkout.notes() - {"keep.md"})
    new, old = f"n{rng.randrange(6)}.md", rng.choice(names or [None])
    sentences = [f"Fact {rng.random()} holds.\n\n" for _ in range(5)]
    verb = rng.choice(["add", "edit", "edit", "rename", "copy", "delete"]) if old else "add"
    if verb == "add":
        checkout.write(new, "".join(sentences))
    elif verb == "edit":
        checkout.write(old, checkout.read(old) + sentences[0])
    elif verb == "rename":
        (checkout.folder / old).rename(checkout.folder / new)
    else:
        if verb == "copy":
            checkout.write(new, checkout.read(old)).host.look()
        checkout.delete(old)
    checkout.write(INDEX, index_of(*sorted(checkout.notes())))


@pytest.mark.parametrize("seed", SEEDS)
def test_every_version_is_found_and_every_restore_can_be_reversed(world, seed):
    rng = random.Random(seed)
    pair = a, b = world.pair("keep.md")
    for step in range(14):
        world.skip(10)
        work(rng, checkout := rng.choice(pair))
        checkout.host.sync() if step % 3 == 0 else checkout.host.look()
        history_of(a).notes()
    world.sync(a, b)
    grown = history_of(a).notes()
    shutil.rmtree(a.host.paths.derived)
    history = history_of(a)
    store, notes, now = history.store, history.notes(), a.files()

    def stories(notes):
        return {(e.commit, e.note, e.action) for note in notes for e in note.events}

    assert stories(grown) == stories(notes)
    assert {note.name: history.read(note.blob) for note in notes if note.blob} == now
    commits = sorted({event.commit for note in notes for event in note.events})
    for commit in commits:
        versions = [v for note in notes for v in history.standing(note, Revision(commit)).values()]
        assert {v.note: v.blob for v in versions} == store.files(commit)
        plan = restore_folder(history, Revision(commit))
        wanted = {blob for path, blob in store.files(commit).items() if path != INDEX}
        assert wanted <= set(plan.files.values())

    with a.host.machine().locked() as tx:
        made = restore_folder(history, Revision(rng.choice(commits))).commit(tx.writer())
    if made:
        plan = undo(history_of(a), Revision(made), Revision(made))
        assert {path: plan.read(blob) for path, blob in plan.files.items()} == now
