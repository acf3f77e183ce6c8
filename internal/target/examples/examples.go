// Package examples reads the arguments and values that a user knows to be good, from TOML.
package examples

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/text/textsafe"
	"github.com/mcpfuzz/mcpfuzz/internal/text/tomlfile"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

// Keys are the names of the two tables.
var Keys = []string{"examples", "values"}

// A Set has its maps as in profile.Profile. The zero Set is empty.
type Set struct{ Examples, Values map[string][]string }

// Read reads a file that has only the two tables.
func Read(path string) (s Set, err error) {
	top, err := tomlfile.Read(path)
	if err != nil {
		return s, err
	}
	tables, err := top.Table("a table")
	for i := 0; err == nil && i < len(tables); i++ {
		err = s.Take(tables[i])
	}
	return s, err
}

// Take reads one of the two tables.
func (s *Set) Take(table tomlfile.Value) (err error) {
	switch table.Key {
	case "examples":
		s.Examples, err = readLists(table, `a list of argument tables, such as [{ id = "a1" }]`, true)
	case "values":
		s.Values, err = readLists(table, `a list of values, such as ["a1", "a2"]`, false)
	default:
		err = table.Unknown(Keys)
	}
	return err
}

func readLists(table tomlfile.Value, want string, byTool bool) (map[string][]string, error) {
	members, err := table.Table("a table")
	if err != nil {
		return nil, err
	}
	lists := map[string][]string{}
	for _, member := range members {
		if _, nested := member.Data.(map[string]any); nested {
			want += " (a name with a dot needs quotes)"
			return nil, member.Mistyped(want)
		}
		elements, err := member.List(want)
		if err != nil {
			return nil, err
		}
		name := member.Key
		if !byTool {
			name = profile.FoldName(name)
		}
		for _, element := range elements {
			if _, isTable := element.Data.(map[string]any); byTool && !isTable {
				return nil, element.Mistyped("a table of arguments")
			}
			var text strings.Builder
			encoder := json.NewEncoder(&text)
			encoder.SetEscapeHTML(false)
			if encoder.Encode(element.Data) != nil {
				return nil, element.Errorf("%s: JSON has no nan or inf", member.Key)
			}
			lists[name] = append(lists[name], strings.TrimSpace(text.String()))
		}
	}
	return lists, nil
}

// AddTo puts the set into a profile, ahead of what that has for the same names.
func (s Set) AddTo(p *profile.Profile) {
	p.Examples, p.Values = join(s.Examples, p.Examples), join(s.Values, p.Values)
}

func join(first, second map[string][]string) map[string][]string {
	if len(first) == 0 {
		return second
	}
	joined := maps.Clone(first)
	for name, list := range second {
		joined[name] = slices.Concat(first[name], list)
	}
	return joined
}

// Unused returns a sentence on the examples for tools that a learned server does not list, or "".
func Unused(p *profile.Profile) string {
	var names []string
	for _, name := range slices.Sorted(maps.Keys(p.Examples)) {
		listed := p.Tool(name) != nil
		for _, catalog := range p.Catalogs {
			listed = listed || catalog.Tool(name) != nil
		}
		if !listed {
			names = append(names, name)
		}
	}
	if len(names) == 0 || p.Side != schema.Server {
		return ""
	}
	return fmt.Sprintf("not using the examples for %s: the server lists no such tool", textsafe.Line(strings.Join(names, ", ")))
}
