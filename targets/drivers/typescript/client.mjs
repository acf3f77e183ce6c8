// The client, which takes its calls from mcpfuzz.

import { Client, SSEClientTransport, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
// Outside this repository, `mcpfuzz driver javascript` writes the file.
import { drive, sdkMethods } from "../../../internal/target/process/driverlib/mcpfuzz-driver.mjs";
import { newAccount } from "./oauth.mjs";

// Unless told otherwise, the SDK hides most of the environment from a server.
const env = /** @type {Record<string, string>} */ (process.env);

/** @type {Record<string, (first: string) => Promise<never>>} */
export const modes = {
  stdio: (first) => drive((command) => newSession(new StdioClientTransport({ command, env })), first),
  http: (first) => drive((url) => newSession(new StreamableHTTPClientTransport(new URL(url))), first),
  "http-oauth": (first) => drive(newSignedInSession, first),
  sse: (first) => drive((url) => newSession(new SSEClientTransport(new URL(url))), first),
};

function newClient() {
  const client = new Client(
    { name: "mcpfuzz-target", version: "1.0.0" },
    {
      capabilities: { sampling: {}, elicitation: { form: {}, url: {} }, roots: { listChanged: true } },
      versionNegotiation: { mode: env.MCPFUZZ_NEGOTIATION === "auto" ? "auto" : "legacy" },
    },
  );
  client.setRequestHandler("sampling/createMessage", () => ({
    role: "assistant",
    model: "canned",
    content: { type: "text", text: "Ada" },
  }));
  client.setRequestHandler("elicitation/create", () => ({ action: "decline" }));
  client.setRequestHandler("roots/list", () => ({ roots: [{ uri: "file:///project", name: "project" }] }));
  client.onerror = (error) => console.error("client:", error.message);
  return client;
}

/** @param {StdioClientTransport | StreamableHTTPClientTransport | SSEClientTransport} transport */
function newSession(transport) {
  const client = newClient();
  let connected = false;
  return {
    methods: sdkMethods(client),
    /** @param {{timeout?: number}} options */
    async connect(options) {
      await client.connect(transport, options);
      connected = true;
    },
    async close() {
      // Closing alone would leave the server's session open.
      if (connected && "terminateSession" in transport) {
        await transport.terminateSession().catch((error) => console.error("closing:", error.message));
      }
      await client.close();
    },
  };
}

/** @param {string} url */
function newSignedInSession(url) {
  const { authProvider, signedIn } = newAccount();
  const newTransport = () => new StreamableHTTPClientTransport(new URL(url), { authProvider });
  let transport = newTransport();
  let session = newSession(transport);
  let attempts = 0;
  /** @type {typeof session.methods} */
  const methods = {};
  for (const name of Object.keys(session.methods)) {
    methods[name] = (params, options) => signedIn((left) => session.methods[name](params, left), options, () => transport);
  }
  /** @param {{timeout?: number}} options */
  function connect(options) {
    // A transport starts only once.
    if (attempts++ > 0) session = newSession((transport = newTransport()));
    return session.connect(options);
  }
  return {
    methods,
    connect: (/** @type {{timeout?: number}} */ options) => signedIn(connect, options, () => transport),
    close: () => session.close(),
  };
}
