"""Full-text search of notes, and of what they used to say.

Start at ``find.py``. pygit2 takes longer to import than a search takes to run, so only
``indexing.py`` imports it, and that is loaded only when a branch has moved.
"""
