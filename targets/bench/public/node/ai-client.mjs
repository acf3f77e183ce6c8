// A Streamable HTTP client on the AI SDK.

import { setTimeout as sleep } from "node:timers/promises";
import { createMCPClient } from "@ai-sdk/mcp";
import { drive } from "./drive.mjs";

/**
 * These releases have no deadline for a call, so the application keeps its own.
 * @param {Promise<unknown>} call
 * @param {import("./drive.mjs").Limits} limits
 */
function within(call, { signal, timeout = 60000 }) {
  return Promise.race([call, sleep(timeout, undefined, { signal }).then(() => Promise.reject(new Error("the call timed out")))]);
}

await drive(async () => {
  const client = await createMCPClient({ transport: { type: "http", url: process.argv[2] } });

  /** @param {{name: string, arguments?: object}} params */
  async function callTool({ name, arguments: args = {} }) {
    const tools = client.toolsFromDefinitions({ tools: [{ name, inputSchema: { type: "object" } }] });
    return tools[name].execute(args, { toolCallId: name, messages: [] });
  }

  return {
    methods: {
      "tools/list": (params, limits) => within(client.listTools({ params }), limits),
      "tools/call": (params, limits) => within(callTool(params), limits),
    },
    close: () => client.close(),
  };
});
