"""History and sync for the memory folders of Claude Code."""

__version__ = "0.3.0"  # as in pyproject.toml. Asking the installation takes 2 MB and 40 ms
