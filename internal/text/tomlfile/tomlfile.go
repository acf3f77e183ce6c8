// Package tomlfile reads a TOML file into values that know their lines, for errors that say where.
package tomlfile

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/mcpfuzz/mcpfuzz/internal/text/textfile"
)

// A Value is a file's top table, or something in it.
type Value struct {
	// Key is its name in its table. An element of a list has the list's.
	Key string
	// Data is a string, int64, float64, bool, date or time, []any or map[string]any.
	Data any

	file string
	at   *position
}

// Read returns the top table of a file.
func Read(path string) (Value, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return Value{}, err
	}
	lines, err := textfile.Lines(path, data)
	if err != nil {
		return Value{}, err
	}
	text, top := []byte(strings.Join(lines, "\n")+"\n"), map[string]any{}
	if err := toml.Unmarshal(text, &top); err != nil {
		cause := strings.TrimPrefix(err.Error(), "toml: ")
		if located := (*toml.DecodeError)(nil); errors.As(err, &located) {
			line, _ := located.Position()
			return Value{}, fmt.Errorf("%s:%d: not TOML: %s", path, min(line, len(lines)), cause)
		}
		return Value{}, fmt.Errorf("%s: not TOML: %s", path, cause)
	}
	return Value{Data: top, file: path, at: locate(text)}, nil
}

// Errorf returns an error that starts with the value's file and line.
func (v Value) Errorf(format string, args ...any) error {
	return fmt.Errorf("%s:%d: %w", v.file, v.at.line, fmt.Errorf(format, args...))
}

// Mistyped returns the error for a value that is not what is wanted. It quotes no value, which may be a secret.
func (v Value) Mistyped(want string) error {
	got := "a date or time"
	switch v.Data.(type) {
	case string:
		got = "a string"
	case int64:
		got = "a whole number"
	case float64:
		got = "a decimal number"
	case bool:
		got = "a boolean"
	case []any:
		got = "a list"
	case map[string]any:
		got = "a table"
	}
	return v.Errorf("%s: want %s, not %s", v.Key, want, got)
}

// Table returns the members of a table, in the file's order. want describes it for an error.
func (v Value) Table(want string) (members []Value, err error) {
	table, ok := v.Data.(map[string]any)
	if !ok {
		return nil, v.Mistyped(want)
	}
	for key, data := range table {
		members = append(members, Value{key, data, v.file, cmp.Or(v.at.members[key], v.at)})
	}
	slices.SortFunc(members, func(a, b Value) int { return cmp.Or(a.at.line-b.at.line, strings.Compare(a.Key, b.Key)) })
	return members, nil
}

// List returns the elements of a list. want describes it for an error.
func (v Value) List(want string) (elements []Value, err error) {
	list, ok := v.Data.([]any)
	if !ok {
		return nil, v.Mistyped(want)
	}
	for i, data := range list {
		element := Value{v.Key, data, v.file, v.at}
		if i < len(v.at.elements) {
			element.at = v.at.elements[i]
		}
		elements = append(elements, element)
	}
	return elements, nil
}

// Unknown returns the error for a member whose key is none of those known.
func (v Value) Unknown(known []string) error {
	return v.Errorf("unknown key %q: the nearest known one is %q", v.Key, nearest(v.Key, known))
}

func nearest(word string, known []string) string {
	word = strings.ToLower(word)
	// Dividing by the length keeps short names from being nearest to everything.
	score := func(name string) float64 { return float64(distance(word, name)) / float64(max(len(word), len(name))) }
	return slices.MinFunc(known, func(a, b string) int { return cmp.Or(cmp.Compare(score(a), score(b)), strings.Compare(a, b)) })
}

// distance is Levenshtein's.
func distance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
