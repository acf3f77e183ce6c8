#!/usr/bin/env node
// Runs the TypeScript SDK's server or client. targets/README.md describes the
// command line and the client's protocol.

const [role, mode, target, ...extra] = process.argv.slice(2);

// Each half is loaded on demand, to start sooner.
const modes = ["server", "client"].includes(role) ? (await import(`./${role}.mjs`)).modes : {};
const needsTarget = role === "client" || mode !== "stdio";

if (!Object.hasOwn(modes, mode) || needsTarget !== (target !== undefined) || extra.length > 0) {
  console.error(`usage:
  server stdio
  server http|http-json|http-stateless ADDR
  client http|http-oauth|sse URL
  client stdio EXECUTABLE`);
  process.exit(2);
}
await modes[mode](target);
