"""Merging two versions of a folder."""

import posixpath
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache

from memsync.merge.encodings import read_alike
from memsync.merge.note import Version, by_age, merge_note
from memsync.merge.renames import find_renames
from memsync.notes.index import INDEX, entries, is_index, relinked, targets, without_entries
from memsync.notes.text import blob_id

# Names that cannot stand together on one disk.


_LONGEST_NAME = 255


def fold(path: str) -> str:
    """The path as a disk sees it that ignores case and Unicode normalisation."""
    return unicodedata.normalize("NFD", unicodedata.normalize("NFD", path).casefold())


def twins(paths: Collection[str]) -> list[list[str]]:
    groups = defaultdict(list)
    for path in paths:
        groups[fold(path)].append(path)
    return [sorted(group) for group in groups.values() if len(group) > 1]


def blocking(paths: Collection[str]) -> dict[str, list[str]]:
    """Each file that has the name of a directory, and the paths in that directory."""
    inside = defaultdict(list)
    for path in paths:
        for directory in _directories(path):
            inside[fold(directory)].append(path)
    return {path: inside[fold(path)] for path in paths if fold(path) in inside} if inside else {}


def occupied(paths: Collection[str]) -> set[str]:
    return {fold(name) for path in paths for name in (path, *_directories(path))}


def name_beside(path: str, blob: str, taken: set[str]) -> str:
    """A free name next to `path`, which is added to `taken`. Every machine picks the same."""
    directory, name = posixpath.split(path)
    stem, extension = posixpath.splitext(name)
    if len(extension) > 16:
        stem, extension = name, ""
    attempt = 1
    while True:
        suffix = f".{blob[:8]}{f'-{attempt}' if attempt > 1 else ''}{extension}"
        while len((stem + suffix).encode("utf-8", "replace")) > _LONGEST_NAME:
            stem = stem[:-1]
        free = posixpath.join(directory, stem + suffix)
        if fold(free) not in taken:
            taken.add(fold(free))
            return free
        attempt += 1


def _directories(path: str) -> Iterator[str]:
    while path := path.rpartition("/")[0]:
        yield path


# Keeping an index's links true to what a merge did with the notes.


@dataclass(frozen=True)
class Fates:
    """New paths by the base's path and by each side's, and the notes that outlived a deletion."""

    moved: dict[str, str] = field(default_factory=dict)
    moved_on: tuple[dict[str, str], dict[str, str]] = field(default_factory=lambda: ({}, {}))
    revived: set[str] = field(default_factory=set)


def retarget(index: str, data: bytes, moved: Mapping[str, str]) -> bytes:
    """Point the links in the index at path `index` to the notes' new paths."""
    read = read_alike([data]) if moved else None
    if read is None:
        return data
    text, form = read[0]
    listed = entries(text)
    present = {entry.target for entry in listed}
    names = {_target(index, old): _target(index, new) for old, new in moved.items()}
    names = {old: new for old, new in names.items() if new not in present}
    lines = text.split("\n")
    for at in {entry.line - 1 for entry in listed if entry.target in names}:
        lines[at] = relinked(lines[at], names)
    return form.encode("\n".join(lines))


def index_base(index: str, base: bytes, sides: list[bytes], fates: Fates) -> bytes:
    """The base to merge on. It lacks a revived note's line, so the side that has it adds it."""
    on_both = targets(sides[0]) & targets(sides[1])
    revived = {_target(index, path) for path in fates.revived}
    return without_entries(retarget(index, base, fates.moved), revived - on_both)


def revived_lines(index: str, data: bytes, fates: Fates) -> bytes | None:
    """What comes back of a deleted index: the lines of the notes that came back."""
    data = retarget(index, data, fates.moved)
    others = targets(data) - {_target(index, path) for path in fates.revived}
    return without_entries(data, others) if others != targets(data) else None


def _target(index: str, path: str) -> str:
    return posixpath.relpath(f"/{path}", f"/{posixpath.dirname(index)}")


# The merge itself.


Read = Callable[[str], bytes]


@dataclass(frozen=True)
class Side:
    """`files` maps paths to blob ids. `last_change` gives a path's author time and machine."""

    files: Mapping[str, str]
    last_change: Callable[[str], tuple[float, str]]
    renamed: Mapping[str, str] = field(default_factory=dict)  # since the base, as far as is known


@dataclass(frozen=True)
class Merged:
    files: dict[str, str | bytes]  # each path's blob id, or its new content
    moves: list[tuple[str, str]] = field(default_factory=list)  # a side's path, and where it went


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


def merge_folder(base: Mapping[str, str], one: Side, other: Side, read: Read) -> Merged:
    """The same in either order of the sides."""
    if base in (one.files, other.files) or one.files == other.files:
        return Merged(dict(one.files if base == other.files else other.files))
    sides = (
        replace(one, last_change=cache(one.last_change)),
        replace(other, last_change=cache(other.last_change)),
    )
    merge = _Merge(base, sides, read)
    placed = _separate(merge, _surviving(merge))
    fates = _fates(merge, placed)
    result: dict[str, str | bytes] = {}
    aside: list[tuple[str, bytes]] = []
    for path in sorted(placed):
        if is_index(path):
            result[path] = _index(merge, path, placed[path][0], fates, aside)
        else:
            result[path] = _content(merge, path, placed[path], aside)
    if fates.revived:
        for path in sorted(filter(is_index, base.keys() - placed.keys())):
            lines = revived_lines(path, read(base[path]), fates)
            held = path in one.files or path in other.files
            if lines and held and fold(path) not in occupied(result):
                result[path] = lines
    taken = occupied(result) if aside else set()
    moves = {pair for moved in fates.moved_on for pair in moved.items()}
    for path, data in aside:
        beside = name_beside(path, blob_id(data), taken)
        result[beside] = data
        moves.add((path, beside))
    return Merged(result, sorted(moves))


def _surviving(merge: _Merge) -> dict[str, list[_Note]]:
    """The notes that are left, by their new path. Two share one if both sides claimed it."""
    base, (one, other) = merge.base, merge.sides
    renames = _renames(merge, one, other), _renames(merge, other, one)
    placed: dict[str, list[_Note]] = {}
    for old, blob in base.items():
        a = renames[0].get(old, old if old in one.files else None)
        b = renames[1].get(old, old if old in other.files else None)
        note = _Note(old, (a, b))
        if a and b:
            new = b if a in (old, b) else a if b == old else merge.rank(note)[2]
            placed.setdefault(new, []).append(note)
        elif (left := a or b) and (left != old or (one if a else other).files[left] != blob):
            placed.setdefault(left, []).append(note)
    fresh = [
        side.files.keys() - (base.keys() - found.keys()) - set(found.values())
        for side, found in zip(merge.sides, renames, strict=True)
    ]
    for path in fresh[0] | fresh[1]:
        paths = path if path in fresh[0] else None, path if path in fresh[1] else None
        placed.setdefault(path, []).append(_Note(None, paths))
    return placed


def _renames(merge: _Merge, side: Side, other: Side) -> dict[str, str]:
    """Those that the side has recorded, and those that its text shows.

    The latter only need finding if the other side touched that note, or the index clashes.
    """
    base = merge.base
    known = {old: new for old, new in side.renamed.items() if old in base and new in side.files}
    known = {old: new for old, new in known.items() if new not in base or new in known}
    gone = base.keys() - side.files.keys() - known.keys()
    index_clash = len({files.get(INDEX) for files in (base, side.files, other.files)}) == 3
    if gone and (index_clash or any(other.files.get(path) != base[path] for path in gone)):
        before = {path: blob for path, blob in base.items() if path not in known}
        taken = set(known.values())
        after = {path: blob for path, blob in side.files.items() if path not in taken}
        return known | find_renames(before, after, merge.read)
    return known


def _separate(merge: _Merge, placed: dict[str, list[_Note]]) -> dict[str, list[_Note]]:
    """Rename what the merge would bring together and a disk could not hold.

    Names that one side already has together are its user's choice, and stay.
    """

    def apart(*paths: str) -> bool:
        return not any(all(path in side.files for path in paths) for side in merge.sides)

    if not apart(*placed):
        return placed
    losers = {
        path
        for path, inside in blocking(placed).items()
        if any(apart(path, other) for other in inside)
    }
    for group in twins(placed.keys() - losers):
        if apart(*group):
            winner = max(
                group, key=lambda path: (is_index(path), max(map(merge.rank, placed[path])))
            )
            losers.update(path for path in group if apart(path, winner))
    taken = occupied(placed) if losers else set()
    for path in sorted(losers):
        notes = placed.pop(path)
        blob = max(side.files[own] for note in notes for side, own in merge.holders(note))
        placed[name_beside(path, blob, taken)] = notes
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
    merge: _Merge, path: str, note: _Note, fates: Fates, aside: list[tuple[str, bytes]]
) -> str | bytes:
    if not fates.moved and not fates.revived and not any(fates.moved_on):
        return _content(merge, path, [note], aside)
    versions = []
    for side, own, moved in zip(merge.sides, note.paths, fates.moved_on, strict=True):
        if own:
            version = merge.version(side, own)
            versions.append(replace(version, data=retarget(path, version.data, moved)))
    if len(versions) == 1:
        return versions[0].data
    base = None
    if note.base:
        base = index_base(path, merge.read(merge.base[path]), [v.data for v in versions], fates)
    return _merge_or_set_aside(path, base, versions, aside)


def _fates(merge: _Merge, placed: dict[str, list[_Note]]) -> Fates:
    fates = Fates()
    for new, notes in placed.items():
        for note in notes:
            if note.base and None in note.paths:
                fates.revived.add(new)
            if note.base and note.base != new:
                fates.moved[note.base] = new
            for moved, own in zip(fates.moved_on, note.paths, strict=True):
                if own and own != new:
                    moved[own] = new
    for side, moved in zip(merge.sides, fates.moved_on, strict=True):
        # A side may have renamed a note and left its link behind.
        moved |= {old: new for old, new in fates.moved.items() if old not in side.files}
    return fates
