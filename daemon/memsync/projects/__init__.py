"""Whose a folder is, which checkouts are one project, and where each project may go."""
