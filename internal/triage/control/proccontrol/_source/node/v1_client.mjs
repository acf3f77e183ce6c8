// The control client on @modelcontextprotocol/sdk 1.x. It loads only what it needs, since early releases lack the rest.

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import * as types from "@modelcontextprotocol/sdk/types.js";
import { answers, capabilities, command, commonMethods, drive, hangUp } from "./driver.mjs";
import { flags, identity } from "./shared.mjs";

async function newTransport() {
  if (flags.transport === "stdio") return new (await import("@modelcontextprotocol/sdk/client/stdio.js")).StdioClientTransport(command);
  const url = new URL(flags.address);
  if (flags.transport === "sse") return new (await import("@modelcontextprotocol/sdk/client/sse.js")).SSEClientTransport(url);
  return new (await import("@modelcontextprotocol/sdk/client/streamableHttp.js")).StreamableHTTPClientTransport(url);
}

const canElicit = "ElicitRequestSchema" in types;
const client = new Client(identity, { capabilities: { ...capabilities, elicitation: canElicit ? {} : undefined } });
client.setRequestHandler(types.CreateMessageRequestSchema, answers.sampling);
client.setRequestHandler(types.ListRootsRequestSchema, answers.roots);
if (canElicit) client.setRequestHandler(types.ElicitRequestSchema, answers.elicitation);

const transport = await newTransport();
await drive({
  connect: (options) => client.connect(transport, options),
  close: () => hangUp(client, transport),
  methods: {
    ...commonMethods(client),
    "tools/call": (params, options) => client.callTool(params, undefined, { ...options, onprogress() {} }),
  },
});
