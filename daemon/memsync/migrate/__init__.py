"""Opening what older releases stored. No other package knows of tombstones or heirs.

``store.py`` upgrades this machine's store and registry, once. ``remotes.py`` translates what a
fetch brings, and ``heirs.py`` acts on it, whenever a machine that was upgraded late delivers it.
``files.py`` imports nothing of memsync's, since the code that reads those files calls it.
"""
