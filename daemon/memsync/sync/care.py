"""The name that ``maintenance.py`` has in release 0.1.0, for programs written against that."""

from memsync.sync.maintenance import erase_if_needed, pack_if_needed, repair_if_damaged

__all__ = ["erase_if_needed", "pack_if_needed", "repair_if_damaged"]
