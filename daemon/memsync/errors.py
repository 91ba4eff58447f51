"""The errors that are meant for the user."""

from memsync.escaping import as_lines

NOTHING_CHANGED = "Nothing was changed."


class MemsyncError(Exception):
    """What went wrong, what is safe, and the command to run next.

    A text stays one line, whatever names are in it. Several lines are given as a list.
    """

    kind = "failed"  # for `status`, which waits out some kinds and asks for a person for others
    bare = ""  # for `doctor`: the message without the name of any remote, project or note

    def __init__(
        self,
        message: str | list[str],
        *,
        safe: str | list[str] = "",
        fix: str | None = None,
    ) -> None:
        self.message, self.safe, self.fix = as_lines(message), as_lines(safe), fix
        super().__init__(self.message)

    @property
    def lines(self) -> list[str]:
        return self.message.split("\n")


class ForeignClient(MemsyncError):
    """The client directory in use is not this profile's."""


class ChangedMeanwhile(MemsyncError):
    """What the user was shown, or agreed to, no longer holds."""

    def __init__(self, what: str = "The notes", *, fix: str | None = None) -> None:
        message = f"{what} changed while you were being asked."
        super().__init__(
            message if fix else f"{message} Run the command again.", safe=NOTHING_CHANGED, fix=fix
        )
