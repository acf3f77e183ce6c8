package scaffold

import (
	"go/ast"
	"go/token"
	"go/types"
)

// A reach is all that some code leads to, by way of the names that it mentions.
type reach struct {
	// now is what running the code does. later is the work of handlers and of
	// the initializers of package variables, which is no part of that.
	now, later effect
	// sites holds the handlers, and the calls that register them.
	sites   map[token.Pos]bool
	objects map[types.Object]bool
}

type walker struct {
	reach
	*project
	kit     *kit
	ran     map[types.Object]bool
	dynamic map[string]bool // names of methods called through an interface
}

func (p *project) reach(k *kit, roots ...ast.Node) reach {
	w := walker{reach{sites: map[token.Pos]bool{}, objects: map[types.Object]bool{}}, p, k, map[types.Object]bool{}, map[string]bool{}}
	for _, root := range roots {
		w.walk(root, true)
	}
	// A call through an interface lands on the types that the code mentions.
	for before := -1; before != len(w.objects); {
		before = len(w.objects)
		for _, fn := range p.funcs {
			if recv := fn.Signature().Recv(); recv != nil && w.dynamic[fn.Name()] && w.objects[typeName(recv.Type())] {
				w.follow(fn, false)
			}
		}
	}
	return w.reach
}

func (w *walker) walk(root ast.Node, running bool) {
	ast.Inspect(root, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.FuncDecl:
			w.function(n.Body, w.info.TypeOf(n.Name), running)
			return false
		case *ast.FuncLit:
			w.function(n.Body, w.info.TypeOf(n), running)
			return false
		case *ast.Ident:
			w.mention(n, running)
		}
		return true
	})
}

func (w *walker) function(body *ast.BlockStmt, t types.Type, running bool) {
	if sig, ok := t.(*types.Signature); ok && w.kit.isHandler(sig) {
		w.sites[body.Pos()], running = true, false
	}
	w.walk(body, running)
}

func (w *walker) mention(id *ast.Ident, running bool) {
	switch obj := w.info.Uses[id].(type) {
	case *types.TypeName:
		w.objects[obj] = true
	case *types.Var:
		w.follow(obj, false)
	case *types.Func:
		if recv := obj.Signature().Recv(); recv != nil && types.IsInterface(recv.Type()) {
			w.dynamic[obj.Name()] = true
		}
		e := w.kit.effect(obj)
		if e&configures != 0 {
			w.sites[id.Pos()] = true
		}
		if running {
			w.now |= e
		} else {
			w.later |= e
		}
		w.follow(obj.Origin(), running)
	}
}

func (w *walker) follow(obj types.Object, running bool) {
	if w.ran[obj] || w.objects[obj] && !running {
		return
	}
	w.objects[obj], w.ran[obj] = true, running
	if decl := w.decls[obj]; decl != nil {
		w.walk(decl, running)
	}
}

// typeName returns the declaration of t or of what it points to, if it is named.
func typeName(t types.Type) *types.TypeName {
	if named, ok := types.Unalias(deref(t)).(*types.Named); ok {
		return named.Obj()
	}
	return nil
}

func deref(t types.Type) types.Type {
	if p, ok := types.Unalias(t).(*types.Pointer); ok {
		return p.Elem()
	}
	return t
}

func isError(t types.Type) bool { return typeKey(t) == "error" }
