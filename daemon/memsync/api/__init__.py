"""The use cases: one call for each, which takes a ``Session`` and returns data.

The command line, the hooks, the MCP server and the web page use nothing else. These names are
internal, and change between releases. Other programs use the commands, with ``--json``.

    status     status
    search     search
    history    log, summary, show, diff, blame
    listing    ls
    browsing   overview, contents, timeline
    reading    open_note
    notes      edit, draft, save, remove, rename, move
    sharing    share
    changes    restore, undelete, reverse, empty, resolve, settle, merge_file
    review     review, updated, keep, remedy
    findings   Findings, a review that stays up to date
    projects   projects, where, home, link, unlink, track, untrack, allow, accept
    forgetting forget, forget_note
    setup      plan_init, init, add_remote, sync, uninstall, the hooks and the key
    remotes    remotes, remove, machines, retire
    purging    purge
    doctor     doctor
    service    run, install, start, stop, the log
    hooks      answer
    standby    start a process that answers hooks sooner; relay asks it
    units      a day, a week, and counting in words
    visitors   whether a connection is from another user
    tools      what the MCP server offers

``status``, ``search`` and ``hooks`` load pygit2 only when there is something new to record.

A call that uploads, joins or erases takes ``confirm``. It is given what will be done, and stops
that by raising. Every failure that is meant for the user is a ``MemsyncError``.
"""

from memsync.errors import NOTHING_CHANGED, MemsyncError

TYPE_CHECKING = False  # a hook that the standby answers loads neither `typing` nor `Session`
if TYPE_CHECKING:
    from memsync.session import Session
else:

    def __getattr__(name: str) -> type:
        if name != "Session":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from memsync.session import Session

        return Session


__all__ = ["NOTHING_CHANGED", "MemsyncError", "Session"]
