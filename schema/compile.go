package schema

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v5"
)

// Limits on a schema, since the library takes quadratic time or worse in each.
const (
	maxSchemaBytes = 1 << 20
	maxSubschemas  = 5000
	maxChain       = 64 // schemas that lead to one another without entering the value
)

// base is the address that the library knows a document by.
const base = "https://schema.invalid/"

// Compile compiles a JSON Schema from an untrusted source, such as a tool's.
// Without a known $schema it is read as the newest draft in which it is legal.
// A reference to another document is an error, and is never followed.
func Compile(doc []byte) (*Schema, error) {
	root, err := decodeSchema(doc)
	if err != nil {
		return nil, err
	}
	d, compiler, err := open(root)
	if err != nil {
		return nil, err
	}
	compiled, err := compileAt(compiler, "")
	if err != nil {
		return nil, err
	}
	if err := checkChains(compiled); err != nil {
		return nil, err
	}
	return d.schema(compiled), nil
}

// A schemaError is a fault in a schema, placed by at most one of its other fields.
type schemaError struct {
	cause  string
	offset int
	at     []string
	ref    string
}

// ErrMalformed matches the error of [Compile] for a document that is not a JSON Schema in any draft.
// It does not match the error for a schema that is too large or refers to another document.
var ErrMalformed = errors.New("not a valid JSON Schema")

func (e *schemaError) Is(target error) bool {
	return target == ErrMalformed && (e.at != nil || strings.HasPrefix(e.ref, "#/"))
}

func (e *schemaError) Error() string {
	if len(e.at) == 0 {
		return e.cause
	}
	return clip(strings.Join(e.at, ".")) + ": " + e.cause
}

func decodeSchema(data []byte) (any, error) {
	if len(data) > maxSchemaBytes {
		return nil, fmt.Errorf("schema is longer than %d bytes", maxSchemaBytes)
	}
	var d decoder
	root, err := d.document(data)
	if err != nil {
		return nil, &schemaError{cause: err.Error(), offset: d.errorAt}
	}
	if d.pruned {
		return nil, fmt.Errorf("schema is nested more than %d deep", maxDepth)
	}
	return root, nil
}

// open makes root fit for the library, and returns a compiler that has accepted it.
func open(root any) (*document, *jsonschema.Compiler, error) {
	var t tamer
	t.schema(root)
	if t.count > maxSubschemas {
		return nil, nil, fmt.Errorf("schema has more than %d parts", maxSubschemas)
	}
	text, err := json.Marshal(root)
	if err != nil {
		return nil, nil, err
	}
	doc := newDocument()
	doc.meter, doc.loosened = new(meter), t.loosened

	var first error
	for _, draft := range []*jsonschema.Draft{jsonschema.Draft2020, jsonschema.Draft7, jsonschema.Draft4} {
		c := jsonschema.NewCompiler()
		c.Draft, c.ExtractAnnotations = draft, true
		c.LoadURL = func(url string) (io.ReadCloser, error) {
			ref := strings.TrimPrefix(url, base)
			return nil, &schemaError{cause: "reference to another document: " + clip(ref), ref: ref}
		}
		for name := range jsonschema.Formats {
			c.Formats[name] = func(any) bool { return true }
		}
		c.RegisterExtension("meter", nil, doc.meter)
		if err := c.AddResource(base, bytes.NewReader(text)); err != nil {
			return nil, nil, err
		}
		_, err := compileAt(c, "")
		if err == nil {
			return doc, c, nil
		}
		if first == nil {
			first = err
		}
		if bad := (*schemaError)(nil); !errors.As(err, &bad) || bad.at == nil {
			break // only a complaint of the meta-schema depends on the draft
		}
	}
	return nil, nil, first
}

func compileAt(c *jsonschema.Compiler, pointer string) (s *jsonschema.Schema, err error) {
	defer func() {
		// The library asserts types in places that the meta-schema has not checked.
		if r := recover(); r != nil {
			s, err = nil, fmt.Errorf("malformed schema: %v", r)
		}
	}()
	s, err = c.Compile(base + "#" + pointer)
	var (
		refused *schemaError
		invalid *jsonschema.ValidationError
	)
	switch {
	case err == nil:
		return s, nil
	case errors.As(err, &refused):
		return nil, refused
	case errors.As(err, &invalid):
		f := slices.MinFunc(explainer{}.faults(invalid), compareFaults)
		return nil, &schemaError{cause: f.reason, at: append([]string{}, f.path()...)}
	}
	cause := strings.TrimPrefix(errors.Unwrap(err).Error(), "jsonschema: ")
	cause = strings.ReplaceAll(cause, base, "")
	if ref, ok := strings.CutSuffix(cause, " not found"); ok {
		return nil, &schemaError{cause: clip(cause), ref: ref}
	}
	return nil, errors.New(clip(cause))
}

// A tamer removes from a schema what the library would refuse, misread or assert.
type tamer struct {
	count    int
	loosened bool // a pattern was dropped
}

var knownDraft = regexp.MustCompile(`^https?://json-schema\.org/(draft-0[467]|draft/2019-09|draft/2020-12)/schema#?$`)

func (t *tamer) schema(v any) {
	switch v := v.(type) {
	case bool:
		t.count++
	case []any:
		for _, item := range v {
			t.schema(item)
		}
	case tree:
		t.count++
		t.keywords(v)
		for keyword, value := range v {
			switch keyword {
			case "const", "enum", "default", "examples":
			case "properties", "patternProperties", "$defs", "definitions", "dependentSchemas", "dependencies":
				for _, sub := range child(v, keyword) {
					t.schema(sub)
				}
			default:
				t.schema(value) // a reference may lead under any keyword
			}
		}
	}
}

func (t *tamer) keywords(s tree) {
	if draft, ok := s["$schema"].(string); ok && !knownDraft.MatchString(draft) {
		delete(s, "$schema")
	}
	if s["contentEncoding"] == "base64" && s["format"] == nil {
		s["format"] = "byte"
	}
	delete(s, "contentEncoding")
	delete(s, "contentMediaType")
	for _, keyword := range []string{
		"minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties", "minContains", "maxContains",
	} {
		if n, ok := s[keyword].(json.Number); ok {
			if f, _ := n.Float64(); f > math.MaxInt32 {
				s[keyword] = json.Number(strconv.Itoa(math.MaxInt32))
			}
		}
	}
	if pattern, ok := s["pattern"].(string); ok {
		if s["pattern"], ok = goPattern(pattern); !ok {
			delete(s, "pattern")
			t.loosened = true
		}
	}
	patterns := child(s, "patternProperties")
	for _, pattern := range slices.Sorted(maps.Keys(patterns)) {
		sub := patterns[pattern]
		delete(patterns, pattern)
		if pattern, ok := goPattern(pattern); ok {
			patterns[pattern] = sub
			continue
		}
		// Any member might be one that the pattern matches.
		delete(s, "additionalProperties")
		delete(s, "unevaluatedProperties")
		t.loosened = true
	}
}

// checkChains refuses schemas that apply themselves, or too many others in a
// row, to one value.
func checkChains(roots ...*jsonschema.Schema) error {
	lengths := map[*jsonschema.Schema]int{}
	var length func(s *jsonschema.Schema) int
	length = func(s *jsonschema.Schema) int {
		n, ok := lengths[s]
		if ok || s == nil {
			return n
		}
		lengths[s] = maxChain // what a loop comes back to
		for _, next := range sameValue(s) {
			n = max(n, length(next))
		}
		lengths[s] = n + 1
		roots = append(roots, innerValues(s)...)
		return n + 1
	}
	for i := 0; i < len(roots); i++ {
		if length(roots[i]) > maxChain {
			return fmt.Errorf("references loop, or chain more than %d deep", maxChain)
		}
	}
	return nil
}

// sameValue lists the schemas, some nil, that s applies to the value it is given.
func sameValue(s *jsonschema.Schema) []*jsonschema.Schema {
	all := []*jsonschema.Schema{s.Ref, s.RecursiveRef, s.DynamicRef, s.Not, s.If, s.Then, s.Else}
	all = slices.Concat(all, s.AllOf, s.AnyOf, s.OneOf)
	for _, dependency := range s.Dependencies {
		all = append(all, subschema(dependency))
	}
	return slices.AppendSeq(all, maps.Values(s.DependentSchemas))
}

// innerValues lists the schemas, some nil, that s applies to members and items.
func innerValues(s *jsonschema.Schema) []*jsonschema.Schema {
	prefix, rest := itemSchemas(s)
	all := []*jsonschema.Schema{
		rest, s.Contains, s.UnevaluatedItems, subschema(s.AdditionalProperties), s.PropertyNames, s.UnevaluatedProperties,
	}
	all = slices.AppendSeq(append(all, prefix...), maps.Values(s.Properties))
	return slices.AppendSeq(all, maps.Values(s.PatternProperties))
}

// nothing is the schema false.
var nothing = &jsonschema.Schema{Always: new(bool)}

// subschema reads a field that the library fills with a schema, a boolean or something else.
func subschema(v any) *jsonschema.Schema {
	if v == false {
		return nothing
	}
	s, _ := v.(*jsonschema.Schema)
	return s
}

// itemSchemas returns the schemas of the first items and of the rest, in any draft.
func itemSchemas(s *jsonschema.Schema) (prefix []*jsonschema.Schema, rest *jsonschema.Schema) {
	switch items := s.Items.(type) {
	case *jsonschema.Schema:
		return nil, items
	case []*jsonschema.Schema:
		return items, subschema(s.AdditionalItems)
	}
	return s.PrefixItems, s.Items2020
}
