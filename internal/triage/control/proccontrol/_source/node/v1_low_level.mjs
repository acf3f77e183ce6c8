// The control's handlers on the low-level Server of 1.x, where it is the application's job to check names and arguments.

import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import * as types from "@modelcontextprotocol/sdk/types.js";
import { identity, promptName, resourceResult, resourceURI, userMessages } from "./shared.mjs";
import { toolsOf } from "./v1_tools.mjs";

const inputSchema = { type: "object", properties: { text: { type: "string" }, data: {} } };
const resourceNotFound = -32002;

export function newServer() {
  const server = new Server(identity, { capabilities: { tools: {}, prompts: {}, resources: {}, logging: {} } });
  const tools = new Map(Object.entries(toolsOf(server)));
  const invalid = () => new types.McpError(types.ErrorCode.InvalidParams, "no such name, or bad arguments");

  server.setRequestHandler(types.ListToolsRequestSchema, () => ({ tools: [...tools.keys()].map((name) => ({ name, inputSchema })) }));
  server.setRequestHandler(types.CallToolRequestSchema, ({ params }, extra) => {
    const run = tools.get(params.name);
    const text = params.arguments?.text ?? "";
    if (!run || typeof text !== "string") throw invalid();
    return run({ text }, { ...extra, _meta: params._meta });
  });
  server.setRequestHandler(types.ListPromptsRequestSchema, () => ({
    prompts: [{ name: promptName, arguments: [{ name: "topic", required: true }] }],
  }));
  server.setRequestHandler(types.GetPromptRequestSchema, ({ params }) => {
    if (params.name !== promptName || params.arguments?.topic === undefined) throw invalid();
    return userMessages(params.arguments.topic);
  });
  server.setRequestHandler(types.ListResourcesRequestSchema, () => ({ resources: [{ name: "doc", uri: resourceURI }] }));
  server.setRequestHandler(types.ListResourceTemplatesRequestSchema, () => ({ resourceTemplates: [] }));
  server.setRequestHandler(types.ReadResourceRequestSchema, ({ params }) => {
    if (params.uri !== resourceURI) throw new types.McpError(resourceNotFound, "no such resource");
    return resourceResult();
  });
  return server;
}
