// The tasks extension of 2026-07-28. The SDK routes its methods, and leaves the tasks themselves to the application.

import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { ProtocolError } from "@modelcontextprotocol/server";
import { z } from "zod";

/** @typedef {import("@modelcontextprotocol/server").McpServer} McpServer */
/** @typedef {import("@modelcontextprotocol/server").ServerContext} Context */
/** @typedef {{taskId: string, status: string, createdAt: string, lastUpdatedAt: string, ttlMs: number, pollIntervalMs: number}} Task */

const extension = "io.modelcontextprotocol/tasks";
export const capabilities = { extensions: { [extension]: {} } };

const takesMs = 100;
const ttlMs = 5000;

// All requests share these, since each may get a server of its own.
/** @type {Map<string, Task>} */
const tasks = new Map();

/** @param {Context} context */
function takesTasks({ mcpReq }) {
  const envelope = /** @type {Record<string, {extensions?: Record<string, object>}> | undefined} */ (mcpReq.envelope);
  return envelope?.["io.modelcontextprotocol/clientCapabilities"]?.extensions?.[extension] !== undefined;
}

/**
 * @param {Task} task
 * @param {{status: string, result?: object}} ending
 */
function end(task, ending) {
  if (task.status === "working") Object.assign(task, ending, { lastUpdatedAt: new Date().toISOString() });
}

/** @param {object} result */
function start(result) {
  const now = new Date().toISOString();
  const task = { taskId: randomUUID(), status: "working", createdAt: now, lastUpdatedAt: now, ttlMs, pollIntervalMs: takesMs / 2 };
  tasks.set(task.taskId, task);
  setTimeout(() => end(task, { status: "completed", result }), takesMs).unref();
  setTimeout(() => tasks.delete(task.taskId), ttlMs).unref();
  return { ...task, resultType: "task", content: [] }; // the SDK's types want content
}

/** @param {McpServer} server */
export function registerTasks(server) {
  const result = { content: [{ type: /** @type {const} */ ("text"), text: "done" }] };
  const job = { description: "Takes 100 ms, as a task if it may.", inputSchema: z.object({}), annotations: { readOnlyHint: true } };
  server.registerTool("job", job, (_, context) => (takesTasks(context) ? start(result) : sleep(takesMs, result)));

  /** @type {Record<string, (task: Task) => Record<string, unknown>>} */
  const methods = {
    "tasks/get": (task) => ({ ...task }),
    "tasks/update": () => ({}),
    "tasks/cancel"(task) {
      end(task, { status: "cancelled" });
      return {};
    },
  };
  for (const [method, serve] of Object.entries(methods)) {
    server.server.setRequestHandler(method, { params: z.object({ taskId: z.string() }) }, ({ taskId }, context) => {
      if (!takesTasks(context)) throw new ProtocolError(-32021, "Tasks are required", { requiredCapabilities: capabilities });
      const task = tasks.get(taskId);
      if (!task) throw new ProtocolError(-32602, "No such task");
      return serve(task);
    });
  }
}
