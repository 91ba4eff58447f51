"""Reading the markers of older releases, which a backup can bring back at any time. Pure."""

from typing import Any


def to_format_2(stored: dict[str, Any]) -> dict[str, Any]:
    """Their bases are hashes, which serve as names for as long as no erasure has rewritten them."""
    if missing := {"behind", "arrived", "folder", "seen"} - stored.keys():
        raise KeyError(*missing)  # every release wrote these
    return {"kept": "earlier" if stored.get("local") else None} | stored
