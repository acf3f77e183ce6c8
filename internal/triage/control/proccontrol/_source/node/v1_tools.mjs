// The tools of the control server on 1.x, for both of its APIs.

import * as types from "@modelcontextprotocol/sdk/types.js";
import { elicitationParams, samplingParams, toolResult, work } from "./shared.mjs";

/**
 * @import { Server } from "@modelcontextprotocol/sdk/server/index.js"
 * @import { RequestHandlerExtra } from "@modelcontextprotocol/sdk/shared/protocol.js"
 * @typedef {RequestHandlerExtra<types.ServerRequest, types.ServerNotification>} Extra
 * @typedef {(args: {text?: string}, extra: Extra) => Promise<types.CallToolResult>} Tool
 */

/**
 * @param {Server} server
 * @returns {Record<string, Tool>}
 */
export function toolsOf(server) {
  /** @type {(send: (options: {signal: AbortSignal, relatedRequestId: types.RequestId}) => Promise<unknown>) => Tool} */
  const asking = (send) => async (_, extra) => {
    await send({ signal: extra.signal, relatedRequestId: extra.requestId });
    return toolResult("answered");
  };
  return {
    "control-quick": async ({ text }) => toolResult(text),
    "control-slow": async ({ text }, extra) => {
      await server.sendLoggingMessage({ level: "info", data: "started" }, extra.sessionId);
      // Early releases have no way to tie a notification to its request.
      await work(extra.signal, extra._meta?.progressToken, extra.sendNotification ?? server.notification.bind(server));
      return toolResult(text);
    },
    "control-sampling": asking((options) => server.createMessage(samplingParams, options)),
    "control-roots": asking((options) => server.listRoots(undefined, options)),
    "control-ping": asking(() => server.ping()),
    ...("ElicitRequestSchema" in types && { "control-elicitation": asking((options) => server.elicitInput(elicitationParams, options)) }),
  };
}
