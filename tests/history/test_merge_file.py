import shlex

import pytest

from support.world import INDEX, MEMSYNC, git, index_of

NOTE = "---\nmodified: 2026-01-0{}T10:00:00Z\n---\nDeploys go out on {}.\n\nRoll back {}.\n"


@pytest.fixture
def merge(shop, run):
    def merge(*contents, code=0):
        files = [shop.path / name for name in ("base", "ours", "theirs")]
        for file, content in zip(files, contents, strict=True):
            file.write_bytes(content if isinstance(content, bytes) else content.encode())
        files[1].chmod(0o644)
        run(shop, "merge-file", *files, code=code)
        assert files[1].stat().st_mode & 0o777 == 0o644
        return files[1].read_bytes().decode("latin-1")

    return merge


def test_git_uses_it_as_a_merge_driver(shop):
    folder = shop.path / ".memory"
    folder.mkdir()

    def commit(note, *listed):
        (folder / "my deploy.md").write_text(note)
        (folder / INDEX).write_text(index_of(*listed))
        git(shop.path, "add", ".")
        git(shop.path, "commit", "-qm", "Write")

    driver = f"HOME={shlex.quote(str(shop.host.home))} {shlex.join(MEMSYNC)}"
    git(shop.path, "config", "merge.memsync.driver", f"{driver} merge-file %O %A %B --name %P")
    (shop.path / ".gitattributes").write_text(".memory/**/*.md merge=memsync\n")
    commit(NOTE.format(1, "Tuesday", "by hand"), "a.md")
    git(shop.path, "switch", "-qc", "side")
    commit(NOTE.format(2, "Friday", "by hand"), "a.md", "b.md")
    git(shop.path, "switch", "-q", "main")
    commit(NOTE.format(3, "Tuesday", "by script"), "a.md", "c.md")
    git(shop.path, "merge", "--no-edit", "side")
    assert (folder / "my deploy.md").read_text() == NOTE.format(3, "Friday", "by script")
    assert (folder / INDEX).read_text() == index_of("a.md", "c.md", "b.md")


@pytest.mark.parametrize(("stamp", "newer"), [(2, "Friday"), (3, "Friday"), (4, "Monday")])
def test_theirs_is_newer_unless_the_stamps_say_otherwise(merge, stamp, newer):
    versions = ((1, "Tuesday"), (stamp, "Monday"), (3, "Friday"))
    merged = merge(*(NOTE.format(*version, "now") for version in versions))
    assert f"---\nDeploys go out on {newer}.\n\n> [!memsync]" in merged


def test_an_empty_base_is_no_base(merge):
    assert merge("", "Both.\n\nOurs alone.\n", "Both.\n") == "Both.\n\nOurs alone.\n"


def test_what_cannot_be_merged_is_left_for_git_to_report(merge):
    assert merge(b"\x89PNG0", b"\x89PNG1", b"\x89PNG2", code=1) == "\x89PNG1"
    assert merge("a", "b", "c" * (6 << 20), code=1) == "b"
