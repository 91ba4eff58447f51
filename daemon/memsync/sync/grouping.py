"""Putting each checkout in its project, joining projects that prove to be one, and telling the
other machines what this one knows."""

from memsync.identity.continuity import parts_ways
from memsync.identity.evidence import Evidence
from memsync.identity.matching import same_projects
from memsync.identity.registry import Checkout, new_id
from memsync.store import records
from memsync.store.layout import LOCAL, SHARED, Branch, id_of, key_for
from memsync.store.merging import merge_into
from memsync.sync import areas, tombstones
from memsync.sync.splitting import checkout_record, split_off
from memsync.sync.state import State


def regroup(state: State) -> None:
    for area in (SHARED, LOCAL):
        _follow_records(state, area)
    areas.apply_settings(state)
    for area in (SHARED, LOCAL):
        _set_apart(state, area)
        _match(state, area)
    for checkout in list(state.registry.checkouts.values()):
        if checkout.branch in state.catalog.projects and not state.is_excluded(checkout):
            tell(state, checkout)
    state.catalog.refresh()
    areas.mark_withheld(state)


def start_project(state: State, checkout: Checkout) -> Checkout:
    """Gives the checkout a project's key. ``tell`` then makes the branch."""
    kept = checkout.kept_local or areas.starts_here(state, checkout)
    area = LOCAL if kept or areas.must_stay_here(state, checkout) else SHARED
    branch = Branch(area, key_for(checkout.name, new_id()))
    return assign(state, checkout._replace(kept_local=kept), branch)


def assign(state: State, checkout: Checkout, branch: Branch) -> Checkout:
    return state.registry.put(
        checkout._replace(project=branch.key, area=branch.area, sequence=checkout.sequence + 1)
    )


def admit(state: State, checkout: Checkout, branch: Branch) -> None:
    """Put a checkout in a project that exists. If that stays here, so does the checkout."""
    kept = checkout.kept_local or not areas.must_stay_here(state, checkout)
    assign(state, checkout._replace(kept_local=kept and branch.area == LOCAL), branch)


def tell(state: State, checkout: Checkout) -> None:
    """See to it that the checkout's project has its present evidence."""
    branch = checkout.branch
    assert branch is not None
    evidence = state.registry.evidence(checkout)
    if evidence != checkout.recorded:
        checkout = checkout._replace(recorded=evidence, sequence=checkout.sequence + 1)
        state.registry.put(checkout)
    record = checkout_record(evidence, state.settings.machine_name, checkout.sequence)
    project = state.catalog.projects.get(branch)
    if project is None or record not in project.records:
        state.registry.save()  # first, or a crash would leave a project that nobody knows
        subject = f"Follow the checkout {checkout.name}"
        state.writer(checkout).append(branch.ref, subject, facts=[record])


def join(state: State, one: Branch, other: Branch) -> None:
    survivor, joined = sorted((one, other), key=lambda branch: (branch.id, branch.key))
    fact = {"kind": records.JOINED, "project": joined.key, "into": survivor.key}
    tip = state.writer().append(joined.ref, f"Join into {survivor.key}", facts=[fact])
    merge_into(state.store, survivor.ref, tip)


def apart_ids(state: State, area: str) -> set[tuple[str, str]]:
    """The projects that no rule may join, by the ids that they have after joins and forgets."""
    catalog = state.catalog
    survivors = {old.id: new.id for old, new in catalog.joined.items() if old.area == area}

    def present(project_id: str) -> str:
        project_id = tombstones.present_id(state, survivors.get(project_id, project_id))
        return survivors.get(project_id, project_id)

    recorded = [
        (id_of(record["project"]), id_of(record["other"]))
        for project in catalog.projects.values()
        if project.branch.area == area
        for record in project.of_kind(records.APART)
    ]
    pairs = {(present(a), present(b)) for a, b in (*recorded, *tombstones.kept_apart(state))}
    return {(one, other) for one, other in pairs if one != other}


def apart_from(state: State, branches: list[Branch], ids: set[str]) -> set[str]:
    """The projects that are kept apart from any of those ids, in the areas of those branches."""
    pairs = (pair for area in {b.area for b in branches} for pair in apart_ids(state, area))
    return {end for pair in pairs if not ids.isdisjoint(pair) for end in pair} - ids


def apart_pairs(state: State, area: str) -> set[tuple[str, str]]:
    """As ``apart_ids``, by key."""
    branches = [*state.catalog.projects, *(c.branch for c in state.registry.checkouts.values())]
    keys = {branch.id: branch.key for branch in branches if branch and branch.area == area}
    return {(keys[a], keys[b]) for a, b in apart_ids(state, area) if a in keys and b in keys}


def everyone(state: State, area: str) -> dict[Evidence, str | None]:
    """Every machine's checkouts that have a project in this area; this one's as they are now."""
    own = state.registry.checkouts
    found: dict[Evidence, str | None] = {
        Evidence.from_record(record): branch.key
        for checkout, (branch, record) in state.catalog.checkouts(area).items()
        if branch.id not in state.catalog.retired
        if checkout not in own or (own[checkout].project and own[checkout].area != area)
    }
    for checkout in own.values():
        if checkout.project and checkout.area == area:
            found[state.registry.evidence(checkout)] = checkout.project
    return found


def _follow_records(state: State, area: str) -> None:
    """A join or an ``unlink``, on any machine, can have put a checkout in another project."""
    recorded = state.catalog.checkouts(area)
    for checkout in list(state.registry.checkouts.values()):
        if checkout.branch and checkout.area == area:
            branch, record = recorded.get(checkout.id, (checkout.branch, {"sequence": -1}))
            if record["sequence"] < checkout.sequence:
                branch = state.catalog.resolve(checkout.branch)
            sequence = max(checkout.sequence, record["sequence"])
            state.registry.put(checkout._replace(project=branch.key, sequence=sequence))


def _set_apart(state: State, area: str) -> None:
    for checkout in list(state.registry.checkouts.values()):
        now, before, branch = state.registry.evidence(checkout), checkout.recorded, checkout.branch
        if branch and branch.area == area and before and before.origin != now.origin:
            own = state.registry.checkouts
            others = [
                other
                for other, project in everyone(state, area).items()
                if project == branch.key and other != now
                if other.checkout not in own or not state.tracker.is_gone(own[other.checkout])
            ]
            parts = parts_ways(before.origin, now, checkout.former_origins, others)
            if parts and branch in state.catalog.projects:
                fresh = split_off(state, branch, [now], for_good=False)
                assign(state, checkout._replace(parted_from=branch.key, recorded=now), fresh)


def _match(state: State, area: str) -> None:
    own = state.registry.checkouts
    projects = everyone(state, area)
    for checkout in own.values():
        if checkout.project is None and not state.is_excluded(checkout):
            stays = areas.must_stay_here(state, checkout)
            if stays == (area == LOCAL) or (area == LOCAL and areas.starts_here(state, checkout)):
                projects.setdefault(state.registry.evidence(checkout), None)
    for group in same_projects(projects, apart_pairs(state, area)):
        branches = {Branch(area, key) for member in group if (key := projects[member])}
        present = sorted(branches & state.catalog.projects.keys(), key=lambda b: (b.id, b.key))
        survivor = next(iter(present or sorted(branches)), None)
        for branch in present[1:]:
            join(state, present[0], branch)
        for checkout in (own[member.checkout] for member in group if member.checkout in own):
            if survivor and checkout.project is None:
                admit(state, checkout, survivor)
            elif survivor and checkout.branch in branches:
                state.registry.put(checkout._replace(project=survivor.key))
    state.catalog.refresh()
