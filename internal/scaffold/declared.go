package scaffold

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"
)

// constructors returns a recipe for each function or method of from that
// returns the subject or a wrapper of it.
func (p *project) constructors(k *kit, from *packages.Package) []*recipe {
	var recipes []*recipe
	for _, fn := range p.funcs {
		if fn.Pkg() != from.Types || isGeneric(fn) || !p.canName(p.hostFor(from), fn) {
			continue
		}
		for i, result := range slices.Collect(fn.Signature().Results().Variables()) {
			if path, ok := p.holder(k, p.hostFor(from), result.Type(), wrapperDepth); ok {
				if r := p.construct(k, from, fn, i, path); r != nil {
					recipes = append(recipes, r)
				}
				break
			}
		}
	}
	return recipes
}

func (p *project) construct(k *kit, from *packages.Package, fn *types.Func, result int, path string) *recipe {
	does := p.reach(k, p.decls[fn])
	barred := serves | dials | addsFlags
	if k.transport != "" {
		if !slices.ContainsFunc(params(fn), func(v *types.Var) bool { return typeKey(v.Type()) == k.transport }) {
			return nil
		}
		barred &^= serves // on our transport it may shake hands itself
	}
	if (does.now|does.later)&creates == 0 || does.now&barred != 0 {
		return nil
	}
	r := p.newRecipe(k, from, called, fmt.Sprintf("%s (%s)", fn.Name(), p.where(fn.Pos())))
	r.shared = does.now&creates == 0
	r.result = r.call(fn, result, 0) + path
	return r
}

// variables returns a recipe for each package variable that holds the subject
// once the package is initialized.
func (p *project) variables(k *kit, from *packages.Package) []*recipe {
	if k.transport != "" {
		return nil // it is tied to its transport
	}
	var recipes []*recipe
	for _, v := range p.globals(k, from) {
		r := p.newRecipe(k, from, variable, fmt.Sprintf("the variable %s (%s)", v.Name(), p.where(v.Pos())))
		r.roots = append(p.initializers(k, v), p.decls[v])
		if p.reach(k, r.roots...).now&creates != 0 {
			path, _ := p.holder(k, p.hostFor(from), v.Type(), wrapperDepth)
			r.result, r.shared = r.qualified(v)+path, true
			recipes = append(recipes, r)
		}
	}
	return recipes
}

func (p *project) globals(k *kit, from *packages.Package) []*types.Var {
	var vars []*types.Var
	for _, name := range from.Types.Scope().Names() {
		if v, ok := from.Types.Scope().Lookup(name).(*types.Var); ok && p.canName(p.hostFor(from), v) {
			if _, ok := p.holder(k, p.hostFor(from), v.Type(), wrapperDepth); ok {
				vars = append(vars, v)
			}
		}
	}
	return vars
}

// initializers returns the init functions of v's package that touch it.
func (p *project) initializers(k *kit, v *types.Var) []ast.Node {
	var inits []ast.Node
	for _, fn := range p.funcs {
		if fn.Pkg() == v.Pkg() && fn.Name() == "init" && fn.Signature().Recv() == nil && p.reach(k, p.decls[fn]).objects[v] {
			inits = append(inits, p.decls[fn])
		}
	}
	return inits
}

// assembly makes a server, and calls the functions of from that register handlers on one.
func (p *project) assembly(k *kit, from *packages.Package) []*recipe {
	if k.side != "server" {
		return nil
	}
	registrars := p.registrars(k, from)
	if len(registrars) == 0 {
		return nil
	}
	var r *recipe
	if own := slices.DeleteFunc(p.constructors(k, from), func(r *recipe) bool { return r.shared }); len(own) > 0 {
		r = own[0]
	} else {
		r = p.newRecipe(k, from, assembled, "a plain server")
		pkg := r.names.use(k.pkg)
		r.result = r.names.local("s")
		r.printf("%s := %s.%s(%s)", r.result, pkg, k.creator, fmt.Sprintf(k.bare, pkg))
	}
	r.kind = assembled
	r.have["*"+k.pkg+"."+k.subject] = r.result
	var used []string
	for _, fn := range registrars {
		before := len(p.reach(k, r.roots...).sites)
		if len(p.reach(k, append(r.roots, p.decls[fn])...).sites) > before {
			r.call(fn, -1, 0)
			used = append(used, fn.Name())
		}
	}
	if len(used) == 0 {
		return nil
	}
	r.origin += " with " + strings.Join(used, ", ")
	return []*recipe{r}
}

// registrars returns the functions that configure a subject which they are
// given. Those that register most come first, and so before those they call.
func (p *project) registrars(k *kit, from *packages.Package) []*types.Func {
	var funcs []*types.Func
	sites := map[*types.Func]int{}
	for _, fn := range p.funcs {
		if fn.Pkg() != from.Types || isGeneric(fn) || !p.canName(p.hostFor(from), fn) || !p.takesSubject(k, from, fn) {
			continue
		}
		if does := p.reach(k, p.decls[fn]); does.now&configures != 0 && does.now&(creates|serves|addsFlags) == 0 {
			funcs, sites[fn] = append(funcs, fn), len(does.sites)
		}
	}
	slices.SortStableFunc(funcs, func(a, b *types.Func) int {
		return cmp.Or(cmp.Compare(sites[b], sites[a]), cmp.Compare(len(params(a)), len(params(b))))
	})
	return funcs
}

func (p *project) takesSubject(k *kit, from *packages.Package, fn *types.Func) bool {
	return slices.ContainsFunc(params(fn), func(v *types.Var) bool {
		_, ok := p.holder(k, p.hostFor(from), v.Type(), 1)
		return ok
	})
}

// params returns the receiver of fn, if it has one, and its parameters.
func params(fn *types.Func) []*types.Var {
	list := slices.Collect(fn.Signature().Params().Variables())
	if recv := fn.Signature().Recv(); recv != nil {
		return append([]*types.Var{recv}, list...)
	}
	return list
}

func isGeneric(fn *types.Func) bool {
	return fn.Signature().TypeParams().Len()+fn.Signature().RecvTypeParams().Len() > 0
}
