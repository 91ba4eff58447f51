"""Keeping a project on this machine, or letting it go to the remote, as the settings say."""

from memsync.identity.patterns import matches
from memsync.identity.registry import Checkout, Registry
from memsync.store import records
from memsync.store.catalog import Catalog
from memsync.store.layout import FORMAT_BRANCH, HEADS, LOCAL, MIRROR, SHARED, WITHHELD, Branch
from memsync.store.merging import merge_into
from memsync.sync.state import State


def must_stay_here(state: State, checkout: Checkout) -> bool:
    if checkout.branch is None:
        return _is_named(state, checkout)
    branch = state.catalog.resolve(checkout.branch)
    others = [other for other in _members(state).get(branch, ()) if other.id != checkout.id]
    return checkout in _staying(state, branch, [checkout, *others])


def starts_here(state: State, checkout: Checkout) -> bool:
    """Whether a new project of this checkout would stay here because of ``new_projects``."""
    settings = state.settings
    return settings.new_projects == "local_only" and not matches(
        settings.sync, checkout, state.paths.home
    )


def apply_settings(state: State) -> None:
    for branch, checkouts in _members(state).items():
        staying = _staying(state, branch, checkouts)
        if branch.area == SHARED and staying:
            _move(state, branch, LOCAL, staying, whole=len(staying) == len(checkouts))
        elif branch.area == LOCAL and not staying:
            _move(state, branch, SHARED, checkouts, whole=True)
    state.catalog.refresh()


def withheld(catalog: Catalog, registry: Registry) -> set[Branch]:
    """The shared branches of projects that now stay here. No remote is to be filled with them."""
    twins = {Branch(SHARED, branch.key) for branch in catalog.projects if branch.area == LOCAL}
    in_use = {catalog.resolve(one.branch) for one in registry.checkouts.values() if one.branch}
    idle = {catalog.resolve(twin) for twin in twins & catalog.projects.keys()} - in_use
    return {member for branch in idle for member in catalog.family(branch)}


def mark_withheld(state: State) -> None:
    """As refs, which ``status`` reads without opening the store. Their commit means nothing."""
    store, keys = state.store, {branch.key for branch in withheld(state.catalog, state.registry)}
    for key in keys ^ store.refs(WITHHELD).keys():
        store.move(WITHHELD + key, store.tip(HEADS + FORMAT_BRANCH) if key in keys else None)


def _members(state: State) -> dict[Branch, list[Checkout]]:
    members: dict[Branch, list[Checkout]] = {}
    for checkout in state.registry.checkouts.values():
        if checkout.branch:
            members.setdefault(state.catalog.resolve(checkout.branch), []).append(checkout)
    return members


def _is_named(state: State, checkout: Checkout) -> bool:
    settings, home = state.settings, state.paths.home
    return matches(settings.local_only + settings.exclude, checkout, home) or (
        checkout.kept_local and not matches(settings.sync, checkout, home)
    )


def _staying(state: State, branch: Branch, checkouts: list[Checkout]) -> list[Checkout]:
    """Those of a project's checkouts that must stay here."""
    named = [checkout for checkout in checkouts if _is_named(state, checkout)]
    if branch.area == LOCAL:
        # A checkout that has left the project has left its notes in the history.
        own, project = state.registry.checkouts, state.catalog.projects.get(branch)
        past = {r["checkout"] for r in project.of_kind(records.CHECKOUT)} if project else set()
        stays = named or any(_is_named(state, own[one]) for one in past & own.keys())
        return checkouts if stays else []
    # An orphan, or a clone that was deleted, is no reason to push what the others keep here.
    rest = (checkout for checkout in checkouts if checkout not in named)
    follow = named and all(one.is_orphan or state.tracker.is_gone(one) for one in rest)
    return checkouts if follow else named


def _move(state: State, branch: Branch, area: str, checkouts: list[Checkout], whole: bool) -> None:
    store = state.store
    family = state.catalog.family(branch)
    for member in family:
        if tip := store.tip(member.ref):
            merge_into(store, area + member.key, tip)
    # What was recorded before the setting, and is not pushed yet, must not go out either.
    for member in family if whole else ():
        pushed = store.tip(MIRROR + member.ref.removeprefix(HEADS)) if area == LOCAL else None
        store.move(member.ref, pushed)
    ids = {checkout.id for checkout in checkouts}
    for checkout in checkouts:
        state.registry.put(checkout._replace(area=area, project=branch.key, kept_local=False))
    for path, folder in list(state.registry.folders.items()):
        if folder.checkout in ids and folder.branch in family:
            state.registry.put_folder(path, folder._replace(branch=Branch(area, branch.key)))
