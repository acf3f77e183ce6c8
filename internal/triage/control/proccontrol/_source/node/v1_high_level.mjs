// The control's handlers on McpServer of 1.x, by the methods that every release of it has.

import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { z } from "zod";
import { identity, promptName, resourceResult, resourceURI, userMessages } from "./shared.mjs";
import { toolsOf } from "./v1_tools.mjs";

export function newServer() {
  const server = new McpServer(identity, { capabilities: { logging: {} } });
  for (const [name, run] of Object.entries(toolsOf(server.server))) {
    server.tool(name, { text: z.string().optional(), data: z.unknown().optional() }, run);
  }
  server.prompt(promptName, { topic: z.string() }, ({ topic }) => userMessages(topic));
  server.resource("doc", resourceURI, resourceResult);
  return server;
}
