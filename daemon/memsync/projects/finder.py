"""Finding the folders, and the directories that could be their checkouts.

The slug is lossy, so it is never decoded: candidates are collected, and those that fit are kept.
"""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from memsync import databases
from memsync.clients import folders
from memsync.clients.checkout import checkout_of_worktree, git_directory, root_of
from memsync.clients.folders import directories_with, fits, slugs_of
from memsync.clients.settings import listed_paths, transcript_paths
from memsync.config.paths import Paths
from memsync.notes import names
from memsync.projects.registry import Registry
from memsync.system.disk import as_stored, composed, ignores_case, real


class Candidates(NamedTuple):
    direct: list[Path]  # the client uses this folder when it runs there
    indirect: list[Path]  # an older client did, in a worktree or a subdirectory of these
    gone: list[Path]  # on record, but not on this machine's disks


class Refused(NamedTuple):
    why: str
    checkouts: frozenset[Path] = frozenset()  # that use it, as far as that is known


UNTRUSTED = "a checkout that you have not trusted in the client chooses that folder"
KEPT = "a pattern covers that folder, or the place that chooses it, but not their checkout"
FOR_ALL_PROFILES = "every profile's client would use that folder"
TOO_WIDE = "that folder holds more than notes"
_NAMED = databases.Kind(databases.ACTIVITY, "named", str)  # by checkout


def note_conversation(paths: Paths, checkout: Path, transcript: str) -> None:
    """At a conversation's start, note the folder's name if it is not the checkout's usual slug.

    The path of the transcript shows that name, since the client keeps both in one directory.
    """
    if name := folders.name_in_use(paths, transcript):
        _NAMED.write(paths, str(checkout), name)
    elif _NAMED.read(paths, str(checkout)):
        _NAMED.discard(paths, str(checkout))


def folder_at(paths: Paths, root: Path, started: Path | None = None) -> Path:
    """The folder that the client uses in a checkout. This takes no lock, and writes nothing."""
    finder = Finder(paths, Registry(paths.registry), user_memory=False)
    finder.read_choices()
    return finder.folder_of(root, started)


class Finder:
    def __init__(
        self,
        paths: Paths,
        registry: Registry,
        *,
        user_memory: bool,
        is_kept: Callable[[Path], bool] = lambda _: False,
    ) -> None:
        """``is_kept`` says whether a pattern keeps back what is at a path."""
        self._is_kept = is_kept
        self.paths = paths
        self.registry = registry
        self.user_memory = real(paths.client) if user_memory else None
        self.everywhere = real(paths.everywhere)
        self.user_wide: Path | None = None
        self.refused: dict[Path, Refused] = {}  # folders in use that are not recorded unasked
        self._has_other_profiles = False
        self._refused_for_all: dict[Path, Refused] = {}  # what would otherwise be `user_wide`
        self._is_managed = False  # then no checkout can choose
        self._listed: dict[str, list[Path]] = {}  # by slug, in lower case
        self._trusted: set[Path] = set()
        self._slugs: dict[Path, set[str]] = defaultdict(set)  # symlinks give a folder several
        self._chosen_by: dict[Path, set[Path]] = defaultdict(set)  # through a checkout's settings
        self._named: dict[Path, str] = {}  # by checkout, what stood in for its slug last time
        self.surveyed = False

    def survey(self) -> set[Path]:
        """Read the client's lists and settings afresh. Returns every folder, as a real path."""
        self.read_choices()
        self._slugs.clear()
        self._chosen_by.clear()
        self.surveyed = True
        self._follow_spellings(self.registry.folders)
        if (moved := self.paths.moved_projects) and os.path.isdir(moved):
            self.registry.add_slug_root(moved)
        self.refused = dict(self._refused_for_all)
        found = {self.resolve(one) for root in self._roots for one in folders.folders_under(root)}
        if self._has_other_profiles:
            for root in self._moved_roots:
                for folder in folders.folders_under(root):
                    users = frozenset(directories_with(folder.parent.name))
                    self.refused[real(folder)] = Refused(FOR_ALL_PROFILES, users)
        for checkout in filter(os.path.isdir, self._trusted):
            self.folder_of(root_of(checkout))
        starts = self.registry.starts
        self.registry.set_starts([one for one in starts if self._follow_choice(Path(one))])
        found |= {*self._chosen_by, *filter(None, (self.user_wide, self.user_memory))}
        found.add(self.everywhere)
        return {folder for folder in found if os.path.isdir(folder)}

    def read_choices(self) -> None:
        """The client's lists and settings, which are all that ``folder_of`` goes by."""
        listed = listed_paths(self.paths)
        self._trusted = {Path(path) for path, trusted in listed.items() if trusted}
        self._listed = {}
        for path in listed:
            for slug in slugs_of(path):
                self._listed.setdefault(slug.lower(), []).append(Path(path))
        managed = folders.managed_folder(self.paths)
        self._is_managed = managed is not None
        self._has_other_profiles = any(one.store.exists() for one in self.paths.of_other_profiles())
        asked, self._refused_for_all = managed or folders.user_wide_folder(self.paths), {}
        if asked and folders.holds_more_than_notes(self.paths, asked):
            self._refused_for_all = {asked: Refused(TOO_WIDE)}
        elif managed and self._has_other_profiles:
            self._refused_for_all = {managed: Refused(FOR_ALL_PROFILES)}
        self.user_wide = None if self._refused_for_all else asked
        named = _NAMED.all(self.paths)
        self._named = {Path(checkout): entry.value for checkout, entry in named.items()}

    def note_start(self, directory: Path) -> None:
        """The client has run here. Settings may then choose a folder that no slug leads to."""
        if self._follow_choice(directory):
            self.registry.set_starts([*self.registry.starts, str(directory)])

    def find_starts(self, usual: Iterable[Path], others: Iterable[Path] = ()) -> set[Path]:
        """For where no hook has told of them. Returns the folders that were chosen there.

        A slug that lacks its ``usual`` folder is the sign of a directory that has another.
        """
        missing = (folder for folder in usual if not os.path.isdir(folder))
        slugs = filter(None, (folders.slug_of_folder(self._roots, folder) for folder in missing))
        known = set(self._chosen_by)
        for start in {*others, *(path for slug in slugs for path in directories_with(slug))}:
            if self._asked_for(root_of(start), start) and folders.has_started_in(self.paths, start):
                self.note_start(start)
        return set(filter(os.path.isdir, self._chosen_by.keys() - known))

    def listed_checkouts(self) -> list[Path]:
        return [path for paths in self._listed.values() for path in paths]

    def resolve(self, folder: Path) -> Path:
        """The real path, under which a folder is known from here on."""
        path = real(folder)
        if slug := folders.slug_of_folder(self._roots, folder):
            self._slugs[path].add(slug)
        if path not in self.registry.folders and os.path.isdir(path):
            folded = composed(str(path)).lower()
            alike = (one for one in self.registry.folders if composed(str(one)).lower() == folded)
            self._follow_spellings(alike)
        return path

    def folders_of(self, checkout: Path) -> set[Path]:
        """Also those that it uses when it starts in a worktree or a subdirectory."""
        chosen = (folder for folder, by in self._chosen_by.items() if checkout in by)
        usual = filter(os.path.isdir, [folders.default_folder(self.paths, checkout)])
        return {*chosen, *map(self.resolve, usual), self.folder_of(checkout)}

    def folder_of(self, checkout: Path, started: Path | None = None) -> Path:
        """The folder that the client uses in this checkout, as far as memsync may record it."""
        chosen = self._asked_for(checkout, started)
        if chosen and not self._why_not(chosen, checkout, started):
            self._chosen_by[chosen].add(checkout)
            return chosen
        if (name := self._named.get(checkout)) and not self.user_wide:
            return self.resolve(folders.folder_in(self.paths.projects / name))
        return self.user_wide or self.resolve(folders.default_folder(self.paths, checkout))

    def is_wanted(self, folder: Path) -> bool:
        entry = self.registry.folders.get(folder)
        if entry and entry.untracked:
            return False
        if folder in (self.user_memory, self.everywhere):
            return True
        named = folder in self._slugs or folder in self._chosen_by or folder == self.user_wide
        wanted = named or self._is_tracked(folder)
        return wanted and not folders.holds_more_than_notes(self.paths, folder)

    def place_of(self, folder: Path) -> tuple[str, str] | None:
        """The name and identity of a folder that belongs to the user, and to no checkout."""
        if folder == self.user_memory:
            return "user-memory", names.USER_PLACE + self.paths.shorten(self.paths.client)
        if folder == self.everywhere:
            return names.EVERYWHERE, names.place_of(names.EVERYWHERE)
        if folder == self.user_wide:
            return names.ALL_PROJECTS, f"memory:{self.paths.shorten(folder)}"
        return None

    def candidates(self, folder: Path) -> Candidates:
        direct, indirect, gone = set(self._chosen_by.get(folder, ())), set(), set()
        if folder in self.refused:  # it is recorded for another's sake, and has their notes too
            direct |= self.refused[folder].checkouts
        for slug in self._slugs.get(folder, ()):
            if folders.is_named(slug):
                started = self._started_under(slug)
                direct |= {root_of(real(path)) for path in started if os.path.isdir(path)}
                gone |= {path for path in started if not os.path.isdir(path)}
                continue
            any_case = ignores_case(self.paths.projects / slug)
            on_disk = directories_with(slug, any_case=any_case)
            # Reading transcripts is the dear part, and one directory of its own needs no proof.
            if len(on_disk) == 1 and root_of(on_disk[0]) == on_disk[0]:
                direct.add(on_disk[0])
                continue
            on_record = self._on_record(slug, any_case)
            present = {*on_disk, *(real(p) for p in on_record if os.path.isdir(p))}
            own = {path for path in present if root_of(path) == path}
            known = {p for p in own if git_directory(p) or p in on_record or self.registry.at(p)}
            direct |= known or own
            indirect |= {root_of(path) for path in present - own}
            for path in (path for path in on_record if not os.path.isdir(path)):
                indirect.update(filter(None, [checkout_of_worktree(path)]))
                gone.add(path)
        return Candidates(sorted(direct), sorted(indirect), sorted(gone))

    def orphan_name(self, folder: Path) -> str:
        """What is left of the slug after the deepest directory that still exists."""
        slug = min(self._slugs.get(folder, ()), default=None)
        if slug is None:
            return folders.name_for(folder)
        cuts = [at for at, letter in enumerate(slug) if letter == "-" and at]
        cut = next((at for at in reversed(cuts) if directories_with(slug[:at])), 0)
        return slug[cut:].strip("-") or "orphan"

    @property
    def _roots(self) -> list[Path]:
        """The directories whose slugs have folders to record."""
        return [self.paths.projects, *([] if self._has_other_profiles else self._moved_roots)]

    @property
    def _moved_roots(self) -> set[Path]:
        roots = {*map(Path, self.registry.slug_roots), self.paths.moved_projects}
        return set(filter(None, roots)) - {self.paths.projects}

    def _why_not(self, chosen: Path, checkout: Path, started: Path | None) -> str | None:
        """Why a folder that a checkout's settings choose is not recorded, if it is not."""
        if folders.holds_more_than_notes(self.paths, chosen):
            return TOO_WIDE
        if self._is_tracked(chosen):
            return None
        if not self._trusted & {checkout, started}:
            return UNTRUSTED
        if started and chosen != self._asked_for(checkout, None) and not self._is_kept(checkout):
            return KEPT if self._is_kept(started) or self._is_kept(chosen) else None
        return None

    def _asked_for(self, checkout: Path, started: Path | None) -> Path | None:
        return None if self._is_managed else folders.checkout_folder(self.paths, checkout, started)

    def _follow_choice(self, started: Path) -> bool:
        """Whether a checkout's settings choose a folder for a client that starts there."""
        checkout = root_of(started)
        asked = self._asked_for(checkout, started) if os.path.isdir(started) else None
        if asked and (why := self._why_not(asked, checkout, started)):
            others = self.refused.get(asked, Refused(why)).checkouts
            self.refused[asked] = Refused(why, others | {checkout})
        elif asked:
            self._chosen_by[asked].add(checkout)
        return asked is not None

    def _started_under(self, name: str) -> set[Path]:
        announced = (checkout for checkout, its in self._named.items() if its == name)
        return {*announced, *map(Path, transcript_paths(self.paths.projects / name))}

    def _on_record(self, slug: str, any_case: bool) -> set[Path]:
        started = map(Path, transcript_paths(self.paths.projects / slug))
        known = (*started, *self._listed.get(slug.lower(), ()))
        return {path for path in known if fits(path, slug, any_case=any_case)}

    def _follow_spellings(self, known: Iterable[Path]) -> None:
        """A folder that is spelt otherwise by now keeps its one entry, and its checkout."""
        entries = self.registry.folders
        for old in list(known):
            if (new := Path(as_stored(old))) != old:
                entry = entries.pop(old)
                both = entries.pop(new, entry)
                untracked = entry.untracked or both.untracked
                self.registry.put_folder(new, both._replace(untracked=untracked))
                self._slugs.pop(old, None)

    def _is_tracked(self, folder: Path) -> bool:
        entry = self.registry.folders.get(folder)
        return entry is not None and entry.tracked
