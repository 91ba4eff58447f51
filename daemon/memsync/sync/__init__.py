"""A whole machine: every folder put in its project, passed, and exchanged with the remote.

Start at ``machine.py``.
"""
