package mcpconfig

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/text/textfile"
)

// A jsonFile has the places where hosts keep their servers.
type jsonFile struct {
	MCPServers map[string]entry
	// VS Code's mcp.json has these at the top, and its settings.json under "mcp".
	editorSection
	MCP editorSection
	// Projects is Claude Code's, by folder.
	Projects map[string]struct{ MCPServers map[string]entry }
}

type editorSection struct {
	Servers map[string]entry
	Inputs  []input
}

// A scalar is a string, or the number or boolean that people write where one is due.
type scalar string

func (s *scalar) UnmarshalJSON(data []byte) error {
	switch *s = scalar(data); data[0] {
	case '"', '{', '[':
		return json.Unmarshal(data, (*string)(s))
	case 'n':
		return &json.UnmarshalTypeError{Value: "null", Type: reflect.TypeFor[string]()}
	}
	return nil
}

func readJSON(path string) (*config, error) {
	file, err := decodeJSON(path)
	if err != nil {
		return nil, err
	}
	c := &config{servers: map[string]entry{}, elsewhere: map[string]string{}}
	c.workspace, c.inputs = workspace(path), append(file.Inputs, file.MCP.Inputs...)
	for _, servers := range []map[string]entry{file.MCP.Servers, file.Servers, file.MCPServers} {
		if len(servers) > 0 {
			c.servers = servers
		}
	}
	c.bare = isGemini(path, file)
	// In sorted order a project comes after those that hold it, and so overrides them.
	for _, dir := range slices.Sorted(maps.Keys(file.Projects)) {
		here := holdsWorkingFolder(dir)
		for name, e := range file.Projects[dir].MCPServers {
			if !here {
				c.elsewhere[name] = dir
				continue
			}
			e.Cwd = cmp.Or(e.Cwd, dir)
			c.servers[name] = e
		}
	}
	return c, nil
}

// isGemini tells Gemini CLI's files by their place, their names, or keys that no other host has.
func isGemini(path string, file jsonFile) bool {
	path, _ = filepath.Abs(path)
	for _, e := range file.MCPServers {
		if e.HTTPURL != "" || e.IncludeTools != nil || e.ExcludeTools != nil {
			return true
		}
	}
	folder, name := filepath.Base(filepath.Dir(path)), filepath.Base(path)
	return folder == ".gemini" || name == "gemini-extension.json" || name == "settings.json" && file.MCPServers != nil
}

func holdsWorkingFolder(dir string) bool {
	project, err := os.Stat(dir)
	if err != nil {
		return false
	}
	for at, _ := os.Getwd(); ; at = filepath.Dir(at) {
		if info, err := os.Stat(at); err == nil && os.SameFile(info, project) {
			return true
		}
		if at == filepath.Dir(at) {
			return false
		}
	}
}

// workspace is the folder of the file, or the one above an editor's dot folder.
func workspace(path string) string {
	dir, _ := filepath.Abs(filepath.Dir(path))
	if strings.HasPrefix(filepath.Base(dir), ".") {
		return filepath.Dir(dir)
	}
	return dir
}

func decodeJSON(path string) (file jsonFile, err error) {
	lines, err := readLines(path)
	if err != nil {
		return file, err
	}
	text := plainJSON(strings.Join(lines, "\n"))
	err = json.Unmarshal([]byte(text), &file)
	lineAt := func(offset int64) int { return 1 + strings.Count(text[:min(max(offset-1, 0), int64(len(text)))], "\n") }
	var syntax *json.SyntaxError
	var mistyped *json.UnmarshalTypeError
	switch {
	case errors.As(err, &syntax):
		return file, fmt.Errorf("%s:%d: not JSON: %w", path, lineAt(syntax.Offset), err)
	case errors.As(err, &mistyped):
		field := cmp.Or(strings.ToLower(mistyped.Field[strings.LastIndex(mistyped.Field, ".")+1:]), "the file")
		if mistyped.Offset <= 1 && mistyped.Field != "" { // from a scalar, which does not know its place
			return file, fmt.Errorf("%s: a value in %s cannot be of type %s", path, field, mistyped.Value)
		}
		return file, fmt.Errorf("%s:%d: %s cannot be of type %s", path, lineAt(mistyped.Offset), field, mistyped.Value)
	}
	return file, err
}

func readLines(path string) ([]string, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return textfile.Lines(path, data)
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
