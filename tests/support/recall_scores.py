"""How often recall shows a right note, and how often it is silent when none is right.

    PYTHONPATH=tests python -m support.recall_scores DIRECTORY

DIRECTORY holds ``corpus`` and ``recall``.
"""

import json
import shutil
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from memsync.config.paths import find_paths
from memsync.conversation import matching
from memsync.conversation.commands import commands_in
from memsync.conversation.scope import Scope
from memsync.notes.front_matter import WHEN, with_field


def cases_in(file):
    return [json.loads(line) for line in file.read_text(encoding="utf-8").splitlines()]


def write_notes(lines, directory):
    """The cases of a file that brings its own notes."""
    for line in lines:
        if "note" in line:
            (directory / line["folder"]).mkdir(parents=True, exist_ok=True)
            (directory / line["folder"] / line["note"]).write_text(line["text"], encoding="utf-8")
    return [line for line in lines if "prompt" in line]


def with_cues(data, directory):
    """A copy of the corpus, in which each note has its `when:` line."""
    shutil.copytree(data / "corpus", directory, copy_function=shutil.copyfile)
    for line in cases_in(data / "recall/cues.jsonl"):
        file = directory / line["folder"] / line["note"]
        file.write_text(with_field(file.read_text(), WHEN, line["when"]))
    return directory


def shown_for(case, folders, paths):
    scope, text = Scope(str(folders / case["folder"]), "key", True), case["prompt"]
    if not case.get("kind", "").startswith("action"):
        return matching.fitting(paths, scope, text, 0)
    if text.startswith("/"):
        return matching.naming(paths, scope, matching.mentions_of_file(text, "/app"), 0)
    return matching.naming(
        paths, scope, matching.mentions_in_commands(commands_in(text), "/app"), 0
    )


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
        corpora = {"as they are": data / "corpus", "with cues": with_cues(data, Path(scratch, "c"))}
        for name in ("prompts", "hard"):
            for label, folders in corpora.items():
                cases = cases_in(data / f"recall/{name}.jsonl")
                report(f"{name}, {label}", scores(cases, folders, scratch))
        for file in sorted((data / "recall/outside").glob("*.jsonl")):
            cases = write_notes(cases_in(file), folders := Path(scratch, file.stem))
            report(file.stem, scores(cases, folders, scratch))


def report(title, found):
    for kind, results in found.items():
        print(
            f"{title}: {kind} {sum(results)} of {len(results)} ({sum(results) / len(results):.0%})"
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
