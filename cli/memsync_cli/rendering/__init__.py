"""Laying out history for a terminal or a pipe."""
