"""A whole machine: every folder put in its project, passed, and exchanged with the remote.

Start at ``cycle.py`` for the cycle, and at ``look.py`` for observe, decide and apply.
"""
