"""The errors that are meant for the user."""

NOTHING_CHANGED = "Nothing was changed."


class MemsyncError(Exception):
    """What went wrong, what is safe, and the command to run next."""

    def __init__(self, message: str, *, safe: str = "", fix: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.safe = safe
        self.fix = fix


class ForeignClient(MemsyncError):
    """The client directory in use is not this profile's."""
