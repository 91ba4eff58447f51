"""Index entries are known by the note that they link to."""

from collections import Counter

from memsync.merge.changes import Three
from memsync.merge.pieces import Kind, Piece
from memsync.merge.weave import OLDER, Strand
from memsync.notes.index import links


def targets(line: str) -> list[str]:
    return [link.target for link in links(line)]


def key_by_target(versions: list[list[Piece]]) -> list[list[Piece]]:
    """Key the entries of the base and both sides. A note listed twice is told apart by title."""
    found = [
        {at: links(piece.text) for at, piece in enumerate(pieces) if piece.kind is Kind.ENTRY}
        for pieces in versions
    ]
    counts = [Counter(line[0].target for line in lines.values()) for lines in found]
    repeated = {target for count in counts for target in count if count[target] > 1}
    # A line of several links stays the same line when its first link changes.
    known = {link.target: line[0].target for line in found[0].values() for link in line}
    keyed = []
    for pieces, lines, count in zip(versions, found, counts, strict=True):
        pieces = list(pieces)
        used: Counter[str] = Counter()
        for at, line in lines.items():
            name = line[0].target
            if name not in counts[0]:
                former = next((known[link.target] for link in line if link.target in known), name)
                name = name if former in count or former in used else former
            if name in repeated:
                name += "\n" + line[0].title
            used[name] += 1
            pieces[at] = pieces[at]._replace(key=f"\n{name}\n{used[name]}")
        keyed.append(pieces)
    return keyed


def once_each(three: Three, strands: list[Strand]) -> list[Strand]:
    """Drop a line whose one note the merge would list more often than either side does."""
    linked = [targets(s.piece.text) if s.piece.kind is Kind.ENTRY else [] for s in strands]
    counts = Counter(target for line in linked for target in line)
    if max(counts.values(), default=0) < 2:
        return strands
    older, newer = (
        Counter(target for piece in side for target in targets(piece.text))
        for side in (three.older, three.newer)
    )
    excess = counts - (older | newer)
    dropped = set()
    for at in sorted(range(len(strands)), key=lambda at: strands[at].start[OLDER] is None):
        if len(linked[at]) == 1 and excess[linked[at][0]] > 0 and None in strands[at].start:
            excess[linked[at][0]] -= 1
            dropped.add(at)
    return [strand for at, strand in enumerate(strands) if at not in dropped]
