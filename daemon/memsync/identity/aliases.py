"""The names that the user's ssh config gives to hosts."""

import glob
import os
import re

from memsync.remote.ssh import host_behind
from memsync.remote.url import ssh_address
from memsync.system.signatures import signature


class Aliases:
    def __init__(self, home: str, search_path: str) -> None:
        self._home, self._search_path = home, search_path
        self._config = f"{home}/.ssh/config"

    def version(self) -> tuple[object, ...]:
        """It changes when the config does, or a file that it includes."""
        files = [self._config]
        for file in files:  # which grows meanwhile
            files += [found for found in self._included_by(file) if found not in files]
        return tuple(map(signature, files))

    def resolved(self, url: str) -> str:
        """The URL with the host that is behind its name for it."""
        address, config = ssh_address(url), self._config
        if not (address and re.fullmatch(r"\w[\w.-]*", address.host) and os.path.isfile(config)):
            return url
        host = host_behind(address.host, config, self.version(), self._search_path)
        return f"{host}:{address.path}"

    def _included_by(self, file: str) -> list[str]:
        if not (os.path.isfile(file) and os.access(file, os.R_OK)):
            return []
        with open(file, errors="replace") as opened:
            lines = re.findall(r"(?im)^[ \t]*include[ \t=]+(.*)", opened.read())
        words = ("".join(word) for word in re.findall(r'"([^"]*)"|(\S+)', " ".join(lines)))
        patterns = (re.sub("^~/", "../", word) for word in words)
        directory = f"{self._home}/.ssh"
        found = (name for pattern in patterns for name in glob.glob(pattern, root_dir=directory))
        return sorted(os.path.realpath(os.path.join(directory, name)) for name in found)
