// Loaded into a target by NODE_OPTIONS. It reports which of a few functions of the SDK have run, by V8's own coverage.
"use strict";

const fs = require("node:fs");
const inspector = require("node:inspector");
const { createRequire } = require("node:module");
const path = require("node:path");
const { fileURLToPath } = require("node:url");
const { isMainThread } = require("node:worker_threads");

const telling = new Set(["_onrequest", "_onresponse", "send", "McpServer"]);

/**
 * Finds the package that a file is in. A package.json without a name only sets the type of module.
 * @param {string} file
 * @returns {{Package: string, Version: string, Root: string} | undefined}
 */
function packageOf(file) {
  for (let dir = path.dirname(file); dir !== path.dirname(dir); dir = path.dirname(dir)) {
    const manifest = path.join(dir, "package.json");
    const { name, version } = fs.existsSync(manifest) ? JSON.parse(fs.readFileSync(manifest, "utf8")) : { name: "", version: "" };
    if (name) return { Package: name, Version: version, Root: dir };
  }
  return undefined;
}

/**
 * Finds the other packages that a control imports, as the SDK or else the program would.
 * @param {string} root
 * @returns {Record<string, string>}
 */
function beside(root) {
  /** @type {Record<string, string>} */
  const found = {};
  const program = fs.existsSync(process.argv[1] ?? "") ? [fs.realpathSync(process.argv[1])] : [];
  for (const name of ["zod", "@modelcontextprotocol/node"]) {
    const folders = [path.join(root, "package.json"), ...program].flatMap((file) => createRequire(file).resolve.paths(name) ?? []);
    const folder = folders.map((modules) => path.join(modules, name)).find((candidate) => fs.existsSync(candidate));
    if (folder) found[name] = folder;
  }
  return found;
}

/**
 * @param {string} log
 * @param {inspector.Profiler.ScriptCoverage} script
 */
function report(log, { url, functions }) {
  const ran = functions.filter((f) => telling.has(f.functionName) && f.ranges[0].count > 0);
  const file = url.startsWith("file:") ? fileURLToPath(url) : url;
  const owner = ran.length > 0 && path.isAbsolute(file) ? packageOf(file) : undefined;
  if (!owner?.Package.startsWith("@modelcontextprotocol/")) return;
  for (const { functionName } of ran) {
    const line = { ...owner, Runtime: process.execPath, Ran: functionName, Beside: beside(owner.Root) };
    fs.appendFileSync(log, JSON.stringify(line) + "\n");
  }
}

/** @param {string} log */
function watch(log) {
  const session = new inspector.Session();
  session.connect();
  session.post("Profiler.enable");
  session.post("Profiler.startPreciseCoverage", { callCount: false, detailed: false });
  const look = () =>
    session.post("Profiler.takePreciseCoverage", (error, coverage) => {
      for (const script of error ? [] : coverage.result) {
        try {
          report(log, script);
        } catch {
          // A file that cannot be read proves nothing, and must not disturb the target.
        }
      }
    });
  // The process may be killed, so its exit is too late.
  setInterval(look, 20).unref();
  process.on("exit", look);
}

if (isMainThread && process.env.MCPFUZZ_PROBE) watch(process.env.MCPFUZZ_PROBE);
