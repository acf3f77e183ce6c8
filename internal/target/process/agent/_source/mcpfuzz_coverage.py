"""Records the lines and branches of the user's code that run."""

from __future__ import annotations

import dis
import functools
import os
import re
import sys
import threading
import warnings
import zlib
from types import CodeType, FrameType
from typing import Any

HERE = os.path.dirname(__file__)
STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep
INSTALLED = re.compile(r".*[\\/](?:site|dist)-packages[\\/](\w+)")
LAUNCHERS = {"mcp", "fastmcp", "uvicorn", "gunicorn", "hypercorn", "poetry", "pipx", "pdm", "hatch", "pip", "conda"}
# A branch is no longer watched in a case once it has run this often, so that a loop runs at full speed.
ENOUGH = 16


def entry_point() -> tuple[str, str]:
    """Returns the installed package that the command starts, if any, and the script that only imports it."""
    args = getattr(sys, "orig_argv", [])
    script = sys.argv[0]
    if script == "-m":
        return (args[-len(sys.argv)].removeprefix("-m").partition(".")[0] if args else ""), ""
    if found := INSTALLED.match(os.path.abspath(script)):
        return found[1], ""
    if os.path.isfile(script) and not script.endswith(".py"):
        with open(script, encoding="utf-8", errors="replace") as file:
            if found := re.search(r"^from (\w+)[\w.]* import (\w+)$.*sys\.exit\(\2\b", file.read(2000), re.M | re.S):
                return found[1], os.path.abspath(script)
    return "", ""


ENTRY_PACKAGE, ENTRY_SCRIPT = entry_point()
OWN_PACKAGES = {ENTRY_PACKAGE} - LAUNCHERS | set(os.environ.get("MCPFUZZ_AGENT_PACKAGES", "").replace("-", "_").split(","))


@functools.cache
def is_own(file: str) -> bool:
    if found := INSTALLED.match(file):
        return found[1] in OWN_PACKAGES
    return not file.startswith(("<", STANDARD_LIBRARY, HERE)) and file != ENTRY_SCRIPT and os.path.isfile(file)


@functools.cache
def hash_of(file: str) -> int:
    """Leaves out the scratch folder, which differs from process to process."""
    return zlib.crc32(os.fsencode(file.replace(os.environ.get("MCPFUZZ_SCRATCH", ""), "")))


def lines_of(code: CodeType) -> set[int]:
    lines = {line for _, line in dis.findlinestarts(code) if line}
    return lines.union(*(lines_of(inner) for inner in code.co_consts if isinstance(inner, CodeType)))


@functools.cache
def code_lines(file: str) -> list[int]:
    try:
        with open(file, "rb") as source, warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return sorted(lines_of(compile(source.read(), file, "exec", dont_inherit=True)))
    except (OSError, SyntaxError, ValueError):  # such as a template, whose code has its name
        return []


class Coverage:
    def __init__(self) -> None:
        # A step is a line, as (file, 0, line, 0), or a branch, as (file, the function's first line, from, to).
        self.steps: dict[tuple[str, int, int, int], int] = {}
        self.reached: dict[str, set[int]] = {}
        self.muted: dict[int, CodeType] = {}
        self.monitoring: Any = getattr(sys, "monitoring", None)
        if not self.monitoring:
            threading.settrace(self.on_call)
            sys.settrace(self.on_call)
            return
        events = self.monitoring.events
        self.tool = next(tool for tool in (4, 3, 1) if self.monitoring.get_tool(tool) is None)
        self.events = events.LINE | events.BRANCH
        self.monitoring.use_tool_id(self.tool, "mcpfuzz")
        for event, callback in ((events.PY_START, self.on_start), (events.LINE, self.on_line), (events.BRANCH, self.on_branch)):
            self.monitoring.register_callback(self.tool, event, callback)
        self.monitoring.set_events(self.tool, events.PY_START)

    def on_start(self, code: CodeType, _offset: int) -> object:
        if is_own(code.co_filename):
            self.monitoring.set_local_events(self.tool, code, self.events)
        return self.monitoring.DISABLE

    def on_line(self, code: CodeType, line: int) -> object:
        self.steps[code.co_filename, 0, line, 0] = 1
        self.muted[id(code)] = code
        return self.monitoring.DISABLE

    def on_branch(self, code: CodeType, source: int, target: int) -> object:
        step = code.co_filename, code.co_firstlineno, source, target
        count = self.steps[step] = self.steps.get(step, 0) + 1
        self.muted[id(code)] = code
        return self.monitoring.DISABLE if count >= ENOUGH else None

    def on_call(self, frame: FrameType, _event: str, _arg: object) -> Any:
        return self.on_trace if is_own(frame.f_code.co_filename) else None

    def on_trace(self, frame: FrameType, event: str, _arg: object) -> Any:
        if event == "line":
            self.steps[frame.f_code.co_filename, 0, frame.f_lineno, 0] = 1
        return self.on_trace

    def edges(self) -> dict[str, object]:
        steps, self.steps = self.steps, {}
        while self.muted:
            _, code = self.muted.popitem()
            self.monitoring.set_local_events(self.tool, code, 0)
            self.monitoring.set_local_events(self.tool, code, self.events)
        edges = []
        for file, function, source, target in list(steps):
            if function == 0:
                self.reached.setdefault(file, set()).add(source)
            edges.append(zlib.crc32(f"{function} {source} {target}".encode(), hash_of(file)))
        return {"edges": edges}

    def lines(self) -> dict[str, object]:
        files = [
            {"path": os.path.abspath(file), "lines": code_lines(file), "reached": sorted(reached.intersection(code_lines(file)))}
            for file, reached in self.reached.items()
        ]
        return {"files": files}
