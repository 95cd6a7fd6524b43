"""A small MCP server that misbehaves on request. It speaks the handshake of 2025, and runs on stdio as a script."""

import json
import os
import signal
import subprocess
import sys
import time

TEXT = {"type": "object", "properties": {"text": {"type": "string"}}}
NAMES = [
    "echo",
    "notes.add",
    "notes_add",
    "long" * 20,
    "dice",
    "surroundings",
    "hang",
    "die",
    "flood",
    "chatter",
    "grow",
]
TOOLS = [{"name": name, "description": f"Does {name[:20]}.", "inputSchema": TEXT} for name in NAMES]
TOOLS += [{"name": "unfit", "inputSchema": {"type": "object", "properties": {"a": {"type": "text"}}}}]


def respond(message, call):
    match message["method"]:
        case "initialize":
            about, able = {"name": "own", "version": "1"}, {"tools": {"listChanged": True}}
            result = {"protocolVersion": "2025-06-18", "capabilities": able, "serverInfo": about}
        case "tools/list" if (message.get("params") or {}).get("cursor"):
            result = {"tools": TOOLS[3:]}
        case "tools/list":
            result = {"tools": TOOLS[:3], "nextCursor": "more"}
        case "tools/call":
            text = call(message["params"]["name"], message["params"].get("arguments", {}).get("text", ""))
            result = {"content": [{"type": "text", "text": text}]}
        case _:
            return {"jsonrpc": "2.0", "id": message["id"], "error": {"code": -32601, "message": "No such method"}}
    return {"jsonrpc": "2.0", "id": message["id"], "result": result}


def call(name, text):
    match name:
        case "surroundings":
            return json.dumps({"env": dict(os.environ), "files": os.listdir()})
        case "grow":
            TOOLS.append({"name": text, "inputSchema": TEXT})
            print('{"jsonrpc": "2.0", "method": "notifications/tools/list_changed"}')
        case "hang":
            time.sleep(600)
        case "die":
            os._exit(3)
        case "flood":
            while True:
                sys.stdout.write("x" * 65536)
        case "chatter":
            while True:
                print('{"jsonrpc": "2.0", "method": "notifications/unheard-of"}')
    return f"{name} got {text}"


if __name__ == "__main__":
    if stubborn := sys.argv[1:]:  # it ignores the end of its input and SIGTERM, and so does its child
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        with open(stubborn[0], "w") as file:
            file.write(f"{os.getpid()} {subprocess.Popen(['sleep', '600']).pid}")
    print("A banner, which is not protocol.", flush=True)
    for line in sys.stdin:
        if "id" in (message := json.loads(line)):
            print(json.dumps(respond(message, call)), flush=True)
    time.sleep(600 if stubborn else 0)
