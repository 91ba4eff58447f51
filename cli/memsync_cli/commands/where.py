"""``memsync where``."""

from pathlib import Path

import click

from memsync.api import projects
from memsync_cli import terminal


@click.command()
@click.argument("path", required=False, type=click.Path(exists=True, file_okay=False))
@terminal.json_option
def where(path: str | None, as_json: bool) -> None:
    """Show this directory's folder, project and home, and which files the client loads here."""
    session = terminal.session()
    found, paths = projects.where(session, Path(path or "")), session.own_paths
    root, folder, project, home, standing, off, untrusted, loads, unloaded = found
    if as_json:
        about = project and {"id": project.branch.id, "name": project.name, "notes": project.notes}
        terminal.show_json(
            {
                "checkout": str(root),
                "folder": str(folder),
                "project": about,
                "standing": standing,
                "home": home and home.remote,
                "home_reason": home and home.reason,
                "memory": {"on": not off, "turned_off_by": off},
                "untrusted_folder": untrusted and str(untrusted),
                "loads": [file._asdict() | {"path": str(file.path)} for file in loads],
                "unloaded_entries": unloaded,
            }
        )
        return
    _row("Checkout", paths.shorten(root))
    _row("Folder", paths.shorten(folder) + ("" if folder.is_dir() else " (not there yet)"))
    if untrusted:
        _row("", f"The checkout's settings ask for {paths.shorten(untrusted)}, which is not")
        _row("", "recorded until you trust the checkout in the client, or `track` that folder.")
    name = f"{project.label}, {terminal.count(project.notes, 'note')}" if project else "none"
    _row("Project", f"{name} ({standing})")
    if home:
        _row("Home", f"{home.remote or 'this machine'}, because {home.reason}")
    _row("Memory", f"off, by {paths.shorten(off)}" if off else "on")
    for number, file in enumerate(loads):
        past = f"without its last {unloaded} entries" if file.kind == "index" and unloaded else None
        shown = paths.shorten(file.path)
        if remark := file.when or past:
            shown += f" ({remark})"
        _row("" if number else "Loads", shown)
    if not loads:
        _row("Loads", "no instruction or memory files")


def _row(label: str, text: str) -> None:
    click.echo(f"{terminal.style(f'{label:9}', bold=True)} {terminal.on_one_line(text)}")
