import base64
import re
import traceback
from urllib.parse import quote

import pytest

from memsync.remote.checks import web_address
from memsync.remote.interface import RemoteError
from memsync.remote.url import ssh_address
from memsync.system import git as git_module
from support.git_http import USER

SHOP = "projects/shop-1a"
PASSWORD = "s3same-open"
UNREDACTED = {"GIT_TRACE2_REDACT": "0"}


def test_a_remote_that_anyone_can_read_is_public(world):
    server = world.serve_http()
    assert world.machine(server.url(world.path)).remote.is_public()
    assert world.machine(server.url(world.path, PASSWORD)).remote.is_public()


@pytest.mark.ci
@pytest.mark.parametrize("kept_in", ["url", "helper", "header", "netrc", "insteadOf"])
def test_a_remote_behind_a_password_works_and_is_not_public(world, home, kept_in):
    server = world.serve_http(PASSWORD)
    bare, full = server.url(world.path), server.url(world.path, PASSWORD)
    basic = base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode()
    (home / ".git-credentials").write_text(full.removesuffix("/remote.git") + "\n")
    name, text = {
        "url": (".gitconfig", ""),
        "helper": (".gitconfig", "[credential]\nhelper = store"),
        "header": (".gitconfig", f'[http "{bare}"]\nextraHeader = Authorization: Basic {basic}'),
        "netrc": (".netrc", f"machine 127.0.0.1 login {USER} password {PASSWORD}"),
        "insteadOf": (".gitconfig", f'[url "{full}"]\ninsteadOf = {bare}'),
    }[kept_in]
    (home / name).write_text(text + "\n")
    a = world.machine(full if kept_in == "url" else bare)
    assert a.publish(SHOP, "one") == world.branches()[SHOP]
    assert not a.remote.is_public()


def test_a_password_is_never_asked_for(world, home, monkeypatch):
    ask = world.hook("ask", f"touch {home}/asked")
    (home / ".gitconfig").write_text(f"[core]\naskPass = {ask}\n")
    monkeypatch.setenv("SSH_ASKPASS", str(ask))
    error = world.machine(world.serve_http(PASSWORD).url(world.path)).failure("fetch")
    assert (error.kind, "wants a password" in error.message) == ("credentials", True)
    assert not (home / "asked").exists()


def test_no_error_shows_the_credentials_in_the_url(world):
    server, token = world.serve_http(PASSWORD), "t0ken-in-url"
    wrong = server.url(world.path, token)
    errors = [
        world.machine(wrong).failure("fetch"),
        world.machine(wrong.replace(f"{USER}:", "")).failure("fetch"),
        world.machine(wrong, timeout=0).failure("fetch"),
        world.machine(server.url("absent", PASSWORD)).failure("fetch"),
    ]
    assert [error.kind for error in errors] == ["credentials", "credentials", "timeout", "missing"]
    for error in errors:
        shown = "".join([*traceback.format_exception(error), error.fix or ""])
        assert token not in shown
        assert PASSWORD not in shown


@pytest.mark.parametrize(
    ("url", "host", "expected"),
    [
        ("git@example.com:me/notes.git", "example.com", "https://example.com/me/notes.git"),
        ("work:me/notes", "example.com", "https://example.com/me/notes"),
        ("ssh://git@ssh.example.com:443/me/n", "ssh.example.com", "https://example.com/me/n"),
        ("gitea@example.com:me/notes.git", "example.com", "https://example.com/me/notes.git"),
        ("org-123@example.com:me/notes", "example.com", "https://example.com/me/notes"),
        ("git@localhost:notes.git", "localhost", None),
    ],
)
def test_an_ssh_remote_on_a_git_host_has_a_web_address(url, host, expected):
    assert web_address(ssh_address(url), host) == expected


def test_polling_tells_of_each_change_once_and_asks_for_the_password_once(world, home):
    server = world.serve_http(PASSWORD)
    answer = f"echo $1 >> {home}/asked; echo username={USER}; echo password={PASSWORD}"
    (home / ".gitconfig").write_text(f"[credential]\nhelper = {world.hook('helper', answer)}\n")
    writer, remote = world.machine(), world.machine(server.url(world.path)).remote
    assert [remote.poll() for _ in range(3)] == [True, False, False]
    for text in ("one", "two"):
        writer.publish(SHOP, text)
        assert [remote.poll() for _ in range(3)] == [True, False, False]
    assert (home / "asked").read_text().split().count("get") == 1
    remote.stop_polling()
    assert [remote.poll() for _ in range(2)] == [True, False]


@pytest.mark.parametrize("trouble", ["no password", "old protocol", "gone"])
def test_a_poll_that_fails_leads_to_one_fetch_and_then_rests(world, home, trouble):
    if trouble == "old protocol":
        (home / ".gitconfig").write_text("[protocol]\nversion = 0\n")
    server = world.serve_http(PASSWORD if trouble == "no password" else None)
    remote = world.machine(server.url(world.path)).remote
    if trouble == "gone":
        assert [remote.poll() for _ in range(2)] == [True, False]
        world.path.rename(world.directory / "gone")
    assert remote.poll()
    world.empty()
    world.machine().publish(SHOP, "one")
    assert not remote.poll()


def test_a_poll_with_a_token_that_was_replaced_leaves_the_new_one_stored(world, home):
    server, stored = world.serve_http(PASSWORD), home / ".git-credentials"
    (home / ".gitconfig").write_text("[credential]\nhelper = store\n")
    stored.write_text(server.url(world.path, PASSWORD).removesuffix("/remote.git") + "\n")
    world.machine().publish(SHOP, "one")
    a = world.machine(server.url(world.path))
    assert [a.remote.poll() for _ in range(2)] == [True, False]
    stored.write_text(stored.read_text().replace(PASSWORD, "the-new-token"))
    server.change_password("the-new-token")
    assert a.remote.poll()
    assert "the-new-token" in stored.read_text()
    a.remote.fetch()


@pytest.mark.parametrize("by_path", ["a helper for the repository", "useHttpPath"])
def test_a_poll_uses_the_password_that_a_fetch_would(world, home, by_path):
    server = world.serve_http(PASSWORD)
    url, right = server.url(world.path), server.url(world.path, PASSWORD)
    wrong = server.url("other.git", "another-account")
    if by_path == "useHttpPath":
        config, stored = "[credential]\nhelper = store\nuseHttpPath = true\n", [wrong, right]
    else:
        config, stored = f'[credential "{url}"]\nhelper = store\n', [right.rpartition("/")[0]]
    (home / ".gitconfig").write_text(config)
    (home / ".git-credentials").write_text("\n".join(stored) + "\n")
    remote = world.machine(url).remote
    assert remote.poll()
    world.machine().publish(SHOP, "one")
    assert [remote.poll() for _ in range(2)] == [True, False]


def test_a_poll_does_not_use_a_protocol_that_the_user_has_forbidden(world, home):
    helper = world.hook("helper", f"touch {home}/asked")
    config = f'[protocol "http"]\nallow = never\n[credential]\nhelper = {helper}\n'
    (home / ".gitconfig").write_text(config)
    assert world.machine(world.serve_http(PASSWORD).url(world.path)).remote.poll()
    assert not (home / "asked").exists()


@pytest.fixture
def command_lines(home, monkeypatch):
    """Those of every git that is started, and of the programs that it starts."""
    trace = home / "trace"
    (home / ".gitconfig").write_text(f"[trace2]\nnormalTarget = {trace}\n")
    monkeypatch.setattr(git_module, "_NEVER_PROMPT", git_module._NEVER_PROMPT | UNREDACTED)
    return lambda: "\n".join(re.findall(r" (?:child_)?start\b.*", trace.read_text()))


@pytest.mark.ci
@pytest.mark.parametrize("kept_in", ["url", "name", "insteadOf"])
def test_a_token_in_the_address_is_on_no_command_line(world, home, command_lines, kept_in):
    token = "t0k" * 12 if kept_in == "name" else "t0k'en $(x)"
    server = world.serve_http(token)
    bare, full = server.url(world.path), server.url(world.path, quote(token))
    if kept_in == "name":
        server.server.user, full = token, bare.replace("//", f"//{quote(token)}@")
        server.change_password("")
    rule = (full, bare) if kept_in == "insteadOf" else ("ssh://nowhere.invalid/", bare[:16])
    (home / ".netrc").write_text("machine 127.0.0.1 login other password theirs\n")
    with (home / ".gitconfig").open("a") as config:
        config.write('[credential]\nhelper = store\n[url "{}"]\ninsteadOf = {}\n'.format(*rule))
    a = world.machine(bare if kept_in == "insteadOf" else full)
    assert a.publish(SHOP, "one") == world.branches()[SHOP]
    a.remote.fetch()
    assert [a.remote.poll(), a.remote.poll(), a.remote.poll()] == [True, False, False]
    assert "remote-http" in command_lines() and "t0k" not in command_lines()
    assert not (home / ".git-credentials").exists()


def test_a_token_that_a_rule_for_pushes_adds_is_on_no_command_line(world, home, command_lines):
    server = world.serve_http(token := "t0k" * 12)
    bare, full = server.url(world.path), server.url(world.path, token)
    with (home / ".gitconfig").open("a") as config:
        config.write(f'[url "{full}"]\npushInsteadOf = {full}\n')
    assert world.machine(full).publish(SHOP, "one") == world.branches()[SHOP]
    assert bare[7:] in command_lines() and "t0k" not in command_lines()


@pytest.mark.parametrize(
    "form", ["http://:{}@localhost/m", "http://localhost/m?token={}", "http://me:a/{}@localhost/m"]
)
def test_an_address_whose_token_cannot_be_hidden_is_refused(world, form):
    with pytest.raises(RemoteError, match="credential helper") as refused:
        world.machine(form.format("t0k" * 12))
    assert "t0k" not in refused.value.message + refused.value.set_up.address


def test_a_name_in_the_address_gets_its_password_from_the_users_helper(world, home):
    server = world.serve_http(PASSWORD)
    stored = server.url(world.path, PASSWORD).removesuffix("/remote.git")
    (home / ".git-credentials").write_text(f"{stored}\n")
    (home / ".gitconfig").write_text("[credential]\nhelper = store\n")
    a = world.machine(server.url(world.path).replace("//", f"//{USER}@"))
    assert a.publish(SHOP, "one") == world.branches()[SHOP]


def test_settings_for_the_name_in_the_address_still_apply(world, home):
    server = world.serve_http(PASSWORD)
    named = server.url(world.path).replace("//", f"//{USER}@")
    (home / ".gitconfig").write_text(f"[http]\nproxy = 127.0.0.1:{server.port}x\n")
    with (home / ".gitconfig").open("a") as config:
        config.write(f'[http "{named}"]\nproxy =\n')
    a = world.machine(server.url(world.path, PASSWORD))
    assert a.publish(SHOP, "one") == world.branches()[SHOP]


def test_a_rule_for_pushes_still_applies_beside_one_that_adds_a_token(world, home):
    server = world.serve_http(PASSWORD)
    bare, full = server.url(world.path), server.url(world.path, PASSWORD)
    rules = f'[url "{full}"]\ninsteadOf = {bare}\n[url "{home}/absent"]\npushInsteadOf = {bare}\n'
    (home / ".gitconfig").write_text(rules)
    with pytest.raises(RemoteError, match="absent"):
        world.machine(bare).publish(SHOP, "one")
