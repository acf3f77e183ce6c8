"""The control server on the low-level Server of the package mcp, which leaves names and HTTP routes to the application."""

import asyncio
from typing import Any

import uvicorn
from mcp import McpError, stdio_server, types
from mcp.server import Server
from mcp.server.sse import SseServerTransport
from pydantic import AnyUrl
from starlette.types import ASGIApp, Receive, Scope, Send

from control_questions import QUESTIONS
from control_shared import HOST, NAME, PROMPT, RESOURCE, Flags, work

INPUT = {"type": "object", "properties": {"text": {"type": "string"}, "data": {}}}
TOOLS = ["control-quick", "control-slow", *QUESTIONS]
RESOURCE_NOT_FOUND = -32002

server: Server[Any, Any] = Server(NAME)


@server.list_tools()
async def list_tools() -> list[types.Tool]:
    return [types.Tool(name=name, inputSchema=INPUT) for name in TOOLS]


@server.call_tool()
async def call_tool(name: str, arguments: dict[str, Any]) -> list[types.TextContent]:
    context = server.request_context

    async def report(progress: float) -> None:
        if context.meta and context.meta.progressToken is not None:
            await context.session.send_progress_notification(context.meta.progressToken, progress)

    if name not in TOOLS:
        raise McpError(types.ErrorData(code=types.INVALID_PARAMS, message="no such tool"))
    if name == "control-slow":
        await work(report)
    if name in QUESTIONS:
        await QUESTIONS[name](context.session, context.request_id)
    return [types.TextContent(type="text", text=arguments.get("text", ""))]


@server.list_prompts()
async def list_prompts() -> list[types.Prompt]:
    return [types.Prompt(name=PROMPT, arguments=[types.PromptArgument(name="topic", required=True)])]


@server.get_prompt()
async def get_prompt(name: str, arguments: dict[str, str] | None) -> types.GetPromptResult:
    if name != PROMPT or not arguments or "topic" not in arguments:
        raise McpError(types.ErrorData(code=types.INVALID_PARAMS, message="no such prompt, or no topic"))
    content = types.TextContent(type="text", text=arguments["topic"])
    return types.GetPromptResult(messages=[types.PromptMessage(role="user", content=content)])


@server.list_resources()
async def list_resources() -> list[types.Resource]:
    return [types.Resource(name="doc", uri=AnyUrl(RESOURCE))]


@server.read_resource()
async def read_resource(uri: AnyUrl) -> str:
    if str(uri) != RESOURCE:
        raise McpError(types.ErrorData(code=RESOURCE_NOT_FOUND, message="no such resource"))
    return "text"


async def listen(app: ASGIApp, flags: Flags) -> None:
    config = uvicorn.Config(app, host=HOST, port=int(flags.address), interface="asgi3", lifespan="off", log_level="error")
    await uvicorn.Server(config).serve()


async def serve_sse(flags: Flags) -> None:
    transport = SseServerTransport("/messages/")

    async def route(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["path"] != "/sse":
            await transport.handle_post_message(scope, receive, send)
            return
        async with transport.connect_sse(scope, receive, send) as (reader, writer):
            await server.run(reader, writer, server.create_initialization_options())

    await listen(route, flags)


async def serve(flags: Flags) -> None:
    if flags.transport == "stdio":
        async with stdio_server() as (reader, writer):
            await server.run(reader, writer, server.create_initialization_options())
    elif flags.transport == "sse":
        await serve_sse(flags)
    else:
        # Early releases lack this module.
        from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

        manager = StreamableHTTPSessionManager(server, json_response=flags.json, stateless=flags.stateless)
        async with manager.run():
            await listen(manager.handle_request, flags)


def run(flags: Flags) -> None:
    asyncio.run(serve(flags))
