"""The ``memsync`` program."""

import atexit
import gc
import os
import sys


def main() -> None:
    _read_names_as_utf8()
    os.umask(0o077)
    # Imports make many objects and no garbage. Looking for it, then and at exit, takes a while.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
    _let_pygit2_start()
    is_hook = sys.argv[1:] == ["hook"] or sys.argv[1:-1] == ["hook", "--client"]
    if is_hook and not os.isatty(0):
        _answer_hook(*sys.argv[3:])
    else:
        from memsync_cli.app import run

        run(sys.argv[1:])


def _read_names_as_utf8() -> None:
    """The client writes names in UTF-8 whatever the locale, and Python chooses only at start."""
    if sys.getfilesystemencoding() != "utf-8" and "utf8" not in sys._xoptions:
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])


def _answer_hook(*client: str) -> None:
    """Every prompt waits for this: it does without click, and without tidying its memory."""
    gc.disable()
    from memsync_cli import context, hook

    context.use_profile(os.environ.get("MEMSYNC_PROFILE"))
    hook.run(*client)
    os._exit(0)


def _let_pygit2_start() -> None:
    """pygit2 fails at import on a system without certificates, though we never ask it to fetch."""
    usual = ("/etc/ssl/certs", "/etc/ssl/cert.pem", "/etc/pki/tls/certs")
    if not any(map(os.path.exists, usual)):
        os.environ.setdefault("SSL_CERT_DIR", "/")


if __name__ == "__main__":
    main()
