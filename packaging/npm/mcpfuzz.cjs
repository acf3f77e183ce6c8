#!/usr/bin/env node
// Runs the binary for this system, and ends as it does.
"use strict";
const { spawn } = require("node:child_process");
const { existsSync } = require("node:fs");
const { constants } = require("node:os");
const { join } = require("node:path");

const system = `${process.platform}-${process.arch}`;
const windows = process.platform === "win32";
const binary = join(__dirname, "bin", system, windows ? "mcpfuzz.exe" : "mcpfuzz");

/**
 * Exits with 2, as mcpfuzz does when it cannot run: 1 would mean a finding.
 * @param {string} cause
 */
function giveUp(cause) {
  console.error(`mcpfuzz: ${cause}`);
  process.exit(2);
}

if (!existsSync(binary)) giveUp(`this package has no binary for ${system}: build mcpfuzz with Go`);

/** @type {NodeJS.Signals[]} */
const signals = windows ? ["SIGINT", "SIGBREAK"] : ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"];
// The Windows console tells the child itself, and kill() would end it before it has written its reports.
for (const signal of signals) process.on(signal, () => windows || child.kill(signal));

const child = spawn(binary, process.argv.slice(2), { stdio: "inherit" });
child.on("error", (error) => giveUp(error.message));
child.on("exit", (code, signal) => {
  if (signal === null) process.exit(code);
  process.removeAllListeners(signal);
  process.kill(process.pid, signal);
  process.exit(128 + constants.signals[signal]); // for a signal that Node ignores
});
