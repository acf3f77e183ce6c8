// Runs on a thread of its own, so that it can say what the main thread is doing while that spins.
"use strict";

const inspector = require("node:inspector");
const net = require("node:net");
const { fileURLToPath } = require("node:url");
const { workerData } = require("node:worker_threads");

const session = new inspector.Session();
session.connectToMainThread();

// The inspector interrupts the main thread to evaluate this, on top of whatever is running.
const expression = `(() => {
  const limit = Error.stackTraceLimit;
  Error.stackTraceLimit = 30;
  const { stack } = new Error();
  Error.stackTraceLimit = limit;
  return stack;
})()`;

/** @param {string} trace */
function framesOf(trace) {
  return [...trace.matchAll(/^\s+at (?:async )?(?:(.+?) \()?((?:file:|\/|\w:\\).+?):(\d+):\d+\)?$/gm)].map(([, func, file, line]) => ({
    func,
    file: file.startsWith("file:") ? fileURLToPath(file) : file,
    line: Number(line),
  }));
}

const socket = net.connect(workerData);
socket.on("error", () => socket.destroy());
socket.on("data", (data) => {
  const answers = String(data).trim();
  if (answers !== "stack") {
    socket.write(JSON.stringify({ answers }) + "\n");
    return;
  }
  session.post("Runtime.evaluate", { expression }, (error, evaluated) => {
    const { user, system } = process.cpuUsage();
    const stack = error ? [] : framesOf(String(evaluated.result.value));
    socket.write(JSON.stringify({ answers, cpu: (user + system) / 1e6, stack }) + "\n");
  });
});
