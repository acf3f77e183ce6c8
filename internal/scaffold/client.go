package scaffold

import (
	"fmt"
	"go/ast"
	"go/format"
	"go/types"
	"strings"

	"golang.org/x/tools/go/packages"
	"golang.org/x/tools/go/types/typeutil"
)

// newClients returns a recipe for each place where a package makes a client among other work. A client's program
// picks its own server, so it cannot be run as it is. The test makes a client on its own transport, with the same options.
func (p *project) newClients(k *kit, from *packages.Package) (recipes []*recipe) {
	if k.side != "client" || k == goSDKSession {
		return nil
	}
	for _, file := range from.Syntax {
		for n := range ast.Preorder(file) {
			call, ok := n.(*ast.CallExpr)
			if !ok {
				continue
			}
			if fn, ok := typeutil.Callee(p.info, call).(*types.Func); ok && k.effect(fn)&creates != 0 {
				r := p.newRecipe(k, from, assembled, fmt.Sprintf("the call of %s (%s)", fn.Name(), p.where(call.Pos())))
				r.newClient(call, fn.Name() == k.creator)
				recipes = append(recipes, r)
			}
		}
	}
	return recipes
}

func (r *recipe) newClient(call *ast.CallExpr, hasOptions bool) {
	var options []string
	lacking := false
	for i := 1; hasOptions && i < len(call.Args); i++ {
		if text, ok := r.repeat(call.Args[i]); ok && !call.Ellipsis.IsValid() {
			options, r.roots = append(options, text), append(r.roots, call.Args[i])
		} else {
			lacking = true
		}
	}
	pkg, first := r.names.use(r.kit.pkg), transportParam
	if r.kit.transport == "" {
		if first = strings.TrimSuffix(fmt.Sprintf(r.kit.bare, pkg), ", nil"); len(options) == 0 {
			options = []string{"nil"}
		}
	}
	r.result = fmt.Sprintf("%s.%s(%s)", pkg, r.kit.creator, strings.Join(append([]string{first}, options...), ", "))
	if lacking {
		r.gaps = append(r.gaps, "The test lacks options of that call which it cannot reach, so their handlers are not fuzzed: add them.")
	}
	r.notes = append(r.notes, "The test makes a client of its own, and will not follow your edits. To fuzz yours: "+r.kit.advice())
}

// repeat returns the source of an expression, if it means the same in the test.
func (r *recipe) repeat(expr ast.Expr) (text string, ok bool) {
	selected := map[*ast.Ident]bool{}
	var imports []*types.PkgName
	for n := range ast.Preorder(expr) {
		if selector, ok := n.(*ast.SelectorExpr); ok {
			selected[selector.Sel] = true
		}
		id, _ := n.(*ast.Ident)
		switch obj := r.info.Uses[id].(type) {
		case nil:
		case *types.PkgName:
			if imports = append(imports, obj); !r.canImport(r.host, obj.Imported()) {
				return "", false
			}
		default:
			declaredInside := expr.Pos() <= obj.Pos() && obj.Pos() < expr.End()
			inScope := obj.Pkg() == nil || obj.Parent() == nil || selected[id] || obj.Parent() == r.host.Types.Scope()
			if !declaredInside && (!inScope || !r.visible(obj)) {
				return "", false
			}
		}
	}
	for _, name := range imports {
		r.names.adopt(name.Name(), name.Imported().Path())
	}
	var b strings.Builder
	err := format.Node(&b, r.fset, expr)
	return b.String(), err == nil
}
