package mcpconfig_test

import (
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/mcpfuzz/mcpfuzz/internal/target/process/mcpconfig"
)

const sample = `{
  "mcpServers": {
    "files": {"command": "node", "args": ["a.js", 8, "${UNSET_HERE:-x}", "//,]"], "env": {"KEY": "${env:CONFIG_KEY}"}},
    "remote": {"url": "http://127.0.0.1:1/mcp", "headers": {"x-key": "${CONFIG_KEY}"}, "disabled": true}
  }
}
`

func read(t *testing.T, text, name string) (mcpconfig.Server, error) {
	t.Setenv("CONFIG_KEY", "k")
	path := filepath.Join(t.TempDir(), "mcp.json")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return mcpconfig.Read(path, name)
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	want := mcpconfig.Server{Name: "files", Args: []string{"node", "a.js", "8", "x", "//,]"}, Env: []string{"KEY=k"}, Expanded: []string{"k"}}
	for name, text := range map[string]string{
		"plain":    sample,
		"Windows":  "\uFEFF" + strings.ReplaceAll(sample, "\n", "  \r\n\r\n"),
		"comments": "// mine\n" + strings.Replace(sample, "true}", "true,}, /* a\n\"b */", 1),
		"servers":  strings.Replace(sample, "mcpServers", "servers", 1),
		"capitals": strings.NewReplacer("mcpServers", "MCPServers", "command", "Command").Replace(sample),
	} {
		if got, err := read(t, text, ""); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
	if got, err := read(t, sample, "remote"); err != nil || !reflect.DeepEqual(got.Header, http.Header{"X-Key": {"k"}}) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestErrors(t *testing.T) {
	for _, test := range []struct{ old, with, name, want string }{
		{`"node",`, `"node"`, "", "mcp.json:3: not JSON"},
		{`true`, `"yes"`, "", "mcp.json:4: disabled cannot be of type string"},
		{`true`, `false`, "", "choose a server with --server: files, remote"},
		{"", "", "other", `no server "other": it has files, remote`},
		{"env:CONFIG_KEY", "UNSET_HERE", "", "UNSET_HERE is not set"},
		{`"command"`, `"cmd"`, "", `neither "command" nor "url"`},
		{"mcpServers", "other", "", "no servers"},
	} {
		if _, err := read(t, strings.Replace(sample, test.old, test.with, 1), test.name); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("got %v, want %q", err, test.want)
		}
	}
}
