"""Notes that say nearly the same: in one project, or in several places."""

import math
import re
import sys
from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from memsync import databases
from memsync.history import team, texts
from memsync.history.project import History
from memsync.history.team import TeamHistory
from memsync.notes import front_matter, names
from memsync.notes.index import is_index
from memsync.notes.names import is_local
from memsync.review import findings
from memsync.review.contradictions import do_contradict
from memsync.review.findings import Finding, Reviewed, listed

# Notes that say nearly the same, found without comparing every pair.


THRESHOLD = 0.35
_CHANCE = 1.2  # divided by the number of words and added, since short notes are alike by chance
_FEWEST_WORDS = 3
# A note meets only those that share one of its rarest words, and is compared with the likeliest.
_RARE_WORDS, _PER_WORD, _COMPARED = 16, 12, 3

# Chinese, Japanese and Korean count by overlapping pairs of characters.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_WORD = re.compile(f"[^\\W_{_UNSPACED}]+")
_PAIR = re.compile(f"(?=([{_UNSPACED}]{{2}}))")


def duplicates(notes: Sequence[Reviewed]) -> Iterator[Finding]:
    """One finding for each group, on the note that changed longest ago."""
    notes = sorted(notes, key=lambda note: (note.changed, note.name))
    groups = defaultdict(list)
    first: dict[int, int] = {}
    for later, earlier, share in similar([words_of(note.text) for note in notes]):
        if do_contradict(notes[later].text, notes[earlier].text):
            continue
        first[later] = first.get(earlier, earlier)
        groups[first[later]].append((notes[later].name, share))
    for at, group in groups.items():
        names = [name for name, _ in group]
        share = min(share for _, share in group)
        how = "the same words as" if share > 0.999 else "much the same as"
        advice = "Put what matters in one of them, and delete the rest."
        message = f"It {'has' if share > 0.999 else 'says'} {how} {listed(names)}."
        yield Finding(findings.DUPLICATE, notes[at].name, message, advice, tuple(names))


def similar(texts: Sequence[Sequence[str]]) -> Iterator[tuple[int, int, float]]:
    """Yield each text's position, that of the earlier one most like it, and how alike they are.

    Rare words weigh more, so what every note in a project says makes no two of them alike.
    """
    counts = Counter(word for words in texts for word in words)
    weights = {word: math.log((len(texts) + 10) / max(n, 2)) for word, n in counts.items()}
    totals = [sum(map(weights.__getitem__, words)) for words in texts]
    holders: dict[str, deque[int]] = defaultdict(lambda: deque(maxlen=_PER_WORD))
    for at, words in enumerate(texts):
        if len(words) < _FEWEST_WORDS:
            continue
        met: Counter[int] = Counter()
        for word in sorted((w for w in words if counts[w] > 1), key=counts.__getitem__)[
            :_RARE_WORDS
        ]:
            met.update(holders[word])
            holders[word].append(at)
        own, shares = set(words), []
        for other, _ in met.most_common(_COMPARED):
            both = sum(map(weights.__getitem__, own.intersection(texts[other])))
            shares.append((both / (totals[at] + totals[other] - both), other))
        if shares and (best := max(shares))[0] >= THRESHOLD + _CHANCE / len(words):
            yield at, best[1], best[0]


def words_of(note: str) -> list[str]:
    """The distinct words of a note's description and text, sorted."""
    text = (
        f"{front_matter.fields(note).get('description', '')} {front_matter.body(note)}".casefold()
    )
    found = {*_WORD.findall(text), *(() if text.isascii() else _PAIR.findall(text))}
    return sorted(map(sys.intern, found))


# Notes that stand in more than one place: in several projects, or in one and in a wider scope.


# A group's notes, each with its project's key, its name and its blob. By the teams that took part.
_GROUPS = databases.Kind(databases.CACHE, "repeats", list[list[tuple[str, str, str]]])


class _Copy(NamedTuple):
    history: History
    name: str
    blob: str

    @property
    def data(self) -> bytes:
        return self.history.read(self.blob)


def repeats(
    reviewed: Sequence[History], others: Sequence[History], *, in_a_hurry: bool
) -> Iterator[tuple[History, Finding]]:
    """``others`` are the remaining projects, and wider scopes. Findings are for ``reviewed``.

    Comparing all notes can take seconds. ``in_a_hurry`` goes by the last comparison, and so misses
    a note that has become a repeat since.
    """
    for group in _cached_groups([*reviewed, *others], in_a_hurry):
        own = [
            c for c in group if c.history in reviewed and c.history.project.scope == names.PROJECT
        ]
        covered = [(copy, wider) for copy in own for wider in _covering(copy, group)[:1]]
        yield from ((copy.history, _also_wider(copy, wider)) for copy, wider in covered)
        if own and not covered and (elsewhere := _in_other_projects(own[0], group)):
            yield own[0].history, _in_several(own[0], elsewhere)


def _cached_groups(histories: list[History], in_a_hurry: bool) -> list[list[_Copy]]:
    if not histories:
        return []
    histories.sort(key=lambda one: (one.project.scope == names.PROJECT, one.project.label))
    paths, by_key = histories[0].paths, {one.project.branch.key: one for one in histories}
    teams = {key: one.accepted for key, one in by_key.items() if isinstance(one, TeamHistory)}
    stamp = [[key, teams.get(key, one.project.tip)] for key, one in by_key.items()]
    subject = " ".join(teams)
    known = _GROUPS.latest(paths, subject)
    if known and (in_a_hurry or known.stamp == stamp):
        return [
            [
                _Copy(by_key[key], name, blob)
                for key, name, blob in group
                if key in by_key and teams.get(key, by_key[key].files).get(name) == blob
            ]
            for group in known.value
        ]

    def is_current() -> bool:
        return all(one.is_current() for key, one in by_key.items() if key not in teams)

    groups = _groups([copy for history in histories for copy in _copies(history)])
    stored = [[(c.history.project.branch.key, c.name, c.blob) for c in one] for one in groups]
    _GROUPS.write(paths, subject, stored, stamp, only_if=is_current)
    return groups


def _copies(history: History) -> Iterator[_Copy]:
    if isinstance(history, TeamHistory):
        yield from (_Copy(history, name, blob) for name, blob in history.accepted.items())
        return
    for name, blob in history.files.items():
        is_a_note = name.endswith(".md") and not (is_index(name) or is_local(name))
        if is_a_note and name not in history.conflict_copies:
            yield _Copy(history, name, blob)


def _groups(copies: list[_Copy]) -> list[list[_Copy]]:
    """Group the copies that say much the same. Notes of a few words must say exactly the same."""
    said = [texts.text_of(copy.data) or "" for copy in copies]
    alike = similar(list(map(words_of, said)))
    earlier = {one: other for one, other, _ in alike if not do_contradict(said[one], said[other])}
    first_saying: dict[str, int] = {}
    groups: dict[int, list[_Copy]] = defaultdict(list)
    for at, copy in enumerate(copies):
        body = " ".join(front_matter.body(said[at]).split())
        same = first_saying.setdefault(body, at) if body else at
        like = same if same != at else earlier.get(at, at)
        earlier[at] = earlier[like] if like != at else at
        groups[earlier[at]].append(copy)
    return [group for group in groups.values() if len(group) > 1]


def _covering(copy: _Copy, group: list[_Copy]) -> list[_Copy]:
    """The copies that the model gets in this one's project anyway."""

    def is_its_teams(history: History) -> bool:
        owner = history.team.owner if isinstance(history, TeamHistory) else None
        return owner is not None and owner.branch == copy.history.project.branch

    return [
        c for c in group if c.history.project.scope == names.EVERYWHERE or is_its_teams(c.history)
    ]


def _in_other_projects(copy: _Copy, group: list[_Copy]) -> list[_Copy]:
    """Two projects of one repository have their notes in common as a matter of course."""
    own = copy.history.project
    return [
        other
        for other in group
        if (project := other.history.project).scope == names.PROJECT
        if project.branch != own.branch and not (own.origin and own.origin == project.origin)
    ]


def _also_wider(copy: _Copy, wider: _Copy) -> Finding:
    is_teams = wider.history.project.scope == names.TEAM
    who, name = (
        ("The team has", names.TEAM_PREFIX + wider.name)
        if is_teams
        else ("Every project has", wider.name)
    )
    ever = (e.blob for note in wider.history.notes({wider.name}) for e in note.events if e.blob)
    lacking = team.says(copy.data).difference(*(team.says(wider.history.read(b)) for b in ever))
    command: tuple[str, ...] = ("rm", copy.name)
    message, advice = f"{who} it, as {name}.", "Delete your own copy."
    if lacking:
        message = f"{who} much the same, as {name}. Only yours says {findings.quoted(min(lacking))}"
        advice = "Put what it adds there, and then delete your own copy."
        command = ("share", copy.name) if is_teams and wider.name == copy.name else ()
    return Finding(findings.REPEATED, copy.name, message, advice, (name,), None, command)


def _in_several(copy: _Copy, elsewhere: list[_Copy]) -> Finding:
    projects = sorted({other.history.project.label for other in elsewhere})
    message = f"It was also learned in {listed(projects)}."
    advice = "If it holds in every project, move it to everywhere."
    command = ("mv", copy.name, "--everywhere")
    return Finding(findings.REPEATED, copy.name, message, advice, tuple(projects), None, command)
