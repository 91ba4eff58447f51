"""A folder on disk: reading it, its marker, and writing to it without losing anyone's text."""
