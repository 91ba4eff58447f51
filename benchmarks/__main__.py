"""Run memsync beside Syncthing and git-annex, and print a Markdown table. Linux only."""

import argparse
import contextlib
import fcntl
import os
import shutil
import socket
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks import commands, erasing, hooks, host, services, web
from benchmarks.table import Table
from benchmarks.tools import Annex, Syncthing

_ON_THEIR_OWN = hooks.MEASURES | host.MEASURES | commands.MEASURES | web.MEASURES | erasing.MEASURES
MEASURES = (*services.MEASURES, *_ON_THEIR_OWN)
BY_NAME = (  # these run only when they are asked for
    *("appends", "growth", "rename", "history", "syncthing-default"),
    *("help", "merge", "log", "search", "join", "ui-one-project", "erase"),
)
DEFAULT = tuple(name for name in MEASURES if name not in BY_NAME)
_ROOT = Path(__file__).parents[1]
_SET_FLAGS, _UP = 0x8914, 1  # SIOCSIFFLAGS, IFF_UP


def main() -> None:
    options = _parse()
    wanted = {*(MEASURES if options.all else options.measures or DEFAULT)}
    sys.path.append(str(_ROOT / "tests"))  # for its servers
    with_services = not wanted.isdisjoint(services.MEASURES)
    is_cut_off = with_services and not options.alone and _leave_only_loopback()
    gitea = shutil.which("gitea") or (_ROOT / ".cache/gitea/bin/gitea").exists()
    if "host" in wanted and not _has(gitea, "a git host", host.HOW):
        wanted.remove("host")
    table = Table()
    with contextlib.ExitStack() as stack:
        root = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="bench"))).resolve()
        if with_services:
            peers = _peers(options, wanted, is_cut_off, root, stack)
            for projects in sorted(options.projects):
                # A long history is set against a short one, so one size tells all.
                now = wanted - ({"history"} if projects > min(options.projects) else set())
                if now := now.intersection(services.MEASURES):
                    services.measure(table, now, root / str(projects), projects, peers)
        for name, measure in _ON_THEIR_OWN.items():
            if name in wanted:
                measure(table, root / name)
        print(table.markdown())
        print("\nLoad average over 1, 5 and 15 minutes:", *(f"{n:.1f}" for n in os.getloadavg()))
        sys.stdout.flush()  # removing what was written takes a while


def _parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    named = f"default: {', '.join(DEFAULT)}. There are also: {', '.join(BY_NAME)}"
    parser.add_argument("measures", nargs="*", help=named)
    parser.add_argument("--all", action="store_true", help="run every measure")
    parser.add_argument("--projects", type=int, nargs="+", default=[50], metavar="N")
    parser.add_argument("--alone", action="store_true", help="leave the peers out")
    parser.add_argument("--syncthing", default="syncthing", metavar="PROGRAM")
    options = parser.parse_args()
    if unknown := {*options.measures} - {*MEASURES}:
        parser.error(f"no such measure: {', '.join(unknown)}. There are: {', '.join(MEASURES)}")
    if min(options.projects) < 2:
        parser.error("--projects must be at least 2")
    if sys.platform != "linux":
        parser.error("it reads /proc, and so needs Linux")
    return options


def _leave_only_loopback() -> bool:
    """Start again in a network namespace, where the system allows one."""
    if [name for _, name in socket.if_nameindex()] == ["lo"]:
        with socket.socket() as control, contextlib.suppress(PermissionError):
            fcntl.ioctl(control, _SET_FLAGS, struct.pack("16sH22x", b"lo", _UP))
        return True
    unshare = ["unshare", "--net", *(["--map-current-user", "--keep-caps"] if os.geteuid() else [])]
    if shutil.which("unshare") and subprocess.run([*unshare, "true"]).returncode == 0:
        os.execvp("unshare", [*unshare, sys.executable, *sys.orig_argv[1:]])
    return False


def _has(found: object, what: str, how: str) -> bool:
    if not found:
        print(f"Going on without {what}. To get it: {how}", file=sys.stderr)
    return bool(found)


def _peers(
    options: argparse.Namespace,
    wanted: set[str],
    is_cut_off: bool,
    root: Path,
    stack: contextlib.ExitStack,
) -> services.Peers:
    server = None
    if not options.alone or "ssh" in wanted:
        program = shutil.which("sshd", path=f"{os.environ['PATH']}:/usr/sbin")
        if _has(program, "sshd, and so without git-annex", "apt install openssh-server"):
            from support.sshd import sshd

            server = stack.enter_context(sshd(root / "sshd"))
    if options.alone:
        return services.Peers(None, False, server)
    syncthing = shutil.which(options.syncthing)
    _has(syncthing, "Syncthing", Syncthing.HOW)
    # Its assistant listens for others on the local network, and no setting turns that off.
    annex = _has(shutil.which("git-annex"), "git-annex", Annex.HOW) and _has(
        is_cut_off, "git-annex, which needs a network namespace", "allow `unshare --net`"
    )
    return services.Peers(syncthing and os.path.abspath(syncthing), annex and bool(server), server)


if __name__ == "__main__":
    main()
