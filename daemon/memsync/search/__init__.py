"""Full-text search of notes, and of what they used to say.

Start at ``find.py``. pygit2 takes longer to import than a search takes to run, so whatever needs
it is loaded only when a branch has moved.
"""
