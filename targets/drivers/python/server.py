"""The server, whose tools behave as their namesakes in the Go servers do."""

import socket
import sys
import warnings
from typing import Annotated

import anyio
import uvicorn
from mcp import types
from mcp.server.fastmcp import Context, FastMCP
from pydantic import Field

# The SDK's settings raise this harmless warning, which would precede the URL on stderr.
warnings.filterwarnings("ignore", message="Field 'lifespan' has an incomplete definition")


def echo(text: str) -> str:
    """Returns its text."""
    return text


async def slow() -> str:
    """Takes 400 ms."""
    await anyio.sleep(0.4)
    return "done"


async def progress(ctx: Context, count: Annotated[int, Field(ge=0, le=300)] = 30) -> str:
    """Reports progress, with no pause between reports."""
    for done in range(1, count + 1):
        await ctx.report_progress(done, count)
    return "done"


def large(bytes: Annotated[int, Field(ge=0, le=2 << 20)] = 64 << 10) -> str:
    """Returns a long text."""
    return "x" * bytes


async def sample(ctx: Context) -> str:
    """Asks the client for a model's reply."""
    needed = types.ClientCapabilities(sampling=types.SamplingCapability())
    if not ctx.session.check_client_capability(needed):
        raise ValueError("the client does not support sampling")
    question = types.SamplingMessage(role="user", content=types.TextContent(type="text", text="What is your name?"))
    reply = await ctx.session.create_message([question], max_tokens=16, related_request_id=ctx.request_id)
    return reply.model_dump_json(by_alias=True, exclude_none=True)


def build(**settings) -> FastMCP:
    server = FastMCP("mcpfuzz-target", log_level="ERROR", **settings)
    for tool in echo, slow, progress, large, sample:
        server.add_tool(tool, annotations=types.ToolAnnotations(readOnlyHint=True), structured_output=False)
    return server


def listen(mode: str, addr: str) -> None:
    host, _, port = addr.rpartition(":")
    if host not in ("127.0.0.1", "localhost"):
        sys.exit(f"{addr} is not a loopback address")
    server = build(json_response=mode == "http-json", stateless_http=mode == "http-stateless")
    app, path = (server.sse_app(), "/sse") if mode == "sse" else (server.streamable_http_app(), "/mcp")

    # Binding here, not in uvicorn, tells the port if addr left it open.
    listener = socket.create_server((host, int(port)))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    print(f"http://{host}:{listener.getsockname()[1]}{path}", file=sys.stderr)
    uvicorn.Server(uvicorn.Config(app, log_level="error")).run([listener])
