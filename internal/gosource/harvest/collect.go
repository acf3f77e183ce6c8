package harvest

import (
	"go/ast"
	"go/token"
	"strings"
)

// A rank says how likely a value is to open a branch of the target.
type rank int

const (
	decisive rank = iota // compared, switched on or looked up
	ordinary
	testData // in the body of a test, which the target never runs
	ranks
)

type collector struct {
	scope   scope
	words   [ranks][]string
	numbers [ranks][]int64
	byName  map[string][]string
}

func (c *collector) file(f *file) {
	for _, d := range f.syntax.Decls {
		least := decisive
		if fn, ok := d.(*ast.FuncDecl); ok && isTest(fn) {
			least = testData
		}
		ast.Inspect(d, func(n ast.Node) bool {
			switch n := n.(type) {
			case *ast.ImportSpec, *ast.StructType, *ast.ArrayType:
				return false // paths, tags and lengths never come from the wire
			case *ast.DeclStmt:
				if d, ok := n.Decl.(*ast.GenDecl); ok {
					c.scope.add(f, d)
				}
			case *ast.BasicLit:
				c.add(literal(n), max(least, ordinary))
			}
			for _, e := range deciding(n) {
				c.operand(term{expr: e, file: f}, least)
			}
			return true
		})
		if least == decisive {
			ast.Inspect(d, namer{c, f, map[string]string{}}.visit)
		}
	}
}

func isTest(fn *ast.FuncDecl) bool {
	params := fn.Type.Params.List
	if len(params) != 1 {
		return false
	}
	if _, ok := params[0].Type.(*ast.StarExpr); !ok {
		return false
	}
	return strings.HasPrefix(fn.Name.Name, "Test") || strings.HasPrefix(fn.Name.Name, "Benchmark")
}

// deciding returns the operands of n that choose between branches.
func deciding(n ast.Node) []ast.Expr {
	switch n := n.(type) {
	case *ast.BinaryExpr:
		if n.Op.Precedence() == token.EQL.Precedence() {
			return []ast.Expr{n.X, n.Y}
		}
	case *ast.CaseClause:
		return n.List
	case *ast.IndexExpr:
		return []ast.Expr{n.Index}
	case *ast.CompositeLit:
		var keys []ast.Expr
		for _, e := range n.Elts {
			if kv, ok := e.(*ast.KeyValueExpr); ok {
				// A bare name in anything but a plain map is most likely a field.
				_, bare := kv.Key.(*ast.Ident)
				if _, isMap := n.Type.(*ast.MapType); isMap || !bare {
					keys = append(keys, kv.Key)
				}
			}
		}
		return keys
	case *ast.CallExpr:
		if isMatcher(n.Fun) {
			return n.Args
		}
	}
	return nil
}

func isMatcher(fun ast.Expr) bool {
	sel, ok := fun.(*ast.SelectorExpr)
	if !ok {
		return false
	}
	if pkg, ok := sel.X.(*ast.Ident); !ok || pkg.Name != "strings" && pkg.Name != "bytes" && pkg.Name != "slices" {
		return false
	}
	for _, verb := range []string{"Has", "Contains", "Equal", "Cut", "Index", "LastIndex", "Compare", "Split", "TrimPrefix", "TrimSuffix"} {
		if strings.HasPrefix(sel.Sel.Name, verb) {
			return true
		}
	}
	return false
}

// operand adds the value of t, or each element if it is a list of allowed values.
func (c *collector) operand(t term, r rank) {
	if declared, ok := c.scope.lookup(t); ok {
		t = declared
	}
	exprs := []ast.Expr{t.expr}
	if list, ok := t.expr.(*ast.CompositeLit); ok {
		exprs = list.Elts
	}
	for _, t.expr = range exprs {
		c.add(c.scope.eval(t, 0), r)
	}
}

func (c *collector) add(v any, r rank) {
	switch v := v.(type) {
	case int64:
		c.numbers[r] = append(c.numbers[r], v)
	case string:
		if isWord(v, r) && isHarmless(v) {
			c.words[r] = append(c.words[r], v)
		}
	}
}
