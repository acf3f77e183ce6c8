package scaffold

import (
	"go/ast"
	"go/constant"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/types/typeutil"
)

// call adds a call of fn with arguments of our choosing. It returns the variable
// that holds the result at index want, unless that is -1. An error ends the
// build, and a returned cleanup function runs when the case ends.
func (r *recipe) call(fn *types.Func, want, depth int) string {
	r.roots = append(r.roots, r.decls[fn])
	callee := ""
	if recv := fn.Signature().Recv(); recv != nil {
		callee = r.addressable(r.value(recv.Type(), recv.Name(), depth+1), recv.Type()) + "." + fn.Name()
	} else {
		callee = r.qualified(fn)
	}
	call := callee + "(" + strings.Join(r.arguments(fn, depth), ", ") + ")"

	var value string
	var lhs, after []string
	for i, result := range slices.Collect(fn.Signature().Results().Variables()) {
		name := "_"
		switch t := result.Type(); {
		case i == want:
			name = r.names.local(variableName(t))
			value, r.have[typeKey(t)] = name, name
			if r.closes(t) {
				after = append(after, r.atEnd(name+".Close()"))
			}
		case isError(t):
			name = r.err
			after = slices.Insert(after, 0, r.returnError())
		case typeKey(t.Underlying()) == "func()":
			name = r.names.local("cleanup")
			after = append(after, r.atEnd(name+"()"))
		}
		lhs = append(lhs, name)
	}
	switch {
	case value == "" && len(after) == 0:
		r.printf("%s", call)
	case value == "" && len(after) == 1 && after[0] == r.returnError():
		r.printf("if %s := %s; %s != nil {\nreturn nil, %[3]s\n}", strings.Join(lhs, ", "), call, r.err)
	default:
		r.printf("%s := %s", strings.Join(lhs, ", "), call)
		r.lines = append(r.lines, after...)
	}
	return value
}

func (r *recipe) returnError() string {
	return "if " + r.err + " != nil {\nreturn nil, " + r.err + "\n}"
}

// atEnd returns a statement that runs code when the case ends.
func (r *recipe) atEnd(code string) string {
	return r.names.use("context") + ".AfterFunc(ctx, func() { " + code + " })"
}

// closes reports whether a value of type t is ours to close. The harness closes a client itself.
func (r *recipe) closes(t types.Type) bool {
	obj, _, _ := types.LookupFieldOrMethod(t, true, nil, "Close")
	fn, ok := obj.(*types.Func)
	_, holds := r.holder(r.kit, r.host, t, wrapperDepth)
	return ok && fn.Signature().Params().Len() == 0 && !r.shared && (!holds || r.kit.side == "server")
}

// addressable puts a composite literal in a variable, for its methods to be called.
func (r *recipe) addressable(expr string, t types.Type) string {
	if !strings.ContainsAny(expr, "{\"") {
		return expr
	}
	name := r.names.local(variableName(t))
	r.printf("%s := %s", name, expr)
	r.have[typeKey(t)] = name
	return name
}

func variableName(t types.Type) string {
	name := typeName(t)
	if name == nil || strings.HasSuffix(name.Name(), "Server") {
		return "s"
	}
	if name.Name() == "Client" {
		return "c"
	}
	return strings.ToLower(name.Name())
}

func (r *recipe) arguments(fn *types.Func, depth int) []string {
	list := slices.Collect(fn.Signature().Params().Variables())
	if fn.Signature().Variadic() {
		list = list[:len(list)-1]
	}
	var args []string
	for i, param := range list {
		// The program's own constant is sure to be valid, but may name its real data.
		if c := r.constantArgument(fn, i); c != "" && hintOf(param.Name()) > hintHost && !strings.ContainsAny(c, `/\`) {
			args = append(args, c)
		} else {
			args = append(args, r.value(param.Type(), param.Name(), depth+1))
		}
	}
	return args
}

// constantArgument returns a constant that some caller passes to fn at index i, or "".
func (r *recipe) constantArgument(fn *types.Func, i int) string {
	for _, caller := range r.funcs {
		for n := range ast.Preorder(r.decls[caller]) {
			call, ok := n.(*ast.CallExpr)
			if !ok || i >= len(call.Args) || typeutil.Callee(r.info, call) != fn {
				continue
			}
			c := r.info.Types[call.Args[i]].Value
			if c != nil && c.Kind() != constant.Float && typeKey(r.info.TypeOf(call.Args[i])) != "time.Duration" {
				return c.ExactString()
			}
		}
	}
	return ""
}
