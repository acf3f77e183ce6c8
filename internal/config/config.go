// Package config reads mcpfuzz.toml: a project's targets, each as the flags that it stands for.
package config

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/target/examples"
	"github.com/mcpfuzz/mcpfuzz/internal/text/tomlfile"
)

// Name is the file's usual name.
const Name = "mcpfuzz.toml"

// A File is a project's settings.
type File struct {
	// Dir is the folder that commands and package patterns start from. Other paths have it already.
	Dir            string
	RequireSuccess bool
	// Cases holds the path of the user's own cases, if there is one.
	Cases   []string
	Targets []Target
}

// A Target is one table under [targets], with the defaults from the top of the file.
type Target struct {
	Name string
	// Errorf returns an error at the table's line.
	Errorf            func(format string, args ...any) error
	Packages, Command []string
	// IsProgram says that Packages is one main package, which is to run as a process with Args.
	IsProgram bool
	Args      []string
	Settings  []Setting
	// Examples are those of the top of the file, and then its own.
	Examples []examples.Set
}

// A Setting is a flag and its values.
type Setting struct {
	Flag   string
	values []string
	source tomlfile.Value
}

// Read reads and checks a file.
func Read(path string) (*File, error) {
	top, err := tomlfile.Read(path)
	if err != nil {
		return nil, err
	}
	f := &File{Dir: filepath.Dir(path)}
	defaults, err := f.readTable(top, "require-success", "cases", "targets")
	if err != nil {
		return nil, err
	}
	for _, s := range defaults.settings {
		if keys[s.source.Key].own {
			return nil, s.source.Errorf("%s belongs to one target: put it under [targets.NAME]", s.source.Key)
		}
	}
	if v, ok := defaults.others["require-success"]; ok {
		if f.RequireSuccess, ok = v.Data.(bool); !ok {
			return nil, v.Mistyped("true or false")
		}
	}
	if v, ok := defaults.others["cases"]; ok {
		if f.Cases, err = keys["baseline"].read(v, f.Dir); err != nil { // which is a path too
			return nil, err
		}
	}
	var tables []tomlfile.Value
	if v, ok := defaults.others["targets"]; ok {
		if tables, err = v.Table("a table for each target, such as [targets.NAME]"); err != nil {
			return nil, err
		}
	}
	for _, v := range tables {
		t, err := f.readTarget(v, defaults)
		if err != nil {
			return nil, err
		}
		f.Targets = append(f.Targets, t)
	}
	if len(f.Targets) == 0 {
		return nil, fmt.Errorf(`%s: no target: add a table [targets.NAME], with a line such as command = ["node", "server.js"]`, path)
	}
	return f, nil
}

// A table is the top of the file, or a target.
type table struct {
	settings []Setting
	examples examples.Set
	others   map[string]tomlfile.Value
}

// readTable leaves the keys in others to its caller.
func (f *File) readTable(v tomlfile.Value, others ...string) (t table, err error) {
	members, err := v.Table("a table of settings, such as [targets.NAME]")
	if err != nil {
		return t, err
	}
	t.others = map[string]tomlfile.Value{}
	for _, member := range members {
		k, known := keys[member.Key]
		switch {
		case known:
			s := Setting{Flag: cmp.Or(k.flag, member.Key), source: member}
			s.values, err = k.read(member, f.Dir)
			t.settings = append(t.settings, s)
		case slices.Contains(examples.Keys, member.Key):
			err = t.examples.Take(member)
		case slices.Contains(others, member.Key):
			t.others[member.Key] = member
		case member.Key == "require-success" || member.Key == "cases":
			err = member.Errorf("%s is for the whole run: put it at the top of the file, above the first table", member.Key)
		default:
			err = member.Unknown(slices.Concat(slices.Collect(maps.Keys(keys)), examples.Keys, others))
		}
		if err != nil {
			return t, err
		}
	}
	return t, nil
}

// A target's name goes into folder names and the sections of a baseline.
var targetName = regexp.MustCompile(`^[A-Za-z0-9_-]+$`)

func (f *File) readTarget(v tomlfile.Value, defaults table) (Target, error) {
	own, err := f.readTable(v)
	if err != nil {
		return Target{}, err
	}
	if !targetName.MatchString(v.Key) {
		return Target{}, v.Errorf("bad target name %q: want letters, digits, - and _", v.Key)
	}
	t := Target{Name: v.Key, Errorf: v.Errorf, Examples: []examples.Set{defaults.examples, own.examples}}
	given := map[string][]string{}
	for _, s := range own.settings {
		given[s.Flag] = s.values
	}
	t.Packages, t.Command, t.Args = given["packages"], given["command"], given["args"]
	if len(t.Packages)+len(t.Command)+len(given["url"])+len(given["config"]) == 0 {
		return t, v.Errorf("target %s needs one of command, url, config and packages", t.Name)
	}
	for _, s := range defaults.settings {
		if _, replaced := given[s.Flag]; !replaced && t.refuses(s.source.Key) == "" {
			t.Settings = append(t.Settings, s)
		}
	}
	for _, s := range own.settings {
		if reason := t.refuses(s.source.Key); reason != "" {
			return t, s.source.Errorf("%s", reason)
		}
		t.IsProgram = t.IsProgram || len(t.Packages) > 0 && keys[s.source.Key].scope == processOnly
		if !slices.Contains([]string{"packages", "command", "args"}, s.Flag) {
			t.Settings = append(t.Settings, s)
		}
	}
	return t, nil
}

// refuses says why a key is not for this kind of target, or returns "".
func (t Target) refuses(key string) string {
	mayBeMain := len(t.Packages) == 1 && !strings.Contains(t.Packages[0], "...")
	namesCommand := key == "command" || key == "config" || key == "server"
	switch scope := keys[key].scope; {
	case len(t.Packages) == 0 && key == "args":
		return `args is for a Go main package: the arguments go in "command", as in ["node", "server.js"]`
	case len(t.Packages) == 0 && scope == goOnly:
		return key + " does not go with a command or URL"
	case len(t.Packages) > 0 && scope == processOnly && (namesCommand || !mayBeMain):
		return key + " does not go with Go packages"
	}
	return ""
}

// Pick returns the target of that name, or all if name is empty.
func (f *File) Pick(name string) ([]Target, error) {
	if name == "" {
		return f.Targets, nil
	}
	var names []string
	for _, t := range f.Targets {
		if t.Name == name {
			return []Target{t}, nil
		}
		names = append(names, t.Name)
	}
	return nil, fmt.Errorf("no target %q: it has %s", name, strings.Join(names, ", "))
}

var variable = regexp.MustCompile(`\$\{\w+\}`)

// Apply calls set with each value. Variables are expanded only now, so that a target that is not picked needs none of its own.
func (s Setting) Apply(set func(value string) error) error {
	for _, value := range s.values {
		var err error
		if s.Flag == "env" || s.Flag == "header" || s.Flag == "second-header" {
			value = variable.ReplaceAllStringFunc(value, func(found string) string {
				expanded, isSet := os.LookupEnv(found[2 : len(found)-1])
				if !isSet {
					err = fmt.Errorf("%s is not set in the environment", found)
				}
				return expanded
			})
		}
		if err == nil {
			err = set(value)
		}
		if err != nil {
			return s.source.Errorf("%s: %w", s.source.Key, err)
		}
	}
	return nil
}
