"""A model that plays a script. As a program, it runs the client against that, on loopback."""

import json
import os
import re
import subprocess
import sys
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path


def text_of(request):
    """All system and message text of a request, without the tool definitions."""
    return "\n".join(texts([request.get("system"), request.get("messages")]))


def announced_folder(request):
    found = re.search(r"memory(?: system)? at `([^`]+)`", text_of(request))
    return Path(found[1]) if found else None


def blocks(request):
    for message in request["messages"]:
        if isinstance(message["content"], list):
            yield from message["content"]


def texts(node):
    if isinstance(node, str):
        yield node
    elif isinstance(node, list):
        for item in node:
            yield from texts(item)
    elif isinstance(node, dict):
        yield from texts([node.get("text"), node.get("content")])


def _next_block(request, spec, prefix):
    """The script for the main conversation, and "done" for any other."""
    step = sum(str(block.get("id")).startswith(prefix) for block in blocks(request))
    is_main = request.get("tools") and spec["prompt"] in texts(request["messages"])
    if not is_main or step >= len(spec["calls"]):
        return {"type": "text", "text": "done"}
    folder = json.dumps(str(announced_folder(request)))[1:-1]
    call = json.loads(json.dumps(spec["calls"][step]).replace("{memory}", folder))
    return {"type": "tool_use", "id": f"{prefix}{step}", **call}


def _stream(block, model):
    if block["type"] == "text":
        start, stop = {**block, "text": ""}, "end_turn"
        delta = {"type": "text_delta", "text": block["text"]}
    else:
        start, stop = {**block, "input": {}}, "tool_use"
        delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{uuid.uuid4().hex}", "type": "message", "role": "assistant"}
    events = [
        {
            "type": "message_start",
            "message": {**message, "model": model, "content": [], "usage": usage},
        },
        {"type": "content_block_start", "index": 0, "content_block": start},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage},
        {"type": "message_stop"},
    ]
    return "".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in events)


def serve(answer):
    """Starts a server in a new network namespace, and returns its address.

    ``answer`` takes a path and a request, and gives the body of a reply, or None for 404.
    """
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            raw = self.rfile.read(int(self.headers.get("content-length", 0)))
            if (reply := answer(self.path.partition("?")[0], raw)) is None:
                self.send_error(404)
                return
            kind = "application/json" if reply.startswith("{") else "text/event-stream"
            self.send_response(200)
            self.send_header("content-type", kind)
            self.send_header("content-length", str(len(reply.encode())))
            self.end_headers()
            self.wfile.write(reply.encode())

        def log_message(self, *arguments):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}"


def _run(spec):
    requests, prefix = [], f"toolu_{uuid.uuid4().hex[:8]}_"

    def answer(path, raw):
        if path != "/v1/messages":
            return None
        requests.append(request := json.loads(raw))
        return _stream(_next_block(request, spec, prefix), request["model"])

    done = subprocess.run(
        spec["argv"],
        cwd=spec["cwd"],
        env=os.environ | {"ANTHROPIC_BASE_URL": serve(answer)},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        timeout=180,
    )
    if done.returncode != 0:
        sys.exit(f"The client exited with {done.returncode}: {done.stdout} {done.stderr}")
    return requests


if __name__ == "__main__":
    json.dump(_run(json.load(sys.stdin)), sys.stdout)
