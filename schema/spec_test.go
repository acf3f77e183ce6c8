package schema

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// specPath returns a path under the official schema directory of a revision.
func specPath(t *testing.T, rev Revision, name string) string {
	t.Helper()
	dir := os.Getenv("MCP_SPEC_DIR")
	if dir == "" {
		t.Skip("set MCP_SPEC_DIR to a clone of the MCP specification to compare with the official schemas")
	}
	return filepath.Join(dir, "schema", string(rev), name)
}

func official(t *testing.T, rev Revision) *Protocol {
	t.Helper()
	p, err := Load(specPath(t, rev, "schema.json"))
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// definitions returns each definition of a document, spelled canonically.
func definitions(t *testing.T, doc []byte) map[string]string {
	t.Helper()
	var root tree
	if err := json.Unmarshal(doc, &root); err != nil {
		t.Fatal(err)
	}
	all := map[string]string{}
	for _, section := range []string{"$defs", "definitions"} {
		for name, def := range child(root, section) {
			all[name] = canonical(def)
		}
	}
	return all
}

// canonical leaves out descriptions and keywords that allow anything, and sorts lists.
func canonical(v any) string {
	s, ok := v.(tree)
	if !ok {
		text, _ := json.Marshal(v)
		return strings.Replace(string(text), "#/definitions/", "#/$defs/", 1)
	}
	var parts []string
	for keyword, value := range s {
		var items []string
		if list, ok := value.([]any); ok {
			for _, item := range list {
				items = append(items, canonical(item))
			}
		} else if keyword == "properties" {
			for name, member := range value.(tree) {
				items = append(items, name+":"+canonical(member))
			}
		} else {
			items = []string{canonical(value)}
		}
		slices.Sort(items)
		text := strings.Join(items, ",")
		if keyword != "description" && text != "" && (keyword != "additionalProperties" || text != "{}" && text != "true") {
			parts = append(parts, keyword+"("+text+")")
		}
	}
	slices.Sort(parts)
	return "{" + strings.Join(parts, " ") + "}"
}

func TestAgreesWithOfficialSchemas(t *testing.T) {
	// The only definitions that may differ before Load has corrected them.
	corrected := []string{"ElicitResult", "JSONValue", "NumberSchema", "Tool"}
	for _, rev := range Revisions() {
		t.Run(string(rev), func(t *testing.T) {
			loaded := official(t, rev)
			if loaded.Revision() != rev {
				t.Errorf("taken for %s", loaded.Revision())
			}
			file, err := os.ReadFile(specPath(t, rev, "schema.json"))
			if err != nil {
				t.Fatal(err)
			}
			ours, theirs, raw := definitions(t, For(rev).JSONSchema()), definitions(t, loaded.JSONSchema()), definitions(t, file)
			names := maps.Clone(ours)
			maps.Copy(names, raw)
			for name := range names {
				if ours[name] != theirs[name] || ours[name] != raw[name] && !slices.Contains(corrected, name) {
					t.Errorf("%s:\n got %s\nwant %s", name, ours[name], theirs[name])
				}
			}
			for _, side := range []Side{Client, Server} {
				same := func(a, b *Method) bool {
					return a.Name == b.Name && a.Notification == b.Notification && a.ParamsRequired == b.ParamsRequired
				}
				if !slices.EqualFunc(For(rev).Methods(side), loaded.Methods(side), same) {
					t.Errorf("the %s's methods differ", side)
				}
			}
		})
	}
}

func TestOfficialExamples(t *testing.T) {
	files, _ := filepath.Glob(specPath(t, Rev20260728, "examples/*/*.json"))
	if len(files) < 129 {
		t.Errorf("found %d examples, want at least 129", len(files))
	}
	protocols := []*Protocol{For(Rev20260728), official(t, Rev20260728)}
	for _, file := range files {
		example, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, p := range protocols {
			if def := p.Definition(filepath.Base(filepath.Dir(file))); def == nil {
				t.Errorf("%s: no such definition", file)
			} else if err := def.Validate(example); err != nil {
				t.Errorf("%s: %v", file, err)
			}
		}
	}
}

// Our definitions bypass the library's compiler, so verdicts are compared as well.
func TestSameVerdictsAsOfficialSchemas(t *testing.T) {
	for _, rev := range Revisions() {
		loaded, g := official(t, rev), &Generator{Source: seeded(1)}
		for _, name := range editionOf(rev).names() {
			pair := []*Schema{For(rev).Definition(name), loaded.Definition(name)}
			for i := range 6 {
				from, judge := pair[i%2], pair[1-i%2]
				if value := g.Valid(from); judge.Validate(value) != nil {
					t.Errorf("%s %s: %s: %v", rev, name, value, judge.Validate(value))
				}
				if value, d, ok := g.Defective(from); ok && judge.Validate(value) == nil {
					t.Errorf("%s %s: %s passes despite %v", rev, name, value, d)
				}
			}
		}
	}
}
