// Speaks the client's protocol of targets/README.md on behalf of a client.

import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";

/** @typedef {{signal: AbortSignal, timeout: number | undefined}} Limits */
/** @typedef {Record<string, (params: any, limits: Limits) => Promise<unknown>>} Methods */
/** @typedef {{methods: Methods, close: () => Promise<void>}} Session */

/** @param {object} event */
const emit = (event) => new Promise((flushed) => process.stdout.write(JSON.stringify(event) + "\n", flushed));

/** @param {() => Promise<Session>} connect */
export async function drive(connect) {
  const expiry = sleep(Number(process.env.MCPFUZZ_TIMEOUT_MS || 5000)).then(() => Promise.reject(new Error("connecting timed out")));
  const session = await Promise.race([connect(), expiry]).catch(async (error) => {
    await emit({ connected: false, error: String(error) });
    process.exit(1);
  });
  emit({ connected: true });

  /** @type {Map<number, AbortController>} */
  const pending = new Map();
  for await (const line of createInterface({ input: process.stdin })) {
    const command = JSON.parse(line);
    if ("cancel" in command) {
      pending.get(command.cancel)?.abort();
      continue;
    }
    const controller = new AbortController();
    pending.set(command.call, controller);
    call(session.methods, command, controller.signal).then((outcome) => {
      pending.delete(command.call);
      emit({ call: command.call, ...outcome });
    });
  }
  await session.close();
  await emit({ closed: true });
  process.exit(0);
}

/**
 * @param {Methods} methods
 * @param {{method: string, params?: object, timeoutMs?: number}} command
 * @param {AbortSignal} signal
 */
async function call(methods, { method, params, timeoutMs }, signal) {
  if (!Object.hasOwn(methods, method)) return { error: `${method}: unsupported`, unsupported: true };
  try {
    return { result: (await methods[method](params ?? undefined, { signal, timeout: timeoutMs || undefined })) ?? {} };
  } catch (error) {
    return { error: String(error) };
  }
}
