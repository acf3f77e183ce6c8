// Package inproc runs cases against Go functions in this process, over an
// in-memory wire, in a synctest bubble or on the real clock.
package inproc

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/url"
	"runtime/debug"
	"sync"

	"github.com/mcpfuzz/mcpfuzz/internal/peer"
	"github.com/mcpfuzz/mcpfuzz/internal/target/gofunc/gostack"
	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/target/scratch"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/internal/wire"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

// A Code is the user's code. One of its functions is set.
type Code struct {
	Transport profile.Transport

	Serve        func(ctx context.Context, in io.ReadCloser, out io.WriteCloser) error
	Handler      func(ctx context.Context) (http.Handler, error)
	ConnectStdio func(ctx context.Context, in io.ReadCloser, out io.WriteCloser) (Session, error)
	ConnectHTTP  func(ctx context.Context, hc *http.Client, url string) (Session, error)

	Path string
	// Header is what the first user sends, and SecondHeader what a second does.
	Header, SecondHeader http.Header
	Schema               *schema.Protocol
	// Checks are the user's own. Each returns an error or nil for each of a session's calls.
	Checks []func(answered []*transcript.Message) []error
}

// Session is a client under test.
type Session interface {
	Call(ctx context.Context, method string, params json.RawMessage) (any, error)
	Close() error
}

// Side returns the side that the target plays.
func (t *Code) Side() schema.Side {
	if t.Serve != nil || t.Handler != nil {
		return schema.Server
	}
	return schema.Client
}

// origin is a loopback address, since servers refuse other hosts. Nothing is dialled.
const origin = "http://127.0.0.1:8080"

// A scenario is the target as set up for one case.
type scenario struct {
	*Code
	ctx context.Context
	// buffer is how much the target can write before it has to wait for the peer.
	buffer int
	// spy is called on the target's goroutines as they touch the wire, if it is set.
	spy      func()
	cleanups []func()
	// lostFolder is set if the target has removed its scratch folder.
	lostFolder bool

	mu      sync.Mutex
	crashes []transcript.Crash
	bodies  map[*trackedBody]bool
}

// guard runs the target's code, and turns a panic into a crash and an error.
func (s *scenario) guard(do func() error) (err error) {
	defer func() {
		if v := recover(); v != nil {
			if err = fmt.Errorf("panic: %v", v); v == http.ErrAbortHandler {
				return
			}
			crash := gostack.Recovered(fmt.Sprint(v), debug.Stack())
			s.mu.Lock()
			defer s.mu.Unlock()
			s.crashes = append(s.crashes, crash)
		}
	}()
	return do()
}

// check gives the user's checks the legal calls of a session, in the order of their answers.
func (s *scenario) check(session *transcript.Session) {
	if session == nil || len(s.Checks) == 0 {
		return
	}
	var answered []*transcript.Message
	for _, answer := range session.Messages {
		m := answer.Request
		if m != nil && m.Answer() == answer && m.RunsHandler() && m.Flaw == transcript.Intact {
			if _, failed := m.ErrorText(); failed || m.Succeeded() {
				answered = append(answered, m)
			}
		}
	}
	for _, check := range s.Checks {
		_ = s.guard(func() error { // a panic is recorded as a crash
			for i, err := range check(answered) {
				e := transcript.Expectation{Request: answered[i]}
				if err != nil {
					e.Unmet = cmp.Or(err.Error(), "it returns an error")
				}
				session.Expectations = append(session.Expectations, e)
			}
			return nil
		})
	}
}

func (s *scenario) peerTarget() (peer.Connector, error) {
	switch {
	case s.Serve != nil:
		return peer.Connector{Spawn: s.spawn}, nil
	case s.Handler != nil:
		return s.listen()
	}
	return peer.Connector{Start: s.start}, nil
}

// pipes returns the peer's ends of a stdio connection, and the target's.
func (s *scenario) pipes() (*peer.Pipes, io.ReadCloser, io.WriteCloser) {
	in, toTarget := wire.Pipe(0)
	fromTarget, out := wire.Pipe(s.buffer)
	if s.spy != nil {
		in = spiedReader{in, s.spy}
	}
	s.cleanups = append(s.cleanups, func() { _, _ = in.Close(), out.Close() })
	return &peer.Pipes{In: toTarget, Out: fromTarget}, in, out
}

// mendFolder lets a server start, whatever an earlier session has deleted.
func (s *scenario) mendFolder() { s.lostFolder = scratch.Mend() || s.lostFolder }

func (s *scenario) spawn() (*peer.Pipes, error) {
	mcpgoChannel().renew()
	s.mendFolder()
	pipes, in, out := s.pipes()
	ctx, kill := context.WithCancel(s.ctx)
	exited := make(chan string, 1)
	pipes.Exited, pipes.Kill = exited, kill
	go func() {
		how := "returns"
		// Like a process, a server that is done has closed its pipes.
		defer func() { _, _ = in.Close(), out.Close(); exited <- how }()
		if err := s.guard(func() error { return s.Serve(ctx, in, out) }); err != nil {
			how += " the error: " + err.Error()
		}
	}()
	return pipes, nil
}

func (s *scenario) listen() (peer.Connector, error) {
	if len(s.SecondHeader) > 0 && (len(s.Header) == 0 || peer.SameUser(s.Header, s.SecondHeader)) {
		return peer.Connector{}, errors.New("fuzz.SecondHeader needs a fuzz.Header with the credentials of another user")
	}
	s.mendFolder()
	var handler http.Handler
	err := s.guard(func() (err error) {
		handler, err = s.Handler(s.ctx)
		return err
	})
	if err != nil {
		return peer.Connector{}, fmt.Errorf("making the handler: %w", err)
	}
	u, err := url.Parse(origin + s.Path)
	if err != nil {
		return peer.Connector{}, fmt.Errorf("the path: %w", err)
	}
	network := wire.NewNetwork(0, s.buffer)
	server := &http.Server{
		ErrorLog:    log.New(io.Discard, "", 0),
		BaseContext: func(net.Listener) context.Context { return s.ctx },
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if s.spy != nil {
				r.Body = spiedReader{r.Body, s.spy}
			}
			if s.guard(func() error { handler.ServeHTTP(w, r); return nil }) != nil {
				panic(http.ErrAbortHandler)
			}
		}),
	}
	go func() { _ = server.Serve(network) }()
	s.cleanups = append(s.cleanups, func() { _, _ = server.Close(), network.Close() })
	return peer.Connector{Dial: network.Dial, URL: u, Header: s.Header, Credentials: peer.Credentials{SecondHeader: s.SecondHeader}}, nil
}

func (s *scenario) start() (*peer.Client, error) {
	client := &peer.Client{}
	var session Session
	var connect func(context.Context) (Session, error)
	if s.ConnectStdio != nil {
		pipes, in, out := s.pipes()
		client.Pipes = pipes
		connect = func(ctx context.Context) (Session, error) { return s.ConnectStdio(ctx, in, out) }
	} else {
		network := wire.NewNetwork(s.buffer, 0)
		transport := &http.Transport{
			DialContext:        func(ctx context.Context, _, _ string) (net.Conn, error) { return network.Dial(ctx) },
			DisableCompression: true,
		}
		client.Listener, client.Path = network, s.Path
		s.cleanups = append(s.cleanups, transport.CloseIdleConnections)
		hc := &http.Client{Transport: &tracker{transport, s}}
		connect = func(ctx context.Context) (Session, error) { return s.ConnectHTTP(ctx, hc, origin+s.Path) }
	}
	client.Connect = func(ctx context.Context) error {
		return s.guard(func() (err error) {
			if session, err = connect(ctx); err == nil && session == nil {
				return errors.New("connect returned neither a session nor an error")
			}
			return err
		})
	}
	client.Call = func(ctx context.Context, method, params string) (string, error) {
		var raw json.RawMessage
		if params != "" {
			raw = json.RawMessage(params)
		}
		var result any
		err := s.guard(func() (err error) {
			result, err = session.Call(ctx, method, raw)
			return err
		})
		if err != nil {
			return "", err
		}
		return describe(result), nil
	}
	client.Close = func() error { return s.guard(session.Close) }
	return client, nil
}

// describe encodes a call's result. That it cannot be encoded is no failure of the call.
func describe(result any) (text string) {
	defer func() { _ = recover() }()
	if raw, ok := result.([]byte); ok {
		return string(raw)
	}
	encoded, _ := json.Marshal(result)
	return string(encoded)
}

type spiedReader struct {
	io.ReadCloser
	spy func()
}

func (r spiedReader) Read(b []byte) (int, error) {
	r.spy()
	return r.ReadCloser.Read(b)
}
