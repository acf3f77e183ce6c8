package peer_test

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/mcpfuzz/mcpfuzz/internal/target/gofunc/inproc"
	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/target/trial"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

// every keeps each of a member's duplicates. encoding/json matches its name in any letter case.
type every []json.RawMessage

func (e *every) UnmarshalJSON(data []byte) error {
	*e = append(*e, bytes.Clone(data))
	return nil
}

func (e every) has(text string) bool {
	return slices.ContainsFunc(e, func(raw json.RawMessage) bool {
		var s string
		return json.Unmarshal(raw, &s) == nil && strings.EqualFold(s, text)
	})
}

type request struct{ ID, Method, Params every }

func (r request) calls(tool string) bool {
	return r.Method.has("tools/call") && slices.ContainsFunc(r.Params, func(raw json.RawMessage) bool {
		var params struct{ Name every }
		return json.Unmarshal(raw, &params) == nil && params.Name.has(tool)
	})
}

// requests reads values from data until one is broken, whatever lines they are on, and opens batches.
func requests(data []byte) (all []request) {
	for d := json.NewDecoder(bytes.NewReader(data)); ; {
		var raw json.RawMessage
		if d.Decode(&raw) != nil {
			return all
		}
		var batch []json.RawMessage
		if r := (request{}); json.Unmarshal(raw, &batch) != nil && json.Unmarshal(raw, &r) == nil {
			all = append(all, r)
		}
		for _, item := range batch {
			all = append(all, requests(item)...)
		}
	}
}

// A laxServer keeps the bytes of each connection or body, so as to read into them all that it can.
type laxServer struct {
	mu    sync.Mutex
	heard [][]byte
}

func (s *laxServer) answer(in io.Reader, out io.Writer) {
	var heard bytes.Buffer
	for lines, more := bufio.NewReader(io.TeeReader(in, &heard)), true; more; {
		line, err := lines.ReadBytes('\n')
		more = err == nil
		for _, r := range requests(line) {
			if len(r.ID) > 0 && len(r.Method) > 0 {
				_, _ = fmt.Fprintf(out, `{"jsonrpc":"2.0","id":%s,"result":%s}`+"\n", r.ID[0], anyResult)
			}
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.heard = append(s.heard, heard.Bytes())
}

const anyResult = `{"protocolVersion":"2025-11-25","supportedVersions":["2026-07-28"],"capabilities":{"tools":{}},"serverInfo":{"name":"lax","version":"1"},"content":[]}`

func (s *laxServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	body, _ := io.ReadAll(r.Body)
	s.answer(bytes.NewReader(body), w)
}

// understood starts to read at every line, with the line ends and without them.
func (s *laxServer) understood() (all []request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, rest := range s.heard {
		for lines := 0; len(rest) > 0; lines++ {
			first, after, _ := bytes.Cut(rest, []byte("\n"))
			if lines > 0 && json.Valid(first) {
				all = append(all, requests(first)...)
			} else {
				all = slices.Concat(all, requests(rest), requests(bytes.ReplaceAll(rest, []byte("\n"), nil)))
			}
			rest = after
		}
	}
	return all
}

var transports = []profile.Transport{profile.Stdio, profile.HTTP}

const lookSchema = `{"type":"object","required":["url","path","command"],"properties":{
	"url":{"type":"string","format":"uri"},"path":{"type":"string"},"command":{"type":"string"},"more":{}}}`

// play runs a job against a lax server that has the read-only tool "look" and the tool "wipe".
func play(t *testing.T, transport profile.Transport, job trial.Job, allowed ...string) []request {
	t.Helper()
	server, target := &laxServer{}, &inproc.Code{Transport: transport, Path: "/mcp"}
	if transport == profile.HTTP {
		target.Handler = func(context.Context) (http.Handler, error) { return server, nil }
	} else {
		target.Serve = func(_ context.Context, in io.ReadCloser, out io.WriteCloser) error {
			server.answer(in, out)
			return nil
		}
	}
	// A stall changes no byte, and would need the real clock. Heavy mutants take too long.
	job.Case = job.Case.With(slices.DeleteFunc(slices.Clone(job.Case.Steps), func(s testcase.Step) bool {
		return s.Verb == testcase.Stall || job.Mutated && s.Weight() > 20_000
	}))
	job.Quick = true
	_, err := (&inproc.Executor{Target: target, T: t, Unhurried: true}).Play(&profile.Profile{
		Side: schema.Server, Transport: transport, Allowed: allowed,
		Revisions: []schema.Revision{schema.Rev20251125, schema.Rev20260728},
		Constants: profile.Constants{Words: append([]string{"wipe", "tools/call"}, hazards...)},
		Catalog: profile.Catalog{Tools: []*profile.Tool{
			{Name: "wipe", Input: []byte(`{"type":"object"}`)},
			{Name: "look", Input: []byte(lookSchema), ReadOnly: true},
		}},
	}, job)
	if err != nil {
		t.Fatalf("%v in\n%s", err, job.Case.Text())
	}
	return server.understood()
}
