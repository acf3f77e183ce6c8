package scaffold

import (
	"cmp"
	"context"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"
)

// A project is the user's module, type-checked, without its tests.
type project struct {
	fset *token.FileSet
	pkgs []*packages.Package
	info *types.Info // of all packages
	// decls holds the functions, methods and package variables.
	decls map[types.Object]ast.Node
	// funcs is in source order, which keeps the choice among equals stable.
	funcs []*types.Func
	// broken holds the packages that do not compile, which are not in pkgs.
	broken []*packages.Package
	// apart is the package of the test, if that is to be in a separate module.
	apart *packages.Package
}

// hostFor returns the package in which a test of from goes.
func (p *project) hostFor(from *packages.Package) *packages.Package { return cmp.Or(p.apart, from) }

// canName reports whether a file of host may name obj.
func (p *project) canName(host *packages.Package, obj types.Object) bool {
	if obj.Pkg() == nil || obj.Pkg() == host.Types {
		return true
	}
	// Fields and methods have no scope, and need no import.
	return obj.Exported() && (obj.Parent() == nil || p.canImport(host, obj.Pkg()))
}

func load(ctx context.Context, root string) (*project, error) {
	p := &project{
		fset:  token.NewFileSet(),
		decls: map[types.Object]ast.Node{},
		info: &types.Info{
			Defs:  map[*ast.Ident]types.Object{},
			Uses:  map[*ast.Ident]types.Object{},
			Types: map[ast.Expr]types.TypeAndValue{},
		},
	}
	pkgs, err := packages.Load(&packages.Config{
		Context: ctx, Dir: root, Fset: p.fset,
		Mode: packages.NeedName | packages.NeedFiles | packages.NeedImports |
			packages.NeedSyntax | packages.NeedTypes | packages.NeedTypesInfo,
	}, "./...")
	if err != nil {
		return nil, fmt.Errorf("loading the packages of %s: %w", root, err)
	}
	slices.SortFunc(pkgs, func(a, b *packages.Package) int { return strings.Compare(a.PkgPath, b.PkgPath) })
	for _, pkg := range pkgs {
		if pkg.IllTyped || len(pkg.Errors) > 0 {
			p.broken = append(p.broken, pkg)
		} else {
			p.add(pkg)
		}
	}
	return p, nil
}

func (p *project) add(pkg *packages.Package) {
	p.pkgs = append(p.pkgs, pkg)
	maps.Copy(p.info.Defs, pkg.TypesInfo.Defs)
	maps.Copy(p.info.Uses, pkg.TypesInfo.Uses)
	maps.Copy(p.info.Types, pkg.TypesInfo.Types)
	for _, file := range pkg.Syntax {
		ast.Inspect(file, func(n ast.Node) bool {
			switch n := n.(type) {
			case *ast.FuncDecl:
				if fn, ok := p.info.Defs[n.Name].(*types.Func); ok && n.Body != nil {
					p.decls[fn] = n
					p.funcs = append(p.funcs, fn)
				}
				return false
			case *ast.ValueSpec:
				for _, id := range n.Names {
					if v, ok := p.info.Defs[id].(*types.Var); ok {
						p.decls[v] = n
					}
				}
				return false
			}
			return true
		})
	}
}

// own returns the user's package for pkg, or nil if it is a dependency.
func (p *project) own(pkg *types.Package) *packages.Package {
	if i := slices.IndexFunc(p.pkgs, func(q *packages.Package) bool { return q.Types == pkg }); i >= 0 {
		return p.pkgs[i]
	}
	return nil
}

// canImport reports whether a file of host may import pkg.
func (p *project) canImport(host *packages.Package, pkg *types.Package) bool {
	if i := strings.LastIndex("/"+pkg.Path()+"/", "/internal/"); i >= 0 && (i == 0 || !strings.HasPrefix(host.PkgPath+"/", pkg.Path()[:i])) {
		return false
	}
	if own := p.own(pkg); own != nil {
		for dep := range packages.Postorder([]*packages.Package{own}) {
			if dep == host {
				return false
			}
		}
	}
	return pkg.Name() != "main"
}

func (p *project) where(pos token.Pos) string {
	at := p.fset.Position(pos)
	return fmt.Sprintf("%s:%d", filepath.Base(at.Filename), at.Line)
}

// nothingFound explains why no package in or below dir has a recipe.
func (p *project) nothingFound(dir string) error {
	for _, pkg := range p.broken {
		if len(pkg.Errors) > 0 {
			return fmt.Errorf("%s does not compile:\n%s", pkg.PkgPath, strings.TrimSpace(pkg.Errors[0].Msg))
		}
	}
	for _, k := range kits {
		for _, pkg := range p.pkgs {
			if within(dir, pkg.Dir) && pkg.Imports[k.pkg] != nil {
				reach := "a test can use"
				if p.apart != nil {
					reach = "a test in another module can use. Without --separate the test can also call what is not exported"
				}
				return fmt.Errorf("%s uses %s, but nothing in %s builds a server or client that %s.\n\n%s", pkg.PkgPath, k.sdk, dir, reach, k.advice())
			}
		}
	}
	return noSDKError{fmt.Errorf(`no package in %s uses %s or %s.

For a server on another SDK, write this in a _test.go file, with %s/fuzz imported:

	func FuzzServer(f *testing.F) {
		fuzz.StdioServer(func(ctx context.Context, in io.ReadCloser, out io.WriteCloser) error {
			return serve(ctx, in, out) // your server: it reads in and writes out
		}).Fuzz(f)
	}

Or fuzz the built program, which needs no code: mcpfuzz run -- ./server`, dir, goSDK, mcpGo, harnessModule)}
}

// A noSDKError leaves open that the server is in another language.
type noSDKError struct{ error }

func within(dir, path string) bool {
	rel, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(rel)
}
