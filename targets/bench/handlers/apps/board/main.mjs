// An MCP server for a task board, on the TypeScript SDK.

import { McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";
import { addTools } from "./tools.mjs";

serveStdio(() => {
  const server = new McpServer({ name: "board", version: "1.0.0" });
  addTools(server);
  server.registerResource("workflow", "board://workflow", { description: "How cards move.", mimeType: "text/plain" }, (uri) => ({
    contents: [{ uri: uri.href, mimeType: "text/plain", text: "A card goes from todo through doing and review to done." }],
  }));
  server.registerPrompt(
    "standup",
    { description: "Draft someone's daily update.", argsSchema: z.object({ person: z.string().max(80) }) },
    ({ person }) => ({ messages: [{ role: "user", content: { type: "text", text: `Sum up the cards of ${person} in three lines.` } }] }),
  );
  return server;
});
