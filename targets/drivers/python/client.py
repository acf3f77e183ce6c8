"""The client driver."""

import asyncio
import json
import os
import threading
from datetime import timedelta

from mcp import ClientSession, StdioServerParameters, stdio_client, types
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client

TRANSPORTS = {
    # Unless told otherwise, the SDK hides most of the environment from a server.
    "stdio": lambda path: stdio_client(StdioServerParameters(command=path, env=dict(os.environ))),
    "http": streamable_http_client,
    "sse": sse_client,
}

METHODS = {
    "ping": lambda s, p: s.send_ping(),
    "tools/list": lambda s, p: s.list_tools(params=page(p)),
    "prompts/list": lambda s, p: s.list_prompts(params=page(p)),
    "prompts/get": lambda s, p: s.get_prompt(p["name"], p.get("arguments")),
    "resources/list": lambda s, p: s.list_resources(params=page(p)),
    "resources/templates/list": lambda s, p: s.list_resource_templates(params=page(p)),
    "resources/read": lambda s, p: s.read_resource(p["uri"]),
    "resources/subscribe": lambda s, p: s.subscribe_resource(p["uri"]),
    "resources/unsubscribe": lambda s, p: s.unsubscribe_resource(p["uri"]),
    "completion/complete": lambda s, p: s.complete(p["ref"], p["argument"], p.get("context", {}).get("arguments")),
    "logging/setLevel": lambda s, p: s.set_logging_level(p["level"]),
    "notifications/roots/list_changed": lambda s, p: s.send_roots_list_changed(),
    "notifications/progress": lambda s, p: s.send_progress_notification(p["progressToken"], p["progress"]),
}


def page(params):
    return types.PaginatedRequestParams(cursor=params["cursor"]) if params.get("cursor") else None


def emit(**event):
    print(json.dumps(event, separators=(",", ":")), flush=True)


async def on_sampling(_context, _params):
    content = types.TextContent(type="text", text="Ada")
    return types.CreateMessageResult(role="assistant", model="canned", content=content)


async def on_elicitation(_context, _params):
    return types.ElicitResult(action="decline")


async def on_roots(_context):
    return types.ListRootsResult(roots=[types.Root(uri="file:///project", name="project")])


async def on_progress(_progress, _total, _message):
    """Having a callback makes the SDK ask for progress."""


async def drive(mode: str, target: str) -> int:
    """Returns the exit status. Once connected, a transport's errors end the process."""
    connected = False
    try:
        async with (
            asyncio.timeout(int(os.environ.get("MCPFUZZ_TIMEOUT_MS") or 5000) / 1000) as limit,
            TRANSPORTS[mode](target) as (reader, writer, *_),
            ClientSession(
                reader,
                writer,
                sampling_callback=on_sampling,
                elicitation_callback=on_elicitation,
                list_roots_callback=on_roots,
            ) as session,
        ):
            await session.initialize()
            limit.reschedule(None)
            connected = True
            emit(connected=True)
            await obey(session)
    except Exception as error:
        if connected:
            raise
        emit(connected=False, error=repr(error))
        return 1
    emit(closed=True)
    return 0


async def obey(session):
    calls = {}
    async for command in commands():
        if "cancel" not in command:
            calls[command["call"]] = asyncio.create_task(call(session, command))
            await asyncio.sleep(0)  # a task cancelled before it starts would report nothing
        elif task := calls.get(command["cancel"]):
            task.cancel()
    for task in calls.values():
        task.cancel()


async def commands():
    loop, lines = asyncio.get_running_loop(), asyncio.Queue()

    # A daemon thread with a file of its own cannot hold up an exit.
    def read():
        for line in open(0, "rb", closefd=False):
            loop.call_soon_threadsafe(lines.put_nowait, line)
        loop.call_soon_threadsafe(lines.put_nowait, None)

    threading.Thread(target=read, daemon=True).start()
    while line := await lines.get():
        yield json.loads(line)


async def call(session, command):
    number, method, params = command["call"], command["method"], command.get("params") or {}
    seconds = command.get("timeoutMs", 0) / 1000 or None
    try:
        if method == "tools/call":  # the only method that takes a time limit
            limit = seconds and timedelta(seconds=seconds)
            result = await session.call_tool(params["name"], params.get("arguments"), limit, on_progress)
        elif method in METHODS:
            result = await asyncio.wait_for(METHODS[method](session, params), seconds)
        else:
            emit(call=number, error=f"{method}: unsupported", unsupported=True)
            return
        emit(call=number, result=result.model_dump(mode="json", by_alias=True, exclude_none=True) if result else {})
    except (Exception, asyncio.CancelledError) as error:
        emit(call=number, error=repr(error))
