"""``init`` changes single settings in a file that is the user's."""

import pytest

from memsync.config.settings import change_settings, load_settings

LISTS = {
    "indented": "local_only:\n  # by contract\n  - ~/acme  # May\n  - ~/bank # NDA\nmachine: a\n",
    "flush": "local_only:\n# by contract\n- ~/acme  # until May\n- '~/bank' # NDA\n\n# the end\n",
    "no last newline": "local_only:  # by contract\n  - ~/acme  # until May\n  - ~/bank # NDA",
    "windows": "local_only: # by contract\r\n  - ~/acme  # until May\r\n  - ~/bank # NDA\r\n",
}


@pytest.mark.parametrize("text", LISTS.values(), ids=LISTS)
def test_a_list_that_grows_keeps_each_of_its_lines(tmp_path, text):
    file = tmp_path / "config.yaml"
    file.write_bytes(text.encode())
    change_settings(file, local_only=["~/acme", "~/bank", "~/new: #1"])
    assert load_settings(file).local_only == ("~/acme", "~/bank", "~/new: #1")
    assert [
        line for line in file.read_text().splitlines() if "new" not in line
    ] == text.splitlines()


@pytest.mark.parametrize("text", ["[a]", "\n  - b\n  - a", " &x\n  - a", "\n  - >-\n    a"])
def test_any_list_gets_the_new_value(tmp_path, text):
    file = tmp_path / "config.yaml"
    file.write_text(f"local_only: {text}\nmachine: laptop\n")
    change_settings(file, local_only=["a", "c"])
    assert (load_settings(file).local_only, load_settings(file).machine) == (("a", "c"), "laptop")


@pytest.mark.parametrize(
    "text",
    [
        "exclude: &both\n  - a # why\nlocal_only: *both\n",
        "local_only: &both\n  - a # why\nexclude: *both\n",
        "exclude: [a]\nlocal_only: [\n  a,  # why\n]\n",
        "exclude: [a]\nlocal_only:\n  - a # why\n  - a\n",
    ],
)
def test_no_other_setting_changes_and_no_comment_goes(tmp_path, text):
    file = tmp_path / "config.yaml"
    file.write_text(text)
    change_settings(file, local_only=["a", "c"])
    assert (load_settings(file).local_only, load_settings(file).exclude) == (("a", "c"), ("a",))
    assert "# why" in file.read_text()
