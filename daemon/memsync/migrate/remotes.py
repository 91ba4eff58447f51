"""Reading a remote that older releases have written to, and upgrading its format."""

from collections.abc import Mapping

from memsync.migrate import succession, tombstones
from memsync.migrate.files import OLD_WORD
from memsync.migrate.store import named
from memsync.migrate.tombstones import find_copies, repeats
from memsync.store import ancestry, layout, records
from memsync.store.format import README, first_commit, format_of, word_in
from memsync.store.layout import Branch
from memsync.store.repository import Store
from memsync.store.writer import commit_entry
from memsync.sync.transaction import Transaction
from memsync.system.stored import as_file

Branches = Mapping[str, str]

# On the format branch: the ids of the projects that did not name themselves when it was upgraded.
# Any other such branch is a copy, or the work of a machine that will name it once it is upgraded.
_INHERITED = "inherited.json"


def translated(tx: Transaction, theirs: Branches) -> dict[str, str]:
    """The remote's branches as this release would have pushed them. The remote is not changed."""
    store, found = tx.store, dict(theirs)
    last = theirs.get(layout.FORMAT_BRANCH)
    if last and format_of(store, last) != layout.FORMAT:  # its notes passed an older scanner
        tx.registry.set_scanned(False)
    for name, commit in theirs.items():
        directory, _, project_id = name.partition("/")
        if f"{layout.HEADS}{directory}/" == tombstones.RETIRED and layout.is_id(project_id):
            entry = tombstones.as_entry(project_id, store.document(commit, tombstones.FILE))
            if entry and (entry_name := layout.entry_name(project_id, entry.id)) not in theirs:
                found[entry_name] = store.tip(layout.HEADS + entry_name) or commit_entry(
                    store, entry
                )
    known = {branch: project.tip for branch, project in tx.catalog.projects.items()}
    for branch in _unnamed_projects(store, theirs, known):
        found[branch.name] = named(tx.writer(), branch, theirs[branch.name])
    heirs = {stone["successor"] for stone in tombstones.in_logs(tx.catalog.logs).values()}
    for branch, tip in known.items():
        there = theirs.get(branch.name)
        if branch.id in heirs and there and not ancestry.merge_bases(store, tip, there):
            found[branch.name] = succession.meet(tx, branch, there)
    return found


def upgraded(store: Store, theirs: Branches) -> str:
    """The commit that the remote's format branch should have. It stops every older release."""
    old = theirs.get(layout.FORMAT_BRANCH)
    if old and format_of(store, old) == layout.FORMAT:
        return old
    inherited = sorted(branch.id for branch in _unnamed_projects(store, theirs, {}))
    if not (old or inherited):
        return first_commit(store)
    files = {"format": b"%d\n" % layout.FORMAT, "README.md": README.encode()}
    files[_INHERITED] = as_file({"projects": inherited})
    if old and (word := word_in(store, old)):
        files[layout.WORD] = as_file(word)
    edits = {OLD_WORD: None} | {name: store.add_blob(data) for name, data in files.items()}
    message = f"Upgrade to format {layout.FORMAT}\n"
    parents = [old or first_commit(store)]
    return store.add_commit(parents, edits, message, machine="memsync", written=1, recorded=1)


def _unnamed_projects(store: Store, theirs: Branches, known: Mapping[Branch, str]) -> list[Branch]:
    """The remote's projects that are not ``known`` here, and have no record that names any."""
    tips = {branch: tip for name, tip in theirs.items() if (branch := layout.branch_named(name))}
    unnamed = [
        branch
        for branch in sorted(tips.keys() - known.keys())
        if not records.project_keys(store.records(tips[branch]))
    ]
    if not unnamed:
        return []
    last = theirs.get(layout.FORMAT_BRANCH)
    if last and format_of(store, last) == layout.FORMAT:
        listed = store.document(last, _INHERITED).get("projects")
        unnamed = [one for one in unnamed if isinstance(listed, list) and one.id in listed]
    copies = find_copies(store, tips | dict(known)) if unnamed else {}
    return [one for one in unnamed if one not in copies and not repeats(store, one, tips, known)]
