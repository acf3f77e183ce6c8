"""Answers mcpfuzz's requests, on a thread of its own."""

from __future__ import annotations

import _thread
import atexit
import contextlib
import gc
import json
import os
import socket
import sys
import time
from collections.abc import Callable
from types import CoroutineType, FrameType

from mcpfuzz_coverage import Coverage, is_own


def size_of(values: list[object]) -> int:
    try:
        return sum(map(sys.getsizeof, values))
    except Exception:  # any class may define __sizeof__
        half = len(values) // 2
        return size_of(values[:half]) + size_of(values[half:]) if half else 0


def heap() -> dict[str, object]:
    """Python keeps no total, so this adds up the objects that the collector knows, and all that those hold."""
    gc.collect()
    pending = gc.get_objects()
    seen = set(map(id, pending))
    seen.add(id(pending))
    total = 0
    while pending:
        batch = pending[-1024:]  # one at a time takes several times as long
        del pending[-1024:]
        total += size_of(batch)
        held = gc.get_referents(*batch)
        for value in batch:
            if type(value) is dict:
                held.extend(value)  # keys that are strings are no referents
        for value in held:
            if (key := id(value)) not in seen:
                seen.add(key)
                pending.append(value)
    return {"bytes": total}


def callers(frame: FrameType | None) -> list[FrameType]:
    frames = []
    while frame:
        frames.append(frame)
        frame = frame.f_back
    return frames


def awaited(coroutine: object) -> list[FrameType]:
    frames: list[FrameType] = []
    while isinstance(coroutine, CoroutineType) and coroutine.cr_frame:
        frames.insert(0, coroutine.cr_frame)
        coroutine = coroutine.cr_await
    return frames


def depth_of_own_code(frames: list[FrameType]) -> int:
    """Counts the frames above the user's. What is under an event loop has only started it, and does not count."""
    for depth, frame in enumerate(frames):
        if frame.f_code.co_name == "run_forever":
            break
        if is_own(frame.f_code.co_filename):
            return depth
    return sys.maxsize


def stack() -> dict[str, object]:
    """Gives the thread that is nearest to the user's code, or else the suspended coroutine that is."""
    stacks = [callers(frame) for thread, frame in sys._current_frames().items() if thread != _thread.get_ident()]
    if all(depth_of_own_code(frames) == sys.maxsize for frames in stacks):
        stacks = [awaited(value) for value in gc.get_objects() if type(value) is CoroutineType]
    nearest = min(stacks, key=depth_of_own_code, default=[])
    if depth_of_own_code(nearest) == sys.maxsize:
        nearest = []
    frames = [{"func": frame.f_code.co_name, "file": frame.f_code.co_filename, "line": frame.f_lineno} for frame in nearest]
    return {"cpu": time.process_time(), "stack": frames}


class Agent:
    def __init__(self, address: str) -> None:
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.connect(address)
        self.lock = _thread.allocate_lock()
        self.pid = os.getpid()
        self.answers: dict[str, Callable[[], dict[str, object]]] = {"heap": heap, "stack": stack}

    def send(self, message: dict[str, object], *words: str) -> None:
        if os.getpid() != self.pid:  # a fork shares the socket
            return
        with self.lock:
            try:
                for word in words:
                    message.update(self.answers.get(word, dict)())
            except Exception as error:
                message["error"] = repr(error)
            with contextlib.suppress(OSError):
                self.socket.sendall(json.dumps(message).encode() + b"\n")

    def serve(self) -> None:
        with contextlib.suppress(OSError):
            for line in self.socket.makefile():
                self.send({"answers": line.strip()}, line.strip())


def start() -> None:
    agent = Agent(os.environ["MCPFUZZ_AGENT"])
    _thread.start_new_thread(agent.serve, ())
    if os.environ.get("MCPFUZZ_AGENT_WATCH"):
        return
    try:
        coverage = Coverage()
    except Exception as error:
        agent.send({"error": repr(error)})
        return
    agent.answers.update(edges=coverage.edges, lines=coverage.lines)
    atexit.register(agent.send, {}, "edges", "lines")
