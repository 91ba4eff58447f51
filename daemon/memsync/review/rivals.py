"""Which of several rival remarks ``resolve --keep older`` keeps: the user has to say."""

from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple

from memsync.errors import NOTHING_CHANGED, MemsyncError
from memsync.merge.disagreements import Rivals, rivals_in
from memsync.notes.markup import remarks
from memsync.notes.text import decode

Command = Callable[..., str]  # the command line that keeps the older side, with more options


class Choice(NamedTuple):
    """What the user said beforehand. A remark's number counts for more than a machine's name."""

    machine: str | None = None
    remarks: Collection[int] = ()

    def among(self, rivals: Rivals) -> int | None:
        """The number of the one rival remark that the choice names, or None."""
        named = [number for number in rivals.remarks if number in self.remarks] or [
            number for number, remark in rivals.remarks.items() if remark.machine == self.machine
        ]
        return named[0] if len(named) == 1 else None


def choose_remarks(
    note: str, data: bytes, choice: Choice, ask: Callable[[Rivals], int] | None, command: Command
) -> list[int]:
    """The number of one remark for each set of rivals in the note."""
    if machines := [remark.machine for remark in remarks(decode(data) or "")]:
        _require_known(choice, note, machines)
    disputes, numbers = rivals_in(data), []
    for rivals in disputes:
        number = choice.among(rivals) or (ask(rivals) if ask else None)
        if number is None or number not in rivals.remarks:
            raise _refusal(note, disputes, command)
        numbers.append(number)
    return numbers


def _require_known(choice: Choice, note: str, machines: list[str]) -> None:
    """``machines`` has the writer of each of the note's remarks."""
    if choice.machine is not None and choice.machine not in machines:
        quoted = ", ".join(sorted(set(machines)))
        message = f"{note} quotes {quoted}, but not {choice.machine}."
        raise MemsyncError(f"{message} The unquoted text is `--keep newer`.", safe=NOTHING_CHANGED)
    for number in choice.remarks:
        if not 1 <= number <= len(machines):
            message = f"{note} has no remark {number}. Its last is number {len(machines)}."
            raise MemsyncError(message, safe=NOTHING_CHANGED)


def _refusal(note: str, disputes: list[Rivals], command: Command) -> MemsyncError:
    """Make the error that shows the rivals, and the commands that choose between them."""
    lines = [f"In {note}, several quoted texts contradict each other, so choose one."]
    for rivals in disputes:
        lines += describe_rivals(rivals)
    lines += ["To choose:", *(f"  {line}" for line in _commands(disputes, command))]
    return MemsyncError(lines, safe=NOTHING_CHANGED)


def describe_rivals(rivals: Rivals) -> Iterator[str]:
    """The lines that show a person what there is to choose from."""
    yield f"In place of: {_one_line(rivals.newer) or 'a text that is gone'}"
    for number, remark in rivals.remarks.items():
        yield f"  {number}  {remark.machine}, {remark.date}: {_one_line(remark.text)}"


def _commands(disputes: list[Rivals], command: Command) -> Iterator[str]:
    first, *others = disputes
    for number, remark in first.remarks.items():
        if all(Choice(remark.machine).among(rivals) for rivals in disputes):
            yield command("--machine", remark.machine)
        elif not others:
            yield command("--remark", str(number))
    if others:
        yield command(*["--remark", "N"] * len(disputes))


def _one_line(text: str) -> str:
    return " ".join(text.split())
