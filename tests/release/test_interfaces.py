"""What was built on release 0.1.0 goes on working: its hooks, its Python names and its JSON."""

import asyncio
import json
from pathlib import Path

from mcp import Client, StdioServerParameters

from support.release import Installation, OldHost, send_to_hook
from support.world import INDEX, World, index_of

PUBLIC_NAMES = """
import importlib, inspect, pkgutil, memsync.notes
notes = [f"notes.{module.name}" for module in pkgutil.iter_modules(memsync.notes.__path__)]
for short in ["merge.note", "merge.folder", "client.slug", *notes]:
    module = importlib.import_module(f"memsync.{short}")
    for name, value in vars(module).items():
        is_own = getattr(value, "__module__", None) == module.__name__
        if name[0] != "_" and (is_own or name.isupper()):
            taken = inspect.signature(value).parameters.values() if callable(value) else ()
            # An optional keyword has a line of its own, since a new one breaks no caller.
            optional = [p for p in taken if p.kind == p.KEYWORD_ONLY and p.default is not p.empty]
            print(short, name, *(p.name for p in taken if p not in optional))
            for parameter in optional:
                print(short, name, f"{parameter.name}=")
"""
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
    assert asyncio.run(show("tax.md")).endswith("Tax is added last.\n")
    said = [host.run("hooks", "install").text for _ in range(2)]  # the first adds the newer hooks
    assert [text.count("already") for text in said] == [1, 2]


def test_a_python_program_gives_the_same_results(tmp_path, release):
    program = Path(__file__).with_name("program.py").read_text()

    def results(version):
        (tmp_path / version).mkdir()
        world = World(tmp_path / version)
        host = OldHost(world, "laptop", release) if version == "old" else world.host("laptop")
        shop_on(host)
        printed = host.run(script=program).text
        assert "The sale is on." in printed and "The sale is on." in world.history_pushed()
        return printed.splitlines()

    assert results("new") == results("old")


def test_the_promised_modules_keep_their_public_names_and_parameters(world, release):
    old = OldHost(world, "laptop", release)
    was, now = (set(it.run(script=PUBLIC_NAMES).text.splitlines()) for it in (old, old.upgraded()))
    assert "merge.note merge_note name base one other" in was
    assert was - now == set()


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
