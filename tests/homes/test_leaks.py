"""Each way in which a private note once reached the wrong remote, and others of its kind."""

import json
import os
import shlex
import shutil
import unicodedata

import pytest

from memsync.errors import MemsyncError
from support.sshd import program, sshd
from support.unprivileged import run_unprivileged
from support.world import Checkout, git, token

ACME, MINE = "git@example.com:acme/shop.git", "git@example.com:me/game.git"
PRIVATE = "Acme's plans.\n"
INIT = ("init", "--no-service", "--no-hooks")


@pytest.fixture
def laptop(world):
    return world.host("laptop")


def assert_only_the_rest_is_pushed(host):
    """The private note is recorded and stays, while a project that nothing covers goes."""
    host.checkout("code/game", MINE).write("game.md", "Mine.\n")
    host.sync()
    assert PRIVATE.strip() in git(host.paths.store, "log", "-p", "--all")
    assert "Mine." in host.world.everything_pushed()
    assert PRIVATE.strip() not in host.world.everything_pushed()


def put_git_on_path(host, script):
    """A stand-in that runs this shell script, and then the real git."""
    file = host.home / "bin/git"
    file.parent.mkdir(exist_ok=True)
    file.write_text(f'#!/bin/sh\n{script}\nexec {shlex.quote(shutil.which("git"))} "$@"\n')
    file.chmod(0o755)
    host.environment["PATH"] = f"{file.parent}:{os.environ['PATH']}"


def hook(checkout, name, **fields):
    """Returns what the hook prints."""
    event = {"hook_event_name": name, "session_id": "one", "cwd": str(checkout.path), **fields}
    return checkout.host.run("hook", stdin=json.dumps(event).encode()).text


# A client directory belongs to one profile.


@pytest.fixture
def personal(laptop):
    """The default profile has a note of a checkout that is about to be opened in acme's client."""
    shop = laptop.checkout("code/shop", ACME).write("diary.md", "My diary of the shop.\n")
    laptop.sync()
    return shop


def open_in_client(checkout, directory):
    checkout.host.environment["CLAUDE_CONFIG_DIR"] = str(checkout.host.home / directory)
    return Checkout(checkout.host, checkout.path).open().write("plans.md", PRIVATE)


@pytest.fixture
def at_work(world, laptop, personal):
    """The same checkout under the profile acme, whose client directory stays in the environment."""
    shop = open_in_client(personal, ".claude-acme")
    laptop.run("--profile", "acme", *INIT, world.directory / "acme.git", "--yes")
    return shop


def assert_profiles_stay_apart(world, personal, at_work):
    laptop = personal.host
    laptop.run("--profile", "acme", "sync")
    del laptop.environment["CLAUDE_CONFIG_DIR"]
    laptop.sync()
    acmes = git(world.directory / "acme.git", "cat-file", "--batch-all-objects", "--batch")
    assert (personal.notes(), at_work.notes()) == ({"diary.md"}, {"plans.md"})
    assert "Acme's plans" in acmes and "diary" not in acmes
    assert "Acme's plans" not in world.everything_pushed()


COMMANDS = [["status"], ["log"], ["where"], ["sync"], ["search", "shop"], [*INIT, "--yes"]]


def test_commands_without_the_profile_refuse_its_client_directory(world, personal, at_work):
    for command in COMMANDS:
        done = at_work.host.run(*command, cwd=at_work.path, check=False)
        assert done.returncode and "--profile acme" in done.text, command
    assert_profiles_stay_apart(world, personal, at_work)


def test_hooks_without_the_profile_do_nothing_in_its_client_directory(world, personal, at_work):
    written = {"tool_name": "Write", "tool_input": {"file_path": str(at_work.folder / "plans.md")}}
    assert hook(at_work, "SessionStart", source="startup") == ""
    assert hook(at_work, "UserPromptSubmit", prompt="What is in my diary of the shop?") == ""
    assert hook(at_work, "PostToolUse", **written) == ""
    assert hook(at_work, "SessionEnd") == ""
    assert_profiles_stay_apart(world, personal, at_work)


def test_a_python_program_is_refused_another_profiles_client_directory(world, personal, at_work):
    for call in (at_work.host.look, at_work.host.sync):
        with pytest.raises(MemsyncError, match="--profile acme"):
            call()
    assert_profiles_stay_apart(world, personal, at_work)


def test_a_profile_keeps_to_its_client_directory_without_the_variable(world, personal, at_work):
    variable = {"CLAUDE_CONFIG_DIR": at_work.host.environment.pop("CLAUDE_CONFIG_DIR")}
    at_work.host.run("--profile", "acme", "sync")
    at_work.host.environment |= variable
    assert_profiles_stay_apart(world, personal, at_work)


def test_a_client_directory_that_no_profile_has_is_neither_filled_nor_recorded(world, personal):
    other = open_in_client(personal, ".claude-other")
    for command in (["status"], ["sync"]):
        done = other.host.run(*command, cwd=other.path, check=False)
        assert done.returncode and "--profile NAME init" in done.text, command
    assert hook(other, "SessionStart", source="startup") == ""
    with pytest.raises(MemsyncError, match="profile of its own"):
        other.host.sync()
    assert other.notes() == {"plans.md"} and "Acme's plans" not in world.everything_pushed()


# `allow` releases one note of one project.


def test_allowing_a_token_in_one_project_does_not_release_it_in_another(world, laptop):
    laptop.set_patterns(local_only=["~/private"])
    secret = token()
    kept = laptop.checkout("private/shop", ACME).write("keys.md", f"Shop: {secret}\n")
    laptop.checkout("code/game", MINE).write("keys.md", f"Game: {secret}\n").host.sync()
    laptop.run("allow", "keys.md", cwd=kept.path)
    laptop.sync()
    assert secret in kept.history() and secret not in world.everything_pushed()
    assert [item.project for item in laptop.attention("secret")] == ["game"]


def test_allowing_a_token_in_one_note_does_not_release_it_in_another(world, laptop):
    secret, game = token(), laptop.checkout("code/game", MINE)
    game.write("example.md", f"Example: {secret}\n").write("live.md", f"Live: {secret}\n")
    laptop.sync()
    laptop.run("allow", "example.md", cwd=game.path)
    game.write("later.md", f"Later: {secret}\n").host.sync()
    pushed = world.everything_pushed()
    assert f"Example: {secret}" in pushed and pushed.count(secret) == 1


# A pattern covers a project through any of its checkouts, however it is spelt.


@pytest.mark.parametrize("other", ["code/shop", "work/shop"])  # met first, and met last
@pytest.mark.parametrize("is_recorded", [False, True])
def test_a_clone_elsewhere_does_not_take_a_private_clones_notes_along(world, other, is_recorded):
    laptop = world.host("laptop", remote=False)
    private = laptop.checkout("private/shop", ACME).write("plans.md", PRIVATE)
    laptop.checkout(other, ACME, clone=private).open()
    if is_recorded:
        laptop.sync()
    laptop.set_patterns(local_only=["~/private"])
    assert "nothing to upload" in laptop.run(*INIT, world.remote).text
    assert_only_the_rest_is_pushed(laptop)


@pytest.mark.parametrize(
    "config",
    [
        {"remote.upstream.url": ACME},
        {"remote.origin.url": "git@example.com:me/fork.git", "remote.upstream.url": ACME},
        {"remote.origin.url": "https://mirror.example/shop", "remote.origin.pushurl": ACME},
        {"remote.origin.url": "ex:acme/shop", "url.git@example.com:.insteadOf": "ex:"},
        {"remote.origin.url": "ex:acme/shop", "url.git@example.com:.pushInsteadOf": "ex:"},
        {"remote.origin.url": ACME, "url.https://mirror.example/.insteadOf": "git@example.com:"},
        {"remote.origin.url": "ssh://git@ssh.Example.com:443/ACME/shop.git/"},
    ],
    ids=["upstream", "fork", "pushurl", "insteadOf", "pushInsteadOf", "mirror", "port and case"],
)
def test_a_pattern_covers_every_address_that_a_checkout_has(laptop, config):
    laptop.set_patterns(local_only=["example.com/acme"])
    shop = laptop.checkout("code/shop").write("plans.md", PRIVATE)
    for key, value in config.items():
        git(shop.path, "config", key, value)
    assert_only_the_rest_is_pushed(laptop)


@pytest.mark.parametrize("is_seen_first", [False, True])
@pytest.mark.parametrize(
    ("file", "text"),
    [
        (".gitconfig", '[url "git@example.com:"]\n\tinsteadOf = ex:\n'),
        (".config/git/config", '[url "https://example.com/"]\n\tinsteadOf = ex:\n'),
        (".ssh/config", "Host ex\n  HostName example.com\n"),
    ],
    ids=["gitconfig", "xdg", "ssh"],
)
def test_a_pattern_covers_the_host_behind_an_alias(world, file, text, is_seen_first):
    if file == ".ssh/config":
        program("ssh")
    laptop = world.host("laptop", remote=False)
    laptop.set_patterns(local_only=["example.com/acme"])
    laptop.checkout("code/shop", "ex:acme/shop").write("plans.md", PRIVATE)
    if is_seen_first:
        laptop.sync()
    (laptop.home / file).parent.mkdir(exist_ok=True)
    (laptop.home / file).write_text(text)
    assert_only_the_rest_is_pushed(laptop.connect())


@pytest.mark.parametrize("pattern", ["dev.azure.com/acme", "acme.visualstudio.com"])
def test_a_pattern_covers_each_spelling_that_azure_has(laptop, pattern):
    laptop.set_patterns(local_only=[pattern])
    origins = [
        "https://acme@dev.azure.com/acme/web/_git/one",
        "git@ssh.dev.azure.com:v3/acme/web/two",
        "https://acme.visualstudio.com/DefaultCollection/web/_git/three",
        "acme@vs-ssh.visualstudio.com:v3/acme/web/four",
    ]
    for number, origin in enumerate(origins):
        laptop.checkout(f"code/{number}", origin).write("plans.md", PRIVATE)
    assert_only_the_rest_is_pushed(laptop)


def test_init_and_doctor_name_a_pattern_that_covers_nothing(world):
    laptop = world.host("laptop", remote=False)
    laptop.set_patterns(local_only=["example.com/acme", "example.com/amce"], exclude=["~/scrtach"])
    laptop.checkout("code/shop", ACME).write("plans.md", PRIVATE)
    for command in ([*INIT, world.remote], INIT, ["doctor"]):
        text = laptop.run(*command, check=False).text
        assert '"example.com/amce", "~/scrtach" cover nothing' in text, command
        assert '"example.com/acme"' not in text


COMPOSED, DECOMPOSED = (unicodedata.normalize(form, "Müller") for form in ("NFC", "NFD"))


@pytest.mark.parametrize("kind", ["checkout", "orphan"])
@pytest.mark.parametrize(
    ("typed", "stored"),
    [("work", "Work"), ("WORK", "work"), (COMPOSED, DECOMPOSED), (DECOMPOSED, COMPOSED.upper())],
    ids=["lower", "upper", "composed", "decomposed"],
)
def test_a_pattern_covers_a_path_in_another_case_or_unicode_form(laptop, typed, stored, kind):
    laptop.set_patterns(local_only=[f"~/{typed}"])
    shop = laptop.checkout(f"{stored}/shop", ACME).write("plans.md", PRIVATE)
    if kind == "orphan":
        shutil.rmtree(shop.path)
    assert_only_the_rest_is_pushed(laptop)


# What cannot be read stays here until it can be.


@pytest.fixture
def two_new_checkouts(laptop):
    laptop.set_patterns(local_only=["example.com/acme"])
    return (
        laptop.checkout("new/shop", ACME).open().write("plans.md", PRIVATE),
        laptop.checkout("new/blog", "git@example.com:me/blog").open().write("a.md", "Blog.\n"),
    )


def assert_both_wait(world, status, reason):
    assert "Acme's plans" not in world.everything_pushed()
    assert "Blog." not in world.everything_pushed()
    asked = [item for item in json.loads(status)["attention"] if item["kind"] == "home"]
    assert sorted(item["project"] for item in asked) == ["blog", "shop"]
    assert all(reason in item["message"] for item in asked)


def assert_the_uncovered_one_syncs(world, laptop):
    assert_only_the_rest_is_pushed(laptop)
    assert "Blog." in world.everything_pushed() and not laptop.attention("home")


@pytest.mark.parametrize(
    ("forbidden", "reason"),
    [
        ("..", "whether a pattern covers its origin"),
        (".", "Permission denied"),
        (".git", "cannot be read"),
        (".git/config", "cannot be read"),
    ],
)
def test_a_forbidden_checkout_stays_here_until_it_can_be_read(
    world, laptop, two_new_checkouts, forbidden, reason
):
    paths = {(checkout.path / forbidden).resolve() for checkout in two_new_checkouts}
    try:
        for path in paths:
            path.chmod(0)
        run_unprivileged(laptop, "sync")
        status = run_unprivileged(laptop, "status", "--json")
    finally:
        for path in paths:
            path.chmod(0o700)
    assert_both_wait(world, status, reason)
    assert_the_uncovered_one_syncs(world, laptop)


@pytest.mark.parametrize("failing", ["", "config"], ids=["every command", "config"])
def test_a_checkout_that_git_fails_on_stays_here_until_git_works(
    world, laptop, two_new_checkouts, failing
):
    failure = "echo 'xcrun: error: invalid active developer path' >&2; exit 1"
    put_git_on_path(laptop, f'case "$*" in */new/*/.git*{failing}*) {failure};; esac')
    laptop.sync()
    assert_both_wait(world, laptop.run("status", "--json").stdout, "xcrun: error")
    put_git_on_path(laptop, "")
    assert_the_uncovered_one_syncs(world, laptop)


# A remote over ssh is not taken for private, whatever its user is called.


def serve_as_git_host(world, host, on_the_web):
    """Stand-ins for ssh, which runs its command here, and for the host's web server."""
    ssh = host.home / "stand-in"
    ssh.write_text(
        f"#!/bin/sh\ncd {shlex.quote(str(world.directory))}\n"
        'for command; do :; done\nexec sh -c "$command"\n'
    )
    ssh.chmod(0o755)
    script = f'case "$*" in *ls-remote*https://*) {on_the_web};; *https://*) exit 1;; esac'
    put_git_on_path(host, script)
    return host.configure(ssh_command=str(ssh))


@pytest.mark.parametrize("user", ["git@", "gitea@", "org-123@", ""])
def test_a_remote_that_anyone_can_read_is_refused_whatever_its_ssh_user(world, user):
    laptop = serve_as_git_host(world, world.host("laptop", remote=False), "exit 0")
    laptop.checkout("code/shop", ACME).write("plans.md", PRIVATE)
    done = laptop.run(*INIT, f"{user}host.invalid:remote.git", "--yes", check=False)
    assert done.returncode and "Anyone can read" in done.text
    assert world.everything_pushed() == ""


@pytest.mark.parametrize(
    ("answer", "is_known"),
    [("Failed to connect to host.invalid", False), ("could not read Username for it", True)],
)
def test_init_says_when_it_could_not_check_who_can_read_the_remote(world, answer, is_known):
    web = f"echo 'fatal: {answer}' >&2; exit 128"
    laptop = serve_as_git_host(world, world.host("laptop", remote=False), web)
    text = laptop.run(*INIT, "gitea@host.invalid:remote.git", "--dry-run").text
    assert ("could not check" not in text) == is_known


def test_init_and_doctor_could_not_check_an_ssh_server_that_has_no_web_address(world):
    laptop = world.host("laptop", remote=False)
    with sshd(world.directory / "sshd") as server:
        laptop.configure(ssh_command=server.ssh_command)
        assert "could not check" in laptop.run(*INIT, server.url(world.remote), "--yes").text
        assert "could not check" in laptop.run("doctor", check=False).text


# The user consents to what is then pushed.


@pytest.mark.parametrize("local_only", [[], ["~/shop"]], ids=["synced", "one of them kept"])
def test_init_lists_two_linked_projects_as_the_one_that_they_are(world, local_only):
    laptop = world.host("laptop", remote=False)
    laptop.checkout("code/webshop", "git@example.com:me/webshop").fill("a.md", "b.md")
    laptop.checkout("code/game", MINE).fill("game.md")
    shop = laptop.checkout("shop", repository=False).fill("c.md")
    laptop.sync()
    laptop.run("link", "--yes", "webshop", shop.path)
    laptop.set_patterns(local_only=local_only)
    text = laptop.run(*INIT, world.remote, "--yes").text
    leaving = text.partition("To be recorded on this machine only")[0]
    listed = {line.strip() for line in leaving.splitlines() if line.startswith("    ")}
    linked = [] if local_only else [f"{shop.project().name} (3 notes)"]
    assert listed == {"game (1 note)", *linked}
    pushed = world.everything_pushed()
    assert "game.md" in pushed
    assert all((f"All about {n}" in pushed) == bool(linked) for n in ("a.md", "b.md", "c.md"))


# The next prompt obeys a decision that was made during the conversation.


def recalled(checkout, prompt):
    return hook(checkout, "UserPromptSubmit", prompt=prompt)


@pytest.fixture
def talking(world):
    """A conversation that has had its first prompt. With no remote, no hook leaves work behind."""
    shop = world.host("laptop", remote=False).checkout("code/shop", ACME)
    shop.write("deploys.md", "Deploys go out on Thursday, after the smoke test.\n")
    shop.write("invoices.md", "Invoices are rounded half to even.\n")
    shop.write("staging.md", f"The staging server takes a bearer header.\n\n{token()}\n")
    shop.host.sync()
    hook(shop, "SessionStart", source="startup")
    assert "Thursday" in recalled(shop, "When do deploys go out after the smoke test?")
    return shop


def test_the_next_prompt_recalls_nothing_from_a_folder_that_was_untracked(talking):
    talking.host.run("untrack", talking.folder)
    assert recalled(talking, "How are invoices rounded?") == ""
    talking.host.run("track", talking.folder, "--checkout", talking.path)
    assert "half to even" in recalled(talking, "How are invoices rounded?")


def test_the_next_prompt_recalls_nothing_from_a_checkout_that_was_excluded(talking):
    talking.host.set_patterns(exclude=["example.com/acme"])
    assert recalled(talking, "How are invoices rounded?") == ""
    talking.host.set_patterns(exclude=[])
    assert "half to even" in recalled(talking, "How are invoices rounded?")


def test_the_next_prompt_recalls_a_note_that_was_allowed(talking):
    prompt = "Which bearer header does the staging server take?"
    assert recalled(talking, prompt) == ""
    talking.host.run("allow", "staging.md", cwd=talking.path)
    assert "staging.md" in recalled(talking, prompt)
