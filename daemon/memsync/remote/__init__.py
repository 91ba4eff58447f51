"""Fetch and push through the user's own git repository, plain or encrypted."""
