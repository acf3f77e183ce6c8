"""Loaded into a target by PYTHONPATH. It starts mcpfuzz's agent, and then the sitecustomize that it has hidden."""

import importlib.machinery
import importlib.util
import os
import sys

try:
    import mcpfuzz_agent

    mcpfuzz_agent.start()
except Exception:  # mcpfuzz notices that no agent answers, and the target must not be disturbed
    pass

sys.path[:] = [path for path in sys.path if path != os.path.dirname(__file__)]
hidden = importlib.machinery.PathFinder.find_spec("sitecustomize")
if hidden and hidden.loader:
    hidden.loader.exec_module(importlib.util.module_from_spec(hidden))
