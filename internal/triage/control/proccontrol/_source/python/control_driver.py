"""Makes a client's calls: by the protocol with which mcpfuzz drives a client, or as a tool that makes one call."""

import asyncio
import json
import threading
from collections.abc import AsyncIterator, Awaitable, Callable
from datetime import timedelta
from typing import Any

from mcp import ClientSession
from pydantic import BaseModel

Params = dict[str, Any]


def page(params: Params) -> list[str]:
    """Early releases take no cursor."""
    return [params["cursor"]] if params.get("cursor") else []


METHODS: dict[str, Callable[[Any, Params], Awaitable[BaseModel | None]]] = {
    "ping": lambda s, p: s.send_ping(),
    "tools/list": lambda s, p: s.list_tools(*page(p)),
    "prompts/list": lambda s, p: s.list_prompts(*page(p)),
    "prompts/get": lambda s, p: s.get_prompt(p["name"], p.get("arguments")),
    "resources/list": lambda s, p: s.list_resources(*page(p)),
    "resources/templates/list": lambda s, p: s.list_resource_templates(*page(p)),
    "resources/read": lambda s, p: s.read_resource(p["uri"]),
    "resources/subscribe": lambda s, p: s.subscribe_resource(p["uri"]),
    "resources/unsubscribe": lambda s, p: s.unsubscribe_resource(p["uri"]),
    "completion/complete": lambda s, p: s.complete(p["ref"], p["argument"]),
    "logging/setLevel": lambda s, p: s.set_logging_level(p["level"]),
    "notifications/roots/list_changed": lambda s, p: s.send_roots_list_changed(),
    "notifications/progress": lambda s, p: s.send_progress_notification(p["progressToken"], p["progress"]),
}


def emit(**event: object) -> None:
    print(json.dumps(event, separators=(",", ":")), flush=True)


async def on_progress(progress: float, total: float | None, message: str | None) -> None:
    """Having a callback makes the SDK ask for progress."""


def call_tool(session: ClientSession, params: Params, seconds: float | None) -> Awaitable[BaseModel]:
    """Hands the SDK the time limit, in the releases that take one, so that one which ignores it is seen to hang."""
    if "progress_callback" not in session.call_tool.__annotations__:
        return asyncio.wait_for(session.call_tool(params["name"], params.get("arguments")), seconds)
    return session.call_tool(params["name"], params.get("arguments"), timedelta(seconds=seconds) if seconds else None, on_progress)


async def call(session: ClientSession, method: str, params: Params, seconds: float | None, label: Params) -> None:
    result: BaseModel | None
    try:
        if method == "tools/call":
            result = await call_tool(session, params, seconds)
        elif method in METHODS:
            result = await asyncio.wait_for(METHODS[method](session, params), seconds)
        else:
            emit(**label, error=f"{method}: unsupported", unsupported=True)
            return
        emit(**label, result=result.model_dump(mode="json", by_alias=True, exclude_none=True) if result else {})
    except (Exception, asyncio.CancelledError) as error:
        emit(**label, error=repr(error))


async def call_once(session: ClientSession) -> None:
    calls: dict[str, Params] = {"tools/list": {}, "tools/call": {"name": "echo", "arguments": {"text": "hello"}}}
    for method, params in calls.items():
        await call(session, method, params, None, {"method": method})


async def orders() -> AsyncIterator[dict[str, Any]]:
    loop = asyncio.get_running_loop()
    lines: asyncio.Queue[bytes] = asyncio.Queue()

    # A daemon thread with a file of its own cannot hold up an exit.
    def read() -> None:
        with open(0, "rb", closefd=False) as stdin:
            for line in stdin:
                loop.call_soon_threadsafe(lines.put_nowait, line)
        loop.call_soon_threadsafe(lines.put_nowait, b"")

    threading.Thread(target=read, daemon=True).start()
    while line := await lines.get():
        yield json.loads(line)


async def obey(session: ClientSession) -> None:
    emit(connected=True)
    tasks: dict[int, asyncio.Task[None]] = {}
    async for order in orders():
        if "cancel" not in order:
            seconds = order.get("timeoutMs", 0) / 1000 or None
            making = call(session, order["method"], order.get("params") or {}, seconds, {"call": order["call"]})
            tasks[order["call"]] = asyncio.create_task(making)
            await asyncio.sleep(0)  # a task that is cancelled before it starts would report nothing
        elif task := tasks.get(order["cancel"]):
            task.cancel()
    for task in tasks.values():
        task.cancel()
