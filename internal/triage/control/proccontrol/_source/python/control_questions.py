"""The requests that a control server sends to its client, through the session that every API has."""

from collections.abc import Awaitable, Callable
from typing import Any

from mcp import ServerSession, types

from control_shared import QUESTION

Question = Callable[[ServerSession, types.RequestId], Awaitable[object]]

FORM = {"type": "object", "properties": {"name": {"type": "string"}}}


def sample(session: ServerSession, request: types.RequestId) -> Awaitable[object]:
    message = types.SamplingMessage(role="user", content=types.TextContent(type="text", text=QUESTION))
    # Releases before Streamable HTTP do not tie one request to another.
    related: dict[str, Any] = {"related_request_id": request} if "related_request_id" in session.create_message.__annotations__ else {}
    return session.create_message([message], max_tokens=16, **related)


QUESTIONS: dict[str, Question] = {
    "control-sampling": sample,
    "control-roots": lambda session, _: session.list_roots(),
    "control-ping": lambda session, _: session.send_ping(),
}
if hasattr(ServerSession, "elicit"):
    QUESTIONS["control-elicitation"] = lambda session, request: session.elicit(QUESTION, FORM, request)
