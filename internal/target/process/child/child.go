// Package child runs a command so that nothing of it is left afterwards, and says how it ended.
package child

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/target/process/agent"
	"github.com/mcpfuzz/mcpfuzz/internal/target/scratch"
	"github.com/mcpfuzz/mcpfuzz/internal/text/tail"
)

// A Command is what to run. Env is added to the environment of this process.
type Command struct {
	Args, Env []string
	Dir       string
	// Unset names the variables that it does not inherit.
	Unset []string
	// Chatty sends the standard output to Log as well, for a command that does not speak on it.
	Chatty bool
	// MaxMemory is how many bytes the command and all that it starts may hold. Zero means DefaultMaxMemory.
	MaxMemory int64
	// Scratch, if set, has it run in a new copy of the seed, which is removed when it ends. Its paths still start from Dir.
	Scratch *scratch.Seed
	// Sandbox confines it to that copy. Writable and Loopback are then as in sandbox.Policy.
	Sandbox, Loopback bool
	Writable          []string
	// Agent, if set, is closed when the process has ended.
	Agent *agent.Link
}

// A Process is a command and all that it starts. It must be closed.
type Process struct {
	In  io.WriteCloser
	Out io.ReadCloser
	// Log is the end of the standard error.
	Log tail.Buffer
	// Agent is that of the command.
	Agent *agent.Link

	done      chan struct{}
	exit      Exit
	maxMemory int64
	starved   atomic.Int64

	mu            sync.Mutex
	group         *group // nil once it is empty, when its number may go to another
	asked, reaped bool
	outOfMemory   bool
}

// An Exit is how a process ended.
type Exit struct {
	Code   int
	Signal string
	// Asked is set if it was told to end, and Killed if that is what ended it.
	Asked, Killed bool
	// OutOfMemory is the limit in bytes, if it was ended for passing that. It is then never Killed.
	OutOfMemory int64
	// Survivors names the processes that it left running.
	Survivors []string
}

// BrokenPipe is the Signal that ends a writer whose reader has gone.
const BrokenPipe = "broken pipe"

func (e Exit) String() string {
	if e.OutOfMemory > 0 {
		return fmt.Sprintf("out of memory, above %d MiB", e.OutOfMemory>>20)
	}
	if e.Signal != "" {
		return "signal: " + e.Signal
	}
	return fmt.Sprintf("exit status %d", e.Code)
}

// running counts the processes that have not been reaped. Starts share the lock, and Sweep takes it whole.
var running struct {
	sync.RWMutex
	processes sync.Map
}

// Start starts a command.
func Start(c Command) (*Process, error) {
	cmd, folder, err := c.prepare()
	if err != nil {
		folder.Remove()
		return nil, err
	}
	inR, inW, inErr := os.Pipe()
	outR, outW, outErr := os.Pipe()
	logR, logW, logErr := os.Pipe()
	defer closeAll(inR, outW, logW)
	if cmd.Stdin, cmd.Stdout, cmd.Stderr = inR, outW, logW; c.Chatty {
		cmd.Stdout = logW
	}
	running.RLock()
	defer running.RUnlock()
	err = errors.Join(inErr, outErr, logErr)
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		closeAll(inW, outR, logR)
		folder.Remove()
		return nil, err
	}
	limit := cmp.Or(c.MaxMemory, DefaultMaxMemory)
	p := &Process{In: inW, Out: outR, done: make(chan struct{}), maxMemory: limit, group: newGroup(cmd.Process, limit)}
	p.Agent = c.Agent
	running.processes.Store(p, nil)
	watchUsage()
	go p.reap(cmd, logR, outR, folder)
	return p, nil
}

func closeAll(files ...*os.File) {
	for _, f := range files {
		_ = f.Close() // a nil file is harmless
	}
}

// straggle is how long a process's children get to follow it, and pipes to reach their end.
const straggle = time.Second

func (p *Process) reap(cmd *exec.Cmd, log, out *os.File, folder scratch.Folder) {
	drained := make(chan struct{})
	go func() {
		defer close(drained)
		_, _ = io.CopyBuffer(&p.Log, struct{ io.Reader }{log}, make([]byte, 4096))
	}()
	_ = cmd.Wait() // the state says it all
	p.mu.Lock()
	g := p.group
	p.exit, p.reaped = Exit{Code: cmd.ProcessState.ExitCode(), Signal: signalOf(cmd.ProcessState), Asked: p.asked}, true
	p.mu.Unlock()
	p.exit.Killed = p.exit.Asked && killed(p.exit)
	if !p.exit.Asked && !g.awaitEmpty() {
		p.exit.Survivors = g.members()
	}
	p.mu.Lock()
	g.kill()
	p.group = nil
	if p.outOfMemory {
		p.exit.OutOfMemory, p.exit.Killed = p.maxMemory, false
	}
	p.mu.Unlock()
	g.release()
	select {
	case <-drained:
	case <-time.After(straggle): // something that left the group holds the pipes
		_ = out.Close()
	}
	_ = log.Close()
	if folder.Remove(); p.Agent != nil {
		p.Agent.Close()
	}
	running.processes.Delete(p)
	close(p.done)
}

func (g *group) awaitEmpty() bool {
	for deadline := time.Now().Add(straggle); !g.empty(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

// Done is closed once the process and its children are gone, and Log is complete.
func (p *Process) Done() <-chan struct{} { return p.done }

// Ended reports whether the process itself has ended; Wait will then return soon.
func (p *Process) Ended() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.reaped
}

// Wait waits for Done.
func (p *Process) Wait() Exit {
	<-p.done
	return p.exit
}

func (p *Process) signal(send func(*group)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.asked = true; p.group != nil && !p.reaped {
		send(p.group)
	}
}

// Kill ends the process and its children at once.
func (p *Process) Kill() { p.signal((*group).kill) }

// Close kills the process, and waits for that.
func (p *Process) Close() Exit {
	p.Kill()
	_, _ = p.In.Close(), p.Out.Close()
	return p.Wait()
}

// Stop is Close after a moment in which the process can tidy up.
func (p *Process) Stop() Exit {
	p.signal((*group).terminate)
	select {
	case <-p.done:
	case <-time.After(straggle):
	}
	return p.Close()
}

// Sweep ends the descendants that have left their groups, as daemons do. It does
// nothing while a process runs, since they may be that one's.
func Sweep() {
	running.Lock()
	defer running.Unlock()
	for range running.processes.Range {
		return
	}
	killOrphans()
}
