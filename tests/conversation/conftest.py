import contextvars
import io
import json
import os
import sys
from functools import partial

import pytest

from memsync.api import reminders
from memsync.conversation import handing_off, handlers
from memsync_cli import context, hook
from support.world import INDEX


def at_once(errand, seconds):
    contextvars.Context().run(list, errand)  # which has no deadline
    return True


class Talk:
    """One conversation. Its hooks run in this process, and their errands to the end."""

    def __init__(self, checkout, monkeypatch, client):
        self.client = client
        self.checkout, self.monkeypatch = checkout, monkeypatch
        self.id = os.urandom(8).hex()
        self.for_user = self.decision = self.reason = None
        self.may_fail = False

    def send(self, name, **fields):
        """Returns what the model is told."""
        event = {"hook_event_name": name, "session_id": self.id, "cwd": str(self.checkout.path)}
        log = self.checkout.host.paths.state / "hooks.log"
        with self.monkeypatch.context() as patch:
            patch.setenv("HOME", str(self.checkout.host.home))
            patch.setattr(
                sys, "stdin", io.TextIOWrapper(io.BytesIO(json.dumps(event | fields).encode()))
            )
            patch.setattr(sys, "stdout", out := io.StringIO())
            hook.run(self.client)
        assert self.may_fail or not log.exists(), log.read_text()
        answer = json.loads(out.getvalue() or "{}")
        self.for_user = answer.get("systemMessage")
        output = answer.get("hookSpecificOutput", {})
        self.decision = output.get("permissionDecision")
        self.reason = output.get("permissionDecisionReason")
        return output.get("additionalContext", "")

    def start(self, source="startup"):
        return self.send("SessionStart", source=source)

    def say(self, prompt, **fields):
        return self.send("UserPromptSubmit", prompt=prompt, **fields)

    def turn(self, prompt, answer="Done."):
        self.say(prompt)
        self.send("Stop", last_assistant_message=answer)
        return self

    def run(self, command, **fields):
        return self.send("PreToolUse", tool_name="Bash", tool_input={"command": command}, **fields)

    def fail(self, command, output, **fields):
        call = {"tool_name": "Bash", "tool_input": {"command": command}}
        return self.send("PostToolUseFailure", error=f"Exit code 1\n{output}", **call, **fields)

    def read(self, path):
        file = str(self.checkout.path / path)
        return self.send("PreToolUse", tool_name="Read", tool_input={"file_path": file})

    def write(self, name, text):
        self.checkout.write(name, text)
        file = str(self.checkout.folder / name)
        return self.send("PostToolUse", tool_name="Write", tool_input={"file_path": file})


@pytest.fixture
def talk(monkeypatch):
    context.use_profile(None)
    monkeypatch.setattr(hook, "_answer_apart", partial(hook._answer_here, may_sync=True))
    monkeypatch.setattr(handlers, "in_background", at_once)
    monkeypatch.setattr(handing_off, "in_background", at_once)
    monkeypatch.setattr(reminders, "in_background", at_once)
    return lambda checkout, client="claude": Talk(checkout, monkeypatch, client)


@pytest.fixture
def shop(world):
    checkout = world.host("laptop").checkout("code/shop", "git@example.com:me/shop.git")
    checkout.write("deploys.md", "Deploys go out on Thursday, after the smoke test.\n")
    checkout.write("invoices.md", "Invoices are rounded half to even.\n")
    checkout.write(
        INDEX, "# Shop\n- [Deploys](deploys.md) — when\n- [Invoices](invoices.md) — how\n"
    )
    checkout.host.sync()
    return checkout
