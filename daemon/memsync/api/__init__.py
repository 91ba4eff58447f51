"""The use cases: one call for each, which takes a ``Session`` and returns data.

The command line, the hooks, the MCP server and the web page do all their work through these.
The names are internal. Other programs use the commands, with ``--json``.

    status     status
    search     search
    history    log, summary, show, diff, blame
    listing    ls
    browsing   overview, contents, timeline, open_note
    notes      edit, draft, save, remove, rename, move
    sharing    share
    changes    restore, undelete, reverse, empty, resolve, settle, merge_file
    review     review, pressing, keep, remedy
    projects   projects, where, home, link, unlink, track, untrack, allow, accept
    forgetting forget, forget_note
    setup      plan_init, init, add_remote, sync, uninstall, the hooks and the key
    remotes    remotes, remove, machines, retire
    purging    purge
    doctor     doctor
    service    run, install, start, stop, the log
    hooks      answer
    reading_ahead  filling the cache, for the service and the page
    tools      what the MCP server offers

``status``, ``history``, ``search`` and ``hooks`` load pygit2 only when the cache is behind.

A call that uploads, joins or erases takes ``confirm``. It is given what will be done, and stops
that by raising. Every failure that is meant for the user is a ``MemsyncError``.
"""
