// Package mcpconfig reads the servers in an MCP host's configuration file.
package mcpconfig

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/text/textfile"
)

// A Server is one entry: a command, or a URL.
type Server struct {
	Name      string
	Args, Env []string
	Dir       string
	URL       string
	Header    http.Header
	// Expanded are the values that came from the environment.
	Expanded []string
	// Sandbox is set if the editor would confine the command.
	Sandbox bool
}

type entry struct {
	Command, Cwd             string
	Args                     []scalar
	Env, Headers             map[string]scalar
	URL, ServerURL, HTTPURL  string
	Disabled, SandboxEnabled bool
}

// A scalar is a string, or the number or boolean that people write where one is due.
type scalar string

func (s *scalar) UnmarshalJSON(data []byte) error {
	if *s = scalar(data); strings.ContainsAny(string(data[:1]), `"{[`) {
		return json.Unmarshal(data, (*string)(s))
	}
	return nil
}

// Read returns the server of that name, or the only one if name is empty. No error quotes a value.
func Read(path, name string) (Server, error) {
	entries, err := readEntries(path)
	if err != nil {
		return Server{}, err
	}
	names := slices.Sorted(maps.Keys(entries))
	enabled := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return entries[name].Disabled })
	if name == "" && len(enabled) == 1 {
		name = enabled[0]
	}
	e, ok := entries[name]
	switch {
	case len(entries) == 0:
		return Server{}, fmt.Errorf(`%s: no servers: want {"mcpServers": {"NAME": {"command": ...}}}`, path)
	case !ok && name == "":
		return Server{}, fmt.Errorf("%s: choose a server with --server: %s", path, strings.Join(names, ", "))
	case !ok:
		return Server{}, fmt.Errorf("%s: no server %q: it has %s", path, name, strings.Join(names, ", "))
	}
	s, err := e.server(name, path)
	if err != nil {
		return Server{}, fmt.Errorf("%s: server %q: %w", path, name, err)
	}
	return s, nil
}

func readEntries(path string) (map[string]entry, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	lines, err := textfile.Lines(path, data)
	if err != nil {
		return nil, err
	}
	text := plainJSON(strings.Join(lines, "\n"))
	var file struct{ MCPServers, Servers map[string]entry }
	err = json.Unmarshal([]byte(text), &file)
	lineAt := func(offset int64) int { return 1 + strings.Count(text[:min(max(offset-1, 0), int64(len(text)))], "\n") }
	var syntax *json.SyntaxError
	var mistyped *json.UnmarshalTypeError
	switch {
	case errors.As(err, &syntax):
		return nil, fmt.Errorf("%s:%d: not JSON: %w", path, lineAt(syntax.Offset), err)
	case errors.As(err, &mistyped):
		field := mistyped.Field[strings.LastIndex(mistyped.Field, ".")+1:]
		return nil, fmt.Errorf("%s:%d: %s cannot be of type %s", path, lineAt(mistyped.Offset), cmp.Or(strings.ToLower(field), "the file"), mistyped.Value)
	case len(file.MCPServers) > 0:
		return file.MCPServers, err
	}
	return file.Servers, err
}

const jsonString = `"(?:[^"\\\n]|\\.)*"`

var (
	comments = regexp.MustCompile(jsonString + `|//.*|/\*(?s:.*?)\*/`)
	commas   = regexp.MustCompile(jsonString + `|,\s*[}\]]`)
)

// plainJSON drops the comments and trailing commas that editors allow, and keeps the lines where they are.
func plainJSON(text string) string {
	text = comments.ReplaceAllStringFunc(text, func(found string) string {
		if found[0] == '"' {
			return found
		}
		return strings.Repeat("\n", strings.Count(found, "\n"))
	})
	return commas.ReplaceAllStringFunc(text, func(found string) string { return strings.TrimPrefix(found, ",") })
}

var variable = regexp.MustCompile(`\$\{(?:env:)?([^}]*?)(:-[^}]*)?\}`)

func (e entry) server(name, path string) (s Server, err error) {
	expand := func(text string) string {
		return variable.ReplaceAllStringFunc(text, func(found string) string {
			parts := variable.FindStringSubmatch(found)
			value, set := os.LookupEnv(parts[1])
			switch {
			case parts[1] == "workspaceFolder":
				return workspace(path)
			case value == "" && parts[2] != "":
				return parts[2][len(":-"):]
			case !set:
				err = fmt.Errorf("%s is not set in the environment", parts[1])
			}
			s.Expanded = append(s.Expanded, value)
			return value
		})
	}
	s.Name = name
	s.URL, s.Dir = expand(cmp.Or(e.URL, e.ServerURL, e.HTTPURL)), expand(e.Cwd)
	if e.Command == "" && s.URL == "" {
		return s, errors.New(`it has neither "command" nor "url"`)
	}
	if s.URL != "" {
		s.Header = http.Header{}
		for name, value := range e.Headers {
			s.Header.Set(name, expand(string(value)))
		}
	}
	if e.Command != "" {
		s.Sandbox = e.SandboxEnabled
		for _, arg := range append([]scalar{scalar(e.Command)}, e.Args...) {
			s.Args = append(s.Args, expand(string(arg)))
		}
		for _, name := range slices.Sorted(maps.Keys(e.Env)) {
			s.Env = append(s.Env, name+"="+expand(string(e.Env[name])))
		}
	}
	return s, err
}

// workspace is the folder of the file, or the one above an editor's dot folder.
func workspace(path string) string {
	dir, _ := filepath.Abs(filepath.Dir(path))
	if strings.HasPrefix(filepath.Base(dir), ".") {
		return filepath.Dir(dir)
	}
	return dir
}
