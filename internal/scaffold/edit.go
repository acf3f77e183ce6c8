package scaffold

import (
	"go/ast"
	"go/token"
	"go/types"
	"os"
	"slices"
	"strings"

	"golang.org/x/tools/go/types/typeutil"
)

// An edit replaces a node of copied code. Of that node only kept, if set, is in the new text.
type edit struct {
	text func() string
	kept []ast.Expr
}

// editFor returns what must change in n for it to run in a test, or nil.
func (c *slice) editFor(n ast.Node, inFuncLit bool) *edit {
	switch n := n.(type) {
	case *ast.CallExpr:
		if e := c.effectOf(c.kit, n); c.kit == mcpGoClient && e&creates != 0 {
			return c.swapTransport(n, e)
		}
	case ast.Stmt:
		if !inFuncLit {
			return c.editStatement(n)
		}
	}
	return nil
}

func (c *slice) editStatement(stmt ast.Stmt) *edit {
	if f := c.flagIn(stmt); f != nil {
		return &edit{kept: []ast.Expr{f.target, f.value}, text: func() string { return c.flagDefault(f) }}
	}
	switch stmt := stmt.(type) {
	case *ast.IfStmt:
		// Whatever the program does about an error, the test returns it.
		if err := c.checkedError(stmt); err != nil {
			kept := []ast.Expr{err}
			if init, ok := stmt.Init.(*ast.AssignStmt); ok {
				kept = slices.Concat(kept, init.Lhs, init.Rhs)
			}
			return &edit{kept: kept, text: func() string {
				init := ""
				if stmt.Init != nil {
					init = c.text(stmt.Init) + "; "
				}
				return "if " + init + err.Name + " != nil {\nreturn nil, " + err.Name + "\n}"
			}}
		}
	case *ast.DeferStmt:
		return &edit{kept: []ast.Expr{stmt.Call}, text: func() string { return c.atEnd(c.text(stmt.Call)) }}
	}
	if c.exits(stmt) {
		return &edit{text: func() string {
			return "return nil, " + c.names.use("errors") + `.New("the program gives up at ` + c.where(stmt.Pos()) + `")`
		}}
	}
	return nil
}

func (c *slice) swapTransport(call *ast.CallExpr, e effect) *edit {
	var options []ast.Expr
	if e&dials == 0 {
		options = call.Args[1:]
	}
	return &edit{kept: options, text: func() string {
		text := c.names.use(c.kit.pkg) + "." + c.kit.creator + "(" + transportParam
		for _, option := range options {
			text += ", " + c.text(option)
		}
		if len(options) > 0 && call.Ellipsis.IsValid() {
			text += "..."
		}
		if _, withError := c.info.TypeOf(call).(*types.Tuple); withError && call != c.expr {
			return text + "), error(nil)"
		}
		return text + ")"
	}}
}

// checkedError returns err if stmt is "if err != nil" with a body that leaves the function.
func (c *slice) checkedError(stmt *ast.IfStmt) *ast.Ident {
	cond, ok := stmt.Cond.(*ast.BinaryExpr)
	if !ok || cond.Op != token.NEQ || stmt.Else != nil || !slices.ContainsFunc(stmt.Body.List, c.exits) {
		return nil
	}
	if id, ok := cond.X.(*ast.Ident); ok && isError(c.info.TypeOf(id)) {
		return id
	}
	return nil
}

func (c *slice) exits(stmt ast.Stmt) bool {
	if stmt, ok := stmt.(*ast.ExprStmt); ok {
		if call, ok := stmt.X.(*ast.CallExpr); ok {
			callee := typeutil.Callee(c.info, call)
			return callee != nil && hasPrefix(strings.ToLower(callee.Name()), "fatal", "panic", "exit")
		}
	}
	_, ok := stmt.(*ast.ReturnStmt)
	return ok
}

// traverse visits the identifiers of root that survive editing, and the edits.
func (c *slice) traverse(root ast.Node, ident func(*ast.Ident), edited func(ast.Node, *edit)) {
	ast.PreorderStack(root, nil, func(n ast.Node, stack []ast.Node) bool {
		inFuncLit := slices.ContainsFunc(stack, func(n ast.Node) bool { _, ok := n.(*ast.FuncLit); return ok })
		if e := c.editFor(n, inFuncLit); e != nil {
			edited(n, e)
			return false
		}
		if id, ok := n.(*ast.Ident); ok {
			ident(id)
		}
		return true
	})
}

// inspect visits each identifier of the user's that the copy of root has.
func (c *slice) inspect(root ast.Node, visit func(*ast.Ident)) {
	c.traverse(root, visit, func(_ ast.Node, e *edit) {
		for _, kept := range e.kept {
			c.inspect(kept, visit)
		}
	})
}

// text returns the source of root with its comments, edited.
func (c *slice) text(root ast.Node) string {
	file := c.fset.File(root.Pos())
	source, err := os.ReadFile(file.Name())
	if err != nil || len(source) != file.Size() {
		return "/* " + c.where(root.Pos()) + " changed while it was read */ ?"
	}
	var b strings.Builder
	if isSplit(root) && c.editFor(root, false) == nil {
		b.WriteString("var ")
	}
	from := root.Pos()
	c.traverse(root, func(*ast.Ident) {}, func(n ast.Node, e *edit) {
		b.Write(source[file.Offset(from):file.Offset(n.Pos())])
		b.WriteString(e.text())
		from = n.End()
	})
	b.Write(source[file.Offset(from):file.Offset(root.End())])
	return b.String()
}
