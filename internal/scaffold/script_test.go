package scaffold

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/mcpfuzz/mcpfuzz/internal/config"
	"github.com/mcpfuzz/mcpfuzz/internal/testutil/testkit"
)

func TestFindScript(t *testing.T) {
	const (
		node    = "import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js'\nserver.connect(new StdioServerTransport())\n"
		defines = "from fastmcp import FastMCP\nmcp = FastMCP('n')\n"
		runs    = defines + "if __name__ == '__main__':\n    mcp.run()\n"
		venv    = "-- .venv/pyvenv.cfg --\n-- .venv/bin/python --\n-- .venv/lib/other.py --\n" + runs
		scripts = "-- pyproject.toml --\n[project.scripts]\nwipe = 'notes:wipe'\nnotes-mcp = 'notes.app:main'\n-- src/notes/app.py --\n" + defines
	)
	pkg := func(json string) string { return "-- package.json --\n" + json + "\n" }
	call := fmt.Sprintf(callFunction, "notes.app", "main")
	for name, tt := range map[string]struct{ files, want string }{
		"bin":             {pkg(`{"bin": "./cli.js", "main": "lib.js"}`) + "-- cli.js --\n-- lib.js --\n" + node, "node cli.js"},
		"saved with BOM":  {"-- package.json --\n\ufeff{\"bin\": \"cli.js\"}\r\n-- cli.js --\n" + node, "node cli.js"},
		"several bins":    {pkg(`{"bin": {"a": "a.js", "z-mcp": "z.js"}}`) + "-- a.js --\n-- z.js --\n" + node, "node z.js"},
		"start":           {pkg(`{"scripts": {"start": "tsc && node out/s.js --x"}}`) + "-- out/s.js --\n" + node, "node out/s.js --x"},
		"not built yet":   {pkg(`{"bin": "dist/s.js", "scripts": {"build": "tsc"}}`) + "-- src/s.ts --\n" + node, "node dist/s.js"},
		"tsx":             {pkg(`{"devDependencies": {"tsx": "4"}}`) + "-- s.ts --\n" + node, "./node_modules/.bin/tsx s.ts"},
		"source map":      {pkg(`{"bin": "s.js"}`) + "-- s.js.map --\n-- s.js --\n" + node, "node --enable-source-maps s.js"},
		"bare file":       {"-- server.mjs --\n" + node, "node server.mjs"},
		"only in tests":   {"-- package.json --\n{}\n-- test/s.js --\n" + node + "-- node_modules/a/s.js --\n" + node, ""},
		"no SDK":          {pkg(`{"name": "site", "bin": "deploy.js"}`) + "-- deploy.js --\n", ""},
		"installed":       {venv + scripts + "-- .venv/bin/notes-mcp --\n-- .venv/bin/wipe --\n", ".venv/bin/notes-mcp"},
		"not installed":   {venv + scripts, ".venv/bin/python -c " + call + " ./src/notes"},
		"file that runs":  {venv + "-- server.py --\n" + runs, ".venv/bin/python server.py"},
		"package":         {venv + "-- notes/__init__.py --\n-- notes/__main__.py --\n-- notes/app.py --\n" + defines, ".venv/bin/python -m notes"},
		"only defines it": {venv + "-- server.py --\n" + defines, ".venv/bin/fastmcp run server.py"},
		"only in a venv":  {venv, ""},
	} {
		dir := t.TempDir()
		testkit.Extract(t, dir, tt.files)
		s, err := findScript(dir)
		got := ""
		if s != nil {
			got = strings.Join(s.entries[0].command, " ")
		}
		if err != nil || got != tt.want {
			t.Errorf("%s: got %q, %v; want %q", name, got, err, tt.want)
		}
	}
}

func TestBrokenPackageJSON(t *testing.T) {
	dir := t.TempDir()
	testkit.Extract(t, dir, "-- package.json --\n{\n\"name\": \"mcp\",\n}\n")
	wantRefusal(t, dir, Options{Dir: dir}, "package.json:3: invalid character")
}

// nodeServer needs a key and a folder, and writes where it runs.
const nodeServer = `-- package.json --
{"name": "notes-mcp", "bin": "dist/server.cjs", "scripts": {"build": "tsc"}}
-- dist/server.cjs --
const fail = (text) => { console.error(text); process.exit(1) }
if (!process.env.NOTES_API_KEY) fail("NOTES_API_KEY is required")
if (process.argv.length < 3) fail("Usage: notes <directory>")
require("fs").writeFileSync("notes.db", "")
require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method, params } = JSON.parse(line)
  const result = {
    initialize: { protocolVersion: params?.protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "n", version: "1" } },
    "tools/list": { tools: [{ name: "a", inputSchema: { type: "object" } }] },
  }[method] ?? {}
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, result }))
})
`

func TestInitForNode(t *testing.T) {
	node, err := exec.LookPath("node")
	if err != nil || runtime.GOOS == "windows" {
		t.Skip("needs node, and links")
	}
	bin := t.TempDir()
	if err := os.Symlink(node, filepath.Join(bin, "node")); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", bin) // which has no go

	dir := filepath.Join(t.TempDir(), "user")
	testkit.Extract(t, dir, nodeServer)
	before := snapshot(t, dir)
	result, err := Init(t.Context(), Options{Dir: dir, Workflow: true})
	if err != nil || result.Trials[0] != (Trial{Name: targetName, Tools: 1}) {
		t.Fatalf("got %+v, %v", result, err)
	}
	file, err := config.Read(result.File)
	if err != nil || strings.Join(file.Targets[0].Command, " ") != "node dist/server.cjs {scratch}" {
		t.Errorf("got %+v, %v", file, err)
	}
	wantAll(t, read(t, result.File), `NOTES_API_KEY = "`+placeholder, "\nscratch = true\n")
	wantAll(t, read(t, dir, workflowFile), "setup-node", "run: npm install\n", "run: npm run build\n", "uses: ./"+actionFolder+"\n")
	after := snapshot(t, dir)
	delete(after, result.File)
	if delete(after, filepath.Join(dir, workflowFile)); !maps.Equal(before, after) {
		t.Errorf("other files were written: %q", after)
	}
	wantRefusal(t, dir, Options{Dir: dir}, "already exists")

	unbuilt, _, _ := strings.Cut(nodeServer, "-- dist")
	dir = t.TempDir()
	testkit.Extract(t, dir, unbuilt)
	if result, err = Init(t.Context(), Options{Dir: dir}); err != nil {
		t.Fatal(err)
	}
	wantAll(t, result.Trials[0].Problem+result.Trials[0].Advice, "Cannot find module", "npm install && npm run build")
}
