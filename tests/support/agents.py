"""The real Codex, Gemini CLI and Qwen Code, each run for one scripted turn against a mock.

They are kept in as ``support/client.py`` keeps Claude Code. ``support/agents_api.py`` is the part
inside the namespace, and ``.ci/run`` installs the programs.
"""

import functools
import json
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from support import client
from support.agents_api import ADDRESS
from support.shared import ROOT

_MODULES = ROOT / ".cache/agents/node_modules"
_SERVER = "memsync"
_CWD = "@cwd@"


class Turn(NamedTuple):
    requests: list  # the first, and then one after each step
    aside: list  # those for titles, verdicts and background work
    output: str

    def heard(self, number):
        """Every string of a request."""
        return "\n".join(_strings(self.requests[number]))

    def first_heard(self, text):
        """After how many steps the model had the text. None if it never did."""
        return next((n for n in range(len(self.requests)) if text in self.heard(n)), None)

    def everything(self):
        return "\n".join(_strings([self.requests, self.aside]))


def _strings(node):
    if isinstance(node, str):
        yield node
    elif isinstance(node, dict | list):
        for child in node.values() if isinstance(node, dict) else node:
            yield from _strings(child)


class _Agent:
    """An agent on one machine. ``shell``, ``read``, ``write`` and ``mcp`` make a turn's steps."""

    def __init__(self, host):
        if reason := _obstacle():
            client.cannot_run(f"the real agents need {reason}")
        self.host, self.directory = host, host.home / f".{self.name}"
        self.program = str(_MODULES / ".bin" / self.name)
        self.directory.mkdir(exist_ok=True)
        (scratch := host.home / ".tmp").mkdir(exist_ok=True)
        path = f"{_node().parent}:{client.PATH}:{Path(shutil.which('git')).parent}"
        self.environment = host.environment | {"PATH": path, "TMPDIR": str(scratch)}

    def converse(self, directory, prompt, steps=()):
        command = {
            "args": [self.program, *self.arguments, prompt],
            "cwd": str(directory),
            "env": self.environment | self.variables,
        }
        spec = {"command": command, "steps": steps, "main_tool": self.main_tool}
        done = subprocess.run(
            [*client.UNSHARE, sys.executable, "-m", "support.agents_api"],
            input=json.dumps(spec).replace(_CWD, str(directory)),
            cwd=ROOT / "tests",
            env=self.environment,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        turn = Turn(**json.loads(done.stdout))
        assert len(turn.requests) == len(steps) + 1, turn.output
        return turn


class Codex(_Agent):
    name, main_tool = "codex", "exec"
    variables = {"KEY_FOR_MOCK": "dummy"}  # noqa: RUF012
    arguments = (
        f"--config=model_providers.mock.base_url='{ADDRESS}'",
        "--config=model_providers.mock.name='mock'",
        "--config=model_providers.mock.env_key='KEY_FOR_MOCK'",
        "--config=model_provider='mock'",
        "--config=analytics.enabled=false",
        "exec",
        "--sandbox=workspace-write",
        # Else it makes /tmp/.git for a moment, which other tests would take for a checkout.
        "--config=sandbox_workspace_write.exclude_slash_tmp=true",
    )

    def shell(self, command):
        return self._calling("exec_command", {"cmd": command, "login": False})

    def read(self, file):
        return self.shell(f"sed -n 1,200p {file}")

    def write(self, file, line):
        patch = f"*** Begin Patch\n*** Add File: {file}\n+{line}\n*** End Patch"
        return self._calling("apply_patch", patch)

    def mcp(self, tool, **arguments):
        return self._calling(f"mcp__{_SERVER}__{tool}", arguments)

    def _calling(self, tool, given):
        return f"text(await tools.{tool}({json.dumps(given)}))"

    def approve(self):
        """Records a yes to each hook that Codex would ask about, as its own dialog does."""
        with (self.directory / "config.toml").open("a") as config:
            for hook in self.hooks():
                config.write(f"\n[hooks.state.{json.dumps(hook['key'])}]\n")
                config.write(f"trusted_hash = {json.dumps(hook['currentHash'])}\n")

    def hooks(self):
        """As Codex itself lists them."""
        messages = [
            {
                "id": 1,
                "method": "initialize",
                "params": {"clientInfo": {"name": "t", "version": "1"}},
            },
            {"method": "initialized"},
            {"id": 2, "method": "hooks/list", "params": {}},
        ]
        with subprocess.Popen(
            [*client.UNSHARE, "timeout", "120", self.program, "app-server"],
            cwd=self.host.home,
            env=self.environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        ) as server:
            print(*map(json.dumps, messages), sep="\n", file=server.stdin, flush=True)
            reply = next(one for one in map(json.loads, server.stdout) if one.get("id") == 2)
            server.communicate()
        return [hook for place in reply["result"]["data"] for hook in place["hooks"]]


class _WithSettings(_Agent):
    """Qwen Code is a fork of Gemini CLI, and has kept its settings and its tools."""

    main_tool = "run_shell_command"

    def __init__(self, host):
        super().__init__(host)
        self.settings = self.directory / "settings.json"
        signed_in = {
            "security": {"auth": {"selectedType": self.login}},
            "general": {"enableAutoUpdate": False},
            "privacy": {"usageStatisticsEnabled": False},
        }
        self.settings.write_text(json.dumps(signed_in))

    def shell(self, command):
        return "run_shell_command", {"command": command}

    def read(self, file):
        return "read_file", {"file_path": str(file)}

    def write(self, file, line):
        return "write_file", {"file_path": str(file), "content": line + "\n"}

    def approve(self):
        settings = json.loads(self.settings.read_text())
        settings["mcpServers"][_SERVER]["trust"] = True
        self.settings.write_text(json.dumps(settings))


class Gemini(_WithSettings):
    name, login = "gemini", "gemini-api-key"
    arguments = (
        "--model=gemini-2.5-pro",
        "--allowed-tools=run_shell_command,write_file,replace",
        "-p",
    )
    variables = {  # noqa: RUF012
        "GOOGLE_GEMINI_BASE_URL": ADDRESS,
        "GEMINI_API_KEY": "dummy",
        "GEMINI_CLI_TRUST_WORKSPACE": "true",
    }

    def mcp(self, tool, **arguments):
        return f"mcp_{_SERVER}_{tool}", arguments

    def make_own_folder(self, checkout):
        (folder := self.directory / "tmp" / checkout.name / "memory").mkdir(parents=True)
        folder.with_name(".project_root").write_text(str(checkout))
        return folder


class Qwen(_WithSettings):
    name, login = "qwen", "openai"
    arguments = (
        "--model=qwen3-coder-plus",
        "--approval-mode=auto-edit",
        "--allowed-tools=run_shell_command",
        "-p",
    )
    variables = {"OPENAI_BASE_URL": ADDRESS, "OPENAI_API_KEY": "dummy"}  # noqa: RUF012

    def mcp(self, tool, **arguments):
        return "tool_call", {"name": f"mcp__{_SERVER}__{tool}", "arguments": arguments}

    def read(self, file):
        return super().read(f"{_CWD}/{file}")  # it refuses a relative path

    def write(self, file, line):
        return super().write(f"{_CWD}/{file}", line)

    def make_own_folder(self, checkout):
        slug = "".join(letter if letter.isalnum() else "-" for letter in str(checkout))
        (folder := self.directory / "projects" / slug / "memory").mkdir(parents=True)
        return folder


@functools.cache
def _node():
    for program in (ROOT / ".cache/node/bin/node", shutil.which("node")):
        if program and Path(program).exists():
            version = subprocess.check_output([program, "--version"], text=True)
            if int(version.removeprefix("v").partition(".")[0]) >= 22:
                return Path(program)
    return None


@functools.cache
def _obstacle():
    if not client.has_namespaces():
        return "network namespaces, `unshare` and `ip`"
    if not _node():
        return "Node.js 22, which .ci/run installs"
    wanted = json.loads((ROOT / "tests/agents/package.json").read_text())["dependencies"]
    for package, version in wanted.items():
        manifest = _MODULES / package / "package.json"
        if not manifest.exists() or json.loads(manifest.read_text())["version"] != version:
            return f"{package} {version}, which .ci/run installs"
    return None
