"""Recall and search on real folders. The figures in docs/agents.md come from the same cases."""

import shutil

import pytest

from memsync.search.find import search
from support.recall_scores import cases_in, scores, with_cues, write_notes
from support.shared import shared

pytestmark = pytest.mark.ci


def shares(found):
    return {kind: sum(results) / len(results) for kind, results in found.items()}


@pytest.mark.parametrize(
    ("file", "has_cues", "least"),
    [
        ("prompts", False, {"right": 0.77, "none": 0.98}),
        ("prompts", True, {"right": 0.88, "none": 0.9}),
        ("hard", False, {"error": 0.9, "task": 0.3, "action": 0.8, "action-none": 0.9}),
        ("hard", True, {"error": 0.9, "task": 0.65, "none": 0.85}),
    ],
)
def test_the_right_note_is_shown_and_otherwise_none(home, file, has_cues, least):
    folders = with_cues(shared("recall").parent, home / "c") if has_cues else shared("corpus")
    found = shares(scores(cases_in(shared("recall") / f"{file}.jsonl"), folders, home))
    assert {kind: found[kind] for kind in least if found[kind] < least[kind]} == {}


def test_people_s_questions_find_their_threads(world, home, tmp_path):
    cases = write_notes(cases_in(shared("recall") / "outside/stackfaq.jsonl"), tmp_path / "faq")
    found = shares(scores(cases, tmp_path / "faq", home))
    assert found["pos"] >= 0.7 and found["neg"] >= 0.6

    host = world.host("laptop", remote=False)
    checkouts = {one.name: host.checkout(one.name).open() for one in (tmp_path / "faq").iterdir()}
    for name, checkout in checkouts.items():
        shutil.copytree(tmp_path / "faq" / name, checkout.folder, dirs_exist_ok=True)
    host.look()
    keys = {name: checkout.project().branch.key for name, checkout in checkouts.items()}
    right = []
    for case in filter(lambda case: case["relevant"], cases):
        hits, _ = search(
            host.paths, case["prompt"], project=keys[case["folder"]], limit=3, any_word=True
        )
        right.append(any(hit.note in case["relevant"] for hit in hits))
    print(f"search --any: {sum(right)} of {len(right)}")
    assert sum(right) >= 0.9 * len(right) > 0
