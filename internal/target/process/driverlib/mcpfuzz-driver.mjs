// Lets mcpfuzz make the calls of an MCP client, in one process for many sessions. `mcpfuzz driver javascript` writes this file.
//
//   await drive((address) => {
//     const client = new Client({ name: "mine", version: "1.0.0" });
//     const transport = new StreamableHTTPClientTransport(new URL(address));
//     return { connect: (options) => client.connect(transport, options), close: () => client.close(), methods: sdkMethods(client) };
//   });
//
// A call's time limit is handed to the client and not enforced on top of that, so a client that ignores it is seen to hang.

import { createInterface } from "node:readline";

/**
 * @typedef {{signal?: AbortSignal, timeout?: number}} CallOptions The timeout is in milliseconds.
 * @typedef {Record<string, (params: any, options: CallOptions) => Promise<unknown>>} Methods
 * @typedef {{connect(options: CallOptions): Promise<unknown>, close(): Promise<unknown>, methods: Methods}} Session
 * @typedef {AsyncIterator<string>} Orders
 */

/**
 * Runs sessions until mcpfuzz has no more, and then ends the process.
 * @param {(address: string) => Session} newSession makes a client that is not yet connected.
 * @param {string} address is the first server's URL or executable.
 * @returns {Promise<never>}
 */
export async function drive(newSession, address = process.argv[process.argv.length - 1]) {
  const orders = createInterface({ input: process.stdin })[Symbol.asyncIterator]();
  let order = { connect: address, timeoutMs: Number(process.env.MCPFUZZ_TIMEOUT_MS || 5000) };
  while (order) {
    const session = newSession(order.connect);
    const connected = await connect(session, order.timeoutMs);
    if (connected) await obey(session.methods, orders);
    await session.close();
    if (!connected && !process.env.MCPFUZZ_REUSE) process.exit(1);
    await emit({ closed: true });
    do order = await next(orders);
    while (order && !("connect" in order));
  }
  process.exit(0);
}

/**
 * Returns the calls of a Client of the TypeScript SDK, 1.x or 2.x.
 * @param {any} client
 * @returns {Methods}
 */
export function sdkMethods(client) {
  // Having a callback makes the SDK ask for progress.
  const withProgress = (/** @type {CallOptions} */ options) => ({ ...options, onprogress() {} });
  /** @type {Methods} */
  const methods = {
    ping: (_, options) => client.ping(options),
    "tools/list": (params, options) => client.listTools(params, options),
    "tools/call": (params, options) => client.callTool(params, undefined, withProgress(options)),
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
  };
  const isVersion1 = !("discover" in client);
  if (isVersion1) return methods;
  return {
    ...methods,
    "tools/call": (params, options) => client.callTool(params, withProgress(options)),
    "server/discover": (_, options) => client.discover(options),
    "subscriptions/listen": async (params, options) => ({ closed: await (await client.listen(params.notifications, options)).closed }),
  };
}

/** @param {object} event */
function emit(event) {
  const line = JSON.stringify(event) + "\n";
  return new Promise((flushed) => process.stdout.write(line, flushed));
}

/**
 * JSON.stringify gives up on nesting that JSON.parse accepts. The call has still succeeded.
 * @param {number} number
 * @param {object} outcome
 */
function emitOutcome(number, outcome) {
  try {
    return emit({ call: number, ...outcome });
  } catch {
    return emit({ call: number, result: {} });
  }
}

/** @param {Orders} orders */
async function next(orders) {
  const { done, value } = await orders.next();
  return done ? undefined : JSON.parse(value);
}

/**
 * Reports whether the client has connected. The SDK's own timeout covers the handshake, and not the opening of a stream.
 * @param {Session} session
 * @param {number} timeout
 */
async function connect(session, timeout) {
  let timer;
  const expiry = new Promise((_, reject) => (timer = setTimeout(() => reject(new Error("connecting timed out")), timeout)));
  try {
    await Promise.race([session.connect({ timeout }), expiry]);
    await emit({ connected: true, reusable: true });
    return true;
  } catch (error) {
    await emit({ connected: false, reusable: true, error: String(error) });
    return false;
  } finally {
    clearTimeout(timer);
  }
}

/**
 * Starts and cancels calls until the session is to be closed.
 * @param {Methods} methods
 * @param {Orders} orders
 */
async function obey(methods, orders) {
  /** @type {Map<number, AbortController>} */
  const calls = new Map();
  for (let order = await next(orders); order && !order.close; order = await next(orders)) {
    if ("cancel" in order) {
      calls.get(order.cancel)?.abort();
      continue;
    }
    const { call: number, method, params, timeoutMs } = order;
    const controller = new AbortController();
    calls.set(number, controller);
    void call(methods, method, params ?? undefined, { signal: controller.signal, timeout: timeoutMs || undefined }).then((outcome) => {
      calls.delete(number);
      return emitOutcome(number, outcome);
    });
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
    return { result: (await methods[method](params, options)) ?? {} };
  } catch (error) {
    return { error: String(error) };
  }
}
