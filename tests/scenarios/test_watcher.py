import contextlib
import sys
import uuid

import pytest

from memsync.clients.folders import transcript_directories
from memsync.config.paths import find_paths
from memsync.system.watcher import Watcher
from support.world import eventually


@pytest.mark.skipif(sys.platform != "linux", reason="only inotify can leave out a directory")
@pytest.mark.parametrize("made", ["before the watch", "during the watch"])
def test_a_growing_transcript_makes_no_event_and_a_growing_note_does(tmp_path, made):
    paths = find_paths({"HOME": str(tmp_path)})
    (projects := paths.projects).mkdir(parents=True)
    slug, seen = projects / "-code-shop", []
    transcripts = [slug / "a.jsonl", slug / str(uuid.UUID(int=1)) / "subagents/b.jsonl"]
    note = slug / "memory/team/a.md"

    def append(*files):
        for file in files:
            file.parent.mkdir(parents=True, exist_ok=True)
            with file.open("a") as opened:
                opened.write("more\n")

    def catch_up(name):
        (projects / name).mkdir()
        eventually(lambda: str(projects / name) in seen)

    watcher = Watcher(
        transcript_directories(paths), lambda path, is_directory: seen.append(path), pytest.fail
    )
    with contextlib.closing(watcher):
        if made == "during the watch":
            watcher.watch({projects: True})
        append(*transcripts, note)
        watcher.watch({projects: True})
        catch_up("first")
        seen.clear()
        append(*transcripts, note)
        catch_up("second")
        assert set(seen) == {str(note), str(projects / "second")}
