"""Loaded into a target by PYTHONPATH. It reports the modules of the SDKs whose coroutines have run."""

from __future__ import annotations

import importlib.machinery
import importlib.util
import os
import sys
from types import FrameType

# The flags of a coroutine and of an asynchronous generator. An import runs neither.
ASYNCHRONOUS = 0x80 | 0x200
HERE = os.path.dirname(__file__)

reported: set[str] = set()


def report(package: str, module: str) -> None:
    # These are slow to import, and most processes never need them.
    import json
    from importlib.metadata import version

    line = {
        "Runtime": sys.executable,
        "Package": package,
        "Version": version(package),
        "Root": sys.modules[package].__path__[0],
        "Ran": module,
        # The first entry is the program's own folder, whose modules a control must not see.
        "Paths": [os.path.abspath(path) for path in sys.path[1:]],
    }
    with open(os.environ["MCPFUZZ_PROBE"], "a", encoding="utf-8") as log:
        log.write(json.dumps(line) + "\n")


def on_call(frame: FrameType, _event: str, _arg: object) -> None:
    if not frame.f_code.co_flags & ASYNCHRONOUS:
        return
    module = str(frame.f_globals.get("__name__"))
    package = module.partition(".")[0]
    if package in ("mcp", "fastmcp") and module not in reported:
        reported.add(module)
        try:
            report(package, module)
        except (ImportError, OSError, LookupError, AttributeError):
            return  # a module of the user's by that name proves nothing, and the target must not be disturbed


def on_audit(event: str, _args: tuple[object, ...]) -> None:
    """Starts to trace a thread once it has an event loop, since tracing would slow the imports down."""
    if event.startswith("sys.set_asyncgen_hook") and sys.gettrace() is None:
        sys.settrace(on_call)


def run_hidden_sitecustomize() -> None:
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize")
    if spec and spec.loader:
        spec.loader.exec_module(importlib.util.module_from_spec(spec))


sys.path[:] = [path for path in sys.path if path != HERE]
sys.addaudithook(on_audit)
run_hidden_sitecustomize()
