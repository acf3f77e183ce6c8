package mcpconfig_test

import (
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/mcpfuzz/mcpfuzz/internal/target/process/mcpconfig"
)

// inHosts unpacks testdata/hosts.txt, changed by edit, and goes into its project.
func inHosts(t *testing.T, edit func(string) string) (root string) {
	archive, err := txtar.ParseFile("testdata/hosts.txt")
	if err != nil {
		t.Fatal(err)
	}
	root = filepath.ToSlash(t.TempDir())
	for _, file := range archive.Files {
		path, text := filepath.Join(root, file.Name), edit(strings.ReplaceAll(string(file.Data), "ROOT", root))
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	t.Chdir(filepath.Join(root, "project"))
	for name, value := range map[string]string{"HOME": "/home/u", "USERPROFILE": "/home/u", "TOKEN": "t", "MCPFUZZ_INPUT_API_KEY": "typed"} {
		t.Setenv(name, value)
	}
	return root
}

func TestHosts(t *testing.T) {
	for form, edit := range map[string]func(string) string{
		"plain":   func(s string) string { return s },
		"Windows": func(s string) string { return "\uFEFF" + strings.ReplaceAll(s, "\n", "\r\n") },
	} {
		t.Run(form, func(t *testing.T) {
			root := inHosts(t, edit)
			type list = []string
			const url = "http://127.0.0.1:1/mcp"
			for _, test := range []struct {
				path       string
				overridden list
				want       mcpconfig.Server
			}{
				{".vscode/mcp.json", nil, mcpconfig.Server{
					Name: "local", Args: list{"node", "/home/u/project", "8", "$TOKEN"}, Sandbox: true, Expanded: list{"typed"}, Unset: list{"GONE"},
					Env: list{"BOTH=entry", "EMPTY=", "KEY=typed", "LINES=a\nb\n# c", "PLAIN=a b=c", "RAW=$TOKEN\\n"},
				}},
				{".vscode/mcp.json", list{"KEY", "x-key"}, mcpconfig.Server{Name: "asks", Args: list{"s"}, URL: url, Header: http.Header{}}},
				{".vscode/settings.json", nil, mcpconfig.Server{Name: "inside", Args: list{"s", "$TOKEN"}}},
				{".gemini/settings.json", nil, mcpconfig.Server{
					Name: "local", Args: list{"s", "--key=t"}, Env: list{"PASSWORD=pa$unset_here"}, Expanded: list{"t"},
					IncludeTools: list{"a", "b"}, ExcludeTools: list{"b"},
				}},
				{".gemini/settings.json", nil, mcpconfig.Server{Name: "remote", URL: url, Header: http.Header{"X-Key": {"t"}}, Expanded: list{"t"}}},
				{"../.claude.json", nil, mcpconfig.Server{Name: "both", Args: list{"project"}, Dir: root + "/project"}},
				{"../.claude.json", nil, mcpconfig.Server{Name: "user", Args: list{"user"}}},
				{".codex/config.toml", nil, mcpconfig.Server{
					Name: "local", Args: list{"s", "${TOKEN}", "8"}, Env: list{"A=1"}, Dir: "sub", IncludeTools: list{}, ExcludeTools: list{"b"},
				}},
				{".codex/config.toml", nil, mcpconfig.Server{
					Name: "remote", URL: url, Expanded: list{"t", "t"},
					Header: http.Header{"Authorization": {"Bearer t"}, "X-Fixed": {"f"}, "X-Key": {"t"}},
				}},
			} {
				if got, err := mcpconfig.Read(test.path, test.want.Name, test.overridden...); err != nil || !reflect.DeepEqual(got, test.want) {
					t.Errorf("%s: %v\ngot  %#v\nwant %#v", test.path, err, got, test.want)
				}
			}
		})
	}
}

func TestErrorsOfHosts(t *testing.T) {
	for _, test := range []struct{ path, name, old, with, want string }{
		{".vscode/mcp.json", "asks", "", "", "the environment variable MCPFUZZ_INPUT_UNANSWERED"},
		{".vscode/mcp.json", "local", "/.env", "/.missing", "envFile: open"},
		{".vscode/mcp.json", "local", "EMPTY=", "a secret", ".env:3: want NAME=value"},
		{".vscode/mcp.json", "local", `# c"`, "# c", ".env:6: want NAME=value"},
		{".vscode/mcp.json", "local", `"${input:port}"`, "null", "a value in args cannot be of type null"},
		{".vscode/mcp.json", "local", `"entry"`, "[]", "a value in env cannot be of type array"},
		{".gemini/settings.json", "remote", `"$TOKEN"`, `"$UNSET_HERE"`, "UNSET_HERE is not set"},
		{"../.claude.json", "far", "", "", "/other: run mcpfuzz there"},
		{".codex/config.toml", "remote", `var = "TOKEN"`, `var = "UNSET_HERE"`, "UNSET_HERE is not set"},
		{".codex/config.toml", "local", `command = "s"`, `command = ["s"]`, "config.toml:4: command: want a string, not a list"},
		{".codex/config.toml", "", "enabled = false", "", "choose a server with --server: local, remote"},
	} {
		t.Run(test.want, func(t *testing.T) {
			inHosts(t, func(s string) string { return strings.Replace(s, test.old, test.with, 1) })
			_, err := mcpconfig.Read(test.path, test.name)
			if err == nil || !strings.Contains(filepath.ToSlash(err.Error()), test.want) || strings.Contains(err.Error(), "secret") {
				t.Errorf("got %v", err)
			}
		})
	}
}
