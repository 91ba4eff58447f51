"""``memsync merge-file``."""

import stat
import time
from pathlib import Path

import click

from memsync.errors import MemsyncError
from memsync.merge.note import Version, merge_note
from memsync.notes.front_matter import modified
from memsync.notes.names import MAX_BYTES
from memsync.notes.text import decode
from memsync.system import durable

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_UNCHANGED = "No file was changed."


@click.command("merge-file")
@click.argument("base", type=_FILE)
@click.argument("ours", type=_FILE)
@click.argument("theirs", type=_FILE)
@click.option("--name", metavar="PATH", help="The note's real path, which tells if it is an index.")
@click.option("--stdout", "-p", "to_stdout", is_flag=True, help="Print it; leave OURS alone.")
def merge_file(base: Path, ours: Path, theirs: Path, name: str | None, to_stdout: bool) -> None:
    """Merge three versions of a note into OURS, as a git merge driver.

    THEIRS is the newer, unless the `modified` stamps say otherwise. An empty BASE means that there
    is none. To have git use it:

    \b
      git config merge.memsync.driver 'memsync merge-file %O %A %B --name %P'
      echo '.memory/**/*.md merge=memsync' >> .gitattributes
    """
    before, own, other = map(_read, (base, ours, theirs))
    name = name or ours.name
    own_stamp, other_stamp = (modified(decode(data) or "") for data in (own, other))
    own_time = own_stamp or time.time()
    is_stamped = own_stamp and other_stamp and own_stamp != other_stamp
    other_time = other_stamp if other_stamp and is_stamped else own_time + 1
    merged = merge_note(
        name, before or None, Version(own, "ours", own_time), Version(other, "theirs", other_time)
    )
    if merged is None:
        message = f"{name} is not text, and both sides changed it. Choose one of them."
        raise MemsyncError(message, safe=_UNCHANGED)
    if to_stdout:
        click.echo(merged, nl=False)
    elif merged != own:
        target = ours.resolve()
        mode = stat.S_IMODE(target.stat().st_mode)
        durable.replace(target, merged)
        target.chmod(mode)


def _read(path: Path) -> bytes:
    with path.open("rb") as file:
        data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        message = f"{path} is larger than {MAX_BYTES >> 20} MiB, the most that a note may hold."
        raise MemsyncError(message, safe=_UNCHANGED)
    return data
