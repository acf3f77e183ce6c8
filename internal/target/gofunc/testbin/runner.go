package testbin

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/peer"
	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/target/sandbox"
	"github.com/mcpfuzz/mcpfuzz/internal/target/scratch"
	"github.com/mcpfuzz/mcpfuzz/internal/target/trial"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/text/tail"
	"github.com/mcpfuzz/mcpfuzz/internal/text/textsafe"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

// A Runner is the parent. It keeps one child for as long as that lives, and must be closed.
type Runner struct {
	// Binary is the test binary, Dir its package's folder and Func the fuzz function.
	Binary, Dir, Func string
	// Args and Env are added to the child's.
	Args, Env []string
	// Scratch gives each child a scratch folder, whatever the function says. Its seed, unless empty, replaces the function's.
	Scratch *scratch.Seed
	// Sandbox confines each child to that folder.
	Sandbox bool

	child *child
	// The keys and the hashes of the cases that have overflowed a stack at its full size.
	endlessKeys  []finding.Key
	endlessCases []string
}

type child struct {
	cmd      *exec.Cmd
	in       io.WriteCloser
	out      *bufio.Reader
	stderr   tail.Buffer
	settings Settings
	known    *profile.Profile
	history  trial.History
	folder   scratch.Folder
}

// Env returns the environment for a process that runs a target, in which the first data race is fatal.
func Env(more ...string) []string {
	return slices.Concat(os.Environ(), []string{"GORACE=halt_on_error=1 atexit_sleep_ms=0 " + os.Getenv("GORACE"), "GOTRACEBACK=single"}, more)
}

// WorkerEnv tunes a process that plays case after case. One thread is fastest, since a
// case is a chain of handoffs between goroutines. The limit keeps the lazy collector's garbage small.
func WorkerEnv() []string { return []string{"GOMAXPROCS=1", "GOGC=400", "GOMEMLIMIT=150MiB"} }

// startLimit allows for a TestMain that has much to set up.
const startLimit = 3 * time.Minute

func (r *Runner) start(ctx context.Context) error {
	if r.child != nil {
		return nil
	}
	run := "-test.run=^" + regexp.QuoteMeta(r.Func) + "$/^seed#0$"
	c := &child{cmd: exec.Command(r.Binary, append([]string{run}, r.Args...)...)}
	c.cmd.Dir, c.cmd.Env, c.cmd.Stderr, c.cmd.WaitDelay = r.Dir, Env(append(slices.Clip(r.Env), roleEnv+"=1")...), &c.stderr, time.Second
	if err := r.confine(c); err != nil {
		c.folder.Remove()
		return err
	}
	in, inErr := c.cmd.StdinPipe()
	out, outErr := c.cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, c.cmd.Start()); err != nil {
		c.folder.Remove()
		return err
	}
	c.in, c.out, r.child = in, bufio.NewReaderSize(out, 64<<10), c
	ctx, cancel := context.WithTimeout(ctx, startLimit)
	defer cancel()
	defer context.AfterFunc(ctx, c.kill)()
	n, ok := c.next()
	if !ok || n.Hello == nil {
		r.Close()
		return errors.Join(ctx.Err(), fmt.Errorf("%s did not get to its Fuzz call:\n%s", r.Func, textsafe.Block(c.stderr.Lines(20))))
	}
	c.settings, c.folder = *n.Hello, cmp.Or(c.folder, n.Folder)
	return nil
}

// confine gives a child that has not been started the scratch folder and the sandbox that the runner asks for.
func (r *Runner) confine(c *child) (err error) {
	if r.Scratch == nil && !r.Sandbox {
		return nil
	}
	if c.folder, err = scratch.New(); err != nil {
		return err
	}
	c.cmd.Env = slices.Concat(c.cmd.Env, c.folder.Env(), []string{ScratchEnv(c.folder)})
	if r.Scratch != nil {
		c.cmd.Env = append(c.cmd.Env, seedEnv+"="+r.Scratch.Dir())
	}
	if !r.Sandbox {
		return nil
	}
	return sandbox.Policy{Writable: []string{string(c.folder)}}.Confine(c.cmd)
}

func (c *child) kill() { _ = c.cmd.Process.Kill() }

// next returns the child's next notice, and keeps whatever else it prints with its stderr.
func (c *child) next() (n notice, ok bool) {
	for {
		line, err := c.out.ReadSlice('\n')
		if text, ours := strings.CutPrefix(string(line), marker); ours {
			if errors.Is(err, bufio.ErrBufferFull) {
				rest, _ := c.out.ReadString('\n')
				text += rest
			}
			if c.settings.Profile != nil { // the hello has to name the folder
				text = scratch.Hide(text)
			}
			return n, json.Unmarshal([]byte(text), &n) == nil
		}
		if len(line) > 1 {
			_, _ = c.stderr.Write(line)
		}
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return n, false
		}
	}
}

// stop ends the child, and returns how it ended.
func (r *Runner) stop() error {
	c := r.child
	if r.child = nil; c == nil {
		return nil
	}
	_ = c.in.Close()
	// A healthy child is left to finish, since that is when it writes its coverage.
	defer time.AfterFunc(10*time.Second, c.kill).Stop()
	_, _ = io.Copy(io.Discard, c.out)
	defer c.folder.Remove()
	if r.Sandbox {
		return sandbox.Explain(c.cmd.Wait())
	}
	return c.cmd.Wait()
}

// Close ends the child.
func (r *Runner) Close() { _ = r.stop() }

// Settings returns the options of the fuzz function.
func (r *Runner) Settings(ctx context.Context) (Settings, error) {
	if err := r.start(ctx); err != nil {
		return Settings{}, err
	}
	return r.child.settings, nil
}

// Run plays a job in the child. If the child dies of it, that is the finding.
// The limits on time and stack that keep a search quick accuse nobody: a job that meets one is played again without it,
// unless the caller has asked to be told instead.
func (r *Runner) Run(ctx context.Context, p *profile.Profile, job trial.Job) (trial.Result, error) {
	lowStack := !job.Patient || len(r.endlessCases) > 0 && slices.Contains(r.endlessCases, job.Case.Hash())
	for {
		end, err := r.playInOrder(ctx, p, job, lowStack)
		proven := len(end.Findings) > 0 && slices.Contains(r.endlessKeys, end.Findings[0].Key)
		switch {
		case job.Hasty && (end.overrun || end.overflowed && !proven):
			end.Findings, end.Unproven = nil, true
			return end.Result, err
		case end.overrun && !job.Patient:
			job.Patient = true
		case end.overflowed && lowStack && !proven:
			lowStack = false
		case end.overflowed && !lowStack && len(end.Findings) > 0:
			r.endlessKeys = append(r.endlessKeys, end.Findings[0].Key)
			r.endlessCases = append(r.endlessCases, job.Case.Hash(), end.Case.Hash())
			return end.Result, err
		default:
			return end.Result, err
		}
	}
}

// An ending is the result of one playing, and the limit that it met.
type ending struct {
	trial.Result
	overrun, overflowed bool
}

// playInOrder plays a case after the sessions that come before it. The limit is that which the last one played has met.
func (r *Runner) playInOrder(ctx context.Context, p *profile.Profile, job trial.Job, lowStack bool) (last ending, err error) {
	result, err := trial.PlayInOrder(job, func(session trial.Job) (trial.Result, error) {
		last, err = r.play(ctx, p, request{Job: session, LowStack: lowStack})
		if err == nil && last.overrun && len(job.Case.Before) > 0 {
			return last.Result, errOverrun
		}
		return last.Result, err
	})
	if last.Result = result; errors.Is(err, errOverrun) {
		return last, nil
	}
	return last, err
}

// errOverrun ends a sequence whose process has been given up.
var errOverrun = errors.New("a session has overrun")

func (r *Runner) play(ctx context.Context, p *profile.Profile, req request) (end ending, _ error) {
	job := req.Job
	if r.child != nil && r.child.history.Played > 0 && (job.Fresh || r.child.known.RealClock != p.RealClock) {
		r.Close()
	}
	if err := r.start(ctx); err != nil {
		return ending{}, err
	}
	c := r.child
	defer context.AfterFunc(ctx, c.kill)()
	if c.known != p {
		req.Profile = p
	}
	c.known = p
	defer func(before trial.History) { end.History = before }(c.history.Snapshot())
	c.history.Add(job.Case)
	c.stderr.Reset()
	_ = json.NewEncoder(c.in).Encode(req) // a dead child shows when it is read

	played := job.Case.With(slices.Clone(job.Case.Steps))
	if !played.Settings.Given() {
		played.Revision = p.Nearest(played.Revision)
	}
	var turns []transcript.Turn
	lastStep := ""
	for n, ok := c.next(); ok; n, ok = c.next() {
		if n.Exhausted {
			c.kill()
			r.Close()
		}
		switch {
		case n.Step != nil:
			played.Steps[n.Index] = n.Step.Steps[0]
			if step := played.Steps[n.Index]; step.Verb <= testcase.Raw {
				lastStep = peer.Signature(step)
			}
		case n.Settings != nil:
			played.Settings = *n.Settings
		case n.Turn != nil:
			turns = append(turns, *n.Turn)
		case n.Err != "":
			return ending{}, errors.New(n.Err)
		case n.Result != nil:
			if result := n.Result; result.Problem == trial.Died {
				result.Case = played
				for i := range result.Findings {
					result.Findings[i].Dialogue = transcript.Excerpt(turns)
				}
			}
			if n.Aborted {
				n.Result.Fatal, n.Result.Overran = lastStep, true
			}
			return ending{Result: *n.Result, overrun: n.Overrun}, nil
		}
	}
	exit := r.stop()
	if ctx.Err() != nil {
		return ending{}, ctx.Err()
	}
	stderr := c.stderr.String()
	result, err := Death(p, played, turns, stderr, exit)
	result.Fatal, result.Overran = lastStep, Overflowed(stderr)
	return ending{Result: result, overflowed: Overflowed(stderr)}, err
}
