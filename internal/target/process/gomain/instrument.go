package gomain

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"slices"
)

// agentName is what a rewritten file calls the agent's package.
const agentName = "_mcpfuzz"

// A rewrite adds counters to one file. It adds no line, so that stacks point into the user's source.
//
// go build -cover would not do: it reads past an overlay, and has no counter between the parts of a && b.
type rewrite struct {
	file *token.File
	// next is the first counter that is free in the program.
	next       int
	insertions []insertion
	statements []statement
}

type insertion struct {
	offset int
	text   string
}

// A statement starts on a line, and has run if a counter is set.
type statement struct{ line, counter int }

// instrument returns a source with counters that are numbered from first on, its statements by line, and the next free number.
func instrument(source []byte, agentPath string, first int) (text []byte, statements []statement, next int, err error) {
	fset := token.NewFileSet()
	syntax, err := parser.ParseFile(fset, "", source, parser.SkipObjectResolution)
	if err != nil {
		return nil, nil, 0, err
	}
	r := &rewrite{file: fset.File(syntax.Pos()), next: first}
	if ast.Inspect(syntax, r.visit); r.next > first {
		r.insert(syntax.Name.End(), "; import %s %q", agentName, agentPath)
	}
	slices.SortStableFunc(r.insertions, func(a, b insertion) int { return cmp.Compare(a.offset, b.offset) })
	slices.SortStableFunc(r.statements, func(a, b statement) int { return cmp.Compare(a.line, b.line) })
	copied := 0
	for _, in := range r.insertions {
		text, copied = append(append(text, source[copied:in.offset]...), in.text...), in.offset
	}
	return append(text, source[copied:]...), r.statements, r.next, nil
}

func (r *rewrite) visit(node ast.Node) bool {
	switch n := node.(type) {
	case *ast.GenDecl:
		return n.Tok == token.VAR // a constant or a type can hold no call
	case *ast.ArrayType:
		return false
	case *ast.FuncDecl:
		r.body(n.Body)
	case *ast.FuncLit:
		r.body(n.Body)
	case *ast.ForStmt:
		r.body(n.Body)
	case *ast.RangeStmt:
		r.body(n.Body)
	case *ast.IfStmt:
		r.body(n.Body)
		r.otherwise(n.Else)
	case *ast.CaseClause:
		r.clause(n, n.Colon, n.Body)
	case *ast.CommClause:
		r.clause(n, n.Colon, n.Body)
	case *ast.BinaryExpr:
		r.condition(n)
	}
	return true
}

func (r *rewrite) insert(at token.Pos, format string, args ...any) {
	r.insertions = append(r.insertions, insertion{r.file.Offset(at), fmt.Sprintf(format, args...)})
}

// count puts a new counter at a place. form has a %s for the call.
func (r *rewrite) count(at token.Pos, form string) (counter int) {
	r.insert(at, form, fmt.Sprintf("%s.Hit(%d)", agentName, r.next))
	r.next++
	return r.next - 1
}

func (r *rewrite) note(n ast.Node, counter int) {
	r.statements = append(r.statements, statement{r.file.PositionFor(n.Pos(), false).Line, counter})
}

func (r *rewrite) body(b *ast.BlockStmt) {
	if b != nil {
		r.list(b.List, r.count(b.Lbrace+1, "%s;"))
	}
}

func (r *rewrite) clause(n ast.Node, colon token.Pos, body []ast.Stmt) {
	counter := r.count(colon+1, "%s;")
	r.note(n, counter)
	r.list(body, counter)
}

func (r *rewrite) otherwise(s ast.Stmt) {
	switch s := s.(type) {
	case *ast.BlockStmt:
		r.body(s)
	case *ast.IfStmt:
		r.note(s, r.count(s.Pos(), "{%s;"))
		r.insert(s.End(), "}")
	}
}

// condition counts the right side of && and ||. It adds a comparison, whose result fits any boolean type.
func (r *rewrite) condition(e *ast.BinaryExpr) {
	switch e.Op {
	case token.LAND:
		r.count(e.OpPos, "&& %s == 0 ")
	case token.LOR:
		r.count(e.OpPos, "|| %s != 0 ")
	}
}

// list gives statements the counter at their start, and a new one wherever control may have left or joined.
func (r *rewrite) list(statements []ast.Stmt, counter int) {
	branched := false
	for _, s := range statements {
		if _, empty := s.(*ast.EmptyStmt); empty {
			continue
		}
		start := s.Pos()
		for label, ok := s.(*ast.LabeledStmt); ok; label, ok = s.(*ast.LabeledStmt) {
			if s = label.Stmt; !takesBreak(s) { // otherwise the label has to stay on its statement
				start, branched = label.Colon+1, true
			}
		}
		if branched {
			counter = r.count(start, "%s;")
		}
		switch s := s.(type) {
		case *ast.BlockStmt:
			r.list(s.List, counter)
		case *ast.EmptyStmt:
		default:
			r.note(s, counter)
		}
		branched = branches(s)
	}
}

func takesBreak(s ast.Stmt) bool {
	switch s.(type) {
	case *ast.ForStmt, *ast.RangeStmt, *ast.SwitchStmt, *ast.TypeSwitchStmt, *ast.SelectStmt:
		return true
	}
	return false
}

// branches reports whether the statement after s may not run when s does. A call may panic, or never return.
func branches(s ast.Stmt) bool {
	switch s.(type) {
	case *ast.IfStmt, *ast.BlockStmt, *ast.BranchStmt, *ast.ReturnStmt, *ast.ExprStmt:
		return true
	}
	return takesBreak(s)
}
