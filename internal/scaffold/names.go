package scaffold

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"
)

// names hands out the identifiers of a test file, so that none collides with
// the user's. A package often has its own "server" or "client".
type names struct {
	host    *types.Package
	taken   map[string]bool
	locals  map[string]bool
	imports map[string]string // import paths by name
}

func newNames(host *packages.Package) *names {
	n := &names{host.Types, map[string]bool{}, map[string]bool{"ctx": true, "err": true}, map[string]string{}}
	for _, name := range slices.Concat(host.Types.Scope().Names(), types.Universe.Names(), testDeclarations(host)) {
		n.taken[name] = true
	}
	return n
}

// testDeclarations returns the package-level names of the tests in host's folder.
func testDeclarations(host *packages.Package) []string {
	var declared []string
	entries, _ := os.ReadDir(host.Dir)
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), "_test.go") {
			continue
		}
		// A test that does not parse is for the compiler to report.
		file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(host.Dir, entry.Name()), nil, parser.SkipObjectResolution)
		if err != nil {
			continue
		}
		ast.Inspect(file, func(n ast.Node) bool {
			switch n := n.(type) {
			case *ast.FuncDecl:
				declared = append(declared, n.Name.Name)
			case *ast.TypeSpec:
				declared = append(declared, n.Name.Name)
			case *ast.ValueSpec:
				for _, id := range n.Names {
					declared = append(declared, id.Name)
				}
			default:
				return true
			}
			return false
		})
	}
	return declared
}

func (n *names) free(want string) string {
	name := want
	for i := 2; n.taken[name] || n.locals[name] || token.IsKeyword(name); i++ {
		name = fmt.Sprint(want, i)
	}
	return name
}

// global returns a name for a declaration or an import.
func (n *names) global(want string) string {
	name := n.free(want)
	n.taken[name] = true
	return name
}

// local returns a name for a variable of the builder.
func (n *names) local(want string) string {
	name := n.free(want)
	n.locals[name] = true
	return name
}

// use imports a package whose name is the end of its path, and returns its name in the file.
func (n *names) use(importPath string) string { return n.useAs(importPath, path.Base(importPath)) }

func (n *names) useAs(importPath, want string) string {
	for _, name := range slices.Sorted(maps.Keys(n.imports)) {
		if n.imports[name] == importPath && name != "." {
			return name
		}
	}
	name := n.global(want)
	n.imports[name] = importPath
	return name
}

// adopt repeats an import of the user's, for an expression that is repeated.
func (n *names) adopt(name, importPath string) {
	n.imports[name], n.taken[name] = importPath, true
}

func (n *names) qualifier(pkg *types.Package) string {
	if pkg == n.host {
		return ""
	}
	return n.useAs(pkg.Path(), pkg.Name())
}

// importBlock lists the standard library first. Formatting sorts each group.
func (n *names) importBlock() string {
	var std, other string
	for name, importPath := range n.imports {
		line := fmt.Sprintf("%q\n", importPath)
		if name != path.Base(importPath) {
			line = name + " " + line
		}
		if first, _, _ := strings.Cut(importPath, "/"); strings.Contains(first, ".") || strings.HasPrefix(n.host.Path()+"/", first+"/") {
			other += line
		} else {
			std += line
		}
	}
	return "import (\n" + std + "\n" + other + ")\n"
}
