"""Installing the hooks in Claude Code, without a command."""

from functools import partial

from memsync.client.agents import DEFAULT
from memsync.setup import hook_launcher, hooks

LAUNCHER = hook_launcher.NAME

install = partial(hooks.install, agent=DEFAULT, environment={})
uninstall = partial(hooks.uninstall, agent=DEFAULT, environment={})
problem = partial(hooks.problem, agent=DEFAULT, environment={})


def is_installed(paths):
    return DEFAULT.name in hooks.installed(paths)
