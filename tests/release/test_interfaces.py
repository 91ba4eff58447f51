"""What was built on release 0.1.0 goes on working: its hooks and its JSON."""

import asyncio
import json

import pytest
from mcp import Client, StdioServerParameters

from support.release import Installation, OldHost, send_to_hook
from support.world import INDEX, index_of

pytestmark = pytest.mark.ci

COMMANDS = (
    "sync",
    "status",
    "log -p",
    "show deploys",
    "diff",
    "blame deploys",
    "search Thursday",
    "review",
    "projects",
    "where",
    "doctor",
    "restore deploys --dry-run",
    "empty shop --dry-run",
)


def shop_on(host):
    shop = host.checkout("code/shop", "git@example.com:me/shop.git").open()
    shop.write("deploys.md", "Deploys go out on Tuesday, after the smoke test.\n")
    shop.write("sale.md", "---\nexpires: 2025-01-01\n---\nThe sale is on.\n")
    return shop.write(INDEX, index_of("deploys.md", "sale.md"))


def fields(value, path=""):
    """Every field of a JSON document with its type, such as ``.service.running: bool``."""
    if isinstance(value, dict):
        inner = [fields(item, f"{path}.{key}") for key, item in value.items()]
    else:
        inner = [fields(item, f"{path}[]") for item in value] if isinstance(value, list) else []
    return {f"{path}: {type(value).__name__}"}.union(*inner)


def test_the_hooks_and_the_mcp_entry_outlive_an_upgrade_of_the_package(world, release):
    installation = Installation(world.directory / "installed").install_release()
    host = OldHost(world, "laptop", installation)
    shop = shop_on(host)
    host.run("init", "--yes", "--no-service")
    installation.upgrade()
    hooks = json.loads((host.paths.client / "settings.json").read_text())["hooks"]
    entry = json.loads(host.paths.client_record.read_text())["mcpServers"]["memsync"]
    place = {"env": host.environment, "cwd": shop.path}

    def send(name, **more):
        return send_to_hook(["sh", "-c", hooks[name][0]["hooks"][0]["command"]], shop, name, **more)

    async def show(note):
        server = StdioServerParameters(command=entry["command"], args=entry["args"], **place)
        async with Client(server) as client:
            return (await client.call_tool("show", {"note": note})).content[0].text

    send("SessionStart", source="startup")
    assert "deploys.md" in send("UserPromptSubmit", prompt="When do deploys get the smoke test?")
    shop.write("tax.md", "Tax is added last.\n")
    send("PostToolUse", tool_name="Write", tool_input={"file_path": f"{shop.folder}/tax.md"})
    send("SessionEnd", reason="other")
    assert "Tax is added last." in world.history_pushed()
    assert "smoke test?" in host.json("log", "tax.md")[0]["prompt"]
    assert asyncio.run(show("tax.md")).endswith("> Tax is added last.")
    said = [host.run("hooks", "install").text for _ in range(2)]  # the first adds the newer hooks
    assert [text.count("already") for text in said] == [1, 2]


def test_the_json_of_every_command_keeps_its_fields(world, release):
    old = OldHost(world, "laptop", release)
    shop = shop_on(old)
    old.sync()
    shop.write("deploys.md", "Deploys go out on Thursday.\n")
    shop.write("held.md", "ghp_" + "a1B2c3D4e5F6" * 3)  # so that something needs attention

    def all_fields(host):
        runs = {it: host.run(*it.split(), "--json", cwd=shop.path, check=False) for it in COMMANDS}
        documents = {command: json.loads(done.stdout) for command, done in runs.items()}
        assert all(documents.values())
        return fields(documents)

    assert all_fields(old) - all_fields(old.upgraded()) == set()
