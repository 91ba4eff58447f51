"""Full-text search of notes, and of what they used to say.

Start at ``find.py``.
"""
