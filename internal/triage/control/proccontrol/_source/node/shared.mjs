// What all controls on the TypeScript SDK share. A control is the SDK's documented minimal use, with correct handlers.

import { setTimeout as sleep } from "node:timers/promises";

const args = process.argv.slice(2);

/** What the target is like. Package control sets the flags. */
export const flags = {
  transport: args.find((arg) => arg.startsWith("--transport="))?.split("=")[1],
  stateless: args.includes("--stateless"),
  json: args.includes("--json"),
  modern: args.includes("--modern"),
  once: args.includes("--once"),
  lowLevel: args.includes("--low-level"),
  /** The port of a server, or the server of a client. */
  address: args[args.length - 1],
};

export const identity = { name: "mcpfuzz-control", version: "1.0.0" };
export const promptName = "control-prompt";
export const resourceURI = "control://mcpfuzz.invalid/doc";

/** @param {string} text */
const block = (text) => ({ type: /** @type {const} */ ("text"), text });

/** @param {string} [text] */
export const toolResult = (text = "") => ({ content: [block(text)] });

/** @param {string} text */
export const userMessages = (text) => ({ messages: [{ role: /** @type {const} */ ("user"), content: block(text) }] });

export const resourceResult = () => ({ contents: [{ uri: resourceURI, text: "text" }] });

export const samplingParams = { ...userMessages("What is your name?"), maxTokens: 16 };

export const elicitationParams = {
  message: "What is your name?",
  requestedSchema: { type: /** @type {const} */ ("object"), properties: { name: { type: /** @type {const} */ ("string") } } },
};

/**
 * The slow tool. It reports as it starts, and in a burst just before it returns.
 * @param {AbortSignal} signal
 * @param {string | number | undefined} progressToken
 * @param {(notification: {method: "notifications/progress", params: {progressToken: string | number, progress: number}}) => unknown} notify
 */
export async function work(signal, progressToken, notify) {
  for (let progress = 1; progress <= 10; progress++) {
    if (progressToken !== undefined) await notify({ method: "notifications/progress", params: { progressToken, progress } });
    if (progress === 1) await sleep(300, undefined, { signal });
  }
}
