package gosource

import (
	"go/ast"
	"go/types"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/tools/go/packages"
)

var entries = []string{"(*" + harness + ".Target).Fuzz", "(" + programHarness + ".Server).Fuzz"}

// A graph says which functions and package variables each one mentions. Nodes
// are names, because a package and its test variant have different objects.
type graph map[string][]string

// anyMethod is the node of an interface call, which may land on any method of that name.
func anyMethod(name string) string { return "(interface)." + name }

func newGraph(pkgs []*packages.Package) graph {
	g := graph{anyMethod("Fuzz"): slices.Clone(entries)}
	for _, p := range pkgs {
		for _, file := range p.Syntax {
			ast.Inspect(file, func(n ast.Node) bool {
				switch n := n.(type) {
				case *ast.FuncDecl:
					from := node(p.TypesInfo.Defs[n.Name])
					g.link(from, n, p.TypesInfo)
					if n.Recv != nil {
						g[anyMethod(n.Name.Name)] = append(g[anyMethod(n.Name.Name)], from)
					}
					return false
				case *ast.ValueSpec:
					for _, id := range n.Names {
						g.link(node(p.TypesInfo.Defs[id]), n, p.TypesInfo)
					}
					return false
				}
				return true
			})
		}
	}
	return g
}

func (g graph) link(from string, decl ast.Node, info *types.Info) {
	for n := range ast.Preorder(decl) {
		if id, ok := n.(*ast.Ident); ok {
			if to := node(info.Uses[id]); to != "" {
				g[from] = append(g[from], to)
			}
		}
	}
}

// node names obj, or returns "" if it has no place in the graph.
func node(obj types.Object) string {
	switch obj := obj.(type) {
	case *types.Func:
		if recv := obj.Signature().Recv(); recv != nil && types.IsInterface(recv.Type()) {
			return anyMethod(obj.Name())
		}
		return obj.Origin().FullName()
	case *types.Var:
		if obj.Kind() == types.PackageVar {
			return obj.Pkg().Path() + "." + obj.Name()
		}
	}
	return ""
}

func (g graph) reaches(from string, seen map[string]bool) bool {
	if seen[from] {
		return false
	}
	seen[from] = true
	return slices.Contains(entries, from) || slices.ContainsFunc(g[from], func(to string) bool { return g.reaches(to, seen) })
}

// fuzzFunctions returns the fuzz functions of test packages that reach the harness.
func (g graph) fuzzFunctions(tests []*packages.Package) []string {
	var names []string
	for _, p := range tests {
		for _, name := range p.Types.Scope().Names() {
			fn, ok := p.Types.Scope().Lookup(name).(*types.Func)
			if ok && isFuzzName(name) && strings.HasSuffix(p.Fset.File(fn.Pos()).Name(), "_test.go") &&
				g.reaches(node(fn), map[string]bool{}) {
				names = append(names, name)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// isFuzzName follows go test, for which Fuzzy is no fuzz function.
func isFuzzName(name string) bool {
	rest, ok := strings.CutPrefix(name, "Fuzz")
	r, _ := utf8.DecodeRuneInString(rest)
	return ok && !unicode.IsLower(r)
}
