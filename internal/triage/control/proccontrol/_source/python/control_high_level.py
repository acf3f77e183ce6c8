"""The control server on the FastMCP of the package mcp."""

from typing import Any

from mcp.server.fastmcp import Context, FastMCP

from control_handlers import register
from control_shared import HOST, NAME, Flags


def run(flags: Flags) -> None:
    # Releases before Streamable HTTP lack its settings.
    settings: dict[str, Any] = {"stateless_http": flags.stateless, "json_response": flags.json} if flags.transport == "http" else {}
    server = FastMCP(NAME, host=HOST, port=int(flags.address), log_level="ERROR", **settings)
    register(server, Context)
    if flags.transport == "stdio":
        server.run()
    else:
        server.run("sse" if flags.transport == "sse" else "streamable-http")
