"""Random use and random faults on three machines. What is asserted: tests/support/oracle.py."""

import itertools
from dataclasses import replace

import pytest

from memsync.folder import passes, plan, recording
from memsync.projects import homes, matching, outgoing
from memsync.remote import keys
from memsync.store import merging, tracing
from memsync.sync import moving
from support.marks import in_ci
from support.simulated import Crash, crash_at
from support.simulation import Simulation, scratch_directory, simulate


@pytest.mark.parametrize("first", [0, *in_ci(*range(5, 200, 5))])
def test_nothing_is_lost_doubled_revived_or_leaked(first):
    for seed in range(first, first + 5):
        simulate(seed)


@pytest.mark.parametrize("first", [0, *in_ci(*range(3, 60, 3))])
def test_the_same_holds_with_erasures_moves_links_and_backups(first):
    for seed in range(first, first + 3):
        simulate(seed, steps=40, commands=True)


@pytest.mark.parametrize("seed", [0, *in_ci(*range(1, 12))])
def test_the_same_holds_with_a_retired_and_a_throwaway_machine(seed):
    simulate(seed, steps=40, commands=True, distrust=True)


@pytest.mark.ci
@pytest.mark.parametrize("seed", [59, 390, 434, 495, 717, 863])
def test_runs_that_few_seeds_reach(seed):
    simulate(seed, steps=40, homes=False)


def test_a_project_that_is_wiped_everywhere_before_any_pass():
    simulate(13098, homes=False)


def test_a_note_that_is_deleted_edited_and_renamed_on_three_machines_stays_one_note():
    simulate(14597, homes=False)


def test_a_renamed_and_deleted_note_that_is_edited_under_both_names_stays_one_note():
    simulate(209)


def test_a_note_that_two_machines_rename_while_a_third_deletes_it_stays_one_note():
    simulate(1360)


def test_a_deleted_note_that_both_sides_knew_under_two_names_stays_one_note():
    simulate(1627)


@pytest.mark.parametrize("seed", [7138, 15227])
def test_an_edit_that_was_made_on_both_sides_still_beats_a_deletion(seed):
    simulate(seed, homes=False)


def test_a_note_that_two_machines_rename_across_a_cut_is_erased_under_both_names():
    simulate(10507, steps=40, commands=True)


@pytest.mark.ci
def test_a_deleted_note_that_comes_back_under_two_later_names_is_one_note():
    simulate(12296, steps=40, commands=True)


def test_what_was_overruled_between_a_cut_and_its_fuller_root_is_erased_too():
    simulate(10643, steps=40, commands=True)


def test_an_edit_after_a_refill_was_killed_is_not_taken_for_a_backup_from_before_a_cut():
    simulate(17972, steps=40, commands=True)


def test_a_joined_project_s_past_is_cut_even_if_the_cut_s_entry_has_not_arrived():
    simulate(21625, steps=40, commands=True)


@pytest.mark.ci
def test_a_branch_that_lands_before_its_move_s_entry_does_not_go_back_to_the_former_home():
    simulate(30611, steps=40, commands=True)


@pytest.mark.ci
def test_a_note_that_the_base_has_edited_and_renamed_is_not_put_back_under_its_old_name():
    simulate(30744, steps=40, commands=True, distrust=True)


@pytest.mark.ci
def test_a_machine_that_keeps_its_own_clone_back_carries_a_rival_move_s_copy():
    simulate(41599, steps=40, commands=True)


@pytest.mark.ci
def test_a_note_that_came_back_under_two_names_after_a_cut_is_asked_about():
    simulate(50506, steps=40, commands=True)


@pytest.mark.ci
def test_an_offline_rename_of_what_the_erased_note_seemed_to_be_before_a_cut_is_asked_about():
    simulate(70025, steps=40, commands=True)


@pytest.mark.ci
def test_a_merge_that_followed_a_rename_still_does_on_top_of_a_cut():
    simulate(71071, steps=40, commands=True)


@pytest.mark.ci
def test_a_deleted_note_that_is_renamed_and_edited_from_two_versions_stays_one():
    simulate(80463, steps=40, commands=True, distrust=True)


@pytest.mark.ci
def test_a_guessed_rename_is_still_asked_about_after_a_cut():
    simulate(21345, steps=40, commands=True, distrust=True)


@pytest.mark.ci
def test_a_rival_cut_that_arrives_on_a_joined_branch_brings_nothing_back():
    simulate(151053, steps=40, commands=True, distrust=True)


@pytest.mark.ci
def test_a_machine_whose_clone_is_kept_back_sends_only_what_the_remote_has():
    simulate(180422, steps=40, commands=True)


@pytest.mark.ci
@pytest.mark.parametrize("seed", range(2))
def test_the_same_holds_over_a_real_encrypted_remote(seed):
    simulate(seed, key=keys.generate())


@pytest.mark.ci
@pytest.mark.parametrize("story", ["merge", "refill"])
def test_a_crash_at_every_single_write_step(story):
    for step in itertools.count(1):
        with scratch_directory() as directory:
            simulation = Simulation(0, directory, names="ab", projects=1)
            one, other = (host.folders[0] for host in simulation.hosts)
            for _ in range(2):
                simulation.add_note(one)
            for folder in (one, other, one):
                simulation.sync(folder)
            for action in (simulation.delete, simulation.edit, simulation.add_note):
                action(other)
            simulation.sync(other)
            simulation.edit(one) if story == "merge" else simulation.wipe(one)
            try:
                with crash_at(step):
                    simulation.sync(one)
            except Crash:
                one.host.restart()
                simulation.finish()
            else:
                break
    assert step > 20


def take_the_first_side(store, base, one, other, since):
    return merging.MergedNotes(store.files(one), [])


def merge_without_a_base(store, base, one, other, since, real=merging.merge_notes):
    return real(store, {}, one, other)


def squash_history(writer, tip, plan, mtimes, real=recording.record):
    merged = real(writer, tip, plan, mtimes).tip
    notes = dict.fromkeys(writer.store.files(tip)) | dict(writer.store.files(merged))
    commit = writer.commit(tip, "Change", notes)
    return recording.Recorded(commit, dict.fromkeys(plan.edits, commit), set())


def every_branch(now, remote):
    return {"memsync", *(branch.name for branch in now.records)}


def always_an_edit(store, marker, tip, intake, base, now, real=plan.make_plan):
    made = real(store, marker, tip, intake, base, now)
    unchanged = {path: blob for path, blob in base.items() if path in intake.public}
    return replace(made, edits=dict(list(unchanged.items())[:1]) | made.edits)


@pytest.mark.ci
@pytest.mark.parametrize(
    ("owner", "name", "bug", "complaint"),
    [
        (merging, "merge_notes", take_the_first_side, "lost"),
        (merging, "merge_notes", merge_without_a_base, "back from the dead"),
        (plan, "_is_wiped", lambda *_: False, "lost"),
        (matching, "_only_candidates", lambda checkouts, _: [list(checkouts)], "another project"),
        (passes, "record", squash_history, "not in history"),
        (passes, "make_plan", always_an_edit, "made commits"),
        (homes, "_kept_by_pattern", lambda *_: None, "left its home"),
        (outgoing, "allowed", every_branch, "left its home"),
    ],
)
def test_a_planted_bug_is_caught(monkeypatch, owner, name, bug, complaint):
    monkeypatch.setattr(owner, name, bug)
    with pytest.raises(AssertionError, match=complaint):
        for seed in range(40):
            simulate(seed)


def only_the_last_name(lineage, marks, real=tracing.Lineage.marked):
    return [
        replace(
            note, versions={at: blob for at, blob in note.versions.items() if at[1] == note.name}
        )
        for note in real(lineage, marks)
    ]


def whatever_has_a_remote(now, remote, real=outgoing.allowed):
    return {*real(now, remote), *(one.name for one in now.records if now.home(one).remote)}


@pytest.mark.ci
@pytest.mark.parametrize(
    ("owner", "name", "bug", "complaint"),
    [
        (tracing.Lineage, "marked", only_the_last_name, "not erased"),
        (moving, "is_erasable", lambda *_: False, "left its home"),
        (outgoing, "allowed", whatever_has_a_remote, "left its home"),
    ],
)
def test_a_planted_bug_in_erasing_or_moving_is_caught(monkeypatch, owner, name, bug, complaint):
    monkeypatch.setattr(owner, name, bug)
    with pytest.raises(AssertionError, match=complaint):
        for seed in range(43, 143):  # a place where each of them shows early
            simulate(seed, steps=40, commands=True)
