"""The periodic look through a project's notes. It finds and suggests; it never changes a note.

Start at ``survey.py``.
"""
