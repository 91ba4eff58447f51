"""Showing untrusted text."""

from memsync.escaping import on_one_line, plain

__all__ = ["on_one_line", "plain"]
