package scaffold

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/packages"
	"golang.org/x/tools/go/types/typeutil"
)

// A start is a place in a function where the subject comes into being.
type start struct {
	// stmts are those that run with it: of its block, and of the blocks around.
	stmts []ast.Stmt
	// at indexes the statement that makes the subject, or is -1 for a package variable.
	at int
	// expr, followed by path, is the subject. v is the variable that expr is or
	// selects from, or nil when expr is a call whose result is used in passing.
	expr ast.Expr
	path string
	v    *types.Var
}

// copies returns a recipe for each function of host that builds the subject
// among other work, as main does. The recipe repeats the building statements.
// A function that one of the constructors calls whole is left out.
func (p *project) copies(k *kit, host *packages.Package, constructors []*recipe) []*recipe {
	var recipes []*recipe
	add := func(name string, s start) {
		r := p.newRecipe(k, host, copied, "statements copied from "+name)
		if r.copy(s) {
			recipes = append(recipes, r)
		}
	}
	for _, file := range host.Syntax {
		for _, decl := range file.Decls {
			if slices.ContainsFunc(constructors, func(r *recipe) bool { return r.roots[0] == decl }) {
				continue
			}
			name := p.where(decl.Pos())
			if fn, ok := decl.(*ast.FuncDecl); ok {
				name = fmt.Sprintf("%s (%s)", fn.Name.Name, name)
			}
			for _, s := range p.starts(k, host, decl) {
				add(name, s)
			}
		}
	}
	if main, ok := p.decls[host.Types.Scope().Lookup("main")].(*ast.FuncDecl); ok && k != mcpGoClient {
		for _, v := range p.globals(k, host) {
			path, _ := p.holder(k, host, v.Type(), wrapperDepth)
			add(fmt.Sprintf("main (%s)", p.where(main.Pos())), start{stmts: splitGroups(main.Body.List), at: -1, path: path, v: v})
		}
	}
	return recipes
}

func (p *project) starts(k *kit, host *packages.Package, decl ast.Decl) []start {
	var starts []start
	ast.PreorderStack(decl, nil, func(n ast.Node, stack []ast.Node) bool {
		s, ok := p.startAt(k, host, n)
		if !ok {
			return true
		}
		s.stmts = splitGroups(flatten(append(slices.Clone(stack), n)))
		if s.at = holding(s.stmts, n.Pos()); s.at >= 0 {
			starts = append(starts, s)
		}
		return false
	})
	return starts
}

func (p *project) startAt(k *kit, host *packages.Package, n ast.Node) (start, bool) {
	var lhs, rhs []ast.Expr
	switch n := n.(type) {
	case *ast.AssignStmt:
		lhs, rhs = n.Lhs, n.Rhs
	case *ast.ValueSpec:
		for _, id := range n.Names {
			lhs = append(lhs, id)
		}
		rhs = n.Values
	case *ast.CallExpr:
		path, ok := p.builds(k, host, p.info.TypeOf(n), n)
		return start{expr: n, path: path}, ok || p.effectOf(k, n)&creates != 0
	}
	for _, expr := range lhs {
		if v := p.variableOf(expr); v != nil && len(rhs) == 1 {
			if path, ok := p.builds(k, host, p.info.TypeOf(expr), rhs[0]); ok {
				return start{expr: expr, path: path, v: v}, true
			}
		}
	}
	return start{}, false
}

// builds reports whether expr, giving a value of type t, makes a subject that a test can use.
func (p *project) builds(k *kit, host *packages.Package, t types.Type, expr ast.Expr) (path string, ok bool) {
	if path, ok = p.holder(k, host, t, wrapperDepth); !ok {
		return "", false
	}
	// Only a creator that is called right here can be given our transport.
	if call, ok := expr.(*ast.CallExpr); ok && p.effectOf(k, call)&creates != 0 {
		return path, true
	}
	does := p.reach(k, expr).now
	return path, k != mcpGoClient && does&creates != 0 && does&(serves|addsFlags) == 0
}

// flatten lists the statements of the blocks on a path into the syntax tree,
// with each inner block in place of the statement that holds it.
func flatten(path []ast.Node) (stmts []ast.Stmt) {
	at := -1
	for i, n := range path[:len(path)-1] {
		var list []ast.Stmt
		switch n := n.(type) {
		case *ast.BlockStmt:
			list = n.List
		case *ast.CaseClause:
			list = n.Body
		}
		j := slices.IndexFunc(list, func(s ast.Stmt) bool { return s == path[i+1] })
		if _, isCase := path[i+1].(*ast.CaseClause); j < 0 || isCase {
			continue
		}
		if at < 0 {
			stmts, at = slices.Clone(list), j
		} else {
			stmts, at = slices.Replace(stmts, at, at+1, list...), at+j
		}
	}
	return stmts
}

// holding returns the index of the statement that spans pos, or -1.
func holding(stmts []ast.Stmt, pos token.Pos) int {
	return slices.IndexFunc(stmts, func(s ast.Stmt) bool { return s.Pos() <= pos && pos < s.End() })
}

// effectOf returns the effect of a direct call into a dependency.
func (p *project) effectOf(k *kit, call *ast.CallExpr) effect {
	if fn, ok := typeutil.Callee(p.info, call).(*types.Func); ok {
		return k.effect(fn)
	}
	return 0
}

// variableOf returns the variable x of x, x.f, x[i], *x or &x, or else nil.
func (p *project) variableOf(e ast.Expr) *types.Var {
	switch e := ast.Unparen(e).(type) {
	case *ast.Ident:
		if v, ok := p.info.ObjectOf(e).(*types.Var); ok && v.Name() != "_" {
			return v
		}
	case *ast.SelectorExpr:
		return p.variableOf(e.X)
	case *ast.IndexExpr:
		return p.variableOf(e.X)
	case *ast.StarExpr:
		return p.variableOf(e.X)
	case *ast.UnaryExpr:
		return p.variableOf(e.X)
	}
	return nil
}
