"""For a front end that listens on a port: who is at the other end of a connection."""

from memsync.system.sockets import is_from_another_user

__all__ = ["is_from_another_user"]
