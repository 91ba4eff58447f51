"""The client's skills, commands, subagents and rules, which notes name as they name other notes."""

import os
from collections.abc import Iterable
from pathlib import Path

# The path of one, or of an instruction file.
PATH_OF_ONE = r"^\.claude/(?!.*memory)|(?:^|/)(?:SKILL|CLAUDE|AGENTS)(?:\.md)?$"


def is_skill(client: Path, checkouts: Iterable[Path], name: str) -> bool:
    directories = [client, *(checkout / ".claude" for checkout in checkouts)]
    files = [f"skills/{name}", *(f"{kind}/{name}.md" for kind in ("commands", "agents", "rules"))]
    return any(os.path.exists(f"{directory}/{file}") for directory in directories for file in files)
