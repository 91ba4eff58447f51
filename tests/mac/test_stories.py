"""The core stories a second time: on a Mac's disk, with its events, no leases and no /proc."""

# ruff: noqa: F401
import pytest

from scenarios.test_accidents import (
    test_a_restored_backup_catches_up_and_rolls_nothing_back,
    test_a_wiped_folder_is_refilled_and_status_points_to_empty,
    test_after_a_reset_everything_comes_back_beside_the_fresh_note,
)
from scenarios.test_merging import (
    meet,
    test_an_edit_beats_a_deletion_and_its_index_line_comes_back,
    test_an_edit_follows_a_rename,
    test_edits_of_different_sentences_are_both_kept_with_the_later_stamp,
    test_names_that_one_disk_could_not_hold_together_are_both_kept,
)
from scenarios.test_processes import (
    test_a_writer_that_races_memsync_is_merged_even_if_memsync_is_killed,
    test_after_kills_at_random_moments_the_next_start_recovers,
    test_every_line_of_two_busy_writers_reaches_history,
)
from scenarios.test_recording import (
    test_a_folder_that_becomes_a_symlink_while_the_service_runs_is_still_watched,
    test_a_note_written_through_a_temp_file_is_one_version,
    test_an_edit_in_place_is_recorded,
    test_changes_made_while_the_service_was_off_are_recorded_at_its_start,
    test_folders_are_found_in_a_projects_directory_that_is_new_or_made_again,
)
from scenarios.test_same_project import (
    laptop,
    test_a_fresh_clone_beside_known_checkouts_is_filled_before_the_client_runs,
    test_a_move_with_the_service_off_and_no_origin_is_followed,
    test_a_rename_gets_its_folder_before_the_client_runs,
    test_one_repository_at_different_paths_with_notes_on_both_is_one_project,
)
from scenarios.test_separate_projects import (
    test_an_unrelated_repository_at_a_known_path_is_a_new_project,
    test_when_the_old_repository_moved_away_its_notes_leave_the_folder,
)

pytestmark = pytest.mark.ci
