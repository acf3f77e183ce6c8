"""Runs the Python SDK's server or client.

targets/README.md describes the command line and the client's protocol.
"""

import sys

import client
import server

USAGE = """usage:
  server stdio
  server http|http-json|http-stateless|sse ADDR
  client http|sse URL
  client stdio EXECUTABLE"""

match sys.argv[1:]:
    case ["server", "stdio"]:
        server.build().run("stdio")
    case ["server", "http" | "http-json" | "http-stateless" | "sse" as mode, addr]:
        server.listen(mode, addr)
    case ["client", "http" | "sse" | "stdio" as mode, target]:
        client.run(mode, target)
    case _:
        print(USAGE, file=sys.stderr)
        sys.exit(2)
