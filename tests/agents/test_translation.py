"""What each agent tells a hook about its tools, in the shapes that the real programs send."""

import json

import pytest

from memsync.clients.agents import AGENTS


def translated(agent, tool, arguments, **fields):
    given = {"cwd": "/shop/src", "tool_name": tool, "tool_input": arguments, **fields}
    return AGENTS[agent].translate(given)


@pytest.fixture
def codex_ran(tmp_path):
    def ran(output, status, parts=({"type": "unknown"},), *, is_recorded=True):
        own = {"id": "exec-1", "exit_code": status, "parsed_cmd": parts}
        beside = {"id": "exec-12", "exit_code": 1 - bool(status)}
        lines = [json.dumps({"payload": {"item": item}}) for item in (own, beside)]
        (tmp_path / "rollout").write_text("\n".join(["x" * 2_000_000, *lines, '{"half']))
        transcript = str(tmp_path / "rollout") if is_recorded else None
        fields = {"tool_response": output, "tool_use_id": "exec-1", "transcript_path": transcript}
        return translated("codex", "Bash", {"command": "make"}, **fields)

    return ran


def test_codex_s_transcript_says_whether_a_command_failed(codex_ran):
    assert codex_ran("locked", 3)["error"] == "locked"
    assert codex_ran("", 1)["error"]
    assert "error" not in codex_ran("built errors.o", 0)


def test_without_a_transcript_the_output_has_to_say_it(codex_ran):
    assert codex_ran("fatal: locked", 3, is_recorded=False)["error"] == "fatal: locked"
    assert "error" not in codex_ran("0 errors", 0, is_recorded=False)


def test_a_command_of_codex_that_only_reads_a_file_is_a_reading(codex_ran):
    read = {"type": "read", "path": "../tax.py"}
    found = codex_ran("raise Exception", 0, [read])
    assert (found["tool_name"], found["tool_input"]) == ("Read", {"file_path": "/shop/tax.py"})
    assert codex_ran("", 0, [read, {"type": "unknown"}])["tool_name"] == "Bash"


@pytest.mark.parametrize(
    ("report", "error"),
    [
        ("Output: one\ntwo\nExit Code: 3", "one\ntwo"),
        ("Output: (empty)\nExit Code: 1\nBackground PIDs: 5", "(empty)"),
        ("Output: fine", None),
        ("Output: its child said\nExit Code: 4\nand it went on", None),
    ],
)
def test_gemini_reports_a_failure_in_the_result(report, error):
    text = f"<untrusted_context>\n{report}\nProcess Group PGID: 7\n</untrusted_context>"
    result = {"llmContent": text}
    found = translated("gemini", "run_shell_command", {"command": "make"}, tool_response=result)
    assert found["error"] == error


def test_a_file_that_gemini_reads_is_no_command_and_may_be_missing():
    reading = ("gemini", "read_file", {"file_path": "./run.log"})
    found = translated(*reading, tool_response={"llmContent": "Output: no\nExit Code: 1"})
    assert (found["tool_input"], found["error"]) == ({"file_path": "/shop/src/run.log"}, None)
    assert translated(*reading, tool_response={"error": {"type": "file_not_found"}}) is None


def test_of_a_failure_in_qwen_only_the_output_counts():
    report = "Command: make\nDirectory: (root)\nOutput: a\nError: b\nError: (none)\nExit Code: 2"
    found = translated("qwen", "run_shell_command", {"command": "make"}, error=report)
    assert found["error"] == "a\nError: b"
