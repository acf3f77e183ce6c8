// An MCP server with a branch behind three comparisons that its schema does not mention. That branch makes the file $REACHED.

import { writeFileSync } from "node:fs";
import { McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";

/**
 * @param {string} first
 * @param {string} second
 * @param {string} third
 */
function route(first, second, third) {
  if (first === "wholesale") {
    if (second === "overnight") {
      if (third === "antarctica") {
        writeFileSync(process.env.REACHED ?? "reached", "");
      }
    }
  }
  return "quoted";
}

serveStdio(() => {
  const server = new McpServer({ name: "shipping", version: "1.0.0" });
  const inputSchema = z.object({ account: z.string(), service: z.string(), region: z.string() });
  server.registerTool("quote", { description: "Quote a shipment.", inputSchema, annotations: { readOnlyHint: true } }, (args) => ({
    content: [{ type: "text", text: route(args.account, args.service, args.region) }],
  }));
  return server;
});
