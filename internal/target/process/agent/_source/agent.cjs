// Loaded into a target by NODE_OPTIONS. It answers mcpfuzz with V8's own coverage, so the target's code runs unchanged.
"use strict";

const fs = require("node:fs");
const net = require("node:net");
const path = require("node:path");
const { fileURLToPath } = require("node:url");
const { isMainThread, Worker } = require("node:worker_threads");
const { Script } = require("./script.cjs");

const packageManagers = ["npm", "pnpm", "yarn", "corepack"];
const launchers = ["tsx", "ts-node", "nodemon", "cross-env", "dotenv-cli"];

/**
 * Returns the name of the installed package that a file is in, or "".
 * @param {string} file
 */
function packageOf(file) {
  const parts = file.split(/[\\/]/);
  const at = parts.lastIndexOf("node_modules") + 1;
  return at === 0 ? "" : parts.slice(at, parts[at].startsWith("@") ? at + 2 : at + 1).join("/");
}

const entry = fs.existsSync(process.argv[1] ?? "") ? fs.realpathSync(process.argv[1]) : "";
const entryPackage = packageOf(entry);
const ownPackages = ["", ...(process.env.MCPFUZZ_AGENT_PACKAGES ?? "").split(",")];
if (!launchers.includes(entryPackage)) ownPackages.push(entryPackage);

/** @param {string} file */
function isOwn(file) {
  return path.isAbsolute(file) && path.dirname(file) !== __dirname && ownPackages.includes(packageOf(file));
}

class Coverage {
  /** @type {Map<string, Script | undefined>} by id; undefined for one that is not the user's */
  scripts = new Map();

  constructor() {
    this.session = new (require("node:inspector").Session)();
    this.session.connect();
    this.post("Profiler.enable");
    this.post("Profiler.startPreciseCoverage", { callCount: true, detailed: true });
  }

  /**
   * A session on its own thread answers at once.
   * @param {string} method
   * @param {object} [params]
   * @returns {any}
   */
  post(method, params) {
    let answer, failure;
    this.session.post(method, params, (error, result) => ([failure, answer] = [error, result]));
    if (failure) throw failure;
    return answer;
  }

  /** @param {import("node:inspector").Profiler.ScriptCoverage} covered */
  open({ scriptId, url, functions }) {
    const file = url.startsWith("file:") ? fileURLToPath(url) : url;
    if (!isOwn(file) || !fs.existsSync(file)) return undefined;
    let text = fs.readFileSync(file, "utf8");
    if (text.length !== functions[0].ranges[0].endOffset || /\.[cm]?tsx?$/.test(file)) {
      // A loader has changed it. The debugger slows everything down, so it is on only for this.
      this.post("Debugger.enable");
      text = this.post("Debugger.getScriptSource", { scriptId }).scriptSource;
      this.post("Debugger.disable");
    }
    return new Script(file, text, isOwn);
  }

  edges() {
    /** @type {number[]} */
    const edges = [];
    for (const covered of this.post("Profiler.takePreciseCoverage").result) {
      if (!this.scripts.has(covered.scriptId)) {
        this.scripts.set(covered.scriptId, undefined); // so that one which cannot be read is tried once
        this.scripts.set(covered.scriptId, this.open(covered));
      }
      this.scripts.get(covered.scriptId)?.record(covered.functions, edges);
    }
    return { edges };
  }

  lines() {
    return { files: [...this.scripts.values()].flatMap((script) => script?.lines() ?? []) };
  }
}

function heap() {
  require("node:v8").setFlagsFromString("--expose-gc");
  const collect = require("node:vm").runInNewContext("gc");
  collect();
  collect(); // buffers are freed one collection after their owners
  const { heapUsed, external } = process.memoryUsage();
  return { bytes: heapUsed + external };
}

/** @param {() => object} answer */
function attempt(answer) {
  try {
    return answer();
  } catch (error) {
    return { error: String(error) };
  }
}

/**
 * Writes without the event loop, which has stopped when the process exits.
 * @param {net.Socket} socket
 * @param {object} message
 */
function sendNow(socket, message) {
  let rest = Buffer.from(JSON.stringify(message) + "\n");
  for (const deadline = Date.now() + 1000; rest.length > 0 && Date.now() < deadline; ) {
    try {
      rest = rest.subarray(fs.writeSync(/** @type {any} */ (socket)._handle.fd, rest));
    } catch (error) {
      if (/** @type {NodeJS.ErrnoException} */ (error).code !== "EAGAIN") return;
    }
  }
}

/** @param {string} address */
function serve(address) {
  const socket = net.connect(address).unref();
  socket.on("error", () => socket.destroy());
  /** @type {Record<string, () => object>} */
  const answers = { heap };
  try {
    const coverage = new Coverage();
    Object.assign(answers, { edges: () => coverage.edges(), lines: () => coverage.lines() });
    process.on("exit", () => sendNow(socket, attempt(() => ({ ...coverage.edges(), ...coverage.lines() }))));
  } catch (error) {
    socket.write(JSON.stringify({ error: String(error) }) + "\n");
  }
  socket.on("data", (data) => {
    const word = String(data).trim(); // requests come one at a time
    sendNow(socket, { answers: word, ...attempt(answers[word] ?? Object) });
  });
}

const address = process.env.MCPFUZZ_AGENT;
if (address && isMainThread && !packageManagers.includes(entryPackage)) {
  if (process.env.MCPFUZZ_AGENT_WATCH) {
    attempt(() => {
      const watcher = new Worker(path.join(__dirname, "watch.cjs"), { workerData: address, execArgv: [], env: {} });
      watcher.on("error", () => watcher.terminate()).unref();
      return watcher;
    });
  } else {
    serve(address);
  }
}
