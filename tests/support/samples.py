"""The frozen samples in ``tests/fixtures``."""

import re
import tarfile

from memsync.history.project import History
from support.world import Checkout

MADE_AT = "/tmp/memsync-sample"
_WITH_PATHS = (
    "registry.json",
    "config.yaml",
    ".memsync",
    "*.jsonl",
    "agent*.json",
    "settings.json",
)


def unpack(sample, directory):
    """The sample in another place. Its paths are replaced as text, and no other byte changes."""
    root = directory.resolve()
    with tarfile.open(sample) as archive:
        archive.extraction_filter = getattr(tarfile, "tar_filter", None)
        archive.extractall(root)
    old_slug, new_slug = (re.sub("[^A-Za-z0-9]", "-", path) for path in (MADE_AT, str(root)))
    for folder in list(root.rglob(f"{old_slug}*")):
        folder.rename(folder.with_name(folder.name.replace(old_slug, new_slug)))
    for pattern in _WITH_PATHS:
        for file in root.rglob(pattern):
            text = file.read_text().replace(old_slug, new_slug)
            file.write_text(text.replace(MADE_AT, str(root)))
    return root


def at(host, name, parent="code"):
    return Checkout(host, host.home / parent / name)


def history_of(checkout):
    paths = checkout.host.paths
    return History(checkout.project(), paths)
