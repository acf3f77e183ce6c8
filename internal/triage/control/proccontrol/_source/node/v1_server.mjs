// The control server on @modelcontextprotocol/sdk 1.x. It loads only what it needs, since early releases lack the rest.

import { listen, streamable } from "./routing.mjs";
import { flags } from "./shared.mjs";

const api = flags.lowLevel ? await import("./v1_low_level.mjs") : await import("./v1_high_level.mjs");

async function serveSSE() {
  const { SSEServerTransport } = await import("@modelcontextprotocol/sdk/server/sse.js");
  /** @type {Map<string | null, InstanceType<typeof SSEServerTransport>>} */
  const sessions = new Map();
  listen(async (request, response) => {
    const url = new URL(request.url ?? "", "http://127.0.0.1");
    if (request.method === "GET" && url.pathname === "/sse") {
      const transport = new SSEServerTransport("/messages", response);
      sessions.set(transport.sessionId, transport);
      response.on("close", () => sessions.delete(transport.sessionId));
      return api.newServer().connect(transport);
    }
    const known = request.method === "POST" ? sessions.get(url.searchParams.get("sessionId")) : undefined;
    return known ? known.handlePostMessage(request, response) : response.writeHead(404).end();
  });
}

if (flags.transport === "stdio") {
  const { StdioServerTransport } = await import("@modelcontextprotocol/sdk/server/stdio.js");
  await api.newServer().connect(new StdioServerTransport());
} else if (flags.transport === "http") {
  const { StreamableHTTPServerTransport } = await import("@modelcontextprotocol/sdk/server/streamableHttp.js");
  listen(streamable((/** @type {import("./routing.mjs").Options} */ options) => new StreamableHTTPServerTransport(options), api.newServer));
} else {
  await serveSSE();
}
