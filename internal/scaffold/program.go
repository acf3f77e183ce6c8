package scaffold

import (
	"context"
	"fmt"
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"golang.org/x/tools/go/packages"
	"golang.org/x/tools/go/types/typeutil"

	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
)

// programs returns the recipe that runs from, if that is a main package which makes a server.
func (p *project) programs(k *kit, from *packages.Package) []*recipe {
	main := p.decls[from.Types.Scope().Lookup("main")]
	if k.side != "server" || from.Name != "main" || main == nil {
		return nil
	}
	r := p.newRecipe(k, from, launched, fmt.Sprintf("main (%s)", p.where(main.Pos())))
	r.roots = []ast.Node{main}
	linked := p.linked(from)
	for _, fn := range p.funcs {
		if fn.Name() == "init" && fn.Signature().Recv() == nil && slices.Contains(linked, p.own(fn.Pkg())) {
			r.roots = append(r.roots, p.decls[fn])
		}
	}
	if does := p.reach(k, r.roots...); (does.now|does.later)&creates == 0 {
		return nil
	}
	return []*recipe{r}
}

// linked returns the user's packages that are in a program.
func (p *project) linked(main *packages.Package) []*packages.Package {
	return slices.DeleteFunc(slices.Collect(packages.Postorder([]*packages.Package{main})), func(pkg *packages.Package) bool {
		return !slices.Contains(p.pkgs, pkg)
	})
}

// usage reads from the source of a program how it may be started.
func (r *recipe) usage() usage {
	u := usage{transports: r.kit.shipped(maps.Keys(r.reach(r.kit, r.roots...).objects))}
	for _, pkg := range r.linked(r.from) {
		for _, file := range pkg.Syntax {
			for n := range ast.Preorder(file) {
				switch n := n.(type) {
				case *ast.BasicLit:
					if n.Kind == token.STRING {
						u.words = append(u.words, r.constant(n))
					}
				case *ast.CallExpr:
					r.noteCall(&u, n)
				}
			}
		}
	}
	return u
}

// noteCall adds the flag or the environment variable that a call names.
func (r *recipe) noteCall(u *usage, call *ast.CallExpr) {
	fn, ok := typeutil.Callee(r.info, call).(*types.Func)
	if !ok || fn.Pkg() == nil || len(call.Args) == 0 {
		return
	}
	if r.kit.effect(fn)&readsEnv != 0 {
		u.env = append(u.env, r.constant(call.Args[0]))
	}
	if !isFlagPackage(fn.Pkg().Path()) {
		return
	}
	f := flagUse{isSwitch: strings.HasPrefix(fn.Name(), "Bool")}
	for i := 0; i < min(len(call.Args), fn.Signature().Params().Len()); i++ {
		switch text := r.constant(call.Args[i]); fn.Signature().Params().At(i).Name() {
		case "name":
			f.name = text
		case "value":
			f.preset = text
		case "usage":
			if f.help = text; len(f.name) > 1 {
				u.flags = append(u.flags, f)
			}
		}
	}
}

// constant returns the value of a constant expression as text, or else "".
func (p *project) constant(expr ast.Expr) string {
	switch value := p.info.Types[expr].Value; {
	case value == nil:
		return ""
	case value.Kind() == constant.String:
		return constant.StringVal(value)
	default:
		return value.String()
	}
}

// goPatience is how long a Go program may take to its first answer before another way to start it is tried.
const goPatience = 15 * time.Second

// starter builds the program in an empty folder.
func (r *recipe) starter(ctx context.Context, dir string) (starter, error) {
	binary := filepath.Join(dir, filepath.Base(r.from.Dir))
	if runtime.GOOS == "windows" {
		binary += ".exe"
	}
	_, err := runGo(ctx, r.from.Dir, nil, "build", "-buildvcs=false", "-ldflags=-s -w", "-o", binary, ".")
	return starter{command: []string{binary}, dir: r.from.Dir, usage: r.usage(), patience: goPatience, seed: r.from.Dir,
		ownFolder: dir}, err
}

// renderProgram finds out how the program starts, and returns a test for testDir that starts it so.
func (r *recipe) renderProgram(ctx context.Context, scratch, testDir string) (text []byte, funcs []string, trials []Trial, err error) {
	dir, err := os.MkdirTemp(scratch, "bin-")
	if err != nil {
		return nil, nil, nil, err
	}
	s, err := r.starter(ctx, dir)
	if err != nil {
		return nil, nil, nil, err
	}
	started, notes := s.startEach(ctx)
	r.notes = append(r.notes, notes...)
	if others := slices.DeleteFunc([]profile.Transport{profile.Stdio, profile.HTTP}, func(t profile.Transport) bool {
		return slices.Contains(s.usage.transports, t)
	}); len(others) > 0 && len(s.usage.transports) > 0 {
		r.notes = append(r.notes, fmt.Sprintf("The program ships only %s, so the test leaves out %s.", titles(s.usage.transports),
			titles(others)))
	}

	type function struct {
		launch
		Suffix string
		Failed bool
	}
	var functions []function
	for _, a := range started {
		if a.Seed != "" {
			a.Seed = relative(testDir, a.Seed)
		}
		functions = append(functions, function{a.launch, strings.Replace(title(a.transport), "stdio", "Stdio", 1), a.err != nil})
	}
	text, funcs, err = r.execute("program.tmpl", map[string]any{"Package": relative(testDir, r.from.Dir), "Launches": functions})
	for i := 0; i < len(started) && err == nil; i++ {
		trials = append(trials, started[i].trial(funcs[i], s.usage, "Args, Env or Scratch in "+funcs[i], "Scratch"))
	}
	return text, funcs, trials, err
}

// relative returns a path as it is written in a file of the folder dir.
func relative(dir, path string) string {
	if rel, err := filepath.Rel(dir, path); err == nil {
		path = rel
	}
	return filepath.ToSlash(path)
}
