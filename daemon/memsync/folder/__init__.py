"""A folder on disk, and the pass that records and writes it. Start at ``passes.py``."""
