"""How often recall shows a right note, and how often it is silent when none is right.

    PYTHONPATH=tests python -m support.recall_scores DIRECTORY

DIRECTORY holds ``corpus`` and ``recall``.
"""

import json
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from memsync.config.paths import find_paths
from memsync.conversation import matching
from memsync.conversation.scope import Scope


def cases_in(file):
    return [json.loads(line) for line in file.read_text(encoding="utf-8").splitlines()]


def write_notes(lines, directory):
    """The cases of a file that brings its own notes."""
    for line in lines:
        if "note" in line:
            (directory / line["folder"]).mkdir(parents=True, exist_ok=True)
            (directory / line["folder"] / line["note"]).write_text(line["text"], encoding="utf-8")
    return [line for line in lines if "prompt" in line]


def shown_for(case, folders, paths):
    scope, text = Scope(str(folders / case["folder"]), "key", True), case["prompt"]
    if not case.get("kind", "").startswith("action"):
        return matching.fitting(paths, scope, text, 0)
    mentions = matching.mentions_of_file if text.startswith("/") else matching.mentions_in_command
    return matching.naming(paths, scope, mentions(text, "/app"), 0)


def scores(cases, folders, home):
    """For each kind of case, whether each was answered well."""
    paths, found = find_paths({"HOME": str(home)}), defaultdict(list)
    for case in cases:
        names = {note.name for note in shown_for(case, folders, paths)}
        kind = case.get("kind", "right" if case["relevant"] else "none")
        found[kind].append(
            not names.isdisjoint(case["relevant"]) if case["relevant"] else not names
        )
    return dict(found)


def main(data):
    with tempfile.TemporaryDirectory() as scratch:
        for file in sorted((data / "recall").rglob("*.jsonl")):
            cases, folders = cases_in(file), data / "corpus"
            if file.parent.name == "outside":
                folders = Path(scratch, file.stem)
                cases = write_notes(cases, folders)
            for kind, results in scores(cases, folders, scratch).items():
                share = sum(results) / len(results)
                print(f"{file.stem:10} {kind:12} {sum(results):3} of {len(results):3} {share:4.0%}")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
