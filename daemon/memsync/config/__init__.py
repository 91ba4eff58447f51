"""This machine's directories and settings, and what is installed on it."""
