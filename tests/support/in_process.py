"""The command line, run in the test's process, which saves starting Python each time."""

import contextlib
import os
import subprocess
from unittest import mock

from click.testing import CliRunner

from memsync_cli import app, context


def run_here(arguments, environment, cwd, stdin=b""):
    """As ``subprocess.run`` would return it. ``output`` has both streams, in their order."""
    code, umask = 0, os.umask(0o077)
    with (
        mock.patch.dict(os.environ, environment, clear=True),
        contextlib.chdir(cwd),
        CliRunner().isolation(input=stdin) as (out, err, both),
    ):
        try:
            app.run(list(map(str, arguments)))
        except SystemExit as ended:
            code = ended.code or 0
        finally:
            os.umask(umask)
            context.use_profile(None)
        done = subprocess.CompletedProcess(arguments, code, out.getvalue(), err.getvalue())
        done.output = both.getvalue().decode(errors="replace")
    return done
