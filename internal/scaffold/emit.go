package scaffold

import (
	"go/ast"
	"go/types"
	"slices"
)

// emit writes the kept statements into the recipe.
func (c *slice) emit() {
	var nodes []ast.Node
	for i, stmt := range c.stmts {
		if c.keep[i] || i > 0 && c.keep[i-1] && c.checks(stmt, c.stmts[i-1]) {
			nodes = append(nodes, stmt)
		}
	}
	mentions := map[types.Object]int{}
	for _, n := range append(slices.Clone(nodes), c.expr) {
		if n != nil {
			c.adoptNames(n, mentions)
		}
	}
	c.supplyMissing()
	for _, n := range nodes {
		c.printf("%s", c.text(n))
	}
	for i, stmt := range c.stmts {
		for _, v := range c.declared(stmt) {
			if c.keep[i] && mentions[v] == 0 && v != c.v {
				c.printf("_ = %s", v.Name())
			}
		}
	}
	if c.expr == nil {
		c.result = c.v.Name() + c.path
	} else {
		c.result = c.text(c.expr) + c.path
	}
}

// checks reports whether stmt only checks the error of the statement before it.
func (c *slice) checks(stmt, before ast.Stmt) bool {
	check, isIf := stmt.(*ast.IfStmt)
	assign, isAssign := before.(*ast.AssignStmt)
	if !isIf || !isAssign || check.Init != nil {
		return false
	}
	err := c.checkedError(check)
	return err != nil && c.variableOf(assign.Lhs[len(assign.Lhs)-1]) == c.variableOf(err)
}

// adoptNames reserves the imports and variables of n, and counts the reads of each variable.
func (c *slice) adoptNames(n ast.Node, reads map[types.Object]int) {
	var written []ast.Expr
	selected := map[*ast.Ident]bool{}
	for n := range ast.Preorder(n) {
		switch n := n.(type) {
		case *ast.AssignStmt:
			written = append(written, n.Lhs...)
		case *ast.SelectorExpr:
			selected[n.Sel] = true
		}
	}
	c.inspect(n, func(id *ast.Ident) {
		switch obj := c.info.ObjectOf(id).(type) {
		case nil:
		case *types.PkgName:
			c.names.adopt(obj.Name(), obj.Imported().Path())
		default:
			if pkg := obj.Pkg(); pkg != nil && pkg != c.host.Types && obj.Parent() == pkg.Scope() && !selected[id] {
				c.names.adopt(".", pkg.Path())
			}
			if c.info.Uses[id] != nil && !slices.Contains(written, ast.Expr(id)) {
				reads[obj]++
			}
			// Variables of inner blocks cannot get in the way of ours.
			if i := c.declaring(obj); i >= 0 && slices.ContainsFunc(c.declared(c.stmts[i]), func(v *types.Var) bool { return v == obj }) {
				c.names.locals[id.Name] = true
			}
		}
	})
}

// supplyMissing declares the variables whose declarations were not copied, such as parameters.
func (c *slice) supplyMissing() {
	missing := slices.DeleteFunc(slices.Clone(c.needed), func(v *types.Var) bool {
		i := c.declaring(v)
		return v.Kind() == types.PackageVar || i >= 0 && c.keep[i] || c.v == nil && c.expr.Pos() <= v.Pos() && v.Pos() < c.expr.End()
	})
	for _, v := range missing {
		c.names.locals[v.Name()] = true
	}
	c.err = c.names.local("setupErr") // a copied statement may declare err
	for _, v := range missing {
		if isError(v.Type()) {
			c.lines = slices.Insert(c.lines, 0, "var "+v.Name()+" error\n_ = "+v.Name())
		} else if value := c.value(v.Type(), v.Name(), 0); value == v.Name() {
			continue
		} else if _, isPointer := v.Type().(*types.Pointer); isPointer && value != "nil" {
			c.printf("%s := %s", v.Name(), value)
		} else {
			c.printf("var %s %s = %s", v.Name(), c.spell(v.Type()), value)
		}
	}
}
