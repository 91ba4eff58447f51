"""History and sync for the memory folders of Claude Code."""
