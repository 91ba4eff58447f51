import subprocess
import sys

from memsync.notes.markup import remark_lines, remarks

REMARK = "\n".join(remark_lines("my laptop", "2026-12-20", "One.\n\n  Two."))


def test_a_remark_is_read_back_as_it_was_written():
    (found,) = remarks(f"Text.\n\n{REMARK}\n\n> A quote.\n".replace("\n", "\r\n"))
    assert found[:4] == ("my laptop", "2026-12-20", 3, "One.\n\n  Two.")


def test_remarks_that_touch_are_two():
    assert [remark.line for remark in remarks(f"{REMARK}\n{REMARK}")] == [1, 5]


def test_an_example_in_a_code_block_is_no_remark():
    assert remarks(f"````\n```\n{REMARK}\n```\n````\n") == []


def test_a_fence_that_never_closes_hides_nothing():
    assert len(remarks(f"```\n{REMARK}\n")) == 1


def test_the_readers_import_nothing_costly():
    code = "import sys; from memsync.notes import front_matter, index, markup; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"dataclasses", "yaml", "pygit2"} & set(loaded)
