"""The control server on the package fastmcp."""

import inspect
from typing import Any

import uvicorn
from fastmcp import Context, FastMCP

from control_handlers import register
from control_shared import HOST, NAME, Flags


def run(flags: Flags) -> None:
    server = FastMCP(NAME)
    register(server, Context)
    if flags.transport == "stdio":
        quiet: dict[str, Any] = {"show_banner": False} if "show_banner" in inspect.signature(server.run).parameters else {}
        server.run(**quiet)
        return
    if flags.transport == "sse":
        app = server.http_app(path="/sse", transport="sse")
    else:
        app = server.http_app(path="/mcp", json_response=flags.json, stateless_http=flags.stateless)
    uvicorn.run(app, host=HOST, port=int(flags.address), log_level="error")
