// A Streamable HTTP client on version 1 of the TypeScript SDK, set not to reconnect.

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { drive } from "./drive.mjs";

// The SDK wants all four options. The delays are its defaults.
const reconnectionOptions = {
  maxRetries: 0,
  initialReconnectionDelay: 1000,
  maxReconnectionDelay: 30000,
  reconnectionDelayGrowFactor: 1.5,
};

await drive(async () => {
  const client = new Client({ name: "sdk-client", version: "1.0.0" });
  await client.connect(new StreamableHTTPClientTransport(new URL(process.argv[2]), { reconnectionOptions }));
  return {
    methods: {
      ping: (_, limits) => client.ping(limits),
      "tools/list": (params, limits) => client.listTools(params, limits),
      "tools/call": (params, limits) => client.callTool(params, undefined, limits),
    },
    close: () => client.close(),
  };
});
