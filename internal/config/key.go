package config

import (
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/text/tomlfile"
)

// A scope says which targets a key is for.
type scope int

const (
	anyTarget scope = iota
	goOnly
	processOnly
)

// A key stands for a flag of the command.
type key struct {
	// read returns the flag's values. dir is the file's folder.
	read  func(v tomlfile.Value, dir string) ([]string, error)
	scope scope
	// flag is set if it differs from the key.
	flag string
	// own says that it picks what is tested, and so has no default at the top of the file.
	own bool
}

var keys = map[string]key{
	"tools":        {read: texts},
	"revisions":    {read: texts, flag: "revision"},
	"deadline":     {read: duration},
	"baseline":     {read: path},
	"schema":       {read: path},
	"scratch":      {read: boolean},
	"scratch-from": {read: path},
	"sandbox":      {read: boolean},

	"packages":  {read: texts, scope: goOnly, own: true},
	"func":      {read: text, scope: goOnly, own: true},
	"tags":      {read: text, scope: goOnly},
	"modfile":   {read: path, scope: goOnly},
	"race":      {read: boolean, scope: goOnly},
	"real-time": {read: boolean, scope: goOnly},

	"command":      {read: texts, scope: processOnly, own: true},
	"args":         {read: texts, scope: processOnly, own: true},
	"url":          {read: text, scope: processOnly, own: true},
	"transport":    {read: text, scope: processOnly, own: true},
	"client":       {read: text, scope: processOnly, own: true},
	"proxy":        {read: text, scope: processOnly, own: true},
	"config":       {read: text, scope: processOnly, own: true},
	"server":       {read: text, scope: processOnly, own: true},
	"allow-remote": {read: boolean, scope: processOnly, own: true},
	"headers":      {read: pairs(": "), scope: processOnly, own: true, flag: "header"},
	"env":          {read: pairs("="), scope: processOnly, own: true},
	"rate":         {read: number, scope: processOnly},
	"lanes":        {read: number, scope: processOnly},
	"max-memory":   {read: text, scope: processOnly},

	"second-headers":        {read: pairs(": "), scope: processOnly, own: true, flag: "second-header"},
	"authorization-servers": {read: texts, scope: processOnly, own: true, flag: "authorization-server"},
	"oauth-client":          {read: text, scope: processOnly, own: true},
	"oauth-second-client":   {read: text, scope: processOnly, own: true},
	"oauth-scope":           {read: text, scope: processOnly, own: true},

	"coverage":       {read: text, scope: processOnly},
	"cover-packages": {read: texts, scope: processOnly},
}

func text(v tomlfile.Value, _ string) ([]string, error) {
	if s, ok := v.Data.(string); ok {
		return []string{s}, nil
	}
	return nil, v.Mistyped("a string")
}

func texts(v tomlfile.Value, dir string) (values []string, err error) {
	elements, err := v.List(`a list of strings, such as ["a", "b"]`)
	for _, element := range elements {
		value, err := text(element, dir)
		if err != nil {
			return nil, err
		}
		values = append(values, value...)
	}
	return values, err
}

func path(v tomlfile.Value, dir string) ([]string, error) {
	values, err := text(v, dir)
	if err == nil && values[0] != "" && !filepath.IsAbs(values[0]) {
		values[0] = filepath.Join(dir, values[0])
	}
	return values, err
}

func boolean(v tomlfile.Value, _ string) ([]string, error) {
	if _, ok := v.Data.(bool); !ok {
		return nil, v.Mistyped("true or false")
	}
	return []string{fmt.Sprint(v.Data)}, nil
}

func number(v tomlfile.Value, _ string) ([]string, error) {
	switch v.Data.(type) {
	case int64, float64:
		return []string{fmt.Sprint(v.Data)}, nil
	}
	return nil, v.Mistyped("a number")
}

func duration(v tomlfile.Value, _ string) ([]string, error) {
	const want = `a time with its unit, such as "30s"`
	s, ok := v.Data.(string)
	if !ok {
		return nil, v.Mistyped(want)
	}
	if d, err := time.ParseDuration(s); err != nil || d <= 0 {
		return nil, v.Errorf("%s: want %s, above zero", v.Key, want)
	}
	return []string{s}, nil
}

// pairs reads a table of names and values.
func pairs(separator string) func(tomlfile.Value, string) ([]string, error) {
	return func(v tomlfile.Value, _ string) (values []string, err error) {
		members, err := v.Table(`a table, such as { NAME = "value" }`)
		for _, member := range members {
			if member.Key == "" || strings.Contains(member.Key, separator[:1]) {
				return nil, member.Errorf("%s: a name cannot be empty, or hold %q", v.Key, separator[:1])
			}
			switch member.Data.(type) {
			case string, int64, bool:
				values = append(values, fmt.Sprint(member.Key, separator, member.Data))
			default:
				return nil, member.Mistyped("a string")
			}
		}
		return values, err
	}
}
