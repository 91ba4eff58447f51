"""Having the standby answer a hook. ``standby.py`` starts that, and says what it is."""

import os

from memsync.system import relay

TYPE_CHECKING = False  # importing `typing` would take as long as the answer
if TYPE_CHECKING:
    from collections.abc import Mapping


def answer(
    environment: "Mapping[str, str]", profile: str | None, data: bytes, client: str
) -> str | None:
    """What ``hooks.answer`` returns, or None if the caller has to ask that itself."""
    found = relay.ask(meeting_place(environment), (profile, data, client))
    return found if isinstance(found, str) else None


def meeting_place(environment: "Mapping[str, str]") -> str:
    """The directory of the socket. One standby serves every profile, as each hook names its own."""
    cache = environment.get("XDG_CACHE_HOME", "")
    home = environment.get("HOME") or os.path.expanduser("~")
    return os.path.join(cache if os.path.isabs(cache) else f"{home}/.cache", "memsync")
