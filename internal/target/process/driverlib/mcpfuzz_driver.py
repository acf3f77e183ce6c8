"""Lets mcpfuzz make the calls of an MCP client, in one process for many sessions. `mcpfuzz driver python` writes this file.

    @asynccontextmanager
    async def connect(address):
        async with streamable_http_client(address) as (reader, writer, _), ClientSession(reader, writer) as session:
            await session.initialize()
            yield sdk_methods(session)

    drive(connect)

Once a client is connected, an error that leaves its `async with` is a crash, as it would end an application.
"""

import asyncio
import json
import os
import sys
import threading
import traceback
from collections.abc import Awaitable, Callable, Mapping
from contextlib import AbstractAsyncContextManager
from datetime import timedelta
from typing import Any, NoReturn

Json = dict[str, Any]
# A method takes the params of a call, and its time limit in seconds.
Method = Callable[[Json, float | None], Awaitable[Any]]
Methods = Mapping[str, Method]
Connect = Callable[[str], AbstractAsyncContextManager[Methods]]
_Orders = asyncio.Queue[Json | None]


def drive(connect: Connect, address: str | None = None) -> NoReturn:
    """Runs sessions until mcpfuzz has no more, and then ends the process. The first address defaults to the last argument."""
    sys.exit(asyncio.run(_run(connect, address or sys.argv[-1])))


def sdk_methods(session: Any) -> Methods:
    """Returns the calls of a ClientSession of the Python SDK."""
    from mcp.types import PaginatedRequestParams

    def page(params: Json) -> PaginatedRequestParams | None:
        return PaginatedRequestParams(cursor=params["cursor"]) if params.get("cursor") else None

    def limited(method: Callable[[Json], Awaitable[Any]]) -> Method:
        return lambda params, seconds: asyncio.wait_for(method(params), seconds)

    async def on_progress(*_: object) -> None:
        """Having a callback makes the SDK ask for progress."""

    # This is the only method that takes a time limit. It gets no other, so that it is seen to hang if it ignores that one.
    async def call_tool(params: Json, seconds: float | None) -> Any:
        limit = timedelta(seconds=seconds) if seconds else None
        return await session.call_tool(params["name"], params.get("arguments"), limit, on_progress)

    return {
        "ping": limited(lambda _: session.send_ping()),
        "tools/list": limited(lambda p: session.list_tools(params=page(p))),
        "tools/call": call_tool,
        "prompts/list": limited(lambda p: session.list_prompts(params=page(p))),
        "prompts/get": limited(lambda p: session.get_prompt(p["name"], p.get("arguments"))),
        "resources/list": limited(lambda p: session.list_resources(params=page(p))),
        "resources/templates/list": limited(lambda p: session.list_resource_templates(params=page(p))),
        "resources/read": limited(lambda p: session.read_resource(p["uri"])),
        "resources/subscribe": limited(lambda p: session.subscribe_resource(p["uri"])),
        "resources/unsubscribe": limited(lambda p: session.unsubscribe_resource(p["uri"])),
        "completion/complete": limited(lambda p: session.complete(p["ref"], p["argument"], p.get("context", {}).get("arguments"))),
        "logging/setLevel": limited(lambda p: session.set_logging_level(p["level"])),
        "notifications/roots/list_changed": limited(lambda _: session.send_roots_list_changed()),
        "notifications/progress": limited(lambda p: session.send_progress_notification(p["progressToken"], p["progress"])),
    }


def _emit(**event: object) -> None:
    print(json.dumps(event, separators=(",", ":")), flush=True)


async def _run(connect: Connect, address: str) -> int:
    orders = _read_orders()
    reuse = bool(os.environ.get("MCPFUZZ_REUSE"))
    order: Json | None = {"connect": address, "timeoutMs": int(os.environ.get("MCPFUZZ_TIMEOUT_MS") or 5000)}
    while order:
        if "connect" in order:
            try:
                # A task of its own keeps the cancellations of one session from the next.
                if not await asyncio.create_task(_session(connect, order, orders)) and not reuse:
                    return 1
                _emit(closed=True)
            except Exception:
                if not reuse:
                    raise
                _emit(closed=True, uncaught=traceback.format_exc())  # which spares mcpfuzz a start
        order = await _next(orders)
    return 0


def _read_orders() -> _Orders:
    loop, orders = asyncio.get_running_loop(), _Orders()

    # A daemon thread with a file of its own cannot hold up an exit.
    def read() -> None:
        with open(0, "rb", closefd=False) as lines:
            for line in lines:
                loop.call_soon_threadsafe(orders.put_nowait, json.loads(line))
        loop.call_soon_threadsafe(orders.put_nowait, None)

    threading.Thread(target=read, daemon=True).start()
    return orders


async def _next(orders: _Orders) -> Json | None:
    order = await orders.get()
    if order is None:
        orders.put_nowait(None)  # the end is for every reader
    return order


async def _session(connect: Connect, order: Json, orders: _Orders) -> bool:
    """Reports whether the client has connected."""
    task, connected = asyncio.current_task(), False
    assert task
    timer = asyncio.get_running_loop().call_later(order["timeoutMs"] / 1000, task.cancel, "connecting timed out")
    try:
        async with connect(order["connect"]) as methods:
            timer.cancel()
            connected = True
            _emit(connected=True, reusable=True)
            await _obey(methods, orders)
    except (Exception, asyncio.CancelledError) as error:
        if connected:
            raise
        _emit(connected=False, reusable=True, error=repr(error))
    finally:
        timer.cancel()
    return connected


async def _obey(methods: Methods, orders: _Orders) -> None:
    calls: dict[int, asyncio.Task[None]] = {}
    try:
        while (order := await _next(orders)) and "close" not in order:
            if "cancel" not in order:
                calls[order["call"]] = asyncio.create_task(_call(methods, order))
                await asyncio.sleep(0)  # a task cancelled before it starts would report nothing
            elif task := calls.get(order["cancel"]):
                task.cancel()
    finally:
        for task in calls.values():
            task.cancel()


async def _call(methods: Methods, order: Json) -> None:
    number, method = order["call"], order["method"]
    if method not in methods:
        _emit(call=number, error=f"{method}: unsupported", unsupported=True)
        return
    try:
        result = await methods[method](order.get("params") or {}, order.get("timeoutMs", 0) / 1000 or None)
        if hasattr(result, "model_dump"):
            result = result.model_dump(mode="json", by_alias=True, exclude_none=True)
        _emit(call=number, result=result or {})
    except (Exception, asyncio.CancelledError) as error:
        _emit(call=number, error=repr(error))
