"""A server that needs no package, so that any Python can run it."""

import json
import sys

for line in sys.stdin:
    request = json.loads(line)
    reply = {"jsonrpc": "2.0", "id": request.get("id"), "error": {"code": -32601, "message": "Unknown method"}}
    if request["method"] == "initialize":
        result = {"protocolVersion": "2025-11-25", "capabilities": {}, "serverInfo": {"name": "bare", "version": "1"}}
        reply = {"jsonrpc": "2.0", "id": request["id"], "result": result}
    if "id" in request:
        print(json.dumps(reply), flush=True)
