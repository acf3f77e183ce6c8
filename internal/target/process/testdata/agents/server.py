"""A server without an SDK, whose one tool does what its text says."""

import json
import sys
import time

kept: list[bytes] = []


def spin() -> None:
    while True:
        pass


def echo(text: object) -> str:
    if text == "rare":
        return "the rare branch"
    if text == "spin":
        spin()
    if text == "keep":
        kept.append(b"x" * (8 << 20))
    if text == "wait":
        time.sleep(600)
    return "plain"


for line in sys.stdin:
    request = json.loads(line)
    result: object = {}
    if request["method"] == "initialize":
        result = {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": {"name": "s", "version": "1"}}
    elif request["method"] == "tools/list":
        result = {"tools": [{"name": "echo", "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": True}}]}
    elif request["method"] == "tools/call":
        result = {"content": [{"type": "text", "text": echo(request["params"].get("arguments", {}).get("text"))}]}
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
