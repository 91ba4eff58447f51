"""The agents that the user has set memsync up in, on this machine, and the directory of each."""

import json
from collections.abc import Mapping
from pathlib import Path

from memsync.paths import Paths
from memsync.system import durable, stored

_FILE = "agents.json"


def installed(paths: Paths) -> dict[str, Path]:
    try:
        known = stored.decode((paths.data / _FILE).read_bytes(), dict[str, str])
    except FileNotFoundError:
        return {}
    return {name: Path(directory) for name, directory in known.items()}


def store(paths: Paths, agents: Mapping[str, Path]) -> None:
    durable.make_private_directory(paths.data)
    text = json.dumps({name: str(directory) for name, directory in agents.items()}, indent=2)
    durable.replace(paths.data / _FILE, text.encode() + b"\n")
