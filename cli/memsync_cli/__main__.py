"""The ``memsync`` program."""

import os
import sys


def main() -> None:
    os.umask(0o077)
    _let_pygit2_start()
    from memsync_cli.app import run

    run(sys.argv[1:])


def _let_pygit2_start() -> None:
    """pygit2 fails at import on a system without certificates, though we never ask it to fetch."""
    usual = ("/etc/ssl/certs", "/etc/ssl/cert.pem", "/etc/pki/tls/certs")
    if not any(map(os.path.exists, usual)):
        os.environ.setdefault("SSL_CERT_DIR", "/")


if __name__ == "__main__":
    main()
