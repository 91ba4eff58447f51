from pathlib import Path

import pytest

from memsync.remote.url import SshAddress, local_path, ssh_address, without_credentials


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("https://me:pw@example.com/a.git", "https://example.com/a.git"),
        ("https://token@example.com:8443/a", "https://example.com:8443/a"),
        ("https://me:p@ss@example.com/a", "https://example.com/a"),
        ("https://me:p/ss@example.com/a", "https://example.com/a"),
        ("https://example.com/a?private_token=t", "https://example.com/a"),
        ("https://example.com:8443/@me/a", "https://example.com:8443/@me/a"),
        ("ssh://git:pw@example.com:22/a", "ssh://git@example.com:22/a"),
        ("ssh://[::1]/a@b", "ssh://[::1]/a@b"),
        ("git@example.com:me/a.git", "git@example.com:me/a.git"),
        ("/mnt/me@nas/a", "/mnt/me@nas/a"),
    ],
)
def test_credentials_are_left_out(url, shown):
    assert without_credentials(url) == shown


@pytest.mark.parametrize(
    ("url", "path", "address"),
    [
        ("/mnt/a:b", Path("/mnt/a:b"), None),
        ("./a:b", Path.cwd() / "a:b", None),
        ("file:///mnt/my%20notes", Path("/mnt/my notes"), None),
        ("https://example.com/a", None, None),
        ("helper::/mnt/a", None, None),
        ("nas:a.git", None, SshAddress(None, "nas", None, "a.git")),
        ("me@[::1]:/a", None, SshAddress("me", "::1", None, "/a")),
        ("ssh://me@nas:2222/~/a%20b", None, SshAddress("me", "nas", "2222", "~/a b")),
    ],
)
def test_a_url_is_read_as_git_reads_it(url, path, address):
    assert (local_path(url), ssh_address(url)) == (path, address)
