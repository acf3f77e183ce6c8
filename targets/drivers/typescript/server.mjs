// The server's transports. This SDK has no server for legacy HTTP+SSE.

import { randomUUID } from "node:crypto";
import { createServer } from "node:http";
import {
  NodeStreamableHTTPServerTransport,
  localhostHostValidation,
  localhostOriginValidation,
  toNodeHandler,
} from "@modelcontextprotocol/node";
import { createMcpHandler } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { newServer } from "./tools.mjs";

export const modes = {
  stdio: () => serveStdio(newServer),
  http: (addr) => listen(addr, withSessions({})),
  "http-json": (addr) => listen(addr, withSessions({ enableJsonResponse: true })),
  "http-stateless": (addr) => listen(addr, toNodeHandler(createMcpHandler(newServer))),
};

// The SDK has one transport per session, and leaves routing to the application.
function withSessions(options) {
  const sessions = new Map();
  return async (request, response) => {
    const id = request.headers["mcp-session-id"];
    if (id !== undefined) {
      if (!sessions.has(id)) return response.writeHead(404).end();
      return sessions.get(id).handleRequest(request, response);
    }
    const transport = new NodeStreamableHTTPServerTransport({
      ...options,
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (id) => sessions.set(id, transport),
    });
    transport.onclose = () => sessions.delete(transport.sessionId);
    await newServer().connect(transport);
    await transport.handleRequest(request, response);
  };
}

function listen(addr, handle) {
  const [, host, port] = addr.match(/^(127\.0\.0\.1|localhost):(\d+)$/) ?? [];
  if (!host) throw new Error(`${addr} is not a loopback address`);
  const guards = [localhostHostValidation(), localhostOriginValidation()];
  const server = createServer((request, response) => {
    if (guards.every((allows) => allows(request, response))) handle(request, response);
  });
  server.listen(Number(port), host, () => console.error(`http://${host}:${server.address().port}/mcp`));
}
