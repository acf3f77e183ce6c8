package harvest

import (
	"go/ast"
	"go/token"
	"strconv"
)

// maxDepth ends the evaluation of names that refer to each other.
const maxDepth = 12

// A term is an expression with the context that gives it a value.
type term struct {
	expr ast.Expr
	file *file
	iota int64
}

type name struct{ pkg, ident string }

// A scope holds constants and package variables. It does not tell blocks apart:
// a wrong guess costs one place in the dictionary.
type scope map[name]term

func declare(files []*file) scope {
	s := scope{}
	for _, f := range files {
		for _, d := range f.syntax.Decls {
			if d, ok := d.(*ast.GenDecl); ok {
				s.add(f, d)
			}
		}
	}
	return s
}

func (s scope) add(f *file, d *ast.GenDecl) {
	var values []ast.Expr
	for i, spec := range d.Specs {
		spec, ok := spec.(*ast.ValueSpec)
		if !ok {
			return
		}
		if len(spec.Values) > 0 || d.Tok != token.CONST {
			values = spec.Values
		}
		for j, id := range spec.Names[:min(len(spec.Names), len(values))] {
			s[name{f.pkg, id.Name}] = term{values[j], f, int64(i)}
		}
	}
}

// lookup returns what a plain or qualified name was declared as.
func (s scope) lookup(t term) (term, bool) {
	var n name
	switch e := t.expr.(type) {
	case *ast.Ident:
		n = name{t.file.pkg, e.Name}
	case *ast.SelectorExpr:
		if pkg, ok := e.X.(*ast.Ident); ok {
			n = name{t.file.imports[pkg.Name], e.Sel.Name}
		}
	}
	t, ok := s[n]
	return t, ok
}

// eval returns the string or int64 that t stands for, or nil.
func (s scope) eval(t term, depth int) any {
	if depth > maxDepth {
		return nil
	}
	sub := func(e ast.Expr) any { return s.eval(term{e, t.file, t.iota}, depth+1) }
	switch e := t.expr.(type) {
	case *ast.BasicLit:
		return literal(e)
	case *ast.ParenExpr:
		return sub(e.X)
	case *ast.CallExpr:
		if isConversion(e) {
			return sub(e.Args[0])
		}
	case *ast.UnaryExpr:
		return apply(e.Op, int64(0), sub(e.X))
	case *ast.BinaryExpr:
		if y := sub(e.Y); y != nil {
			return apply(e.Op, sub(e.X), y)
		}
	case *ast.Ident:
		if e.Name == "iota" {
			return t.iota
		}
	}
	if declared, ok := s.lookup(t); ok {
		return s.eval(declared, depth+1)
	}
	return nil
}

// isConversion guesses, for want of types, that Mode("x") and []byte("x") are conversions.
func isConversion(call *ast.CallExpr) bool {
	if len(call.Args) != 1 {
		return false
	}
	switch fun := call.Fun.(type) {
	case *ast.Ident:
		return fun.Name != "len"
	case *ast.ArrayType:
		return true
	}
	return false
}

func literal(lit *ast.BasicLit) any {
	switch lit.Kind {
	case token.STRING, token.CHAR:
		if s, err := strconv.Unquote(lit.Value); err == nil {
			return s
		}
	case token.INT:
		if n, err := strconv.ParseInt(lit.Value, 0, 64); err == nil {
			return n
		}
	case token.FLOAT:
		// JSON numbers arrive as float64, so handlers compare them with 4242.0 or 1e6.
		if f, err := strconv.ParseFloat(lit.Value, 64); err == nil && f < 1<<53 && f == float64(int64(f)) {
			return int64(f)
		}
	}
	return nil
}

func apply(op token.Token, x, y any) any {
	if x, ok := x.(string); ok {
		if y, ok := y.(string); ok && op == token.ADD {
			return x + y
		}
	}
	a, okA := x.(int64)
	b, okB := y.(int64)
	switch {
	case !okA || !okB:
		return nil
	case op == token.ADD:
		return a + b
	case op == token.SUB:
		return a - b
	case op == token.MUL:
		return a * b
	case op == token.OR:
		return a | b
	case op == token.SHL && b >= 0 && b < 64:
		return a << b
	}
	return nil
}
