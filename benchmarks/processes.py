"""Starting programs, waiting for them, and reading what they use from Linux's ``/proc``."""

import contextlib
import os
import signal
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

Command = Sequence[str | Path]


def run(command: Command, environment: Mapping[str, str], cwd: Path, stdin: bytes = b"") -> bytes:
    done = subprocess.run(command, env=environment, cwd=cwd, input=stdin, capture_output=True)
    if done.returncode:
        raise RuntimeError(f"{command} failed: {(done.stdout + done.stderr).decode()[-2000:]}")
    return done.stdout


@contextlib.contextmanager
def running(command: Command, environment: Mapping[str, str], cwd: Path) -> Iterator[int]:
    """Yields its process id. At the end it goes, with all that it started."""
    with open(Path(environment["HOME"]) / "output.log", "ab") as log:
        process = subprocess.Popen(
            command, env=environment, cwd=cwd, stdin=subprocess.DEVNULL, stdout=log, stderr=log
        )
    try:
        yield process.pid
    finally:
        started = family(process.pid)[1:]
        process.terminate()
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(10)
        process.kill()
        process.wait()
        for pid in started:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGTERM)


def timed(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def median_time(action: Callable[[], object], times: int = 9) -> float:
    return statistics.median(timed(action) for _ in range(times))


def wait_until(condition: Callable[[], object], what: str, *, every: float = 0.01) -> None:
    deadline = time.monotonic() + 300
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"Waited five minutes for {what}.")
        time.sleep(every)


def wait_until_quiet(pids: Sequence[int], seconds: float) -> None:
    """Until they have used under a twentieth of a core for that long."""

    def is_quiet() -> bool:
        before = sum(map(cpu_seconds, pids))
        time.sleep(seconds)
        return abs(sum(map(cpu_seconds, pids)) - before) < seconds / 20

    wait_until(is_quiet, "the programs to come to rest")


def family(pid: int) -> list[int]:
    children = [int(child) for text in _of_threads(pid, "children") for child in text.split()]
    return [pid, *(member for child in children for member in family(child))]


def cpu_seconds(pid: int) -> float:
    """With its children, both those that run and those that have ended."""
    total = 0.0
    for member in family(pid):
        total += sum(int(text.split()[0]) for text in _of_threads(member, "schedstat")) / 1e9
        ended = _read(f"/proc/{member}/stat").rpartition(")")[2].split()[13:15]
        total += sum(map(int, ended)) / os.sysconf("SC_CLK_TCK")
    return total


def resident_bytes(pid: int) -> int:
    return _field(f"/proc/{pid}/status", "VmRSS") * 1024


def written_bytes(pid: int) -> int:
    return sum(_field(f"/proc/{member}/io", "write_bytes") for member in family(pid))


def _field(file: str, name: str) -> int:
    lines = _read(file).splitlines()
    return sum(int(line.split()[1]) for line in lines if line.startswith(f"{name}:"))


def _of_threads(pid: int, name: str) -> list[str]:
    try:
        threads = os.listdir(f"/proc/{pid}/task")
    except OSError:
        return []
    return [text for thread in threads if (text := _read(f"/proc/{pid}/task/{thread}/{name}"))]


def _read(file: str) -> str:
    try:
        return Path(file).read_text()
    except OSError:  # it has just ended
        return ""
