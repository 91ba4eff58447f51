"""Merging two versions of a folder."""

import posixpath
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache

from memsync.merge import names
from memsync.merge.entries import retarget
from memsync.merge.note import Version, blob_id, by_age, is_index, merge_note
from memsync.merge.renames import find_renames
from memsync.notes.index import INDEX, entries, without_entries
from memsync.notes.text import decode

Read = Callable[[str], bytes]


@dataclass(frozen=True)
class Side:
    """`files` maps paths to blob ids. `last_change` gives a path's author time and machine."""

    files: Mapping[str, str]
    last_change: Callable[[str], tuple[float, str]]


@dataclass(frozen=True)
class _Note:
    """One note's path in the base and on each side, or None where it is absent."""

    base: str | None
    paths: tuple[str | None, str | None]


@dataclass(frozen=True)
class _Merge:
    base: Mapping[str, str]
    sides: tuple[Side, Side]
    read: Read

    def holders(self, note: _Note) -> list[tuple[Side, str]]:
        return [(side, path) for side, path in zip(self.sides, note.paths, strict=True) if path]

    def rank(self, note: _Note) -> tuple[float, str, str]:
        """The time, blob id and path of the note's newest version."""
        return max((s.last_change(path)[0], s.files[path], path) for s, path in self.holders(note))

    def version(self, side: Side, path: str) -> Version:
        time, machine = side.last_change(path)
        return Version(self.read(side.files[path]), machine, time)


def merge_folder(
    base: Mapping[str, str], one: Side, other: Side, read: Read
) -> dict[str, str | bytes]:
    """Each path's blob id, or its new content. The same in either order of the sides."""
    if base in (one.files, other.files) or one.files == other.files:
        return dict(one.files if base == other.files else other.files)
    sides = Side(one.files, cache(one.last_change)), Side(other.files, cache(other.last_change))
    merge = _Merge(base, sides, read)
    placed = _separate(merge, _surviving(merge))
    unusual = [
        (path, note)
        for path, notes in placed.items()
        for note in notes
        if note.paths != (path, path) or note.base not in (None, path)
    ]
    result: dict[str, str | bytes] = {}
    aside: list[tuple[str, bytes]] = []
    for path in sorted(placed):
        if is_index(path):
            content = _index(merge, path, unusual, aside)
        else:
            content = _content(merge, path, placed[path], aside)
        result[path] = content
    for path in base.keys() - placed.keys():
        if is_index(path) and (remains := _revived_index(merge, path, unusual)):
            result[path] = remains
    taken = names.occupied(result) if aside else set()
    for path, data in aside:
        result[names.beside(path, blob_id(data), taken)] = data
    return result


def _surviving(merge: _Merge) -> dict[str, list[_Note]]:
    """The notes that are left, by their new path. Two share one if both sides claimed it."""
    base, (one, other) = merge.base, merge.sides
    renames = _renames(merge, one, other), _renames(merge, other, one)
    placed: dict[str, list[_Note]] = {}
    for old, blob in base.items():
        a = old if old in one.files else renames[0].get(old)
        b = old if old in other.files else renames[1].get(old)
        note = _Note(old, (a, b))
        if a and b:
            new = b if a in (old, b) else a if b == old else merge.rank(note)[2]
            placed.setdefault(new, []).append(note)
        elif (left := a or b) and (left != old or (one if a else other).files[left] != blob):
            placed.setdefault(left, []).append(note)
    fresh = [
        side.files.keys() - base.keys() - set(found.values())
        for side, found in zip(merge.sides, renames, strict=True)
    ]
    for path in fresh[0] | fresh[1]:
        paths = path if path in fresh[0] else None, path if path in fresh[1] else None
        placed.setdefault(path, []).append(_Note(None, paths))
    return placed


def _renames(merge: _Merge, side: Side, other: Side) -> dict[str, str]:
    """A rename only needs finding if the other side touched that note, or the index clashes."""
    base = merge.base
    gone = base.keys() - side.files.keys()
    index_clash = len({files.get(INDEX) for files in (base, side.files, other.files)}) == 3
    if gone and (index_clash or any(other.files.get(path) != base[path] for path in gone)):
        return find_renames(base, side.files, merge.read)
    return {}


def _separate(merge: _Merge, placed: dict[str, list[_Note]]) -> dict[str, list[_Note]]:
    """Rename what the merge would bring together and a disk could not hold.

    Names that one side already has together are its user's choice, and stay.
    """

    def apart(*paths: str) -> bool:
        return not any(all(path in side.files for path in paths) for side in merge.sides)

    if all(path in side.files for side in merge.sides[:1] for path in placed):
        return placed
    losers = {
        path
        for path, inside in names.blocking(placed).items()
        if any(apart(path, other) for other in inside)
    }
    for group in names.twins(placed.keys() - losers):
        if apart(*group):
            winner = max(
                group, key=lambda path: (is_index(path), max(map(merge.rank, placed[path])))
            )
            losers.update(path for path in group if apart(path, winner))
    taken = names.occupied(placed) if losers else set()
    for path in sorted(losers):
        notes = placed.pop(path)
        blob = max(side.files[own] for note in notes for side, own in merge.holders(note))
        placed[names.beside(path, blob, taken)] = notes
    return placed


def _content(
    merge: _Merge, path: str, notes: list[_Note], aside: list[tuple[str, bytes]]
) -> str | bytes:
    if len(notes) > 1:
        versions = []
        for note in sorted(notes, key=merge.rank):
            content = _content(merge, path, [note], aside)
            newest = max((s.last_change(own) for s, own in merge.holders(note)))
            data = merge.read(content) if isinstance(content, str) else content
            versions.append(Version(data, newest[1], newest[0]))
        return _merge_or_set_aside(path, None, versions, aside)
    holders = merge.holders(notes[0])
    base = merge.base[notes[0].base] if notes[0].base else None
    changed = {side.files[own] for side, own in holders} - {base}
    if len(changed) < 2:
        return changed.pop() if changed else holders[0][0].files[holders[0][1]]
    versions = [merge.version(side, own) for side, own in holders]
    return _merge_or_set_aside(path, merge.read(base) if base else None, versions, aside)


def _merge_or_set_aside(
    path: str, base: bytes | None, versions: list[Version], aside: list[tuple[str, bytes]]
) -> bytes:
    merged = merge_note(path, base, *versions)
    if merged is not None:
        return merged
    older, newer = by_age(*versions)
    aside.append((path, older.data))
    return newer.data


def _index(
    merge: _Merge, path: str, unusual: list[tuple[str, _Note]], aside: list[tuple[str, bytes]]
) -> str | bytes:
    """Merge an index, in which links follow renames and a revived note gets its line back."""
    present = [n for n, side in enumerate(merge.sides) if path in side.files]
    note = _Note(
        path if path in merge.base else None,
        (path if 0 in present else None, path if 1 in present else None),
    )
    moves = [_moves(merge, path, unusual, n) for n in (0, 1)]
    revived = _revived(path, unusual)
    if not any(moves) and not revived:
        return _content(merge, path, [note], aside)
    data = {n: retarget(merge.read(merge.sides[n].files[path]), moves[n]) for n in present}
    if len(present) == 1:
        return data[present[0]]
    base = None
    if note.base:
        renamed = {
            _within(path, n.base): _within(path, new)
            for new, n in unusual
            if n.base and n.base != new
        }
        base = retarget(merge.read(merge.base[path]), renamed)
        # Without the line in the base, the side that still has it has added it.
        base = without_entries(base, revived - (_listed(data[0]) & _listed(data[1])))
    changes = [side.last_change(path) for side in merge.sides]
    versions = [Version(data[n], machine, time) for n, (time, machine) in enumerate(changes)]
    return _merge_or_set_aside(path, base, versions, aside)


def _revived_index(merge: _Merge, path: str, unusual: list[tuple[str, _Note]]) -> bytes | None:
    """What comes back of a deleted index: the lines of the notes that came back."""
    revived = _revived(path, unusual)
    if not revived or not any(path in side.files for side in merge.sides):
        return None
    data = merge.read(merge.base[path])
    listed = _listed(data)
    return without_entries(data, listed - revived) if listed & revived else None


def _moves(
    merge: _Merge, index: str, unusual: list[tuple[str, _Note]], side: int
) -> dict[str, str]:
    """The links in one side's index that must change."""
    return {
        _within(index, old): _within(index, new)
        for new, note in unusual
        if (old := note.paths[side]) and old != new
    }


def _revived(index: str, unusual: list[tuple[str, _Note]]) -> set[str]:
    return {_within(index, path) for path, note in unusual if note.base and None in note.paths}


def _within(index: str, path: str) -> str:
    return posixpath.relpath(f"/{path}", f"/{posixpath.dirname(index)}")


def _listed(data: bytes) -> set[str]:
    return {entry.target for entry in entries(decode(data) or "")}
