// The client driver. A call's limit is handed to the SDK and not enforced on top
// of that, so one that it ignores is seen as a hang.

import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { Client, SSEClientTransport, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

export const modes = {
  // Unless told otherwise, the SDK hides most of the environment from a server.
  stdio: (command) => drive(new StdioClientTransport({ command, env: process.env })),
  http: (url) => drive(new StreamableHTTPClientTransport(new URL(url))),
  sse: (url) => drive(new SSEClientTransport(new URL(url))),
};

const methods = {
  ping: (c, _, options) => c.ping(options),
  "server/discover": (c, _, options) => c.discover(options),
  "tools/list": (c, params, options) => c.listTools(params, options),
  "tools/call": (c, params, options) => c.callTool(params, { ...options, onprogress() {} }),
  "prompts/list": (c, params, options) => c.listPrompts(params, options),
  "prompts/get": (c, params, options) => c.getPrompt(params, options),
  "resources/list": (c, params, options) => c.listResources(params, options),
  "resources/templates/list": (c, params, options) => c.listResourceTemplates(params, options),
  "resources/read": (c, params, options) => c.readResource(params, options),
  "resources/subscribe": (c, params, options) => c.subscribeResource(params, options),
  "resources/unsubscribe": (c, params, options) => c.unsubscribeResource(params, options),
  "completion/complete": (c, params, options) => c.complete(params, options),
  "logging/setLevel": (c, params, options) => c.setLoggingLevel(params.level, options),
  "notifications/roots/list_changed": (c) => c.sendRootsListChanged(),
  "subscriptions/listen": async (c, params, options) => ({
    closed: await (await c.listen(params.notifications, options)).closed,
  }),
};

const emit = (event) => new Promise((flushed) => process.stdout.write(JSON.stringify(event) + "\n", flushed));

function newClient() {
  const client = new Client(
    { name: "mcpfuzz-target", version: "1.0.0" },
    {
      capabilities: { sampling: {}, elicitation: { form: {}, url: {} }, roots: { listChanged: true } },
      versionNegotiation: { mode: process.env.MCPFUZZ_NEGOTIATION ?? "legacy" },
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

// The SDK's timeout covers the handshake only, not the opening of a stream.
function connect(client, transport) {
  const timeout = Number(process.env.MCPFUZZ_TIMEOUT_MS || 5000);
  const expiry = sleep(timeout).then(() => Promise.reject(new Error("connecting timed out")));
  return Promise.race([client.connect(transport, { timeout }), expiry]);
}

async function drive(transport) {
  const client = newClient();
  try {
    await connect(client, transport);
  } catch (error) {
    await emit({ connected: false, error: String(error) });
    await client.close();
    process.exit(1);
  }
  emit({ connected: true });

  const pending = new Map();
  for await (const line of createInterface({ input: process.stdin })) {
    const command = JSON.parse(line);
    if ("cancel" in command) {
      pending.get(command.cancel)?.abort();
      continue;
    }
    const controller = new AbortController();
    pending.set(command.call, controller);
    call(client, command, controller.signal).then((outcome) => {
      pending.delete(command.call);
      emit({ call: command.call, ...outcome });
    });
  }

  // Closing alone would leave the server's session open.
  await transport.terminateSession?.().catch((error) => console.error("closing:", error.message));
  await client.close();
  await emit({ closed: true });
  process.exit(0);
}

async function call(client, { method, params, timeoutMs }, signal) {
  if (!Object.hasOwn(methods, method)) return { error: `${method}: unsupported`, unsupported: true };
  try {
    return { result: (await methods[method](client, params ?? undefined, { signal, timeout: timeoutMs || undefined })) ?? {} };
  } catch (error) {
    return { error: String(error) };
  }
}
