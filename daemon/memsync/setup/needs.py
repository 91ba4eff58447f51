"""Everything that needs a person now. It reads only caches, since hooks and ``status`` ask."""

import glob

from memsync import health, readmodel
from memsync.health import Attention, RemoteState
from memsync.paths import DEFAULT, Paths
from memsync.remote.url import without_credentials
from memsync.settings import Settings
from memsync.setup.installation import installed_manager, is_running
from memsync.units import DAY

PASSING = ("unreachable", "timeout")  # as on a train: the service tries again by itself

STOPPED = Attention(
    "service",
    None,
    "The service has stopped, so changes are not recorded or synced as they happen",
    "memsync service start",
)
_SAID = readmodel.Kind(readmodel.ACTIVITY, "said", bool)  # by message


def needs_a_person(paths: Paths, settings: Settings, now: float) -> list[Attention]:
    """What stops all notes comes first. A fix names no profile: the caller adds that."""
    needs = [STOPPED] if installed_manager(paths) and not is_running(paths) else []
    for state in remote_states(paths, settings):
        needs += about_remote(state, now)
    return needs + found_by_looks(paths, now)


def found_by_looks(paths: Paths, now: float) -> list[Attention]:
    """Without what is no longer news. What several folders of a project share is there once."""
    findings = health.read_findings(paths)
    found = (need for items in findings.attention.values() for need in items) if findings else ()
    news = (need for need in dict.fromkeys(found) if need.until is None or need.until > now)
    unsaid = (n for n in news if not (n.is_said_once and _SAID.read(paths, n.message)))
    return [n for n in unsaid if n.about is None or any(glob.iglob(n.about, recursive=True))]


def gaps(paths: Paths, now: float) -> list[Attention]:
    """What is not recorded or not synced, and so would be lost with this machine."""
    return [need for need in found_by_looks(paths, now) if need.gap]


def dropped_text(paths: Paths, now: float) -> list[Attention]:
    """Only this machine knows of it, so one that is thrown away has to say so first."""
    return [need for need in found_by_looks(paths, now) if need.kind in ("dropped", "rolled_back")]


def note_said(paths: Paths, needs: list[Attention]) -> None:
    for need in needs:
        if need.is_said_once:
            _SAID.write(paths, need.message, True)


def remote_state(paths: Paths, settings: Settings, name: str = DEFAULT) -> RemoteState | None:
    url = settings.entry_for(name).url
    return health.read_remote_state(paths, without_credentials(url), name) if url else None


def remote_states(paths: Paths, settings: Settings) -> list[RemoteState]:
    return list(filter(None, (remote_state(paths, settings, n) for n in settings.all_remotes)))


def about_remote(state: RemoteState, now: float) -> list[Attention]:
    is_stuck = state.error and state.kind not in PASSING
    since = state.last_sync or state.failing_since
    if since is not None and (days := int((now - since) // DAY)) >= 1:
        span = "a day" if days == 1 else f"{days} days"
        message = f"Nothing has been synced with {state.url} for {span}"
        message += f". {state.error}" if state.error else ""
        return [Attention("not_synced", None, message, state.fix if is_stuck else "memsync sync")]
    if state.error and is_stuck:
        return [Attention("remote", None, state.error, state.fix)]
    return []
