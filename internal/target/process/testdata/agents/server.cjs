// A server without an SDK, whose one tool does what its text says.
const { createInterface } = require("node:readline");

const kept = [];

function spin() {
  for (;;);
}

function echo(text) {
  if (text === "rare") {
    return "the rare branch";
  }
  if (text === "spin") spin();
  if (text === "keep") kept.push(Buffer.alloc(8 << 20, 1));
  if (text === "agent" && process.env.MCPFUZZ_AGENT) process.exit(3);
  return text === "wait" ? undefined : "plain";
}

createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method, params } = JSON.parse(line);
  let result = {};
  if (method === "initialize") {
    result = { protocolVersion: "2025-11-25", capabilities: { tools: {} }, serverInfo: { name: "s", version: "1" } };
  } else if (method === "tools/list") {
    result = { tools: [{ name: "echo", inputSchema: { type: "object" }, annotations: { readOnlyHint: true } }] };
  } else if (method === "tools/call") {
    const text = echo(params.arguments?.text);
    result = text && { content: [{ type: "text", text }] };
  }
  if (id !== undefined && result) console.log(JSON.stringify({ jsonrpc: "2.0", id, result }));
});
