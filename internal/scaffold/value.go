package scaffold

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"
)

// maxDepth ends the search for what a value needs, and what that needs in turn.
const maxDepth = 5

// stock holds quiet, harmless values of common types: an import path, and an
// expression in which %[1]s is that package's name.
var stock = map[string][2]string{
	"*log/slog.Logger":                   {"log/slog", "%[1]s.New(%[1]s.DiscardHandler)"},
	"log/slog.Handler":                   {"log/slog", "%s.DiscardHandler"},
	"*go.uber.org/zap.Logger":            {"go.uber.org/zap", "%s.NewNop()"},
	"*go.uber.org/zap.SugaredLogger":     {"go.uber.org/zap", "%s.NewNop().Sugar()"},
	"*github.com/sirupsen/logrus.Logger": {"github.com/sirupsen/logrus", "%s.New()"},
	"github.com/rs/zerolog.Logger":       {"github.com/rs/zerolog", "%s.Nop()"},
	"*net/http.Client":                   {"net/http", "&%s.Client{}"},
	"io.Writer":                          {"io", "%s.Discard"},
	"io.Reader":                          {"strings", `%s.NewReader("")`},
	"time.Duration":                      {"time", "%s.Minute"},
}

// value returns an expression of type t for the parameter or field called name,
// after adding the statements that it needs. Where it has to give up it records a gap.
func (r *recipe) value(t types.Type, name string, depth int) string {
	if expr := r.known(t); expr != "" {
		return expr
	}
	if expr := r.invent(t, name, depth); expr != "" {
		return expr
	}
	r.gaps = append(r.gaps, fmt.Sprintf("%s (%s) is nil in the test, and a handler that uses it will crash: "+
		"give it a value that is safe to fuzz.",
		cmp.Or(name, "An argument"), types.TypeString(t, (*types.Package).Name)))
	switch t.Underlying().(type) {
	case *types.Struct, *types.Array:
		return r.spell(t) + "{}"
	}
	return "nil"
}

// known returns a value that is in scope or in stock, or "".
func (r *recipe) known(t types.Type) string {
	key := typeKey(t)
	if expr, ok := r.have[key]; ok {
		return expr
	}
	if s, ok := stock[key]; ok {
		return fmt.Sprintf(s[1], r.names.use(s[0]))
	}
	if key == "*log.Logger" {
		return fmt.Sprintf(`%s.New(%s.Discard, "", 0)`, r.names.use("log"), r.names.use("io"))
	}
	return ""
}

// invent returns a new value of type t, or "".
func (r *recipe) invent(t types.Type, name string, depth int) string {
	if basic, ok := t.Underlying().(*types.Basic); ok {
		return r.basic(t, basic, name)
	}
	if depth > maxDepth {
		return ""
	}
	if fn := r.provider(t); fn != nil {
		expr, got := r.call(fn, 0, depth), fn.Signature().Results().At(0).Type()
		switch {
		case types.AssignableTo(got, t):
			return expr
		case types.Identical(got, deref(t)):
			return "&" + expr
		}
		return "*" + expr
	}
	if obj := typeName(t); obj != nil && !r.visible(obj) {
		return ""
	}
	switch u := t.Underlying().(type) {
	case *types.Struct:
		return r.literal(t, u, depth)
	case *types.Pointer:
		if s, ok := u.Elem().Underlying().(*types.Struct); !ok {
			return "new(" + r.spell(u.Elem()) + ")"
		} else if r.isOwn(t) || !slices.ContainsFunc(slices.Collect(s.Fields()), func(f *types.Var) bool { return !f.Exported() }) {
			return "&" + r.literal(u.Elem(), s, depth)
		}
	case *types.Interface:
		return r.implementation(u, depth)
	case *types.Map, *types.Array:
		return r.spell(t) + "{}"
	case *types.Chan:
		return "make(chan " + r.spell(u.Elem()) + ", 1024)"
	case *types.Slice:
		if isFolderList(t, name) {
			return r.spell(t) + `{"."}` // the scratch folder, in which relative paths name something
		}
		return "nil"
	case *types.Signature:
		return r.emptyFunc(u)
	}
	return ""
}

func (r *recipe) isOwn(t types.Type) bool {
	name := typeName(t)
	return name != nil && r.own(name.Pkg()) != nil
}

// provider returns the user's function that is best for making a t, or nil.
func (r *recipe) provider(t types.Type) *types.Func {
	if !r.isOwn(t) {
		return nil
	}
	var found []*types.Func
	for _, fn := range r.funcs {
		sig := fn.Signature()
		if sig.Recv() != nil || sig.Results().Len() == 0 || isGeneric(fn) || !hasPrefix(strings.ToLower(fn.Name()), "new", "default", "open") {
			continue
		}
		got := sig.Results().At(0).Type()
		if !types.AssignableTo(got, t) && !types.Identical(deref(got), deref(t)) || !r.visible(fn) || slices.Contains(r.roots, r.decls[fn]) {
			continue
		}
		// One that reads the environment and can fail will fail on another machine.
		does, fails := r.reach(r.kit, r.decls[fn]).now, isError(sig.Results().At(sig.Results().Len()-1).Type())
		if does&(serves|dials|addsFlags) == 0 && (does&readsEnv == 0 || !fails) {
			found = append(found, fn)
		}
	}
	if len(found) == 0 {
		return nil
	}
	cost := func(fn *types.Func) int {
		if containsAny(fn.Name(), "default", "mem", "fake", "mock", "stub", "nop", "noop") {
			return 0
		}
		return fn.Signature().Params().Len() + fn.Signature().Results().Len()
	}
	return slices.MinFunc(found, func(a, b *types.Func) int { return cmp.Compare(cost(a), cost(b)) })
}

// implementation returns a value for an interface that no function provides, or "".
func (r *recipe) implementation(iface *types.Interface, depth int) string {
	if iface.Empty() {
		return "nil"
	}
	for _, pkg := range r.pkgs {
		for _, name := range pkg.Types.Scope().Names() {
			obj, ok := pkg.Types.Scope().Lookup(name).(*types.TypeName)
			if !ok {
				continue
			}
			if s, ok := obj.Type().Underlying().(*types.Struct); ok && types.Implements(types.NewPointer(obj.Type()), iface) && r.visible(obj) {
				return "&" + r.literal(obj.Type(), s, depth)
			}
		}
	}
	// The user's own logging interface is mostly cut to fit one of these.
	for _, pkg := range r.pkgs {
		for _, imported := range pkg.Types.Imports() {
			if logger := imported.Scope().Lookup("Logger"); logger != nil && types.Implements(types.NewPointer(logger.Type()), iface) {
				return r.known(types.NewPointer(logger.Type()))
			}
		}
	}
	return ""
}

// literal fills the fields whose zero value is likely to be refused or to crash.
func (r *recipe) literal(t types.Type, s *types.Struct, depth int) string {
	var fields []string
	for field := range s.Fields() {
		if field.Name() == "_" || !r.visible(field) {
			continue
		}
		if expr := r.field(field, r.isOwn(t), depth+1); expr != "" && expr != "nil" {
			fields = append(fields, field.Name()+": "+expr)
		}
	}
	if len(fields) > 2 {
		return r.spell(t) + "{\n" + strings.Join(fields, ",\n") + ",\n}"
	}
	return r.spell(t) + "{" + strings.Join(fields, ", ") + "}"
}

func (r *recipe) field(field *types.Var, own bool, depth int) string {
	t, hint := field.Type(), hintOf(field.Name())
	if !own && hint != hintName && hint != hintVersion {
		return ""
	}
	if expr := r.known(t); expr != "" {
		return expr
	}
	switch u := t.Underlying().(type) {
	case *types.Basic:
		if u.Info()&types.IsString != 0 && hint < hintLimit && hint != hintFile || u.Info()&types.IsNumeric != 0 && hint == hintLimit {
			return r.basic(t, u, field.Name())
		}
	case *types.Map, *types.Slice:
		return r.invent(t, field.Name(), depth)
	case *types.Struct, *types.Pointer, *types.Interface:
		if r.isOptional(field) {
			return ""
		}
		// A pointer to its own kind is a list or a tree, which may well be empty.
		if r.isOwn(t) && !holdsField(t, field) {
			return r.invent(t, field.Name(), depth)
		}
		if _, isStruct := u.(*types.Struct); !isStruct && containsAny(field.Name(), "db", "client", "conn", "pool") && !r.kit.isSubject(t) {
			return r.value(t, field.Name(), depth)
		}
	}
	return ""
}

// isOptional reports whether the user's code asks if field is set. Setting such
// a field turns a feature on: a login, say.
func (r *recipe) isOptional(field *types.Var) bool {
	for expr := range r.info.Types {
		if cond, ok := expr.(*ast.BinaryExpr); ok && cond.Op == token.NEQ && r.info.Types[cond.Y].IsNil() {
			if sel, ok := cond.X.(*ast.SelectorExpr); ok && r.info.Uses[sel.Sel] == field {
				return true
			}
		}
	}
	return false
}

func holdsField(t types.Type, field *types.Var) bool {
	s, ok := deref(t).Underlying().(*types.Struct)
	return ok && slices.Contains(slices.Collect(s.Fields()), field)
}

// emptyFunc returns a function that does nothing and returns zero values.
func (r *recipe) emptyFunc(sig *types.Signature) string {
	var results []*types.Var
	for v := range sig.Results().Variables() {
		results = append(results, types.NewParam(v.Pos(), v.Pkg(), "_", v.Type()))
	}
	return r.spell(types.NewSignatureType(nil, nil, nil, sig.Params(), types.NewTuple(results...), sig.Variadic())) + " { return }"
}
