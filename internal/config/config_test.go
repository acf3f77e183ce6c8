package config

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/testutil/testkit"
)

func read(t *testing.T, data []byte) (*File, error) {
	t.Chdir(t.TempDir())
	path := filepath.Join("sub", Name)
	if err := os.Mkdir("sub", 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return Read(path)
}

const sample = `tools = ["*"]
deadline = "5s"
race = true
require-success = true

[values]
user_id = [7, "é<"]

[targets.web]
command = ["node", "server.js"]
deadline = "1m"
scratch-from = "seed"
headers = { Authorization = "Bearer ${TOKEN}" }
values.UserID = [1979-05-27]

[[targets.web.examples.get]]
id = "a"
page = { size = 2.5 }
`

func TestEveryWayToSaveGivesTheSameTarget(t *testing.T) {
	t.Setenv("TOKEN", "t0")
	for name, data := range testkit.AsSaved(sample) {
		f, err := read(t, data)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		target, p := f.Targets[0], &profile.Profile{}
		var flags []string
		for _, s := range target.Settings {
			if err := s.Apply(func(value string) error { flags = append(flags, s.Flag+"="+value); return nil }); err != nil {
				t.Fatal(err)
			}
		}
		for _, set := range target.Examples {
			set.AddTo(p)
		}
		p = p.Clone()
		got := []any{f.RequireSuccess, target.Command, flags, p.Examples, p.Values}
		want := []any{
			true, []string{"node", "server.js"},
			[]string{"tools=*", "deadline=1m", "scratch-from=" + filepath.Join("sub", "seed"), "header=Authorization: Bearer t0"},
			map[string][]string{"get": {`{"id":"a","page":{"size":2.5}}`}},
			map[string][]string{"userid": {`"1979-05-27"`, "7", `"é<"`}},
		}
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%s:\n got %v\nwant %v", name, got, want)
		}
	}
}

func TestErrorsSayWhereAndWhy(t *testing.T) {
	const target = "[targets.a]\ncommand = ['x']\n"
	for text, want := range map[string]string{
		"\ndedline = '5s'":                             `:2: unknown key "dedline": the nearest known one is "deadline"`,
		"[target.a]":                                   `:1: unknown key "target": the nearest known one is "targets"`,
		target + "scratch_from = 'x'":                  `:3: unknown key "scratch_from": the nearest known one is "scratch-from"`,
		target + "deadline = 5":                        `:3: deadline: want a time with its unit, such as "30s", not a whole number`,
		target + "deadline = '5'":                      `:3: deadline: want a time with its unit`,
		target + "sandbox = 'yes'":                     `:3: sandbox: want true or false, not a string`,
		target + "tools = [\n'a',\n3]":                 `:5: tools: want a string, not a whole number`,
		target + "race = true":                         `:3: race does not go with a command or URL`,
		target + "args = ['x']":                        `:3: args is for a Go main package`,
		"[targets.a]\npackages = ['./...']\nrate = 1":  `:3: rate does not go with Go packages`,
		target + "command = ['y']":                     `:3: not TOML`,
		target + "url = http://x":                      `:3: not TOML`,
		target + "require-success = true":              `:3: require-success is for the whole run`,
		target + "[examples]\nget = { id = 1 }":        `:4: get: want a list of argument tables`,
		target + "[examples]\nget = [\n{},\n'a']":      `:6: get: want a table of arguments, not a string`,
		target + "[[values.a]]\n[[values.a]]\nn = nan": `:4: a: JSON has no nan or inf`,
		"command = ['x']":                              `:1: command belongs to one target`,
		"\n[targets.a]\ntools = []":                    `:2: target a needs one of`,
		"[[targets]]":                                  `:1: targets: want a table for each target`,
		"":                                             `: no target`,
	} {
		if _, err := read(t, []byte(text)); err == nil || !strings.Contains(err.Error(), Name+want) {
			t.Errorf("%q:\n got %v\nwant %s", text, err, want)
		}
	}
}
