"""The service without a manager, and what runs beside its loop."""

import logging
import os
import signal
import socket
import subprocess
import sys
import tempfile
import threading

import pytest

from memsync import health
from memsync.config.installation import is_running
from memsync.errors import MemsyncError
from memsync.service import logs
from memsync.service.supervisor import COMPUTING, Heartbeat, Upgrade, WatchedGit
from memsync.setup.background import Background
from memsync.system import lock, platform
from support.world import eventually

pytestmark = pytest.mark.ci

# The managed service, with the supervisor's clock sped up.
QUICK = """
import sys, memsync
from memsync.service import loop, supervisor
from memsync_cli.__main__ import main
supervisor.BEAT, supervisor.GRACE, supervisor.NOW_AND_THEN = 0.05, 0.3, 2
loop.TICK, loop.RETRY = 0.2, 3600
supervisor.STUCK = int(sys.argv[1])
memsync.__file__ = sys.argv[2]
sys.argv[1:] = ["run", "--managed"]
main()
"""


def spawn_quick(host, stuck=10**6):
    (host.home / "installed.py").touch()
    command = [sys.executable, "-c", QUICK, str(stuck), host.home / "installed.py"]
    host.world.services.append(subprocess.Popen(command, env=host.environment))
    return host.world.services[-1]


def start_quick(host, stuck=10**6):
    service = spawn_quick(host, stuck)
    eventually(lambda: "Started" in log_of(host) and health.read_findings(host.paths))
    return service


def log_of(host):
    file = logs.log_files(host.paths)[1]
    return file.read_text() if file.exists() else ""


def stand_in(host, name, script):
    """A program of this name, first on the machine's PATH."""
    file = host.home / "bin" / name
    file.parent.mkdir(exist_ok=True)
    file.write_text(f"#!/bin/sh\n{script}\n")
    file.chmod(0o755)
    host.environment["PATH"] = f"{file.parent}:{os.environ['PATH']}"


@pytest.fixture
def notifications(laptop):
    file = laptop.home / "notifications"
    file.touch()
    for name in ("notify-send", "osascript"):
        stand_in(laptop, name, 'echo "$@" >> "$HOME/notifications"')
    return lambda: file.read_text().splitlines()


def test_without_a_manager_it_runs_in_the_background(memsync, world, laptop, shop):
    text = memsync(laptop, "init", world.url, "--yes").text
    assert "will not survive a restart" in text
    assert "The service can reach the remote" in text
    shop.write("new.md", "Seen by the service.\n")
    eventually(lambda: "Seen by the service." in world.everything_pushed())

    memsync(laptop, "service", "stop")
    assert "memsync service start" in memsync(laptop, "status", "--check", code=1).text
    memsync(laptop, "service", "start")
    memsync(laptop, "status", "--check")
    eventually(lambda: log_of(laptop).count("Started") == 2)  # it takes the lock, and then logs
    assert memsync(laptop, "service", "logs", "-n", "2").text.split()[2::3] == [
        "Stopped",
        "Started",
    ]

    assert "~/.local/share/memsync/store.git" in memsync(laptop, "uninstall").text
    assert not is_running(laptop.paths)
    assert not (laptop.paths.client / "settings.json").exists()
    assert shop.notes() == {"deploy.md", "new.md"}
    memsync(laptop, "status", "--check")


def test_a_process_id_from_another_container_is_not_signalled(laptop):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as stranger:
        with lock.hold(laptop.paths.service_lock):
            laptop.paths.service_lock.write_text(f"{stranger.pid}\n")
            with pytest.raises(MemsyncError, match="cannot be stopped from here"):
                Background(laptop.paths, os.environ).stop()
        assert stranger.poll() is None


def start_holding_the_lock(host, *, first="", id_after=0, then="time.sleep(60)"):
    """A stand-in for the service, which writes its id after that many seconds."""
    program = (
        "import os, pathlib, sys, time; from memsync.system import lock\n"
        "with lock.hold(pathlib.Path(sys.argv[1])) as held:\n"
        f"    time.sleep({id_after}); os.write(held, b'%d' % os.getpid())\n"
        f"    {then}"
    )
    command = [sys.executable, "-c", f"{first}\n{program}", host.paths.service_lock]
    service = subprocess.Popen(command, env=host.environment)
    host.world.services.append(service)
    eventually(lambda: is_running(host.paths))
    return service


def test_the_new_service_proves_itself_whatever_the_old_one_said_last(memsync, world, laptop, shop):
    laptop.run("init", world.url, "--yes", "--no-hooks", "--no-service")
    gets_ready = (
        "import signal; from memsync import health; from memsync.config import paths; "
        "signal.pthread_sigmask(signal.SIG_BLOCK, [15])"
    )
    fails_as_it_ends = (
        "signal.sigwait([15]); "
        f"state = health.RemoteState({world.url!r}, error='git was ended', kind='unreachable'); "
        "health.write_remote_state(paths.find_paths(os.environ), state, news=True)"
    )
    memsync(laptop, "service", "install")
    memsync(laptop, "service", "stop")
    old = start_holding_the_lock(laptop, first=gets_ready, then=fails_as_it_ends)
    assert "The service can reach the remote" in memsync(laptop, "init").text
    assert old.wait(30) == 0


def test_a_service_that_has_not_yet_written_its_id_can_be_stopped(laptop):
    service = start_holding_the_lock(laptop, id_after=0.3)
    Background(laptop.paths, os.environ).stop()
    assert service.wait(30) == -signal.SIGTERM


def test_a_service_that_is_busy_with_other_files_is_seen_to_have_its_lock_open(laptop):
    service = start_holding_the_lock(laptop, then="while True: open(os.devnull).close()")
    file = os.path.realpath(laptop.paths.service_lock)
    if platform.open_files(service.pid) is None:
        pytest.skip("this system cannot tell which files a process has open")
    assert all(file in platform.open_files(service.pid) for _ in range(500))


def test_stop_waits_for_a_lock_that_outlives_the_service_by_a_moment(laptop):
    # As a child does that the service has forked, until it runs its own program.
    child_lingers = (
        "pipe = os.pipe(); os.fork() and time.sleep(60); "
        "os.close(pipe[1]); os.read(pipe[0], 1); time.sleep(0.3)"
    )
    service = start_holding_the_lock(laptop, then=child_lingers)
    Background(laptop.paths, os.environ).stop()
    assert service.wait(30) == -signal.SIGTERM
    assert not is_running(laptop.paths)


def test_it_tells_the_manager_that_it_is_ready_and_ends_cleanly(laptop, shop):
    manager = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
    with manager, tempfile.TemporaryDirectory(dir="/tmp") as short:
        manager.bind(f"{short}/notify")
        manager.settimeout(30)
        laptop.environment |= {"NOTIFY_SOCKET": f"{short}/notify", "WATCHDOG_USEC": "400000"}
        service = laptop.start()
        assert [manager.recv(64), manager.recv(64)] == [b"READY=1", b"WATCHDOG=1"]
    assert "already running" in laptop.run("run", check=False).text
    service.terminate()
    assert service.wait(30) == 0


def test_it_can_still_be_seen_and_stopped_after_its_data_was_removed(memsync, world, laptop, shop):
    service = start_quick(laptop.connect())
    eventually(lambda: "All about deploy.md" in world.everything_pushed())
    laptop.paths.data.rename(laptop.home / "trash")
    eventually(lambda: is_running(laptop.paths))
    shop.write("new.md", "Afterwards.\n")
    eventually(lambda: "Afterwards." in world.everything_pushed())
    memsync(laptop, "service", "stop")
    assert service.wait(30) == 0 and len(laptop.projects()) == 1


def test_a_store_that_is_damaged_just_after_a_check_is_rebuilt_all_the_same(world, laptop, shop):
    start_quick(laptop.connect())
    for count in (1, 2):
        with lock.hold(laptop.paths.network_lock), lock.hold(laptop.paths.store_lock):
            (laptop.paths.store / "HEAD").unlink()
        shop.write("new.md", text := f"After damage {count}.\n")
        eventually(lambda text=text: text in world.everything_pushed())
        assert len(list(laptop.paths.data.glob("damaged-*.git"))) == count


def test_it_ends_if_another_service_has_taken_the_place_of_its_lock_file(laptop, shop):
    service, other = start_quick(laptop), laptop.home / "other.lock"
    with lock.hold(other):
        other.replace(laptop.paths.service_lock)
        assert service.wait(30) == 0
    assert "another service has started" in log_of(laptop)


def test_sigterm_ends_it_in_the_middle_of_a_look(laptop, shop):
    with lock.hold(laptop.paths.store_lock):
        service = spawn_quick(laptop)
        eventually(lambda: "Started" in log_of(laptop))
        service.send_signal(signal.SIGTERM)
        assert service.wait(30) == 0


def test_without_a_watchdog_a_stuck_loop_restarts_itself(laptop, shop):
    service = start_quick(laptop, stuck=30)
    with lock.hold(laptop.paths.store_lock):
        shop.write("new.md", "Written while it was stuck.\n")
        eventually(lambda: log_of(laptop).count("Started") > 1)
    eventually(lambda: "Written while it was stuck." in shop.history())
    assert service.poll() is None


def test_it_restarts_after_an_upgrade_as_the_same_process(laptop, shop):
    service = start_quick(laptop)
    (laptop.home / "installed.py").write_text("new")
    eventually(lambda: log_of(laptop).count("Started") == 2)
    assert laptop.paths.service_lock.read_text() == f"{service.pid}\n"


def test_an_upgrade_that_is_not_whole_is_waited_for(tmp_path):
    file, whole = tmp_path / "code.py", tmp_path / "whole"
    file.touch()
    upgrade = Upgrade(file, ["test", "-e", str(whole)])
    file.unlink()
    assert [upgrade.is_ready(), upgrade.is_ready()] == [False, False]
    file.write_text("new")
    assert [upgrade.is_ready(), upgrade.is_ready()] == [False, False]
    whole.touch()
    assert upgrade.is_ready()


def test_it_waits_out_wrong_settings_and_says_so_once(memsync, laptop, shop, notifications):
    laptop.paths.settings.write_text("exlude: [~/code]\n")
    spawn_quick(laptop)
    eventually(lambda: notifications() and "exlude" in log_of(laptop))
    assert not laptop.paths.store.exists()
    laptop.paths.settings.write_text("")
    eventually(lambda: (shop.folder / ".memsync").exists())
    assert len(notifications()) == 1
    assert log_of(laptop).count("exlude") == 1


def test_a_day_without_a_sync_raises_one_notification(world, laptop, shop, notifications):
    laptop.skew = -2 * 86_400
    laptop.connect().sync()
    away = world.remote.rename(world.directory / "away")
    start_quick(laptop)
    eventually(notifications)
    away.rename(world.remote)
    eventually(lambda: not list(laptop.paths.state.glob("announced-*")))
    (shown,) = notifications()
    assert "not been synced for a day" in shown


def test_a_service_that_keeps_failing_raises_one_notification(memsync, laptop, notifications):
    counts = []
    for result in ["success", "success", "signal", "watchdog", "exit-code", "exit-code"]:
        laptop.environment["SERVICE_RESULT"] = result
        memsync(laptop, "service", "ended")
        counts.append(len(notifications()))
    assert counts == [0, 0, 0, 0, 1, 1]


def test_computing_is_a_sign_of_life_but_not_for_ever(laptop):
    heartbeat = Heartbeat(laptop.paths.store)
    alive = [sum(range(10_000)) and heartbeat.is_alive() for _ in range(COMPUTING + 2)]
    assert alive == [True] * (COMPUTING + 1) + [False]


@pytest.fixture
def no_computing(monkeypatch):
    """The test itself runs in the main thread."""
    monkeypatch.setattr("memsync.service.supervisor.COMPUTING", 0)


@pytest.mark.usefixtures("no_computing")
def test_an_import_is_a_sign_of_life_and_standing_still_is_not(laptop, shop):
    heartbeat = Heartbeat(laptop.paths.store)
    laptop.look()
    assert [heartbeat.is_alive() for _ in range(3)] == [True, True, False]
    shop.fill("a.md", "b.md", "c.md").host.look()
    assert [heartbeat.is_alive() for _ in range(2)] == [True, False]


@pytest.mark.usefixtures("no_computing")
@pytest.mark.parametrize(("timeout", "vouches"), [(3600, True), (60, False)])
def test_a_long_fsck_is_a_sign_of_life_and_polling_is_not(laptop, timeout, vouches):
    stand_in(laptop, "git", 'touch "$HOME/began"; until [ -e "$HOME/end" ]; do sleep 0.02; done')
    heartbeat = Heartbeat(laptop.paths.store)
    git = WatchedGit(laptop.environment, heartbeat)
    thread = threading.Thread(target=lambda: git.run("fsck", timeout=timeout))
    thread.start()
    eventually((laptop.home / "began").exists)
    alive = [heartbeat.is_alive() for _ in range(3)][-1]
    (laptop.home / "end").touch()
    thread.join()
    assert alive == vouches


def test_the_log_is_bounded_and_quotes_no_error(laptop):
    handler, log = logs.file_handler(laptop.paths), logging.Logger("test")
    log.addHandler(handler)
    for _ in range(700):
        log.warning("%s", "long " * 1000)
    try:
        raise KeyError("Deploys go out on " + "Thursday")
    except KeyError as error:
        log.exception("A look failed: %s", error)
    handler.close()
    assert sum(file.stat().st_size for file in laptop.paths.state.iterdir()) <= 2 * logs.MAX_BYTES
    assert "A look failed: KeyError" in log_of(laptop)
    assert "Thursday" not in log_of(laptop)
