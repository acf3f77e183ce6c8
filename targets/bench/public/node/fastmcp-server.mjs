// A stdio server on fastmcp that keeps a timer until its client has gone, with one tool that reports progress.

import { Console } from "node:console";
import { FastMCP } from "fastmcp";

// The default logger writes to stdout.
const server = new FastMCP({ name: "clock", version: "1.0.0", roots: { enabled: false }, logger: new Console(process.stderr) });

let minutes = 0;
const timer = setInterval(() => minutes++, 60000);
server.on("disconnect", () => clearInterval(timer));

server.addTool({
  name: "uptime",
  description: "Says how long the server has run.",
  annotations: { readOnlyHint: true },
  async execute(_, { reportProgress }) {
    await reportProgress({ progress: 1, total: 1 });
    return `${minutes} minutes`;
  },
});

await server.start({ transportType: "stdio" });
// Both releases miss an end of input that comes before start has returned. That fault would hide the listed one.
if (process.stdin.readableEnded) clearInterval(timer);
