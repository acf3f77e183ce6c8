// The server's tools, which behave as their namesakes in the Go servers do.

import { setTimeout as sleep } from "node:timers/promises";
import { McpServer, inputRequired, inputResponse } from "@modelcontextprotocol/server";
import { z } from "zod";
import { capabilities, registerTasks } from "./tasks.mjs";

const text = (text) => ({ content: [{ type: "text", text }] });
const amount = (preset, limit) => z.int().min(0).max(limit).default(preset);

const tools = {
  echo: {
    description: "Returns its text.",
    inputSchema: z.object({ text: z.string() }),
    run: (args) => text(args.text),
  },
  slow: {
    description: "Takes 400 ms.",
    inputSchema: z.object({}),
    run: (_, { mcpReq }) => sleep(400, text("done"), { signal: mcpReq.signal }),
  },
  progress: {
    description: "Reports progress, with no pause between reports.",
    inputSchema: z.object({ count: amount(30, 300) }),
    async run({ count }, { mcpReq }) {
      const progressToken = mcpReq._meta?.progressToken;
      if (progressToken === undefined) return text("no progress token");
      for (let progress = 1; progress <= count; progress++) {
        await mcpReq.notify({ method: "notifications/progress", params: { progressToken, progress, total: count } });
      }
      return text("done");
    },
  },
  large: {
    description: "Returns a long text.",
    inputSchema: z.object({ bytes: amount(64 << 10, 2 << 20) }),
    run: ({ bytes }) => text("x".repeat(bytes)),
  },
  sample: {
    description: "Asks the client for a model's reply.",
    inputSchema: z.object({}),
    // On older revisions the SDK turns the round into a request to the client.
    run(_, { mcpReq }) {
      const answer = inputResponse(mcpReq.inputResponses, "answer");
      if (answer.kind === "sampling") return text(JSON.stringify(answer.result));
      const messages = [{ role: "user", content: { type: "text", text: "What is your name?" } }];
      return inputRequired({ inputRequests: { answer: inputRequired.createMessage({ messages, maxTokens: 16 }) } });
    },
  },
};

export function newServer() {
  const server = new McpServer({ name: "mcpfuzz-target", version: "1.0.0" }, { capabilities });
  for (const [name, { run, ...definition }] of Object.entries(tools)) {
    server.registerTool(name, { ...definition, annotations: { readOnlyHint: true } }, run);
  }
  registerTasks(server);
  return server;
}
