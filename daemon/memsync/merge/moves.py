"""Repeating one side's moves in the base and the other side, so that edits follow moved text."""

from collections import defaultdict

from memsync.merge.align import singles
from memsync.merge.changes import Changes, Three
from memsync.merge.pieces import Piece, is_heading


def follow_moves(three: Three) -> Three:
    """Afterwards all three agree on the order. Where both moved a piece, the newer decides."""
    if moved := _moved(three.base, three.older, three.changes[0]):
        three = _repeat(three, moved)
    if moved := _moved(three.base, three.newer, three.changes[1]):
        three = _repeat(three.swapped(), moved).swapped()
    return three


def _moved(base: list[Piece], side: list[Piece], changes: Changes) -> dict[int, int]:
    """Where each moved piece of the base now is."""
    kept = set(changes.kept.values())
    left = [i for i in range(len(base)) if i not in changes.kept]
    come = [j for j in range(len(side)) if j not in kept]
    arrived = singles([side[j].key for j in come])
    gone = singles([base[i].key for i in left])
    return {left[at]: come[arrived[key]] for key, at in gone.items() if key in arrived}


def _repeat(three: Three, moved: dict[int, int]) -> Three:
    """The mover is `three.older`, whichever side that is."""
    base, mover, other = three.base, three.older, three.newer
    own, changes = three.changes
    places = own.kept | moved
    order = _order(len(base), own, moved)

    versions = {i: [other[j]] for i, j in changes.kept.items()}
    for start, rewrite in changes.rewrites.items():
        versions[start] = [other[j] for j in rewrite.new]
    carried: dict[int, list[Piece]] = {}
    left_behind: dict[int, list[Piece]] = {}
    sections = _sections(base), _sections(mover)
    for spot, new in changes.insertions.items():
        before = spot - 1
        # An insertion goes along with the text before it, but does not leave its own section.
        goes = before not in moved or places.get(spot) == moved[before] + 1
        goes = goes or sections[0][before] == sections[1][moved[before]] != ""
        (carried if goes else left_behind)[before] = [other[j] for j in new]

    new_base, new_other = [], carried.get(-1, [])
    for i, is_vacated in order:
        if is_vacated:
            new_other += left_behind.get(i, [])
            continue
        piece, version = base[i], versions.get(i, [])
        if i in moved or (i in places and i - 1 in moved):
            gap = mover[places[i]].gap
            if version and version[0].gap == piece.gap:
                version = [version[0]._replace(gap=gap), *version[1:]]
            piece = piece._replace(gap=gap)
        new_base.append(piece)
        new_other += version + carried.get(i, [])
    return Three(new_base, mover, new_other)


def _order(size: int, own: Changes, moved: dict[int, int]) -> list[tuple[int, bool]]:
    """The base's positions in the mover's order, and the places that moved pieces vacated."""
    spots = own.spots()
    arrivals = defaultdict(list)
    for i in sorted(moved, key=moved.__getitem__):
        arrivals[spots[moved[i]]].append((i, False))
    order = []
    for i in range(size):
        order += [*arrivals.get(i, ()), (i, i in moved)]
    return order + arrivals[size]


def _sections(pieces: list[Piece]) -> list[str]:
    found, heading = [], ""
    for piece in pieces:
        heading = piece.key if is_heading(piece) else heading
        found.append(heading)
    return found
