"""Merging the text below the front matter: the steps, in order."""

from memsync.merge.align import pick
from memsync.merge.changes import Three
from memsync.merge.common import adopt_common, without_base
from memsync.merge.entries import key_by_target, once_each, targets
from memsync.merge.moves import follow_moves
from memsync.merge.pieces import Piece, by_sentence, cut
from memsync.merge.refine import refine
from memsync.merge.spacing import Disagreement, join
from memsync.merge.weave import weave


def merge_prose(
    base: str | None, older: str, newer: str, *, index: bool
) -> tuple[str, list[Disagreement]]:
    """The merged text, in which the newer side won each of the disagreements."""
    if base in (older, newer) or older == newer:
        return older if base == newer else newer, []
    cuts = [cut(text, index=index) for text in (base or "", older, newer)]
    versions = [pieces for pieces, _ in cuts]
    if index:
        versions = key_by_target(versions)
    if base is None:
        three = follow_moves(without_base(*versions[1:]))
    else:
        three = follow_moves(adopt_common(Three(*versions)))
        finer = refine(three)
        if finer is not three:
            three = follow_moves(adopt_common(finer))
    strands = weave(three, _merge_entry)
    text, found = join(three, once_each(three, list(strands)) if index else strands)
    text += pick(*(tail for _, tail in cuts))
    extra = text.find("\n") + 1
    return text[extra:], [Disagreement(d.start - extra, d.end - extra, d.older) for d in found]


def _merge_entry(base: Piece, older: Piece, newer: Piece) -> str:
    """By sentence. If those clash the newer line wins, short of unlisting a note."""
    added = set(targets(older.text)) - set(targets(base.text)) - set(targets(newer.text))
    if not base.text and not added:
        return newer.text
    parts = [by_sentence(p._replace(gap="\n")) if p.text else [] for p in (base, older, newer)]
    three = follow_moves(adopt_common(Three(*parts)) if base.text else without_base(*parts[1:]))
    text, found = join(three, weave(three, _merge_entry))
    text = text[1:].replace("\n", " ")
    linked = targets(text)
    sound = linked and len(linked) - len(set(linked)) <= _repeats(newer)
    return text if sound and (added or not found) else newer.text


def _repeats(entry: Piece) -> int:
    linked = targets(entry.text)
    return len(linked) - len(set(linked))
