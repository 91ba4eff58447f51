"""The use cases: one call for each, which takes a ``Session`` and returns data.

The command line, the hooks, the MCP server and the web page do all their work through these.
Each file has a family of commands, and is named after it.
The names are internal. Other programs use the commands, with ``--json``.

``status``, ``history``, ``search`` and ``hooks`` load pygit2 only when the cache is behind.

A call that uploads, joins or erases takes ``confirm``. It is given what will be done, and stops
that by raising. Every failure that is meant for the user is a ``MemsyncError``.
"""
