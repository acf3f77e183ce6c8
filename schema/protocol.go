package schema

import (
	"encoding/json"
	"slices"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v5"
)

// A Revision is a version of the protocol. Revisions sort by age.
type Revision string

// The published revisions.
const (
	Rev20241105 Revision = "2024-11-05"
	Rev20250326 Revision = "2025-03-26"
	Rev20250618 Revision = "2025-06-18"
	Rev20251125 Revision = "2025-11-25"
	Rev20260728 Revision = "2026-07-28"
)

// Revisions returns the known revisions, oldest first.
func Revisions() []Revision {
	return []Revision{Rev20241105, Rev20250326, Rev20250618, Rev20251125, Rev20260728}
}

// A Side is one end of a session.
type Side uint8

// The two sides.
const (
	Client Side = iota
	Server
)

// String returns "client" or "server".
func (s Side) String() string {
	if s == Client {
		return "client"
	}
	return "server"
}

// Other returns the opposite side.
func (s Side) Other() Side {
	if s == Client {
		return Server
	}
	return Client
}

// A Protocol holds the messages of one revision.
type Protocol struct {
	revision Revision
	doc      *document
	source   func(name string) tree               // a definition as JSON Schema, or nil
	compile  func(name string) *jsonschema.Schema // called with mu held, for names that source knows
	whole    func() tree
	methods  [2]func() []*Method
	// extension says that the requests leave out the _meta that the revision requires of them all.
	extension bool

	mu          sync.Mutex
	definitions map[string]*Schema
}

func newProtocol(rev Revision, doc *document) *Protocol {
	doc.protocol = true
	p := &Protocol{revision: rev, doc: doc, definitions: map[string]*Schema{}}
	p.methods[Client] = sync.OnceValue(func() []*Method { return p.findMethods("Client") })
	p.methods[Server] = sync.OnceValue(func() []*Method { return p.findMethods("Server") })
	return p
}

var builtIn = sync.OnceValue(func() map[Revision]*Protocol {
	all := map[Revision]*Protocol{}
	for _, rev := range Revisions() {
		all[rev] = describe(rev, editionOf(rev))
	}
	return all
})

// For returns the protocol of a revision, or nil if the revision is unknown.
func For(rev Revision) *Protocol { return builtIn()[rev] }

// describe returns a protocol that reads the embedded description as needed.
func describe(rev Revision, e edition) *Protocol {
	p := newProtocol(rev, newDocument())
	p.extension = e.extension != nil
	p.source = func(name string) tree {
		if !e.defines(name) {
			return nil
		}
		return e.parse(name)
	}
	p.compile = func(name string) *jsonschema.Schema {
		return link(e.parse(name), func(name string) *jsonschema.Schema { return p.define(name).compiled })
	}
	p.whole = func() tree {
		defs := tree{}
		for _, name := range e.names() {
			defs[name] = e.parse(name)
		}
		return tree{"$schema": jsonschema.Draft2020.URL(), "$defs": defs}
	}
	return p
}

// Revision returns p's revision; for a loaded file, the known one it is closest to.
func (p *Protocol) Revision() Revision { return p.revision }

// JSONSchema returns all of p's definitions as one JSON Schema document.
func (p *Protocol) JSONSchema() []byte {
	out, err := json.MarshalIndent(p.whole(), "", "  ")
	if err != nil {
		panic(err) // a tree holds only JSON values
	}
	return append(out, '\n')
}

// Methods returns what a side may send: its requests, then its notifications,
// always in the same order.
func (p *Protocol) Methods(from Side) []*Method { return slices.Clone(p.methods[from]()) }

// Method returns the named method, or nil if that side has none such.
func (p *Protocol) Method(from Side, name string) *Method {
	for _, m := range p.methods[from]() {
		if m.Name == name {
			return m
		}
	}
	return nil
}

// Definition returns the type with the given official name, or nil if p lacks it.
func (p *Protocol) Definition(name string) *Schema {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.definitions[name] == nil && p.source(name) == nil {
		return nil
	}
	return p.define(name)
}

func (p *Protocol) define(name string) *Schema {
	s := p.definitions[name]
	if s == nil {
		s = p.doc.schema(p.compile(name))
		p.narrow(name, s.compiled)
		p.definitions[name] = s
	}
	return s
}

// narrow steers the generator where the specification's prose asks for more
// than its schema does. Validation is left alone.
func (p *Protocol) narrow(name string, s *jsonschema.Schema) {
	pin := func(member, value string) {
		to := blank()
		to.Constant = []any{value}
		p.doc.narrow(s.Properties[member], to)
	}
	suggest := func(member string, examples ...any) {
		to := blank()
		to.Types, to.Examples = []string{"string"}, examples
		p.doc.narrow(s.Properties[member], to)
	}
	versions := []any{string(p.revision)}
	for _, rev := range Revisions() {
		versions = append(versions, string(rev))
	}
	suggest("protocolVersion", versions...)
	suggest("io.modelcontextprotocol/protocolVersion", versions...)
	if kind := s.Properties["resultType"]; kind != nil && len(kind.Constant) == 0 {
		pin("resultType", resultComplete)
	}
	switch name {
	case "InitializeRequest":
		if params := s.Properties["params"]; params != nil {
			p.narrow("InitializeRequestParams", params) // unnamed in older revisions
		}
	case "InputRequiredResult":
		pin("resultType", resultInputRequired)
	case "Root":
		pin("uri", "file://root.invalid")
	case "Tool":
		// A boolean schema for an argument is tolerated, but is not ours to send.
		for _, member := range []string{"inputSchema", "outputSchema"} {
			if in := s.Properties[member]; in != nil && in.Properties["properties"] != nil {
				each, _ := in.Properties["properties"].AdditionalProperties.(*jsonschema.Schema)
				to := blank()
				to.Types = []string{"object"}
				p.doc.narrow(each, to)
			}
		}
	}
}
