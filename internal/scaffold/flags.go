package scaffold

import (
	"go/ast"
	"go/token"
	"go/types"
	"strings"

	"golang.org/x/tools/go/types/typeutil"
)

// A flagDef is a statement that defines a command-line flag. Run twice it would
// panic, so a copy has the flag's default in its place.
type flagDef struct {
	// target is the pointer that the statement sets or is given.
	target, value ast.Expr
	// assign is = or := for x := flag.String(…), and unset for flag.StringVar(&x, …).
	assign token.Token
}

// flagIn returns the flag that stmt defines, or nil.
func (p *project) flagIn(stmt ast.Stmt) *flagDef {
	var f flagDef
	var rhs ast.Expr
	switch stmt := stmt.(type) {
	case *ast.ExprStmt:
		rhs = stmt.X
	case *ast.AssignStmt:
		f.target, f.assign, rhs = stmt.Lhs[0], stmt.Tok, stmt.Rhs[0]
	case *ast.DeclStmt:
		if specs := stmt.Decl.(*ast.GenDecl).Specs; len(specs) == 1 {
			if spec, ok := specs[0].(*ast.ValueSpec); ok && len(spec.Values) == 1 {
				f.target, f.assign, rhs = spec.Names[0], token.DEFINE, spec.Values[0]
			}
		}
	}
	call, ok := rhs.(*ast.CallExpr)
	if !ok || len(call.Args) < 3 {
		return nil
	}
	fn, ok := typeutil.Callee(p.info, call).(*types.Func)
	if !ok || fn.Pkg() == nil || !isFlagPackage(fn.Pkg().Path()) {
		return nil
	}
	if f.target == nil {
		if strings.Index(fn.Name(), "Var") <= 0 || fn.Name() == "TextVar" || len(call.Args) < 4 {
			return nil
		}
		f.target = call.Args[0]
	}
	// The default is always last but for the usage text.
	f.value = call.Args[len(call.Args)-2]
	if p.variableOf(f.target) == nil {
		return nil
	}
	return &f
}

func (c *slice) flagDefault(f *flagDef) string {
	target, text := c.text(f.target), ""
	if f.assign != token.ILLEGAL {
		text = target + " " + f.assign.String() + " new(" + c.spell(deref(c.info.TypeOf(f.target))) + ")\n"
	}
	return text + strings.TrimPrefix("*"+target, "*&") + " = " + c.text(f.value)
}

// splitGroups turns var ( a = …; b = … ) into a statement for each, so that a
// copy can take some flags of a group and leave the rest.
func splitGroups(stmts []ast.Stmt) []ast.Stmt {
	var split []ast.Stmt
	for _, stmt := range stmts {
		decl, ok := stmt.(*ast.DeclStmt)
		if !ok || decl.Decl.(*ast.GenDecl).Tok != token.VAR || !decl.Decl.(*ast.GenDecl).Lparen.IsValid() {
			split = append(split, stmt)
			continue
		}
		for _, spec := range decl.Decl.(*ast.GenDecl).Specs {
			split = append(split, &ast.DeclStmt{Decl: &ast.GenDecl{TokPos: spec.Pos(), Tok: token.VAR, Specs: []ast.Spec{spec}}})
		}
	}
	return split
}

// isSplit reports whether splitGroups made n, whose source then lacks its keyword.
func isSplit(n ast.Node) bool {
	stmt, ok := n.(*ast.DeclStmt)
	return ok && len(stmt.Decl.(*ast.GenDecl).Specs) == 1 && stmt.Pos() == stmt.Decl.(*ast.GenDecl).Specs[0].Pos()
}
