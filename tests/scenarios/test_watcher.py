import contextlib
import sys
import uuid

import pytest

from memsync.service.watcher import Watcher
from support.world import eventually


@pytest.mark.skipif(sys.platform != "linux", reason="only inotify can leave out a directory")
@pytest.mark.parametrize("made", ["before the watch", "during the watch"])
def test_a_growing_transcript_makes_no_event_and_a_growing_note_does(tmp_path, made):
    slug, seen = tmp_path / "-code-shop", []
    transcripts = [slug / "a.jsonl", slug / str(uuid.UUID(int=1)) / "subagents/b.jsonl"]
    note = slug / "memory/team/a.md"

    def append(*files):
        for file in files:
            file.parent.mkdir(parents=True, exist_ok=True)
            with file.open("a") as opened:
                opened.write("more\n")

    def catch_up(name):
        (tmp_path / name).mkdir()
        eventually(lambda: str(tmp_path / name) in seen)

    watcher = Watcher(tmp_path, lambda path, is_directory: seen.append(path), pytest.fail)
    with contextlib.closing(watcher):
        if made == "during the watch":
            watcher.watch({tmp_path: True})
        append(*transcripts, note)
        watcher.watch({tmp_path: True})
        catch_up("first")
        seen.clear()
        append(*transcripts, note)
        catch_up("second")
        assert set(seen) == {str(note), str(tmp_path / "second")}
