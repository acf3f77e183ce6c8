package scaffold

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/packages"
)

// A recipe is the body of a test's function that builds the subject. The
// function has ctx in scope, and returns the subject and an error. A recipe
// of the kind launched has no body: its test runs the program.
type recipe struct {
	*project
	kit *kit
	// from is the package that has the subject, and host the one that has the test.
	from, host *packages.Package
	kind       kind
	origin     string
	names      *names

	lines  []string
	result string
	// err names the error variable of the calls that we write.
	err string
	// shared is set when every call gives the same subject.
	shared bool
	// tempDir is the variable for a temporary folder, once lines declare it.
	tempDir string
	// gaps names the values that could not be supplied; notes, the rest worth knowing.
	gaps, notes []string

	have  map[string]string // expressions in scope, by typeKey
	roots []ast.Node        // the user's code that lines run
	sites map[token.Pos]bool
}

// A kind is a way to come by the subject. Among equals the first is preferred,
// since it follows the user's later edits best.
type kind int

const (
	called kind = iota
	variable
	launched
	assembled
)

// transportParam names the builder's extra parameter for a subject that is tied to its transport.
const transportParam = "fuzzTransport"

func (p *project) newRecipe(k *kit, from *packages.Package, kind kind, origin string) *recipe {
	host := p.hostFor(from)
	r := &recipe{project: p, kit: k, from: from, host: host, kind: kind, origin: origin, names: newNames(host), err: "err"}
	r.have = map[string]string{"context.Context": "ctx"}
	if k.transport != "" {
		r.have[k.transport] = transportParam
	}
	return r
}

// recipes returns those of the packages in and below dir, best first.
func (p *project) recipes(dir string) []*recipe {
	var all []*recipe
	for _, k := range kits {
		for _, from := range p.pkgs {
			if !within(dir, from.Dir) {
				continue
			}
			if host := p.hostFor(from); host == from || p.canImport(host, from.Types) {
				all = slices.Concat(all, p.constructors(k, from), p.variables(k, from), p.assembly(k, from))
			}
			all = slices.Concat(all, p.programs(k, from), p.newClients(k, from))
		}
	}
	for _, r := range all {
		r.sites = p.reach(r.kit, r.roots...).sites
	}
	slices.SortStableFunc(all, func(a, b *recipe) int {
		return cmp.Or(cmp.Compare(a.tier(), b.tier()), cmp.Compare(len(b.sites), len(a.sites)),
			cmp.Compare(len(a.gaps), len(b.gaps)), cmp.Compare(a.kind, b.kind), cmp.Compare(len(a.lines), len(b.lines)))
	})
	return all
}

// tier puts a server that the user wired before one that we assemble, which may
// hold handlers that they never ship, and that before one with nothing on it.
func (r *recipe) tier() int {
	switch {
	case r.kit.side == "client":
		return 3
	case len(r.sites) == 0:
		return 2
	case r.kind == assembled:
		return 1
	}
	return 0
}

// includes reports whether r reaches all the handlers of other.
func (r *recipe) includes(other *recipe) bool {
	for site := range other.sites {
		if !r.sites[site] {
			return false
		}
	}
	return true
}

func (r *recipe) printf(format string, args ...any) {
	r.lines = append(r.lines, fmt.Sprintf(format, args...))
}

// visible reports whether the test may name obj.
func (r *recipe) visible(obj types.Object) bool { return r.canName(r.host, obj) }

// qualified spells a package-level name.
func (r *recipe) qualified(obj types.Object) string {
	if obj.Pkg() == r.host.Types {
		return obj.Name()
	}
	return r.names.qualifier(obj.Pkg()) + "." + obj.Name()
}

func (r *recipe) spell(t types.Type) string { return types.TypeString(t, r.names.qualifier) }

// holder returns the selectors that lead from a value of type t to the subject:
// none for the subject itself, or a field or accessor of a wrapper.
func (p *project) holder(k *kit, host *packages.Package, t types.Type, depth int) (path string, ok bool) {
	if k.isSubject(t) {
		return "", true
	}
	name := typeName(t)
	if name == nil || p.own(name.Pkg()) == nil || depth == 0 {
		return "", false
	}
	visible := func(obj types.Object) bool { return obj.Exported() || obj.Pkg() == host.Types }
	if s, ok := deref(t).Underlying().(*types.Struct); ok {
		for field := range s.Fields() {
			if path, ok := p.holder(k, host, field.Type(), depth-1); ok && visible(field) {
				return "." + field.Name() + path, true
			}
		}
	}
	if !types.IsInterface(t) {
		t = types.NewPointer(deref(t))
	}
	for method := range types.NewMethodSet(t).Methods() {
		sig := method.Type().(*types.Signature)
		if visible(method.Obj()) && sig.Params().Len() == 0 && sig.Results().Len() == 1 && k.isSubject(sig.Results().At(0).Type()) {
			return "." + method.Obj().Name() + "()", true
		}
	}
	return "", false
}

// wrapperDepth allows for an application that holds a service that holds the server.
const wrapperDepth = 2
