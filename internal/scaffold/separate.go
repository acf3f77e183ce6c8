package scaffold

import (
	"context"
	"errors"
	"fmt"
	"go/types"
	"os"
	"path"
	"path/filepath"

	"golang.org/x/tools/go/packages"

	"github.com/mcpfuzz/mcpfuzz/internal/gosource/separate"
	"github.com/mcpfuzz/mcpfuzz/internal/text/atomicfile"
)

const separateGoMod = `// The fuzz tests are a module of their own, so that the one in .. does not depend on mcpfuzz.
// This file lists no requirements, and needs no go mod tidy: the tests are built with those of ../go.mod.
//
//	mcpfuzz check ./...        in .., runs them
//	mcpfuzz init --separate    in .., writes the go.work that go test and editors need here
module %s

go %s
`

const separateIgnore = "# These hold paths of one machine.\n/go.work\n/go.work.sum\n"

// initSeparate writes the test into a module of its own. If that has the test already, it only writes its go.work.
func initSeparate(ctx context.Context, m *module, scratch string, opts Options) (result Result, err error) {
	if opts.forLibFuzzer() {
		return Result{}, errors.New("OSS-Fuzz and ClusterFuzzLite build a test that is in your own module: leave out --separate")
	}
	apart, exist := separate.Of(m.root)
	if exist && apart.Dir == m.root { // the user is in its folder
		opts.Dir = apart.UserDir
		if m, err = findModule(ctx, opts.Dir); err != nil {
			return Result{}, err
		}
	} else if !exist {
		if apart, err = m.newSeparate(); err != nil {
			return Result{}, err
		}
	}
	harness, err := harnessFolder(opts)
	if err != nil {
		return Result{}, err
	}
	// The tests for a folder of the user's are in the folder of the same name.
	rel := relative(m.root, opts.Dir)
	host := &packages.Package{Name: separate.Folder, PkgPath: path.Join(apart.Path(), rel), Dir: filepath.Join(apart.Dir, rel)}
	host.Types = types.NewPackage(host.PkgPath, host.Name)

	d := &draft{change: &change{module: m, files: map[string][]byte{}},
		result: Result{Kept: true, File: host.Dir, Root: m.root, Pattern: "./..."}}
	if !exist || rel != "." && !exists(host.Dir, testFile) {
		p, err := load(ctx, m.root)
		if err != nil {
			return Result{}, err
		}
		p.apart = host
		d, err = p.choose(opts, func(r *recipe) (*draft, error) {
			d := newDraft(m, scratch, r)
			return d, d.prepareApart(ctx, apart, harness, opts)
		})
		if err != nil {
			return Result{}, err
		}
	}
	if !exist {
		d.files[filepath.Join(apart.Dir, "go.mod")] = fmt.Appendf(nil, separateGoMod, apart.Path(), oldestGo)
		d.files[filepath.Join(apart.Dir, ".gitignore")] = []byte(separateIgnore)
	}
	if exists(m.root, "vendor", "modules.txt") {
		d.result.Notes = append(d.result.Notes, "A test that imports your packages is built from the module cache, and not from vendor/.")
	}
	if result, err = d.finish(ctx, opts); err != nil {
		return Result{}, err
	}
	_, err = apart.WriteWorkspace(ctx, apart.Dir, harness)
	result.Changed = append(result.Changed, filepath.Join(apart.Dir, "go.work"))
	return result, err
}

func (m *module) newSeparate() (separate.Module, error) {
	f, err := readGoMod(m.goMod())
	if err != nil || f.Module == nil {
		return separate.Module{}, errors.Join(err, fmt.Errorf("%s names no module", m.goMod()))
	}
	apart := separate.Module{Dir: filepath.Join(m.root, separate.Folder), UserDir: m.root, UserPath: f.Module.Mod.Path}
	if _, err := os.Lstat(apart.Dir); err == nil {
		if held, err := os.ReadDir(apart.Dir); err != nil || len(held) > 0 {
			return apart, fmt.Errorf("the test would go in %s, which is taken: move that away. "+
				"If it has the tests of a module that you have renamed, make its go.mod say \"module %s\"", apart.Dir, apart.Path())
		}
	}
	return apart, nil
}

func harnessFolder(opts Options) (string, error) {
	if opts.Source == "" {
		return separate.Unpack(opts.Harness)
	}
	src, err := sourceIn(opts.Source)
	return src.dir, err
}

// prepareApart tries the test in a stand-in for the separate module, outside the checkout.
func (d *draft) prepareApart(ctx context.Context, apart separate.Module, harness string, opts Options) error {
	if err := d.render(ctx, opts); err != nil {
		return err
	}
	standIn := apart
	standIn.Dir = filepath.Join(d.scratch, separate.Folder)
	test := filepath.Join(standIn.Dir, relative(apart.Dir, d.result.File))
	goMod := fmt.Appendf(nil, separateGoMod, apart.Path(), oldestGo)
	if err := errors.Join(atomicfile.Write(filepath.Join(standIn.Dir, "go.mod"), goMod),
		atomicfile.Write(test, d.files[d.result.File])); err != nil {
		return err
	}
	env, err := standIn.WriteWorkspace(ctx, standIn.Dir, harness)
	if err != nil {
		return err
	}
	if _, err := runGo(ctx, standIn.Dir, env, "list", "-deps", harnessModule+"/fuzz"); err != nil {
		return fmt.Errorf("joining your module with mcpfuzz: %w", err)
	}
	return d.try(ctx, filepath.Dir(test), func(binary string) error { return compile(ctx, filepath.Dir(test), env, ".", binary) })
}
