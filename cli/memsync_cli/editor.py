"""Running the user's editor."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

from memsync.errors import NOTHING_CHANGED, MemsyncError
from memsync_cli import terminal


def run_editor(file: Path) -> None:
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR")
    if not (editor or terminal.is_interactive()):
        raise MemsyncError(
            "There is no terminal for an editor, and neither VISUAL nor EDITOR is set."
        )
    editor = editor or ("nano" if shutil.which("nano") else "vi")
    before = signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C is the editor's
    try:
        # As git does it: the setting is a shell command, and the path is only ever an argument.
        status = subprocess.run(["/bin/sh", "-c", f'{editor} "$@"', editor, file]).returncode
    finally:
        signal.signal(signal.SIGINT, before)
    if status:
        message = f"The editor ({editor}) ended with status {status}."
        raise MemsyncError(f"{message} VISUAL or EDITOR names another.", safe=NOTHING_CHANGED)
