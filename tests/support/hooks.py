"""Installing the hooks in Claude Code, without a command."""

from functools import partial

from memsync.clients.agents import DEFAULT
from memsync.setup import hooks

LAUNCHER = hooks.LAUNCHER

install = partial(hooks.install, agent=DEFAULT, environment={})
uninstall = partial(hooks.uninstall, agent=DEFAULT, environment={})
problem = partial(hooks.problem, agent=DEFAULT, environment={})


def is_installed(paths):
    return DEFAULT.name in hooks.installed(paths)
