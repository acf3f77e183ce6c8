package schema

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"net/url"
	"os"
	"slices"
	"strconv"

	"github.com/santhosh-tekuri/jsonschema/v5"
)

// Load reads an official or draft schema.json, and corrects the places where
// those files are known to reject legal messages.
func Load(path string) (*Protocol, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	p, err := load(data)
	if err != nil {
		return nil, fmt.Errorf("%s:%d: %w", path, lineOf(data, err), err)
	}
	return p, nil
}

func load(data []byte) (*Protocol, error) {
	root, err := decodeSchema(data)
	if err != nil {
		return nil, err
	}
	top, _ := root.(tree)
	section := "$defs"
	if top[section] == nil {
		section = "definitions"
	}
	defs := child(top, section)
	correct(defs)

	doc, compiler, err := open(root)
	if err != nil {
		return nil, err
	}
	names := slices.Sorted(maps.Keys(defs))
	compiled := map[string]*jsonschema.Schema{}
	for _, name := range names {
		if compiled[name], err = compileAt(compiler, "/"+section+"/"+url.PathEscape(name)); err != nil {
			return nil, err
		}
	}
	if err := checkChains(slices.Collect(maps.Values(compiled))...); err != nil {
		return nil, err
	}

	p := newProtocol(closest(defs), doc)
	p.source = func(name string) tree { return child(defs, name) }
	p.compile = func(name string) *jsonschema.Schema { return compiled[name] }
	p.whole = func() tree { return top }
	for _, name := range names {
		p.define(name)
	}
	if len(p.Methods(Client)) == 0 {
		return nil, errors.New("not an MCP schema: no methods under ClientRequest")
	}
	return p, nil
}

// correct undoes what the official files lost when they were generated from TypeScript.
func correct(defs tree) {
	allowFractions(child(defs, "ElicitResult", "properties", "content", "additionalProperties"))
	for _, member := range []string{"minimum", "maximum", "default"} {
		allowFractions(child(defs, "NumberSchema", "properties", member))
	}
	if defs["JSONValue"] != nil {
		defs["JSONValue"] = tree{}
	}
	for _, member := range []string{"inputSchema", "outputSchema"} {
		each := child(defs, "Tool", "properties", member, "properties", "properties", "additionalProperties")
		if each["type"] == "object" {
			each["type"] = []any{"object", "boolean"}
		}
	}
}

func allowFractions(t tree) {
	if t["type"] == "integer" {
		t["type"] = "number"
	}
	types, _ := t["type"].([]any)
	if i := slices.Index(types, "integer"); i >= 0 && !slices.Contains(types, "number") {
		types[i] = "number"
	}
	branches, _ := t["anyOf"].([]any)
	for _, branch := range branches {
		branch, _ := branch.(tree)
		allowFractions(branch)
	}
}

// closest returns the revision whose definitions differ least by name.
func closest(defs tree) Revision {
	best, least := Revision(""), math.MaxInt
	for _, rev := range Revisions() {
		distance := len(defs)
		for _, name := range editionOf(rev).names() {
			if defs[name] != nil {
				distance--
			} else {
				distance++
			}
		}
		if distance <= least {
			best, least = rev, distance
		}
	}
	return best
}

// lineOf returns the line of data that err is about, or 1 if it is about the whole.
func lineOf(data []byte, err error) int {
	offset := 0
	var bad *schemaError
	switch {
	case !errors.As(err, &bad):
	case bad.ref != "":
		offset = max(0, bytes.Index(data, []byte(bad.ref+`"`)))
	case bad.at != nil:
		offset = offsetOf(data, bad.at)
	default:
		offset = bad.offset
	}
	return 1 + bytes.Count(data[:offset], []byte("\n"))
}

// offsetOf returns the position in data that is as far along path as it leads.
func offsetOf(data []byte, path []string) int {
	dec := json.NewDecoder(bytes.NewReader(data))
	for _, step := range path {
		opening, _ := dec.Token()
		for i := 0; dec.More(); i++ {
			var key json.Token = strconv.Itoa(i)
			if opening == json.Delim('{') {
				key, _ = dec.Token()
			}
			if key == step || dec.Decode(new(json.RawMessage)) != nil {
				break
			}
		}
	}
	return int(dec.InputOffset())
}
