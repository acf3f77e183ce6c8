"""The client, which takes its calls from mcpfuzz."""

import os
import sys
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any, NoReturn

import httpx
from mcp import ClientSession, StdioServerParameters, stdio_client, types
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client

# Outside this repository, `mcpfuzz driver python` writes the module.
sys.path.append(str(Path(__file__).resolve().parents[3] / "internal/target/process/driverlib"))
from mcpfuzz_driver import Methods, drive, sdk_methods

# Loading the certificates takes longer than a session does.
tls_context = cache(httpx.create_ssl_context)


def http_client(
    headers: dict[str, str] | None = None, timeout: httpx.Timeout | None = None, auth: httpx.Auth | None = None
) -> httpx.AsyncClient:
    """Has the SDK's own defaults."""
    timeout = timeout or httpx.Timeout(30, read=300)
    return httpx.AsyncClient(headers=headers, timeout=timeout, auth=auth, follow_redirects=True, verify=tls_context())


@asynccontextmanager
async def streamable(url: str) -> AsyncIterator[Any]:
    async with http_client() as http, streamable_http_client(url, http_client=http) as streams:
        yield streams


TRANSPORTS: dict[str, Callable[[str], AbstractAsyncContextManager[Any]]] = {
    # Unless told otherwise, the SDK hides most of the environment from a server.
    "stdio": lambda path: stdio_client(StdioServerParameters(command=path, env=dict(os.environ))),
    "http": streamable,
    "sse": partial(sse_client, httpx_client_factory=http_client),
}


async def on_sampling(context: object, params: object) -> types.CreateMessageResult:
    content = types.TextContent(type="text", text="Ada")
    return types.CreateMessageResult(role="assistant", model="canned", content=content)


async def on_elicitation(context: object, params: object) -> types.ElicitResult:
    return types.ElicitResult(action="decline")


async def on_roots(context: object) -> types.ListRootsResult:
    return types.ListRootsResult.model_validate({"roots": [{"uri": "file:///project", "name": "project"}]})


@asynccontextmanager
async def connect(mode: str, address: str) -> AsyncIterator[Methods]:
    async with (
        TRANSPORTS[mode](address) as (reader, writer, *_),
        ClientSession(
            reader, writer, sampling_callback=on_sampling, elicitation_callback=on_elicitation, list_roots_callback=on_roots
        ) as session,
    ):
        await session.initialize()
        yield sdk_methods(session)


def run(mode: str, address: str) -> NoReturn:
    drive(partial(connect, mode), address)
