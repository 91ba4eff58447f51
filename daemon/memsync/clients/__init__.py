"""All that is specific to Claude Code: where it keeps things, and what it has on record."""
