package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/text/tail"
)

// A client speaks plain JSON-RPC to an app, so that the proofs rest on neither mcpfuzz nor an SDK.
type client struct {
	t      *testing.T
	in     io.Writer
	lines  chan string
	stderr tail.Buffer
	lastID int
	kill   func()
	// stray is set by a line that is not JSON, and stuck once the app has died or left a call unanswered.
	stray, stuck bool
	// patience is how long a reply may take.
	patience time.Duration
}

const (
	died       = "died: "
	unanswered = "unanswered"
)

func start(t *testing.T, command []string, switches string) *client {
	c := &client{t: t, lines: make(chan string, 100), patience: time.Minute}
	ctx, kill := context.WithCancel(t.Context())
	c.kill = kill
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Dir = t.TempDir()
	cmd.Env = append(cmd.Environ(), "BUGS="+switches, "HOME="+cmd.Dir)
	out, w := io.Pipe()
	cmd.Stdout, cmd.Stderr = w, &c.stderr
	var err error
	if c.in, err = cmd.StdinPipe(); err != nil {
		t.Fatal(err)
	}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go func() { _ = w.CloseWithError(cmd.Wait()) }()
	go func() {
		defer close(c.lines)
		for lines := bufio.NewScanner(out); lines.Scan(); {
			c.lines <- lines.Text()
		}
	}()
	t.Cleanup(func() {
		for range c.lines { // until the end of the context has killed it
		}
	})
	hello := `{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"proof","version":"1"}}`
	if reply := c.request("initialize", hello); !succeeded(reply) {
		t.Fatal(reply)
	}
	c.write(`{"jsonrpc":"2.0","method":"notifications/initialized"}` + "\n")
	return c
}

// write leaves it to the next read to notice a dead app.
func (c *client) write(frames string) { _, _ = io.WriteString(c.in, frames) }

func (c *client) frame(method, params string) string {
	c.lastID++
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":%q,"params":%s}`+"\n", c.lastID, method, params)
}

func (c *client) reply() string {
	for {
		select {
		case line, open := <-c.lines:
			var message struct{ ID *int }
			if !open {
				c.stuck = true
				return died + c.stderr.String()
			} else if json.Unmarshal([]byte(line), &message) != nil {
				c.stray = true
			} else if message.ID != nil {
				return line
			}
		case <-time.After(c.patience):
			c.stuck = true
			return unanswered
		}
	}
}

func (c *client) request(method, params string) string {
	c.write(c.frame(method, params))
	return c.reply()
}

func toolParams(tool, format string, args ...any) string {
	return fmt.Sprintf(`{"name":%q,"arguments":%s}`, tool, fmt.Sprintf(format, args...))
}

func (c *client) call(tool, format string, args ...any) string {
	return c.request("tools/call", toolParams(tool, format, args...))
}

// must makes a call that has to succeed, with or without the bug.
func (c *client) must(tool, format string, args ...any) string {
	c.t.Helper()
	reply := c.call(tool, format, args...)
	if !succeeded(reply) {
		c.t.Fatalf("%s: %s", tool, reply)
	}
	return reply
}

var anID = regexp.MustCompile(`(note|acc|exp)_[a-z0-9]{12}|[0-9a-f-]{36}`)

// create returns the first id in the result of a call.
func (c *client) create(tool, format string, args ...any) string {
	c.t.Helper()
	return anID.FindString(c.must(tool, format, args...))
}

// hangs waits briefly for an app that should hang, and long for one that should not, which may be short of a core.
func (c *client) hangs(expected bool, tool, format string, args ...any) string {
	if expected {
		c.patience = time.Second
	}
	return c.call(tool, format, args...)
}

func succeeded(reply string) bool {
	var message struct{ Result *struct{ IsError bool } }
	return json.NewDecoder(strings.NewReader(reply)).Decode(&message) == nil && message.Result != nil && !message.Result.IsError
}
