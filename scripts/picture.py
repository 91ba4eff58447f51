"""Draws docs/log.svg from what `memsync log` prints on a terminal for a made-up project.

PYTHONPATH=tests .venv/bin/python scripts/picture.py
"""

import contextlib
import html
import os
import pty
import re
import subprocess
import tempfile

from support.shared import ROOT
from support.world import MEMSYNC, World, git

DAY = 86_400
COLOURS = {31: "#ff7b72", 32: "#7ee787", 33: "#e3b341", 34: "#79c0ff", 35: "#d2a8ff", 36: "#56d4dd"}
STYLES = {1: "font-weight:bold", 2: "opacity:.6", 9: "text-decoration:line-through"}
STYLES |= {code: f"fill:{colour}" for code, colour in COLOURS.items()}


def tell_story(world):
    def note(day, more=""):
        header = "---\nname: deploy\ndescription: How releases reach production\n---\n\n"
        return f"{header}Deploys go out on {day}, after the smoke test.\n{more}"

    world.skipped = -52 * DAY
    laptop, workstation = world.pair("team.md")
    world.sync(laptop.write("deploys.md", note("Tuesday")), workstation)
    world.skipped = -13 * DAY
    (laptop.folder / "deploys.md").rename(laptop.folder / "deploy-process.md")
    world.sync(laptop, workstation)
    world.skipped = -3 * DAY
    rollback = "Roll back with `make undo`, never by hand.\n"
    world.sync(laptop.write("deploy-process.md", note("Tuesday", rollback)), workstation)
    world.skipped = -7500
    git(workstation.path, "switch", "-qc", "release/2.4")
    world.sync(workstation.write("deploy-process.md", note("Thursday", rollback)), laptop)
    return laptop


def on_a_terminal(checkout, *arguments):
    ours, theirs = pty.openpty()
    environment = checkout.host.environment | {"TERM": "xterm", "COLUMNS": "84", "PAGER": "cat"}
    subprocess.run([*MEMSYNC, *arguments], cwd=checkout.path, env=environment, stdout=theirs)
    return os.read(ours, 1 << 16).decode()


def draw(screen):
    rows = []
    for number, line in enumerate(screen.splitlines()):
        spans, codes = "", []
        for code, text in re.findall(r"\x1b\[(\d*)m|([^\x1b]+)", line):
            if text:
                style = ";".join(STYLES[code] for code in codes if code in STYLES)
                spans += f'<tspan style="{style}">{html.escape(text)}</tspan>'
            else:
                codes = [*codes, int(code)] if code.strip("0") else []
        rows.append(f'<text x="16" y="{28 + 20 * number}" xml:space="preserve">{spans}</text>\n')
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="740" height="{24 + 20 * len(rows)}" '
        'font-family="ui-monospace,Menlo,DejaVu Sans Mono,monospace" font-size="14" '
        'fill="#e6edf3">\n<rect width="100%" height="100%" rx="8" fill="#0d1117"/>\n'
        f"{''.join(rows)}</svg>\n"
    )


with tempfile.TemporaryDirectory() as directory, contextlib.closing(World(directory)) as world:
    screen = "$ memsync log deploy\n" + on_a_terminal(tell_story(world), "log", "deploy")
    (ROOT / "docs" / "log.svg").write_text(draw(screen))
