"""Merging notes and folders. Pure, deterministic, and the same on every machine."""
