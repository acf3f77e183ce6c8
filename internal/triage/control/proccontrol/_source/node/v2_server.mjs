// The control server on @modelcontextprotocol/server 2.x, which has no legacy HTTP+SSE.

import { McpServer, createMcpHandler, inputRequired, inputResponse } from "@modelcontextprotocol/server";
import { StdioServerTransport, serveStdio } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";
import { listen, streamable } from "./routing.mjs";
import * as shared from "./shared.mjs";

const { flags, toolResult } = shared;

function newServer() {
  const server = new McpServer(shared.identity, { capabilities: { logging: {} } });
  const config = { inputSchema: z.object({ text: z.string().optional(), data: z.unknown().optional() }) };
  server.registerTool("control-quick", config, ({ text }) => toolResult(text));
  server.registerTool("control-slow", config, async ({ text }, { mcpReq }) => {
    await mcpReq.log("info", "started");
    await shared.work(mcpReq.signal, mcpReq._meta?.progressToken, mcpReq.notify);
    return toolResult(text);
  });
  // In older revisions the SDK turns a round into a request to the client.
  const questions = {
    "control-sampling": inputRequired.createMessage(shared.samplingParams),
    "control-elicitation": inputRequired.elicit(shared.elicitationParams),
    "control-roots": inputRequired.listRoots(),
  };
  for (const [name, answer] of Object.entries(questions)) {
    server.registerTool(name, config, (_, { mcpReq }) => {
      const unanswered = inputResponse(mcpReq.inputResponses, "answer").kind === "missing";
      return unanswered ? inputRequired({ inputRequests: { answer } }) : toolResult("answered");
    });
  }
  server.registerPrompt(shared.promptName, { argsSchema: z.object({ topic: z.string() }) }, ({ topic }) => shared.userMessages(topic));
  server.registerResource("doc", shared.resourceURI, {}, shared.resourceResult);
  return server;
}

// Only the SDK's own entry points speak 2026-07-28.
if (flags.transport === "stdio" && flags.modern) {
  serveStdio(newServer);
} else if (flags.transport === "stdio") {
  await newServer().connect(new StdioServerTransport());
} else {
  const { NodeStreamableHTTPServerTransport, toNodeHandler } = await import("@modelcontextprotocol/node");
  /** @param {import("./routing.mjs").Options} options */
  const newTransport = (options) => new NodeStreamableHTTPServerTransport(options);
  const byHand = () => streamable(newTransport, newServer);
  listen(flags.modern && flags.stateless ? toNodeHandler(createMcpHandler(newServer)) : byHand());
}
