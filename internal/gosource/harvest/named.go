package harvest

import (
	"go/ast"
	"go/token"
	"slices"
	"strconv"

	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"
)

// maxByName bounds the values kept for one name.
const maxByName = 40

// A namer notes which constants each field or variable is tested against. An
// argument of that name is then likely to get one, so that several can line up.
type namer struct {
	*collector
	file *file
	// origin is the argument that a variable was read from, as in op := args["operation"].
	origin map[string]string
}

func (n namer) visit(node ast.Node) bool {
	switch node := node.(type) {
	case *ast.AssignStmt:
		if variable, ok := node.Lhs[0].(*ast.Ident); ok {
			if name := n.name(node.Rhs[0]); name != "" {
				n.origin[variable.Name] = name
			}
		}
	case *ast.SwitchStmt:
		for _, clause := range node.Body.List {
			for _, value := range clause.(*ast.CaseClause).List {
				n.note(node.Tag, value, false)
			}
		}
	case *ast.CallExpr:
		if isMatcher(node.Fun) && len(node.Args) == 2 {
			n.note(node.Args[0], node.Args[1], false)
		}
	case *ast.BinaryExpr:
		if node.Op == token.QUO || node.Op == token.REM {
			n.keep(n.name(node.Y), "0")
		} else if node.Op.Precedence() == token.EQL.Precedence() {
			n.note(node.X, node.Y, node.Op != token.EQL && node.Op != token.NEQ)
			n.note(node.Y, node.X, node.Op != token.EQL && node.Op != token.NEQ)
		}
	}
	return true
}

// name returns what a programmer would call the value of e, or "".
func (n namer) name(e ast.Expr) string {
	switch e := ast.Unparen(e).(type) {
	case *ast.Ident:
		if origin, ok := n.origin[e.Name]; ok {
			return origin
		}
		return e.Name
	case *ast.SelectorExpr:
		return e.Sel.Name
	case *ast.StarExpr:
		return n.name(e.X)
	case *ast.TypeAssertExpr:
		return n.name(e.X)
	case *ast.IndexExpr:
		key, _ := n.scope.eval(term{expr: e.Index, file: n.file}, 0).(string)
		return key
	case *ast.CallExpr:
		if fun, _ := e.Fun.(*ast.Ident); len(e.Args) == 0 || fun != nil && fun.Name == "len" {
			return ""
		}
		for _, arg := range e.Args {
			if key, ok := n.scope.eval(term{expr: arg, file: n.file}, 0).(string); ok {
				return key
			}
		}
		if len(e.Args) == 1 {
			return n.name(e.Args[0])
		}
	}
	return ""
}

// note keeps the constant that subject is compared with, and for a bound its neighbours too.
func (n namer) note(subject, constant ast.Expr, bound bool) {
	switch value := n.scope.eval(term{expr: constant, file: n.file}, 0).(type) {
	case string:
		if isWord(value, decisive) && isHarmless(value) {
			n.keep(n.name(subject), jsontree.Quote(value))
		}
	case int64:
		if n.keep(n.name(subject), strconv.FormatInt(value, 10)); bound {
			n.keep(n.name(subject), strconv.FormatInt(value-1, 10))
			n.keep(n.name(subject), strconv.FormatInt(value+1, 10))
		}
	}
}

func (n namer) keep(name, value string) {
	if name = profile.FoldName(name); name != "" && len(n.byName[name]) < maxByName && !slices.Contains(n.byName[name], value) {
		n.byName[name] = append(n.byName[name], value)
	}
}
