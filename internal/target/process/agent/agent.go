// Package agent talks to the agents that report coverage from inside a target's processes.
//
// # Protocol
//
// A process that is to be measured finds the path of a Unix socket in MCPFUZZ_AGENT. Without that variable an
// agent does nothing. It connects as its process starts, and must neither keep that alive nor write to its output.
// Several processes of one command may connect.
//
// mcpfuzz sends a request as one word on a line. The agent answers with a JSON object on a line, whose member
// "answers" repeats the word. It answers a word that it does not know with that member alone.
//
//	edges  {"answers":"edges","edges":[7,19]}
//	       The edges that ran since the last such answer. It may leave out those that it has reported before.
//	       An edge is any 32-bit number that means the same place in every process of the command.
//	lines  {"answers":"lines","files":[{"path":"/app/main.go","lines":[3,4,7],"reached":[3,4]}]}
//	       For each of the user's source files, the lines that hold code, and those that have run so far.
//	heap   {"answers":"heap","bytes":1048576}
//	       The size of the live heap, after a full collection.
//	stack  {"answers":"stack","cpu":1.25,"stack":[{"func":"walk","file":"/app/main.js","line":9}]}
//	       The seconds of processor time used so far, and what is running, innermost first.
//
// A process that ends by itself cannot be asked. So just before that, its agent sends the answers to "edges"
// and "lines" unasked, or both in one object, with no member "answers". An agent that cannot work sends {"error":"why"}.
package agent

import (
	"bufio"
	"encoding/json"
	"errors"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/target/linecov"
)

// SocketEnv names the variable that holds the socket's path.
const SocketEnv = "MCPFUZZ_AGENT"

// A Request is a word of the protocol.
type Request string

// The requests.
const (
	Edges Request = "edges"
	Lines Request = "lines"
	Heap  Request = "heap"
	Stack Request = "stack"
)

// A Report is what agents have said. It comes from the target, and is to be trusted no more than that.
type Report struct {
	Answers Request
	Edges   []uint32
	Files   []linecov.File
	Bytes   int64
	CPU     float64
	Stack   []Frame
	Error   string
}

// A Frame is one call on a stack.
type Frame struct {
	Func, File string
	Line       int
}

func (r *Report) add(other Report) {
	r.Edges, r.Files = append(r.Edges, other.Edges...), append(r.Files, other.Files...)
	r.Bytes, r.CPU = r.Bytes+other.Bytes, r.CPU+other.CPU
	if len(other.Stack) > 0 {
		r.Stack = other.Stack
	}
	if other.Error != "" {
		r.Error = other.Error
	}
}

// A Link is the socket for the agents of one command. It is safe for concurrent use, and must be closed.
type Link struct {
	dir      string
	listener net.Listener
	asking   sync.Mutex

	mu     sync.Mutex
	agents []*connection
	// unread is what has come since Ask last returned.
	unread Report
}

type connection struct {
	net.Conn
	// answered gets the word of each answer, and is closed when the agent has gone.
	answered chan Request
	// owes is the request that was not answered in time, if any.
	owes Request
}

// Listen opens a link.
func Listen() (*Link, error) {
	// A sandbox leaves a socket with these names uncovered.
	dir, err := os.MkdirTemp("", "mcpfuzz-agent-")
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("unix", filepath.Join(dir, "socket"))
	if err != nil {
		return nil, errors.Join(err, os.Remove(dir))
	}
	l := &Link{dir: dir, listener: listener}
	go l.accept()
	return l, nil
}

// Env returns the setting that leads an agent to the link.
func (l *Link) Env() string { return SocketEnv + "=" + l.listener.Addr().String() }

func (l *Link) accept() {
	for {
		conn, err := l.listener.Accept()
		if err != nil {
			return
		}
		c := &connection{Conn: conn, answered: make(chan Request, 1)}
		l.mu.Lock()
		l.agents = append(l.agents, c)
		l.mu.Unlock()
		go l.read(c)
	}
}

const longestLine = 64 << 20

func (l *Link) read(c *connection) {
	defer close(c.answered)
	defer l.drop(c)
	lines := bufio.NewScanner(c)
	lines.Buffer(nil, longestLine)
	for lines.Scan() {
		var r Report
		if json.Unmarshal(lines.Bytes(), &r) != nil {
			continue
		}
		l.mu.Lock()
		l.unread.add(r)
		l.mu.Unlock()
		if r.Answers != "" {
			select {
			case c.answered <- r.Answers:
			default: // nobody asked
			}
		}
	}
}

func (l *Link) drop(c *connection) {
	_ = c.Close()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.agents = slices.DeleteFunc(l.agents, func(other *connection) bool { return other == c })
}

// Ask sends a request to each agent, and waits for the answers up to a limit. It returns their sum, and whether
// any agent answered. The answer to Edges or Lines also has what came of that kind unasked or late.
func (l *Link) Ask(request Request, limit time.Duration) (r Report, answered bool) {
	l.asking.Lock()
	defer l.asking.Unlock()
	l.mu.Lock()
	agents := slices.Clone(l.agents)
	l.unread.Bytes, l.unread.CPU, l.unread.Stack = 0, 0, nil
	l.mu.Unlock()
	for _, c := range agents {
		answered = c.ask(request, limit) || answered
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	r = l.unread
	r.Edges, r.Files = nil, nil
	switch request {
	case Edges:
		r.Edges, l.unread.Edges = l.unread.Edges, nil
	case Lines:
		r.Files, l.unread.Files = l.unread.Files, nil
	}
	return r, answered
}

// ask does not wait again for an agent that is stuck, until that has answered.
func (c *connection) ask(request Request, limit time.Duration) bool {
	if c.owes != "" {
		select {
		case <-c.answered:
			c.owes = ""
		default:
			return false
		}
	}
	_ = c.SetWriteDeadline(time.Now().Add(limit))
	_, _ = c.Write([]byte(request + "\n")) // if it has gone, its last words are still to be read
	select {
	case word := <-c.answered:
		return word == request
	case <-time.After(limit):
		c.owes = request
		return false
	}
}

// Close removes the socket. What the agents have sent can still be asked for.
func (l *Link) Close() {
	_ = l.listener.Close()
	_ = os.RemoveAll(l.dir)
}
