"""The control client, on mcp or on fastmcp."""

import asyncio
import importlib
import os
import sys
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from typing import Any

import anyio
from mcp import ClientSession, StdioServerParameters, stdio_client, types
from mcp.client.sse import sse_client
from pydantic import FileUrl

from control_driver import call_once, emit, obey
from control_shared import Flags


async def on_sampling(context: object, params: object) -> types.CreateMessageResult:
    return types.CreateMessageResult(role="assistant", model="control", content=types.TextContent(type="text", text="Ada"))


async def on_elicitation(context: object, params: object) -> "types.ElicitResult":
    return types.ElicitResult(action="decline")


async def on_roots(context: object) -> types.ListRootsResult:
    return types.ListRootsResult(roots=[types.Root(uri=FileUrl("file:///project"), name="project")])


def open_streams(flags: Flags) -> AbstractAsyncContextManager[Any]:
    if flags.transport == "stdio":
        # The SDK hides most of the environment from a server, unless it is told otherwise.
        return stdio_client(StdioServerParameters(command=flags.address, env=dict(os.environ)))
    if flags.transport == "sse":
        return sse_client(flags.address)
    # Early releases lack this module, and later ones have renamed its function.
    module = importlib.import_module("mcp.client.streamable_http")
    open_http = getattr(module, "streamable_http_client", None) or module.streamablehttp_client
    streams: AbstractAsyncContextManager[Any] = open_http(flags.address)
    return streams


@asynccontextmanager
async def connect_mcp(flags: Flags) -> AsyncIterator[ClientSession]:
    callbacks: dict[str, Any] = {"sampling_callback": on_sampling, "list_roots_callback": on_roots}
    if hasattr(types, "ElicitResult"):
        callbacks["elicitation_callback"] = on_elicitation
    async with open_streams(flags) as (reader, writer, *_), ClientSession(reader, writer, **callbacks) as session:
        await session.initialize()
        yield session


@asynccontextmanager
async def connect_fastmcp(flags: Flags) -> AsyncIterator[ClientSession]:
    from fastmcp import Client
    from fastmcp.client import transports

    transport: transports.ClientTransport
    if flags.transport == "stdio":
        transport = transports.StdioTransport(flags.address, [], env=dict(os.environ), keep_alive=False)
    else:
        transport = (transports.SSETransport if flags.transport == "sse" else transports.StreamableHttpTransport)(flags.address)
    async with Client(transport, roots=["file:///project"]) as client:
        yield client.session


async def drive(flags: Flags) -> int:
    """Returns the exit status. Once the client is connected, a transport's errors end the process, as in any program."""
    connected = False
    connect = connect_fastmcp if flags.api == "fastmcp" else connect_mcp
    try:
        with anyio.fail_after(int(os.environ.get("MCPFUZZ_TIMEOUT_MS") or 5000) / 1000) as limit:
            async with connect(flags) as session:
                limit.deadline, connected = float("inf"), True
                await (call_once(session) if flags.once else obey(session))
    except Exception as error:
        if connected:
            raise
        if not flags.once:
            emit(connected=False, error=repr(error))
        return 1
    emit(closed=True)
    return 0


def run(flags: Flags) -> None:
    sys.exit(asyncio.run(drive(flags)))
