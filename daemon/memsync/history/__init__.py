"""The past of notes, and plans to change them. Start at ``project.py``."""
