// The HTTP glue that the SDK leaves to the application.

import { randomUUID } from "node:crypto";
import { createServer } from "node:http";
import { flags } from "./shared.mjs";

/**
 * @import { IncomingMessage, ServerResponse } from "node:http"
 * @typedef {(request: IncomingMessage, response: ServerResponse) => Promise<unknown>} Handler
 * @typedef {{sessionId?: string, onclose?: () => void, close(): Promise<void>, handleRequest: Handler}} Transport
 * @typedef {{sessionIdGenerator: (() => string) | undefined, enableJsonResponse: boolean, onsessioninitialized?(id: string): void}} Options
 */

/** @param {Handler} handle */
export function listen(handle) {
  createServer((request, response) => {
    handle(request, response).catch(() => {
      if (!response.headersSent) response.writeHead(500);
      response.end();
    });
  }).listen(Number(flags.address), "127.0.0.1");
}

/**
 * Routes Streamable HTTP: to a transport for each session, or without sessions to one for each request.
 * @template {Transport} T
 * @param {(options: Options) => T} newTransport
 * @param {() => {connect(transport: NoInfer<T>): Promise<void>}} newServer
 * @returns {Handler}
 */
export function streamable(newTransport, newServer) {
  /** @type {Map<string | undefined, T>} */
  const sessions = new Map();
  return async (request, response) => {
    const id = request.headers["mcp-session-id"];
    if (id !== undefined && !flags.stateless) {
      const known = sessions.get(String(id));
      return known ? known.handleRequest(request, response) : response.writeHead(404).end();
    }
    if (flags.stateless && request.method !== "POST") return response.writeHead(405, { Allow: "POST" }).end();
    /** @type {T} */
    const transport = newTransport({
      sessionIdGenerator: flags.stateless ? undefined : randomUUID,
      enableJsonResponse: flags.json,
      onsessioninitialized: (id) => void sessions.set(id, transport),
    });
    transport.onclose = () => void sessions.delete(transport.sessionId);
    if (flags.stateless) response.on("close", () => void transport.close());
    await newServer().connect(transport);
    return transport.handleRequest(request, response);
  };
}
