"""Telling a renamed note from a deletion and a new note, and a merged one from a lost one."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from itertools import islice, pairwise

from memsync.merge.align import likeness
from memsync.merge.sentences import heading_level, sentences
from memsync.notes import front_matter
from memsync.notes.index import is_index
from memsync.notes.text import blob_id, decode

_MOST_NOTES = 500
_MOST_BYTES = 32 << 20
_SAMPLE = 16_000
_ALL_PAIRS = 400
_BOILERPLATE = 5
_WORD = re.compile(r"\w+")
_EMPTY = blob_id(b"")


@dataclass(frozen=True)
class _Gist:
    """What a note says, without what every note says."""

    titles: set[str]
    sentences: set[str]
    phrases: set[str]


def find_renames(
    before: Mapping[str, str], after: Mapping[str, str], read: Callable[[str], bytes]
) -> dict[str, str]:
    """Old path to new. Both map paths to blob ids; only so many notes are read and compared."""
    gone = [path for path in sorted(before.keys() - after.keys()) if not is_index(path)]
    come = [path for path in sorted(after.keys() - before.keys()) if not is_index(path)]
    renames: dict[str, str] = {}
    # Among equal files, one that kept its name in another directory is the better guess.
    for label in (lambda path: path.rpartition("/")[2], lambda path: ""):
        waiting = defaultdict(list)
        for path in reversed(come):
            waiting[after[path], label(path)].append(path)
        for path in gone:
            if before[path] != _EMPTY and (equal := waiting[before[path], label(path)]):
                renames[path] = equal.pop()
        taken = set(renames.values())
        gone = [path for path in gone if path not in renames]
        come = [path for path in come if path not in taken]
    if gone and come:
        old, new = _gists(gone, before, read), _gists(come, after, read)
        scored = [(-_score(old[a], new[b]), a, b) for a, b in _candidates(old, new)]
        for score, a, b in sorted(scored):
            if score < 0 and a not in renames and b not in taken:
                renames[a] = b
                taken.add(b)
    return renames


def merged_into(
    gone: Mapping[str, str], blobs: Iterable[str], read: Callable[[str], bytes]
) -> set[str]:
    """Which of the notes that are gone have each of their sentences in one of these blobs."""
    texts, size = [], 0
    for blob in blobs:
        texts.append(_words(decode(data := read(blob)) or ""))
        if (size := size + len(data)) > _MOST_BYTES:
            break
    present = "\n".join(texts)
    return {
        path
        for path, blob in islice(gone.items(), _MOST_NOTES)
        if (said := _gist(decode(read(blob)) or "").sentences)
        if all(_words(sentence) in present for sentence in said)
    }


def _words(text: str) -> str:
    """Without the marks that change when a paragraph becomes an item of a list."""
    return f" {' '.join(_WORD.findall(text.lower()))} "


def _gists(
    paths: list[str], ids: Mapping[str, str], read: Callable[[str], bytes]
) -> dict[str, _Gist]:
    gists, size = {}, 0
    for path in paths[:_MOST_NOTES]:
        data = read(ids[path])
        if text := decode(data):
            gists[path] = _gist(text[:_SAMPLE])
        size += len(data)
        if size > _MOST_BYTES:
            break
    return gists


def _gist(text: str) -> _Gist:
    fields = front_matter.fields(text)
    lines = [line.strip() for line in front_matter.body(text).split("\n")]
    lines = [
        line for line in lines if not heading_level(line) and not line.rstrip("*").endswith(":")
    ]
    said = [line[a:b] for line in lines for a, b in sentences(line)]
    said = [sentence for sentence in said if any(map(str.isalnum, sentence))]
    phrases = {f"{a} {b}" for a, b in pairwise(" ".join(said).lower().split())}
    return _Gist(
        {fields.get(key, "") for key in ("name", "description")} - {""}, set(said), phrases
    )


def _candidates(old: dict[str, _Gist], new: dict[str, _Gist]) -> list[tuple[str, str]]:
    if len(old) * len(new) <= _ALL_PAIRS:
        return [(a, b) for a in old for b in new]
    holders = defaultdict(list)
    for path, gist in new.items():
        for text in gist.sentences | gist.titles:
            holders[text].append(path)
    pairs = []
    for path, gist in old.items():
        found = [holders[text] for text in gist.sentences | gist.titles]
        votes = Counter(b for paths in found if len(paths) <= _BOILERPLATE for b in paths)
        pairs += [(path, b) for b in sorted(votes, key=lambda b: (-votes[b], b))[:_BOILERPLATE]]
    return pairs


def _score(old: _Gist, new: _Gist) -> float:
    """Above 0 if they are one note: half of what it said is still there, or it reads the same."""
    shared = sum(map(len, old.sentences & new.sentences))
    sizes = sum(map(len, old.sentences)), sum(map(len, new.sentences))
    kept = shared / max(*sizes, 1)
    phrasing = likeness(old.phrases, new.phrases)
    titled = bool(old.titles & new.titles)
    grown_or_cut = shared > 0 and shared == min(sizes) and kept >= 0.2
    if kept >= 0.5 or grown_or_cut or phrasing >= (0.5 if titled else 0.75):
        return kept + phrasing + titled
    return 0
