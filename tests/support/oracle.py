"""What the simulated users did, and so what must hold at the end.

Every sentence that they write has a token of its own, such as ``p0t17``: project 0, number 17.
"""

import re
from collections import Counter, defaultdict

from memsync.notes.index import INDEX, entries


def tokens(text):
    return re.findall(r"\bp\dt\d+\b", text)


class Oracle:
    def __init__(self):
        self.alive = set()
        self.dead = set()
        self.either = set()  # wiped before any pass saw it, or deleted while being edited
        self.notes = defaultdict(set)  # a note's first token, and all that it ever had
        self.names = defaultdict(list)  # a note's first token, and its names
        self.deleted_notes = set()
        self.cut_twice = set()  # notes from which two machines took the same sentence
        self.seen = set()  # the project, name and content of each version that a pass saw
        self.erased = set()  # the notes that `forget --note` was used on
        self.past = set()  # tokens that only the history had when `--keep-notes` was used
        self.forgotten = set()  # tokens that a project had had when it was forgotten
        self.unjoined = set()  # those that its clones had had by then
        self.cuts = Counter()  # by project
        self.held_back = set()  # the projects that some machine has kept to itself for a while
        self.cut_off = set()  # the projects that have lost their past in one of those two ways

    def write(self, note, written):
        self.notes[note] |= set(written)
        self.alive |= set(written)

    def delete(self, deleted):
        self.alive -= set(deleted)
        self.dead |= set(deleted)

    def cut(self, note, deleted):
        """The second to cut a sentence leaves no trace in the text, yet that edit counts too."""
        if self.dead & set(deleted):
            self.cut_twice.add(note)
        self.delete(deleted)

    def touch(self, note):
        """An edit beats a deletion, and brings back whatever the editor's copy had."""
        if note in self.deleted_notes:
            self.either |= self.notes[note]

    def delete_note(self, note, name, has):
        knew_all = set(has) == self.notes[note] & self.alive and self.names[note] == [name]
        self.deleted_notes.add(note)
        self.delete(has)
        if not knew_all or note in self.cut_twice:
            self.either |= self.notes[note]

    def erase(self, note):
        """With whatever is written in it later, on a machine that has not heard of that."""
        self.erased.add(note)

    def cut_past(self, project, history, present):
        self.cut_off.add(project)
        self.cuts[project] += 1
        self.past |= set(history) - set(present)

    def may_be_back(self, token):
        return token in self.either or self._may_lack_a_base(int(token[1]))

    def _may_lack_a_base(self, project):
        """Two cuts have no base if one was held back until the other was accepted: see the docs."""
        return self.cuts[project] > 1 and project in self.held_back

    def forget(self, project, history):
        """What the machine had not seen goes too, unless its clone had not been joined yet."""
        self.cut_off.add(project)
        self.forgotten |= set(history)
        self.unjoined |= {one for one in self.alive | self.dead if one.startswith(f"p{project}")}
        self.either |= self.unjoined

    @property
    def erased_tokens(self):
        return self.forgotten.union(*(self.notes[note] for note in self.erased))

    def versions_kept(self, project):
        """An index loses the lines of an erased note, so its versions are others then."""
        has_erased = any(note.startswith(f"p{project}") for note in self.erased)
        return {
            data
            for owner, name, data in self.seen
            if owner == project
            and project not in self.cut_off
            and not (name == INDEX and has_erased)
            if self.erased_tokens.isdisjoint(tokens(data.decode()))
        }

    def check_erased(self, objects):
        past = {token for token in self.past & self.dead if not self.may_be_back(token)}
        left = (self.erased_tokens | past) & set(tokens(objects))
        assert not left, f"not erased: {left}"

    def check_push(self, objects, kept, but=frozenset()):
        """``kept`` are the projects whose home is the machine that pushed these objects."""
        sent = {token for data in objects for token in tokens(data.decode(errors="replace"))}
        leaked = sorted(token for token in sent - but if int(token[1]) in kept)
        assert not leaked, f"left its home: {leaked}"

    def check(self, project, files):
        counts = Counter(token for data in files.values() for token in tokens(data.decode()))
        foreign = [token for token in counts if not token.startswith(f"p{project}")]
        assert not foreign, f"reached another project: {foreign}"
        repeated = [token for token, count in counts.items() if count > 1]
        if self._may_lack_a_base(project):  # then a note that was renamed keeps both its names
            renamed = (self.notes[note] for note, names in self.names.items() if len(names) > 1)
            repeated = sorted(set(repeated).difference(*renamed))
        assert not repeated, f"more than once: {repeated}"
        alive = self.alive - self.either - self.erased_tokens
        lost = {t for t in alive if t.startswith(f"p{project}")} - counts.keys()
        assert not lost, f"lost: {lost}"
        risen = {token for token in self.dead & counts.keys() if not self.may_be_back(token)}
        assert not risen, f"back from the dead: {risen}"
        index = files[INDEX].decode() if files else ""  # all may be wiped before any pass
        listed = Counter(entry.target for entry in entries(index))
        assert max(listed.values(), default=1) == 1, f"listed twice: {listed}"
        for note, names in self.names.items():
            if note.startswith(f"p{project}") and len(names) == 1 and note in alive:
                assert names[0] in listed, f"not in the index: {names[0]}"
