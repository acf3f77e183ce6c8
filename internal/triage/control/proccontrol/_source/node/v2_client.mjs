// The control client on @modelcontextprotocol/client 2.x.

import { Client, SSEClientTransport, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { answers, capabilities, command, commonMethods, drive, hangUp } from "./driver.mjs";
import { flags, identity } from "./shared.mjs";

function newTransport() {
  if (flags.transport === "stdio") return new StdioClientTransport(command);
  const url = new URL(flags.address);
  return flags.transport === "sse" ? new SSEClientTransport(url) : new StreamableHTTPClientTransport(url);
}

const client = new Client(identity, { capabilities, versionNegotiation: { mode: flags.modern ? "auto" : "legacy" } });
client.setRequestHandler("sampling/createMessage", answers.sampling);
client.setRequestHandler("elicitation/create", answers.elicitation);
client.setRequestHandler("roots/list", answers.roots);

const transport = newTransport();
await drive({
  connect: (options) => client.connect(transport, options),
  close: () => hangUp(client, transport),
  methods: {
    ...commonMethods(client),
    "tools/call": (params, options) => client.callTool(params, { ...options, onprogress() {} }),
    "server/discover": (_, options) => client.discover(options),
    "subscriptions/listen": async (params, options) => ({ closed: await (await client.listen(params.notifications, options)).closed }),
  },
});
