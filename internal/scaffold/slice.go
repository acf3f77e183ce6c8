package scaffold

import (
	"go/ast"
	"go/types"
	"slices"

	"golang.org/x/tools/go/types/typeutil"
)

// A slice is the part of a function that builds the subject: the statements that
// register something on it, and those that give them their values.
type slice struct {
	*recipe
	start
	reaches []reach
	keep    []bool
	// needed holds the variables that kept code mentions, in order.
	needed []*types.Var
}

// copy fills r from s, and reports whether that gives a subject.
func (r *recipe) copy(s start) bool {
	c := slice{recipe: r, start: s, keep: make([]bool, len(s.stmts))}
	for _, stmt := range s.stmts {
		c.reaches = append(c.reaches, r.reach(r.kit, stmt))
	}
	end := c.seed()
	for before := -1; before != len(c.needed); {
		before = len(c.needed)
		for i, stmt := range c.stmts[:end] {
			if !c.keep[i] && c.repeatable(i) && c.affectsNeeded(stmt) {
				c.take(i)
			}
		}
	}
	if s.at < 0 && !c.sharesGlobal() {
		return false
	}
	r.notes = append(r.notes, "The test repeats statements of yours, and will not follow their edits. Check that what they open is safe to fuzz.")
	c.emit()
	return true
}

// seed keeps the statements that make the subject and register on it. It
// returns the index from which the function is busy serving.
func (c *slice) seed() (end int) {
	if c.v == nil {
		c.need(c.expr)
		c.roots = append(c.roots, c.expr)
		return c.at
	}
	c.needed = append(c.needed, c.v)
	if c.at >= 0 {
		c.take(c.at)
	}
	// Whatever is made from the subject may register on it: a registry, say.
	holders := []*types.Var{c.v}
	end, serving := c.at+1, false
	for i := end; i < len(c.stmts); i++ {
		if !slices.ContainsFunc(holders, func(v *types.Var) bool { return c.reaches[i].objects[v] }) {
			continue
		}
		switch does := c.reaches[i].now; {
		case does&(serves|mounts) != 0:
			if !serving {
				end, serving = i, true
			}
		case c.repeatable(i):
			holders = append(holders, slices.DeleteFunc(c.declared(c.stmts[i]), c.isPlumbing)...)
			if (does|c.reaches[i].later)&configures != 0 || c.at < 0 && does&creates != 0 {
				c.take(i)
				end = i + 1
			}
		}
	}
	return end
}

// sharesGlobal completes a slice about a package variable, and reports whether it is of use.
func (c *slice) sharesGlobal() bool {
	own := c.reach(c.kit, c.roots...).now
	c.shared = own&creates == 0
	if c.shared {
		c.roots = append(append(c.roots, c.initializers(c.kit, c.v)...), c.decls[c.v])
	}
	return slices.Contains(c.keep, true) && c.reach(c.kit, c.roots...).now&creates != 0
}

// repeatable reports whether a statement may run once for each case.
func (c *slice) repeatable(i int) bool {
	switch stmt := c.stmts[i].(type) {
	case *ast.GoStmt, *ast.ReturnStmt, *ast.SelectStmt:
		return false
	default:
		return c.flagIn(stmt) != nil || c.reaches[i].now&(serves|mounts|dials|addsFlags) == 0
	}
}

func (c *slice) take(i int) {
	c.keep[i] = true
	c.roots = append(c.roots, c.stmts[i])
	c.need(c.stmts[i])
}

// need records the variables in n, and keeps the local types and constants that it uses.
func (c *slice) need(n ast.Node) {
	c.inspect(n, func(id *ast.Ident) {
		obj := c.info.ObjectOf(id)
		if v, ok := obj.(*types.Var); ok {
			if !v.IsField() && v.Name() != "_" && v.Pkg() == c.host.Types && !slices.Contains(c.needed, v) {
				c.needed = append(c.needed, v)
			}
		} else if i := c.declaring(obj); i >= 0 && !c.keep[i] {
			c.take(i)
		}
	})
}

// declaring returns the index of the statement that declares obj, or -1.
func (c *slice) declaring(obj types.Object) int {
	if obj == nil {
		return -1
	}
	return holding(c.stmts, obj.Pos())
}

// declared returns the variables that stmt adds to its block.
func (c *slice) declared(stmt ast.Stmt) []*types.Var {
	var vars []*types.Var
	switch stmt.(type) {
	case *ast.AssignStmt, *ast.DeclStmt:
		ast.Inspect(stmt, func(n ast.Node) bool {
			if id, ok := n.(*ast.Ident); ok {
				if v, ok := c.info.Defs[id].(*types.Var); ok && v.Kind() == types.LocalVar && v.Name() != "_" {
					vars = append(vars, v)
				}
			}
			_, isFunc := n.(*ast.FuncLit)
			return !isFunc
		})
	}
	return vars
}

// isPlumbing reports whether v is an error or a context, which the test has its own of.
func (c *slice) isPlumbing(v *types.Var) bool {
	return isError(v.Type()) || typeKey(v.Type()) == "context.Context"
}

// affectsNeeded reports whether stmt sets a needed variable, or may change what one points to.
func (c *slice) affectsNeeded(stmt ast.Stmt) (affects bool) {
	check := func(exprs ...ast.Expr) {
		for _, e := range exprs {
			v := c.variableOf(e)
			affects = affects || v != nil && slices.Contains(c.needed, v) && !c.isPlumbing(v)
		}
	}
	if d, ok := stmt.(*ast.DeferStmt); ok {
		// Both x.Close() and cleanup() release something that the copy opens.
		if v := c.variableOf(d.Call.Fun); v != nil && v != c.v && v.Kind() == types.LocalVar {
			check(d.Call.Fun)
		}
		return affects
	}
	if f := c.flagIn(stmt); f != nil {
		check(f.target)
		return affects
	}
	ast.Inspect(stmt, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.FuncLit:
			return false
		case *ast.AssignStmt:
			check(n.Lhs...)
		case *ast.IncDecStmt:
			check(n.X)
		case *ast.ValueSpec:
			for _, id := range n.Names {
				check(id)
			}
		case *ast.CallExpr:
			check(c.changedBy(n)...)
		}
		return true
	})
	return affects
}

// changedBy returns the operands that a call may change, if it is made for its effect.
func (c *slice) changedBy(call *ast.CallExpr) []ast.Expr {
	fn, ok := typeutil.Callee(c.info, call).(*types.Func)
	if !ok || fn.Pkg() == nil || slices.Contains([]string{"fmt", "log", "log/slog"}, fn.Pkg().Path()) ||
		isFlagPackage(fn.Pkg().Path()) || hasPrefix(fn.Name(), "Close", "Shutdown", "Stop", "Wait", "Fatal", "Validate") {
		return nil
	}
	if results := fn.Signature().Results(); results.Len() > 1 || results.Len() == 1 && !isError(results.At(0).Type()) {
		return nil
	}
	var operands []ast.Expr
	if fn.Signature().Recv() != nil {
		operands = append(operands, call.Fun)
	}
	for _, arg := range call.Args {
		switch c.info.TypeOf(arg).Underlying().(type) {
		case *types.Pointer, *types.Map, *types.Interface:
			operands = append(operands, arg)
		}
	}
	return operands
}
