"""memsync's Python interface: one call for each use case, each of which returns data.

    import os
    from memsync.api import Session, history

    for change in history.log(Session(os.environ), "deploy", project="shop").changes:
        print(change.machine, change.action)

The command line, the hooks and the MCP server use nothing else. Import the module that you need:

    status     status
    search     search
    history    log, summary, show, diff, blame
    listing    ls
    notes      edit, remove, rename, move
    sharing    share
    changes    restore, empty, resolve, merge_file
    review     review, keep, remedy
    projects   projects, where, home, link, unlink, track, untrack, allow
    forgetting forget, forget_note
    setup      plan_init, init, add_remote, sync, uninstall, the hooks and the key
    remotes    remotes, remove, machines, retire
    purging    purge
    doctor     doctor
    service    run, install, start, stop, the log
    hooks      answer
    tools      what the MCP server offers

``status``, ``search`` and ``hooks`` load pygit2 only when there is something new to record.

A call that uploads, joins or erases takes ``confirm``. It is given what will be done, and stops
that by raising. Every failure that is meant for the user is a ``MemsyncError``.
"""

from memsync.errors import MemsyncError
from memsync.session import Session

__all__ = ["MemsyncError", "Session"]
