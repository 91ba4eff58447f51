"""Paths that a note cites, which the checkout had when the sentence was written and has no more.

"Run scripts/deploy.sh" is outdated once a later commit removes or renames that file. All the notes
of a project are looked up together, and git is not asked about a path that is on disk.
"""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from memsync.clients.checkout import git_directory
from memsync.history.texts import lines_of
from memsync.merge.sentences import sentences
from memsync.notes.citations import cited_paths
from memsync.notes.index import is_index
from memsync.projects.reader import MAIN_LINES, Reader
from memsync.review import findings
from memsync.review.findings import Finding, Reviewed, quoted
from memsync.system.git import raw_changes
from memsync.units import DAY

# What a checkout's git knows of files that are no longer in it.
#
# Only git's plumbing is asked, and every path is literal. Where git fails or takes too long, it
# knows nothing.


_COMMIT = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")


class FileChange(NamedTuple):
    """A commit added a file, or took it away."""

    commit: str
    time: int  # the author's, which a rebase keeps
    path: str
    is_removal: bool

    def is_within(self, path: str) -> bool:
        return f"{self.path}/".startswith(f"{path}/")


class CheckoutFiles:
    def __init__(self, reader: Reader, top: Path, exists: Callable[[str], bool]) -> None:
        self._reader, self.top, self._exists = reader, top, exists

    def has(self, path: str) -> bool:
        """On disk."""
        return self._exists(f"{self.top}/{path}")

    def times(self, commits: Collection[str]) -> dict[str, int]:
        """The time of each of these commits that this clone has."""
        asked = "".join(f"{commit}\n" for commit in commits if _COMMIT.fullmatch(commit))
        options = ("--no-walk", "--timestamp", "--ignore-missing", "--stdin")
        rows = self._git("rev-list", *options, stdin=asked).splitlines() if asked else []
        return {commit: int(time) for time, commit in map(str.split, rows)}

    def present(self, asked: Collection[tuple[str, str]]) -> set[tuple[str, str]]:
        """Those pairs of a commit and a path in which the commit has the path."""
        lines = "".join(f"{commit}:{path}\n" for commit, path in asked)
        rows = self._git("cat-file", "--batch-check=found", stdin=lines).split("\n")
        return {pair for pair, row in zip(asked, rows, strict=False) if row == "found"}

    def changes_after(self, commit: str, paths: Collection[str]) -> list[FileChange]:
        """The changes to these paths that HEAD has and this commit lacks, oldest first."""
        return list(self._changes(f"^{commit}", paths))

    def changes_since(self, time: float, paths: Collection[str]) -> list[FileChange]:
        return list(self._changes(f"--max-age={max(int(time), 0)}", paths))

    def renames(self, commit: str) -> dict[str, str]:
        options = ("-r", "-z", "-M", "--diff-filter=R", "--raw")
        listed = raw_changes(self._reader.output(self.top, "diff-tree", *options, commit, "--"))
        return {change.paths[0]: change.paths[1] for _, change in listed}

    def ignores(self, paths: Collection[str]) -> set[str]:
        return self._reader.ignored(self.top, list(paths)) if paths else set()

    def upstream(self) -> str | None:
        return self._git("rev-parse", "--verify", "--quiet", "@{upstream}").strip() or None

    def branch(self) -> str:
        """The full name of the branch that is checked out, or "" if there is none."""
        return self._git("symbolic-ref", "--quiet", "HEAD").strip()

    def contains(self, commit: str) -> bool:
        return self._git("merge-base", "HEAD", commit).strip() == commit

    def is_on_main_line(self, commit: str) -> bool:
        names = (*MAIN_LINES, "refs/heads/main", "refs/heads/master")
        return bool(self._git("for-each-ref", f"--contains={commit}", *names))

    def _changes(self, limit: str, paths: Collection[str]) -> Iterator[FileChange]:
        # Without --full-history, a file that came and went on a merged branch leaves no trace.
        order = ("--full-history", "--topo-order", "--reverse")
        commits = self._git("rev-list", *order, limit, "HEAD", "--", *paths) if paths else ""
        if not commits:
            return
        options = ("--stdin", "-r", "-z", "-c", "--raw", "--no-renames", "--format=%H %at")
        command = ("diff-tree", *options, "--", *paths)
        for heading, change in raw_changes(
            self._reader.output(self.top, *command, stdin=commits.encode())
        ):
            commit, time = heading.split()
            if (statuses := set(change.status)) in ({"A"}, {"D"}):
                yield FileChange(commit, int(time), change.paths[0], statuses == {"D"})

    def _git(self, *arguments: str, stdin: str = "") -> str:
        return os.fsdecode(self._reader.output(self.top, *arguments, stdin=os.fsencode(stdin)))


# Which of the paths that a note cites are gone.


_MOST_RENAMES = 5  # of one path, one after the other
# A note is often written before the removal that it tells of is committed. "Old rows are deleted
# by bin/prune" tells of none, so the words must stand next to the path.
_REMOVED = "removed|deleted|dropped|renamed|moved|replaced|retired|merged|split|superseded"
_REMOVAL_BEFORE = re.compile(
    rf"\b(?:(?<!are )(?<!is )(?<!be )(?:{_REMOVED})|(?:renamed|moved)(?: \S+)? from|replaces"
    r"|former(?:ly)?|previously|used to (?:be|live)|instead of|no (?:more|longer (?:have|use)))"
    r"(?: (?:the|old|file|script|directory|folder|in|at))*:? \W*+(?:\w\S*(?:,| and) \W*+)*$",
    re.IGNORECASE,
)
_REMOVAL_AFTER = re.compile(
    r"\S*+(?:(?:(?<=,)| and) \S++){0,30}"
    r"(?: (?:file|script|directory|folder|which|was|were|is|are|has|have"
    rf"|been|got|now|since))* \W*+(?:(?:{_REMOVED}|gone)\b(?! (?:the|a|an|all|our|its) )"
    r"|no longer exists?|do(?:es)?(?: not|n.t) exist)",
    re.IGNORECASE,
)


class Gone(NamedTuple):
    path: str
    commit: str  # that removed it
    renamed_to: str | None  # where it is now
    line: int
    sentence: str


class _Citation(NamedTuple):
    note: str
    path: str
    line: int
    sentence: str
    time: float  # when the sentence was written
    commit: str | None  # what was checked out when it was recorded


def outdated(
    notes: Iterable[Reviewed], checkouts: Sequence[CheckoutFiles], own_files: Collection[str]
) -> Iterator[Finding]:
    """``own_files`` are those of the memory folder, whose names do not mean the checkout's."""
    for note, one in gone(notes, checkouts, own_files):
        fate, advice = "removed", "Correct the note, or delete what no longer holds."
        if one.renamed_to:
            fate, advice = f"renamed to {one.renamed_to}", "Correct the path."
        said = quoted(one.sentence.removeprefix("description: "), one.sentence.find(one.path))
        message = f"It cites {one.path}, which commit {one.commit[:7]} {fate}: {said}"
        yield Finding(
            findings.OUTDATED,
            note,
            message,
            advice,
            (one.path,),
            one.line,
            partial=is_index(note),
            quote=said,
        )


def gone(
    notes: Iterable[Reviewed], checkouts: Sequence[CheckoutFiles], own_files: Collection[str]
) -> list[tuple[str, Gone]]:
    """Each cited path that is gone, with the name of the note that cites it.

    A path is given once for each note, in the order of the note's text.
    """
    with_git = [one for one in checkouts if git_directory(one.top)]
    cited = [one for note in notes for one in _citations(note, with_git, own_files)]
    found: dict[tuple[str, str], Gone] = {}
    for repository in with_git:
        missing = [
            one
            for one in cited
            if (one.note, one.path) not in found and not repository.has(one.path)
        ]
        removals = _removals(repository, missing) if missing else {}
        fates: dict[tuple[str, str], tuple[bool, str | None]] = {}  # many notes cite one path
        for one, removal in removals.items():
            if (key := (one.path, removal.commit)) not in fates:
                having = (other for other in checkouts if other.has(one.path))
                is_gone = all(_is_behind(other, repository, removal.commit) for other in having)
                fates[key] = is_gone, _new_path(repository, *key) if is_gone else None
            is_gone, new = fates[key]
            if is_gone and new not in cited_paths(one.sentence):
                found.setdefault((one.note, one.path), Gone(*key, new, one.line, one.sentence))
    in_order = dict.fromkeys((one.note, one.path) for one in cited)
    return [(key[0], found[key]) for key in in_order if key in found]


def _citations(
    note: Reviewed, repositories: Sequence[CheckoutFiles], own_files: Collection[str]
) -> Iterator[_Citation]:
    """Yield the note's citations of paths that at least one checkout lacks."""

    def lacking(text: str) -> list[str]:
        paths = (path for path in cited_paths(text) if path not in own_files)
        return [path for path in paths if not all(one.has(path) for one in repositories)]

    for number, line in enumerate(lines_of(note.text) if repositories else (), 1):
        if not ("/" in line or "." in line or "file" in line):
            continue
        for start, end in sentences(line):
            sentence = line[start:end].strip()
            for path in lacking(sentence):
                if not _tells_of_removal(sentence, path):
                    written = note.saying_since(sentence), note.checked_out(sentence)
                    yield _Citation(note.name, path, number, sentence, *written)


def _tells_of_removal(sentence: str, path: str) -> bool:
    before, _, after = sentence.partition(path)
    return bool(_REMOVAL_BEFORE.search(before[-120:]) or _REMOVAL_AFTER.match(after[:120]))


def _removals(repository: CheckoutFiles, missing: list[_Citation]) -> dict[_Citation, FileChange]:
    """The commit that took each path away, after its sentence was written."""
    times = repository.times({one.commit for one in missing if one.commit})
    asked = {("HEAD", one.path) for one in missing}
    asked |= {(one.commit, one.path) for one in missing if one.commit and one.commit in times}
    present = repository.present(asked)
    by_commit, by_date = defaultdict(list), []
    for one in missing:
        if ("HEAD", one.path) in present:
            continue  # a sparse checkout, or a deletion that is not committed
        if one.commit and (one.commit, one.path) in present:
            by_commit[one.commit].append(one)
        else:
            by_date.append(one)

    later: dict[_Citation, list[FileChange]] = {}
    for commit, group in by_commit.items():
        changes = repository.changes_after(commit, {one.path for one in group})
        later |= {one: [it for it in changes if it.is_within(one.path)] for one in group}
    earliest = min((one.time for one in by_date), default=0)
    changes = repository.changes_since(earliest, {one.path for one in by_date})
    for one in by_date:
        own = [it for it in changes if it.is_within(one.path) and it.time >= int(one.time)]
        # A note from before memsync was recorded at a commit that is newer than the sentence.
        is_known_absent = one.commit in times and times[one.commit] <= one.time
        if _was_there(own, one.time, is_known_absent):
            later[one] = own

    last = {one: it for one in missing for it in later.get(one, ()) if it.is_removal}
    return _lasting(repository, last) if last else {}


def _was_there(later: list[FileChange], time: float, is_known_absent: bool) -> bool:
    """Whether the path was on disk at that time, to judge by what next happened to its files."""
    next_changes = {change.path: change for change in reversed(later)}.values()
    if any(not change.is_removal and change.time < time + DAY for change in next_changes):
        return True  # it was new, and not yet committed
    return not is_known_absent and any(it.is_removal and it.time > time for it in next_changes)


def _lasting(
    repository: CheckoutFiles, removals: dict[_Citation, FileChange]
) -> dict[_Citation, FileChange]:
    """Leave out the paths that git now ignores, and those that the next pull brings back."""
    spelled = {
        one: one.path if it.path == one.path else f"{one.path}/" for one, it in removals.items()
    }
    ignored = repository.ignores(set(spelled.values()))
    coming = set()
    if (upstream := repository.upstream()) and not repository.contains(upstream):
        coming = repository.present({(upstream, one.path) for one in removals})
    return {
        one: removal
        for one, removal in removals.items()
        if spelled[one] not in ignored and (upstream, one.path) not in coming
    }


def _is_behind(other: CheckoutFiles, repository: CheckoutFiles, removal: str) -> bool:
    """Whether the other checkout has the path only because the removal has yet to reach it."""
    if not git_directory(other.top) or other.contains(removal):
        return False
    return repository.is_on_main_line(removal) or other.branch() == repository.branch() != ""


def _new_path(repository: CheckoutFiles, path: str, commit: str) -> str | None:
    """Follow renames to where the path is now. A directory went where most of its files did."""
    for _ in range(_MOST_RENAMES):
        moves = Counter(
            new.removesuffix(old.removeprefix(path))
            for old, new in repository.renames(commit).items()
            if f"{old}/".startswith(f"{path}/") and new.endswith(old.removeprefix(path))
        )
        if not moves:
            break
        path = moves.most_common(1)[0][0]
        if repository.has(path):
            return path
        if not (later := [it for it in repository.changes_after(commit, [path]) if it.is_removal]):
            break
        commit = later[-1].commit
    return None
