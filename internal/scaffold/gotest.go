package scaffold

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
)

const (
	testFile = "mcpfuzz_test.go"
	// maxAttempts bounds the compiler runs when the fault lies in the user's own tests.
	maxAttempts = 4
)

var errCompile = errors.New("does not compile")

// A draft is a test, and all else that comes with it.
type draft struct {
	*change
	recipe *recipe
	result Result
}

// initGo finds the ways in which a module builds its server or client (recipes), and ranks them by how
// many handlers they reach. It takes the best one whose test compiles and starts.
func initGo(ctx context.Context, opts Options) (Result, error) {
	m, err := findModule(ctx, opts.Dir)
	if err != nil {
		return Result{}, err
	}
	scratch, err := os.MkdirTemp("", "mcpfuzz-init-")
	if err != nil {
		return Result{}, err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	if opts.Separate {
		return initSeparate(ctx, m, scratch, opts)
	}
	src, err := m.source(opts.Source)
	if err != nil {
		return Result{}, err
	}
	p, err := load(ctx, m.root)
	if err != nil {
		return Result{}, err
	}
	d, err := p.choose(opts, func(r *recipe) (*draft, error) {
		d := newDraft(m, scratch, r)
		return d, d.prepareInModule(ctx, src, opts)
	})
	if err != nil {
		return Result{}, err
	}
	if !d.result.Kept {
		if err := d.revendor(ctx); err != nil {
			return Result{}, err
		}
	}
	notes, err := d.addSetUps(opts, d.recipe.host.Dir)
	if err != nil {
		return Result{}, err
	}
	d.result.Notes = append(d.result.Notes, notes...)
	return d.finish(ctx, opts)
}

func newDraft(m *module, scratch string, r *recipe) *draft {
	return &draft{change: &change{module: m, scratch: scratch, files: map[string][]byte{}}, recipe: r, result: Result{
		SDK: r.kit.sdk, Side: r.kit.side, Origin: r.origin, File: filepath.Join(r.host.Dir, testFile), Root: m.root, Pattern: "./...",
	}}
}

// finish writes the draft.
func (d *draft) finish(ctx context.Context, opts Options) (_ Result, err error) {
	if opts.Workflow {
		if err := d.addWorkflow(&d.result, workflow{Language: "Go"}); err != nil {
			return Result{}, err
		}
	}
	if err := ctx.Err(); err != nil { // an interrupted trial has shown nothing
		return Result{}, err
	}
	d.result.Changed, err = d.commit(d.result.File)
	return d.result, err
}

// choose returns the first draft that starts, or else the first that compiles.
func (p *project) choose(opts Options, prepare func(*recipe) (*draft, error)) (*draft, error) {
	all := p.recipes(opts.Dir)
	if len(all) == 0 {
		return nil, p.nothingFound(opts.Dir)
	}
	recipes := all
	if opts.forLibFuzzer() && !exists(all[0].host.Dir, testFile) {
		recipes = slices.DeleteFunc(slices.Clone(all), func(r *recipe) bool {
			return r.kind == launched || r.kit != all[0].kit || len(r.sites) == 0 && len(all[0].sites) > 0
		})
		if len(recipes) == 0 {
			return nil, fmt.Errorf("the server is built inside %s, and libFuzzer cannot run a program.\n\n%s", all[0].origin,
				all[0].kit.advice())
		}
	}
	var chosen *draft
	var compileErr error
	for _, r := range recipes[:min(len(recipes), maxAttempts)] {
		if chosen != nil && (r.kit != chosen.recipe.kit || !r.includes(chosen.recipe) || len(r.gaps) > 0) {
			continue // it would start, and test less
		}
		d, err := prepare(r)
		if errors.Is(err, errCompile) {
			compileErr = cmp.Or(compileErr, fmt.Errorf("%w\n\n%s", err, r.kit.advice()))
			continue
		} else if err != nil {
			return nil, err
		}
		problem := firstProblem(d.result.Trials)
		if chosen != nil && problem == "" {
			d.result.Notes = append(d.result.Notes, fmt.Sprintf("A test built on %s did not start, so this one does without it:\n%s",
				chosen.recipe.origin, firstProblem(chosen.result.Trials)))
		}
		if chosen == nil || problem == "" {
			chosen = d
		}
		// A file that is missing is the user's to give: with an empty one in its place, the handlers would hardly run.
		if problem == "" || r.kind == launched && missesFile.MatchString(problem) {
			break
		}
	}
	if chosen == nil {
		return nil, compileErr
	}
	if !chosen.recipe.includes(all[0]) {
		chosen.result.Notes = append(chosen.result.Notes, fmt.Sprintf("The test lacks some of the handlers that %s has.", all[0].origin))
	}
	chosen.result.Notes = append(chosen.result.Notes, otherPackages(chosen.recipe, all, opts)...)
	return chosen, nil
}

// prepareInModule makes the user's own module require the harness.
func (d *draft) prepareInModule(ctx context.Context, src source, opts Options) error {
	if _, err := os.Lstat(d.result.File); err == nil {
		if d.result.Kept, d.result.Origin = true, ""; opts.forLibFuzzer() || opts.Workflow {
			return nil
		}
		return existsError(d.result.File)
	}
	if err := d.render(ctx, opts); err != nil {
		return err
	}
	notes, err := d.wire(ctx, src, d.recipe.kit.module)
	if err != nil {
		return err
	}
	if d.result.Notes = append(d.result.Notes, notes...); src.dir != "" && !within(d.root, src.dir) {
		d.result.Notes = append(d.result.Notes, "go.mod now names your clone of mcpfuzz, without which others cannot vet, "+
			"test or tidy the module. mcpfuzz init --separate leaves go.mod alone.")
	}
	return d.try(ctx, d.recipe.host.Dir, func(binary string) error { return d.compile(ctx, d.recipe.host.PkgPath, binary) })
}

// render puts the test in the change. A program is tried on the way, since the test says how to start it.
func (d *draft) render(ctx context.Context, opts Options) (err error) {
	r, result := d.recipe, &d.result
	if r.kind == launched {
		d.files[result.File], result.Funcs, result.Trials, err = r.renderProgram(ctx, d.scratch, r.host.Dir)
	} else {
		d.files[result.File], result.Funcs, err = r.render(opts.ShippedOnly)
	}
	if result.Notes = slices.Concat(r.gaps, r.notes); err != nil {
		return fmt.Errorf("a test built on %s %w: %w", r.origin, errCompile, err)
	}
	return nil
}

// try compiles the test with build, and starts its functions in dir.
func (d *draft) try(ctx context.Context, dir string, build func(binary string) error) error {
	r, result, binary := d.recipe, &d.result, filepath.Join(d.scratch, "test.exe")
	if r.kind == launched {
		binary = ""
	}
	if err := build(binary); err != nil {
		return fmt.Errorf("a test built on %s %w:\n%w", r.origin, errCompile, err)
	}
	if r.kind == launched {
		return nil
	}
	result.Trials = tryFunctions(ctx, binary, dir, "", result.Funcs)
	if missesFile.MatchString(firstProblem(result.Trials)) {
		if seeded := tryFunctions(ctx, binary, dir, r.from.Dir, result.Funcs); firstProblem(seeded) == "" {
			option := ".Scratch(" + strconv.Quote(relative(r.host.Dir, r.from.Dir)) + ")"
			d.files[result.File] = bytes.ReplaceAll(d.files[result.File], []byte(`.Scratch("")`), []byte(option))
			result.Trials, result.Notes = seeded, append(result.Notes, seedNote)
		}
	}
	for i, t := range result.Trials {
		if t.Problem != "" {
			result.Trials[i].Advice = fmt.Sprintf("The function newFuzz%s there builds it with values that init has guessed: "+
				"give it ones that work.\nPut files that it opens in a folder such as testdata/files, and name that in fuzz.Scratch.",
				r.kit.title())
		}
	}
	return nil
}

// otherPackages points out the programs that the chosen recipe leaves untested.
func otherPackages(chosen *recipe, all []*recipe, opts Options) []string {
	var notes []string
	seen := map[string]bool{chosen.from.Dir: true}
	for _, r := range all {
		if !seen[r.from.Dir] && r.from.Name == "main" && (r.kit != chosen.kit || !chosen.includes(r)) {
			seen[r.from.Dir] = true
			notes = append(notes, fmt.Sprintf("%s builds a %s too: run the same command there to fuzz it.",
				relative(opts.Dir, r.from.Dir), r.kit.side))
		}
	}
	return notes
}
