"""One scripted model behind three APIs. As a program, it runs an agent against that."""

import json
import os
import signal
import subprocess
import sys
import tempfile

from support.mock_api import serve

ADDRESS = "@address@"  # stands for the mock's, in an agent's arguments and environment


def _events(*events):
    return "".join(f"data: {json.dumps(event)}\n\n" for event in events)


def _to_codex(step, number, is_streamed):
    """A step is a piece of JavaScript, from which its model calls every tool."""
    if step:
        item = {"type": "custom_tool_call", "call_id": f"c{number}", "name": "exec", "input": step}
    else:
        said = [{"type": "output_text", "text": "done"}]
        item = {"type": "message", "role": "assistant", "content": said}
    return _events(
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": f"r{number}"}},
    )


def _to_gemini(step, number, is_streamed):
    part = {"functionCall": {"name": step[0], "args": step[1]}} if step else {"text": "done"}
    reply = {
        "candidates": [{"finishReason": "STOP", "content": {"role": "model", "parts": [part]}}]
    }
    return _events(reply) if is_streamed else json.dumps(reply)


def _to_qwen(step, number, is_streamed):
    said, reason = {"role": "assistant", "content": "done"}, "stop"
    if step:
        function = {"name": step[0], "arguments": json.dumps(step[1])}
        calls = [{"index": 0, "id": f"c{number}", "type": "function", "function": function}]
        said, reason = {"role": "assistant", "tool_calls": calls}, "tool_calls"
    choice = {"index": 0, "finish_reason": reason, "delta" if is_streamed else "message": said}
    reply = {"id": f"r{number}", "choices": [choice]}
    return _events(reply) + "data: [DONE]\n\n" if is_streamed else json.dumps(reply)


_DIALECTS = {
    "responses": _to_codex,
    "generateContent": _to_gemini,
    "streamGenerateContent": _to_gemini,
    "completions": _to_qwen,
}


def _run(spec):
    turn, aside, steps = [], [], iter(spec["steps"])

    def answer(path, raw):
        method = path.replace(":", "/").rpartition("/")[2]
        if method not in _DIALECTS:
            return None
        request = json.loads(raw)
        # Titles, verdicts and background work are asked for without the agent's whole tool set.
        is_main = json.dumps(spec["main_tool"]).encode() in raw and not (turn and turn[-1][1])
        step = next(steps, None) if is_main else None
        if is_main:
            turn.append((request, step is None))
        else:
            aside.append(request)
        is_streamed = request.get("stream") or method.startswith("stream")
        return _DIALECTS[method](step, len(turn) + len(aside), is_streamed)

    command = json.loads(json.dumps(spec["command"]).replace(ADDRESS, serve(answer)))
    with tempfile.TemporaryFile() as log:
        streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
        agent = subprocess.Popen(**command, **streams, start_new_session=True)
        try:
            agent.wait(240)
        except subprocess.TimeoutExpired:
            os.killpg(agent.pid, signal.SIGKILL)
        log.seek(0)
        output = log.read().decode(errors="replace")
    if agent.wait() != 0 or not turn:
        sys.exit(f"The agent exited with {agent.returncode}, after {len(turn)} requests: {output}")
    return {"requests": [request for request, _ in turn], "aside": aside, "output": output}


if __name__ == "__main__":
    json.dump(_run(json.load(sys.stdin)), sys.stdout)
