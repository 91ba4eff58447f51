"""A store that release 0.1.0 really made, with one project of each kind, opened by this code."""

import itertools
import shutil
import signal
import subprocess

import pytest

from memsync.system import lock
from support.release import OldHost, send_to_hook
from support.simulated import Crash, crash_at
from support.world import MEMSYNC, World, eventually, git, notes_pushed, refs_but_the_board, token

pytestmark = pytest.mark.ci

PRIVATE = "PRIVATE"  # in every text that must not leave the machine
SYNCED = ("shop", "afresh")
KEPT = ("diary", "blog", "quiet", "wiki", "scratch", "fresh", "a/b")
# All that memsync writes. The checkouts stay in place, since they are known by their inodes too.
WRITTEN = ("remote.git", *(f"laptop/.{name}" for name in ("local", "config", "cache", "claude")))

KILLED_AFTER_ONE_REF = """
import os, signal
from memsync.store.repository import Store
from memsync_cli.__main__ import main
move = Store.move
Store.move = lambda *given: (move(*given), os.kill(os.getpid(), signal.SIGKILL))
main()
"""


class Story:
    """What a laptop did under 0.1.0, and how that left it."""

    def __init__(self, directory, release):
        self.world = World(directory)
        self.old = OldHost(self.world, "laptop", release)
        self.new = self.old.upgraded()
        self.checkouts, self.allowed, self.held = {}, token(), token()
        self._first_sync()
        self._secrets_and_a_prompt()
        self._second_thoughts()
        self.log = self.old.json("log", "--all")
        self.pushed = refs_but_the_board(self.world.remote)
        self.uploaded = notes_pushed(self.world.remote)
        self.commits, self.files = self.commits_now(), self.files_now()
        for name in WRITTEN:
            shutil.copytree(directory / name, directory / "saved" / name)

    def __getitem__(self, name):
        return self.checkouts[name]

    def restore(self):
        for name in WRITTEN:
            shutil.rmtree(self.world.directory / name)
            shutil.copytree(self.world.directory / "saved" / name, self.world.directory / name)
        self.world.skipped = 0
        return self

    def commits_now(self):
        """Those of projects, and of what is kept beside them."""
        refs = (
            "--branches=projects/*",
            "--exclude=*/retired/*",
            "--exclude=*/withheld/*",
            "--glob=refs/local/*",
        )
        return set(git(self.old.paths.store, "rev-list", *refs).split())

    def files_now(self):
        """Without the wiki's two clones, which 0.1.0 had parted and which now get each other's."""
        return {name: it.files() for name, it in self.checkouts.items() if "wiki" not in name}

    def assert_nothing_new_was_uploaded(self):
        assert notes_pushed(self.world.remote) == self.uploaded
        assert PRIVATE not in self.world.everything_pushed()

    def assert_a_sync_loses_and_leaks_nothing(self):
        self.new.sync()
        self.assert_nothing_new_was_uploaded()
        assert self.commits <= self.commits_now()
        assert self.files_now() == self.files

    def assert_every_version_is_in_the_log(self):
        log = self.new.json("log", "--all")
        assert [was for was in self.log if not any(was.items() <= it.items() for it in log)] == []

    def _add(self, name, text=None, clone=None):
        origin = f"git@example.com:me/{name.removeprefix('clones/')}.git"
        checkout = self.old.checkout(f"code/{name}", origin, clone=clone).open()
        self.checkouts[name] = checkout
        return checkout.write("first.md", f"{text} about {name}.\n") if text else checkout

    def _first_sync(self):
        self.old.set_patterns(local_only=["~/code/diary", "~/code/drafts"], exclude=["~/code/junk"])
        for name in ("shop", "blog", "quiet", "wiki", "scratch", "erased", "afresh"):
            self._add(name, "Anyone may read")
        self._add("clones/wiki", clone=self["wiki"])
        self._add("a-b")  # which has the same folder as a/b
        for name in ("diary", "drafts", "junk", "a/b"):
            self._add(name, PRIVATE)
        self.old.run("init", "--yes", "--no-service", "--no-hooks")

    def _secrets_and_a_prompt(self):
        shop = self["shop"].write("allowed.md", f"The example is {self.allowed}\n")
        self.old.run("allow", "allowed.md", cwd=shop.path)
        hook = [*self.old.command, "hook"]
        send_to_hook(hook, shop, "UserPromptSubmit", prompt=f"{PRIVATE} wish")
        shop.write("first.md", "Deploys go out on Thursday.\n")
        written = {"tool_name": "Write", "tool_input": {"file_path": f"{shop.folder}/first.md"}}
        send_to_hook(hook, shop, "PostToolUse", **written)
        shop.write("held.md", f"{PRIVATE} {self.held}\n")

    def _second_thoughts(self):
        for arguments in (["erased"], ["drafts"], ["afresh", "--keep-notes"]):
            self.old.run("forget", *arguments, "--yes")
        self.old.set_patterns(
            local_only=[f"~/code/{name}" for name in ("diary", "drafts", "blog", "quiet", "wiki")],
            exclude=["~/code/junk", "~/code/scratch"],
            new_projects="local_only",
        )
        self._add("fresh", PRIVATE)
        for name in ("diary", "blog", "wiki", "scratch"):
            self[name].write("later.md", f"{PRIVATE} afterthought on {name}.\n")
        self["clones/wiki"].write("open.md", "From the clone that still syncs.\n")
        self.old.sync()


@pytest.fixture(scope="module")
def told_once(release, tmp_path_factory):
    directory = tmp_path_factory.mktemp("story").resolve()
    yield Story(directory, release)
    shutil.rmtree(directory)


@pytest.fixture
def story(told_once):
    return told_once.restore()


def assert_refused(done):
    assert done.returncode == 1 and "Upgrade memsync" in done.text


def test_the_story_leaves_every_kind_of_ref_that_0_1_0_had(story):
    refs = git(story.old.paths.store, "for-each-ref", "--format=%(refname)").split()
    local = {ref.split("/")[2] for ref in refs if ref.startswith("refs/local/")}
    assert local == {"projects", "folders", "retired", "withheld", "held", "why"}
    assert any(name.startswith("retired/") for name in story.pushed)
    assert {change["prompt"] for change in story.log} == {None, f"{PRIVATE} wish"}
    assert {change["held"] for change in story.log} == {True, False}


FIRST = {
    "status": (["status"], "held.md"),
    "log": (["log", "--all"], "later.md"),
    "search": (["search", "afterthought"], "afterthought on blog"),
    "projects": (["projects"], "stays on this machine"),
    "where": (["where", "code/diary"], "local_only"),
}


@pytest.mark.parametrize("command", FIRST)
def test_any_command_may_be_the_first(story, command):
    arguments, expected = FIRST[command]
    assert expected in story.new.run(*arguments).text
    story.assert_a_sync_loses_and_leaks_nothing()


@pytest.mark.parametrize("name", ["SessionStart", "UserPromptSubmit", "SessionEnd"])
def test_a_hook_may_be_the_first(story, name):
    fields = {"source": "startup", "prompt": "Any afterthought on the blog?"}
    answer = send_to_hook([*MEMSYNC, "hook"], story["blog"], name, **fields)
    assert name != "UserPromptSubmit" or "later.md" in answer
    story.assert_a_sync_loses_and_leaks_nothing()


def test_every_version_is_still_in_the_log_with_its_prompt(story):
    story.assert_every_version_is_in_the_log()


def test_the_log_is_whole_while_the_old_service_still_runs(story):
    command = [*story.old.command, "run"]
    service = subprocess.Popen(command, env=story.old.environment, stderr=subprocess.DEVNULL)
    try:
        eventually(lambda: lock.is_held(story.old.paths.service_lock))
        story["shop"].write("live.md", "The old service is at work.\n")
        eventually(lambda: "is at work" in story.world.history_pushed())
        story.assert_every_version_is_in_the_log()
        story["blog"].write("live.md", f"{PRIVATE} too.\n")
        story.new.sync()
    finally:
        service.terminate()
        service.wait(20)
    assert PRIVATE not in story.world.everything_pushed()


def test_init_asks_nothing(story):
    """With no terminal and no ``--yes``, a question would be an error."""
    story.new.run("init", "--no-service", "--no-hooks")
    story.assert_nothing_new_was_uploaded()


def test_a_dry_run_of_init_leaves_the_store_to_0_1_0(story):
    story.new.run("init", "--dry-run")
    assert story.old.json("log", "--all") == story.log


def test_what_synced_goes_on_and_what_stayed_goes_on_staying(story):
    for name in (*KEPT, "junk", "drafts"):
        story[name].write("new.md", f"{PRIVATE} news of {name}.\n")
    for name in SYNCED:
        story[name].write("new.md", f"News of {name}.\n")
    story.new.sync()
    pushed = story.world.everything_pushed()
    assert PRIVATE not in pushed
    assert all(f"News of {name}." in pushed for name in SYNCED)
    recorded = git(story.new.paths.store, "log", "-p", "--all")
    unrecorded = {name for name in (*KEPT, "junk") if f"news of {name}." not in recorded}
    assert unrecorded == {"scratch", "junk"}  # the excluded ones


def test_removing_a_pattern_lets_go_of_that_project_alone(story):
    """As in 0.1.0, what started under ``new_projects`` stays even when that is changed back."""
    story.new.sync()
    story.new.set_patterns(
        local_only=["~/code/diary", "~/code/quiet", "~/code/wiki"], new_projects="sync"
    )
    story.new.sync()
    lines = story.world.everything_pushed().splitlines()
    assert [line for line in lines if PRIVATE in line] == [f"{PRIVATE} afterthought on blog."]


def test_a_new_remote_gets_only_what_synced(story, tmp_path):
    other = World(tmp_path)
    story.new.run("init", other.url, "--yes", "--no-service", "--no-hooks")
    branches = git(other.remote, "branch", "--list", "projects/*").split()
    assert {name.removeprefix("projects/").rpartition("-")[0] for name in branches} == set(SYNCED)
    ended = {name[8:20] for name in git(other.remote, "branch", "--list", "entries/*").split()}
    assert ended == {name[8:] for name in story.pushed if name.startswith("retired/")}


def test_both_clones_have_all_their_notes_when_only_one_is_covered(story):
    story.new.sync()
    for name in ("wiki", "clones/wiki"):
        assert story[name].notes() == {"first.md", "later.md", "open.md"}
    assert any("no longer syncs" in need.message for need in story.new.attention())


def test_an_allowed_token_stays_allowed_and_a_held_one_held(story):
    story["shop"].write("allowed.md", f"The example is still {story.allowed}\n")
    story.new.sync()
    pushed = story.world.everything_pushed()
    assert f"still {story.allowed}" in pushed and story.held not in pushed
    assert ["held.md" in need.message for need in story.new.attention("secret")] == [True]


def test_0_1_0_refuses_the_store_afterwards(story):
    story.new.sync()
    story["shop"].write("new.md", "Not for the old version to record.\n")
    for arguments in (["sync"], ["init", "--yes", "--no-service", "--no-hooks"]):
        assert_refused(story.old.run(*arguments, check=False))
    story.assert_nothing_new_was_uploaded()


def test_a_crash_at_any_write_of_the_migration_loses_and_leaks_nothing(story):
    """A write that only flushes leaves what the one before it left, and that is checked once."""
    paths, refusals, checked = story.new.paths, set(), set()
    for step in itertools.count(1):
        story.restore()
        try:
            with crash_at(step):
                story.new.projects()
            break
        except Crash:
            pass
        files = sum(1 for top in (paths.data, paths.cache) for _ in top.rglob("*"))
        left = (paths.registry.read_bytes(), git(paths.store, "for-each-ref"), files)
        if left in checked:
            continue
        checked.add(left)
        done = story.old.run("sync", check=False)
        refusals.add(done.returncode != 0)
        if done.returncode:
            assert_refused(done)
        story.assert_nothing_new_was_uploaded()
        story.assert_a_sync_loses_and_leaks_nothing()
    assert refusals == {False, True}


def test_a_real_kill_between_two_refs_loses_and_leaks_nothing(story):
    killed = story.new.run("status", script=KILLED_AFTER_ONE_REF, check=False)
    assert killed.returncode == -signal.SIGKILL
    assert git(story.new.paths.store, "for-each-ref", "refs/local/projects")
    assert_refused(story.old.run("sync", check=False))
    story.assert_a_sync_loses_and_leaks_nothing()
    story.assert_every_version_is_in_the_log()
