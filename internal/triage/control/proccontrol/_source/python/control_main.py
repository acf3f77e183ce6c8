"""Starts a control: the documented minimal use of mcp or fastmcp, with handlers that are correct."""

import json
import os
import sys
from pathlib import Path

from control_shared import Flags, parse_flags


def run(flags: Flags) -> None:
    # Each API is imported on demand, since a release may lack the others.
    if flags.side == "client":
        from control_client import run as run_api
    elif flags.api == "fastmcp":
        from control_fastmcp import run as run_api
    elif flags.api == "high-level":
        from control_high_level import run as run_api
    else:
        from control_low_level import run as run_api
    run_api(flags)


if __name__ == "__main__":
    sys.path[1:] = json.loads(Path(__file__).with_name("paths.json").read_text(encoding="utf-8"))
    os.environ["FASTMCP_CHECK_FOR_UPDATES"] = "off"
    run(parse_flags())
