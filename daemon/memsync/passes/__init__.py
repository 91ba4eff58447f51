"""The pass: one round of scan, record, merge and write for a folder. Start at ``run.py``."""
