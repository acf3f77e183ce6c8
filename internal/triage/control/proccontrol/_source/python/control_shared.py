"""What all controls on the Python SDKs share."""

import argparse
import asyncio
from collections.abc import Awaitable, Callable

NAME = "mcpfuzz-control"
PROMPT = "control-prompt"
RESOURCE = "control://mcpfuzz.invalid/doc"
QUESTION = "What is your name?"
HOST = "127.0.0.1"


class Flags(argparse.Namespace):
    """What the target is like. Package control sets the flags."""

    side: str
    api: str
    transport: str
    stateless: bool
    json: bool
    once: bool
    # The port of a server, or the server of a client.
    address: str


def parse_flags() -> Flags:
    parser = argparse.ArgumentParser()
    parser.add_argument("side")
    parser.add_argument("api")
    parser.add_argument("address", nargs="?", default="0")
    parser.add_argument("--transport")
    for switch in "--stateless", "--json", "--modern", "--once":
        parser.add_argument(switch, action="store_true")
    return parser.parse_intermixed_args(namespace=Flags())


async def work(report: Callable[[float], Awaitable[None]]) -> None:
    """The slow tool. It reports as it starts, and in a burst just before it returns."""
    await report(1)
    await asyncio.sleep(0.3)
    for progress in range(2, 11):
        await report(progress)
