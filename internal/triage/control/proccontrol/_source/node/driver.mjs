// Runs a control client: by the protocol with which mcpfuzz drives a client, or with --once as a tool that makes one call.

import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { flags } from "./shared.mjs";

/**
 * @typedef {{signal?: AbortSignal, timeout?: number}} CallOptions
 * @typedef {Record<string, (params: any, options: CallOptions) => Promise<unknown>>} Methods
 * @typedef {{connect(options: CallOptions): Promise<void>, close(): Promise<void>, methods: Methods}} Client
 */

export const capabilities = { sampling: {}, elicitation: {}, roots: { listChanged: true } };

/** What the client answers to the server's requests. */
export const answers = {
  sampling: () => /** @type {const} */ ({ role: "assistant", model: "control", content: { type: "text", text: "Ada" } }),
  elicitation: () => /** @type {const} */ ({ action: "decline" }),
  roots: () => ({ roots: [{ uri: "file:///project", name: "project" }] }),
};

/** The SDK hides most of the environment from a server, unless it is told otherwise. */
export const command = { command: flags.address, env: /** @type {Record<string, string>} */ (process.env) };

/** @param {object} event */
const emit = (event) => new Promise((flushed) => process.stdout.write(JSON.stringify(event) + "\n", flushed));

/**
 * JSON.stringify gives up on nesting that JSON.parse accepts. The call has still succeeded.
 * @param {unknown} result
 */
function printable(result) {
  try {
    JSON.stringify({ result });
    return result;
  } catch {
    return {};
  }
}

/**
 * @param {Methods} methods
 * @param {string} method
 * @param {unknown} params
 * @param {CallOptions} options
 */
async function call(methods, method, params, options) {
  if (!Object.hasOwn(methods, method)) return { error: `${method}: unsupported`, unsupported: true };
  try {
    return { result: printable((await methods[method](params ?? undefined, options)) ?? {}) };
  } catch (error) {
    return { error: String(error) };
  }
}

/** @param {Methods} methods */
async function obey(methods) {
  /** @type {Map<number, AbortController>} */
  const calls = new Map();
  for await (const line of createInterface({ input: process.stdin })) {
    const order = JSON.parse(line);
    if ("cancel" in order) {
      calls.get(order.cancel)?.abort();
      continue;
    }
    const controller = new AbortController();
    calls.set(order.call, controller);
    void call(methods, order.method, order.params, { signal: controller.signal, timeout: order.timeoutMs || undefined }).then((outcome) => {
      calls.delete(order.call);
      return emit({ call: order.call, ...outcome });
    });
  }
}

/** @param {Client} client */
export async function drive({ connect, close, methods }) {
  // The SDK's timeout covers the handshake, and not the opening of a stream.
  const timeout = Number(process.env.MCPFUZZ_TIMEOUT_MS || 5000);
  const expiry = sleep(timeout).then(() => Promise.reject(new Error("connecting timed out")));
  try {
    await Promise.race([connect({ timeout }), expiry]);
  } catch (error) {
    if (!flags.once) await emit({ connected: false, error: String(error) });
    await close();
    process.exit(1);
  }
  if (flags.once) {
    const calls = { "tools/list": undefined, "tools/call": { name: "echo", arguments: { text: "hello" } } };
    for (const [method, params] of Object.entries(calls)) {
      await emit({ method, ...(await call(methods, method, params, {})) });
    }
  } else {
    await emit({ connected: true });
    await obey(methods);
  }
  await close();
  await emit({ closed: true });
  process.exit(0);
}

/**
 * The calls that are the same in both generations of the SDK.
 * @param {import("@modelcontextprotocol/sdk/client/index.js").Client | import("@modelcontextprotocol/client").Client} client
 * @returns {Methods}
 */
export const commonMethods = (client) => ({
  ping: (_, options) => client.ping(options),
  "tools/list": (params, options) => client.listTools(params, options),
  "prompts/list": (params, options) => client.listPrompts(params, options),
  "prompts/get": (params, options) => client.getPrompt(params, options),
  "resources/list": (params, options) => client.listResources(params, options),
  "resources/templates/list": (params, options) => client.listResourceTemplates(params, options),
  "resources/read": (params, options) => client.readResource(params, options),
  "resources/subscribe": (params, options) => client.subscribeResource(params, options),
  "resources/unsubscribe": (params, options) => client.unsubscribeResource(params, options),
  "completion/complete": (params, options) => client.complete(params, options),
  "logging/setLevel": (params, options) => client.setLoggingLevel(params.level, options),
  "notifications/roots/list_changed": () => client.sendRootsListChanged(),
});

/**
 * Ends the server's session too, which closing alone would leave open.
 * @param {{close(): Promise<void>}} client
 * @param {{close(): Promise<void>, terminateSession?(): Promise<void>}} transport
 */
export async function hangUp(client, transport) {
  await transport.terminateSession?.().catch(console.error);
  await client.close();
}
