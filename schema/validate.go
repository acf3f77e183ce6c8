package schema

import (
	"errors"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v5"
)

// A Schema is a compiled JSON Schema.
type Schema struct {
	doc      *document
	compiled *jsonschema.Schema
	root     slot
}

// A document is what the schemas of one file or revision share.
type document struct {
	protocol bool   // it describes MCP, not a tool
	loosened bool   // a pattern was dropped, so a schema may match more than it should
	meter    *meter // nil for our own definitions

	mu       sync.Mutex
	shapes   map[string]*shape
	ids      map[*jsonschema.Schema]int
	sizes    map[sizeKey]int
	narrowed map[*jsonschema.Schema]*jsonschema.Schema
	effort   int // spent on building shapes
}

func newDocument() *document {
	return &document{
		shapes:   map[string]*shape{},
		ids:      map[*jsonschema.Schema]int{},
		sizes:    map[sizeKey]int{},
		narrowed: map[*jsonschema.Schema]*jsonschema.Schema{},
	}
}

func (d *document) schema(compiled *jsonschema.Schema) *Schema {
	return &Schema{doc: d, compiled: compiled, root: slot{parts: []*jsonschema.Schema{compiled}}}
}

// Validate checks that value is JSON that s allows, and that no object in it
// has two members of one name. The error, if any, is an [*Invalid].
func (s *Schema) Validate(value []byte) error {
	var d decoder
	v, err := d.document(value)
	if err != nil || d.tooLarge {
		return err
	}
	return s.check(v)
}

func (s *Schema) check(v any) error {
	failure, _ := s.doc.run(s.compiled, v)
	if failure == nil {
		return nil
	}
	return explainer{loosened: s.doc.loosened}.explain(failure, v)
}

// run returns the library's objection to v, if it reaches one, and the work that took.
func (d *document) run(s *jsonschema.Schema, v any) (failure *jsonschema.ValidationError, work int) {
	if m := d.meter; m != nil {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.calls, m.work, m.limit = 0, 0, baseWork+workPerValue*countValues(v)
		defer func() {
			work = m.work
			if r := recover(); r != nil && r != errTooCostly {
				panic(r)
			}
		}()
	}
	errors.As(s.Validate(v), &failure)
	return failure, 0
}

// The work that one validation may take, in subschemas applied.
const (
	baseWork     = 10000
	workPerValue = 50
)

var errTooCostly = errors.New("validation takes too long")

// A meter stops a validation that takes exponential time. The library has no
// limit of its own, but calls an extension for every subschema that it applies.
type meter struct {
	mu                 sync.Mutex
	calls, work, limit int
}

func (m *meter) Compile(jsonschema.CompilerContext, map[string]any) (jsonschema.ExtSchema, error) {
	return m, nil
}

func (m *meter) Validate(ctx jsonschema.ValidationContext, _ any) error {
	m.calls++
	m.work++
	if m.calls%16 == 0 {
		// Each error costs the library the square of its depth in the schema.
		depth := len(ctx.Error("", "").KeywordLocation) / 64
		m.work += depth * depth
	}
	if m.work > m.limit {
		panic(errTooCostly)
	}
	return nil
}

func countValues(v any) int {
	n := 1
	switch v := v.(type) {
	case []any:
		for _, item := range v {
			n += countValues(item)
		}
	case tree:
		for _, member := range v {
			n += countValues(member)
		}
	}
	return n
}
