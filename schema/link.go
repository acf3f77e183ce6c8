package schema

import (
	"encoding/json"
	"math/big"
	"path"

	"github.com/santhosh-tekuri/jsonschema/v5"
)

// blank returns a compiled schema that accepts anything.
func blank() *jsonschema.Schema {
	return &jsonschema.Schema{
		MinProperties: -1, MaxProperties: -1,
		MinItems: -1, MaxItems: -1,
		MinContains: 1, MaxContains: -1,
		MinLength: -1, MaxLength: -1,
	}
}

// link compiles a schema that came from the notation, whose definitions are
// not recursive. The library's compiler would first check it against the
// meta-schema, which costs each new process tens of milliseconds.
func link(t tree, definition func(name string) *jsonschema.Schema) *jsonschema.Schema {
	if ref, ok := t["$ref"].(string); ok {
		return definition(path.Base(ref))
	}
	one := func(v any) *jsonschema.Schema { return link(v.(tree), definition) }
	s := blank()
	for keyword, v := range t {
		switch keyword {
		case "type":
			s.Types = stringList(v)
		case "const":
			s.Constant = []any{v}
		case "enum":
			s.Enum = v.([]any)
		case "format":
			s.Format = v.(string)
		case "minimum":
			s.Minimum, _ = new(big.Rat).SetString(string(v.(json.Number)))
		case "maximum":
			s.Maximum, _ = new(big.Rat).SetString(string(v.(json.Number)))
		case "maxItems":
			n, _ := v.(json.Number).Int64()
			s.MaxItems = int(n)
		case "items":
			s.Items2020 = one(v)
		case "required":
			s.Required = stringList(v)
		case "additionalProperties":
			s.AdditionalProperties = one(v)
		case "properties":
			s.Properties = map[string]*jsonschema.Schema{}
			for name, member := range v.(tree) {
				s.Properties[name] = one(member)
			}
		case "anyOf":
			for _, branch := range v.([]any) {
				s.AnyOf = append(s.AnyOf, one(branch))
			}
		case "allOf":
			for _, part := range v.([]any) {
				s.AllOf = append(s.AllOf, one(part))
			}
		default:
			panic("schema: protocol.txt: unknown keyword " + keyword)
		}
	}
	return s
}

// stringList returns the strings in v, which is one or a list.
func stringList(v any) []string {
	if s, ok := v.(string); ok {
		return []string{s}
	}
	var all []string
	list, _ := v.([]any)
	for _, item := range list {
		if s, ok := item.(string); ok {
			all = append(all, s)
		}
	}
	return all
}
