"""The handlers of the control server, for both APIs that are called FastMCP."""

from collections.abc import Awaitable, Callable
from typing import Any

from control_questions import QUESTIONS, Question
from control_shared import PROMPT, RESOURCE, work


def register(server: Any, context_type: type) -> None:
    """Adds the handlers. Each API has its own class of context, and looks for that in the annotations."""

    async def quick(text: str = "", data: Any = None) -> str:
        return text

    async def slow(ctx: Any, text: str = "", data: Any = None) -> str:
        await ctx.info("started")
        await work(ctx.report_progress)
        return text

    def asking(question: Question) -> Callable[..., Awaitable[str]]:
        async def tool(ctx: Any, text: str = "", data: Any = None) -> str:
            await question(ctx.session, ctx.request_context.request_id)
            return "answered"

        return tool

    def prompt(topic: str) -> str:
        return topic

    def resource() -> str:
        return "text"

    server.tool(name="control-quick")(quick)
    for name, tool in {"control-slow": slow, **{name: asking(question) for name, question in QUESTIONS.items()}}.items():
        tool.__annotations__["ctx"] = context_type
        server.tool(name=name)(tool)
    server.prompt(name=PROMPT)(prompt)
    server.resource(RESOURCE)(resource)
