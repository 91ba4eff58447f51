"""The addresses of pages. A note's name is quoted whole, so a browser cannot take it apart."""

from urllib.parse import parse_qsl, quote, urlencode, urlsplit

from memsync.api.history import TEAM

NO_PROJECT = "-"  # for the team notes of a checkout that has no notes of its own


def project(key: str) -> str:
    return f"/projects/{quote(key, safe='')}"


def note(key: str | None, name: str, scope: str = "", page: str = "notes") -> str:
    """``page`` is what to see of it or do with it, such as "authors" or "delete"."""
    parts = key or NO_PROJECT, name_of(name, scope)
    return "/".join(["", page, *(quote(part, safe="", errors="replace") for part in parts)])


def name_of(note: str, scope: str) -> str:
    """What tells a team note from one of the project's."""
    return f"{TEAM}/{note}" if scope == TEAM else note


def with_query(address: str, **changes: object) -> str:
    """It has only a path and a query, so it cannot lead off this page. An empty value goes."""
    parts = urlsplit(address)
    query = urlencode({k: v for k, v in (dict(parse_qsl(parts.query)) | changes).items() if v})
    path = "/" + parts.path.lstrip("/\\")
    return f"{path}?{query}" if query else path
