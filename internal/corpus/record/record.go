// Package record sits between a real client and a real server, passes on all that
// they say, and keeps their session as a case without its credentials.
package record

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/mcpfuzz/mcpfuzz/internal/target/process/secret"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/text/atomicfile"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

const (
	// MaxSteps is where a recording ends. A seed is of most use when it is short.
	MaxSteps = 200
	// A payload above maxPayload is left to the peer, and a message above maxMessage only passed on.
	maxPayload, maxMessage = 64 << 10, 16 << 20
)

// A Recorder turns messages into steps. It is safe for concurrent use.
type Recorder struct {
	// Path is written after each step, since clients kill their servers without warning.
	Path string
	// Side is what the case will test; the steps are the other side's part.
	Side schema.Side

	mu       sync.Mutex
	secrets  secret.Set
	revision schema.Revision
	shaken   bool
	steps    []testcase.Step
	open     map[requestKey]request
	err      error
}

type requestKey struct {
	from schema.Side
	id   string
}

// A request awaits its response. step is the index of the step that made it, or -1.
type request struct {
	method string
	step   int
}

// Finish returns how many steps were saved.
func (r *Recorder) Finish() (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.steps) == 0 {
		return 0, errors.New("no MCP message went by, so nothing was saved")
	}
	r.save() // a secret may have come to light since
	return len(r.steps), r.err
}

// hide lets add name credentials.
func (r *Recorder) hide(add func(*secret.Set)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	add(&r.secrets)
}

// note takes a frame, before it is passed on.
func (r *Recorder) note(from schema.Side, frame string) {
	v, err := jsontree.Parse(frame)
	if err != nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	messages := v.List()
	if !v.Is(jsontree.Array) {
		messages = []*jsontree.Value{v}
	}
	for _, m := range messages {
		if len(r.steps) >= MaxSteps {
			return
		}
		if findSecrets(&r.secrets, m); m.Get("method").Str() != "" {
			r.noteCall(from, m)
		} else {
			r.noteResponse(from, m)
		}
	}
	if len(r.steps) > 0 {
		r.save()
	}
}

func (r *Recorder) noteCall(from schema.Side, m *jsontree.Value) {
	method, params := m.Get("method").Str(), m.Get("params")
	r.noteRevision(params.Get("_meta", transcript.MetaPrefix+"protocolVersion"))
	step, before := testcase.Step{Verb: testcase.Send, Method: method}, len(r.steps)
	switch connects := method == "initialize" || method == "notifications/initialized" || method == "server/discover"; {
	case from == r.Side && from == schema.Server: // the target will say its own part
	case method == "initialize" && r.Side == schema.Server && !r.shaken:
		r.shaken = true
		r.noteRevision(params.Get("protocolVersion"))
		r.add(testcase.Step{Verb: testcase.Handshake}, params)
	case connects: // the peer and a client do that by themselves
	case method == "notifications/cancelled" && from == schema.Client:
		r.add(testcase.Step{Verb: testcase.Cancel}, nil)
		delete(r.open, requestKey{from, transcript.IDKey(params.Get("requestId"))})
	case from == r.Side:
		step.Verb = testcase.Call
		fallthrough
	default:
		r.add(step, params)
	}
	if id := m.Get("id"); id != nil && len(r.open) < MaxSteps {
		if r.open == nil {
			r.open = map[requestKey]request{}
		}
		made := request{method, -1}
		if len(r.steps) > before && r.steps[before].Verb != testcase.Handshake {
			made.step = before
		}
		r.open[requestKey{from, transcript.IDKey(id)}] = made
	}
}

func (r *Recorder) noteResponse(from schema.Side, m *jsontree.Value) {
	key := requestKey{from.Other(), transcript.IDKey(m.Get("id"))}
	asked, ok := r.open[key]
	if !ok {
		return
	}
	if asked.method == "initialize" {
		r.noteRevision(m.Get("result", "protocolVersion"))
	}
	if from != r.Side {
		step := testcase.Step{Verb: testcase.Reply, Method: asked.method}
		if code, err := strconv.ParseInt(m.Get("error", "code").Source(), 10, 32); err == nil {
			step.Options = []testcase.Option{{Key: testcase.Error, Value: strconv.FormatInt(code, 10)}}
		}
		r.add(step, m.Get("result"))
	}
	delete(r.open, key)
}

func (r *Recorder) noteRevision(v *jsontree.Value) {
	if rev := schema.Revision(v.Str()); slices.Contains(schema.Revisions(), rev) {
		r.revision = rev
	}
}

// add appends a step. The requests that are still open were not waited for.
func (r *Recorder) add(step testcase.Step, payload *jsontree.Value) {
	for _, earlier := range r.open {
		if earlier.step >= 0 {
			r.steps[earlier.step].Options = []testcase.Option{{Key: testcase.Hold}}
		}
	}
	if payload != nil && testcase.Storable(payload) && len(payload.Text) <= maxPayload {
		generalize(payload)
		step.Form, step.Data = testcase.JSON, payload.String()
	}
	r.steps = append(r.steps, step)
}

// placeholders stand for the members that meant something only in the recorded session.
var placeholders = map[string]string{
	"protocolVersion": "$revision", "cursor": "$cursor", "requestState": "$state", "taskId": "$task", "progressToken": "$token",
	"requestId": "$pending",
}

func generalize(payload *jsontree.Value) {
	for name, placeholder := range placeholders {
		if payload.Get(name) != nil {
			payload.Set(name, jsontree.NewString(placeholder))
		}
	}
	// The peer adds what belongs there, and the rest is about the user: traces, accounts and the like.
	payload.Delete("_meta")
}

func (r *Recorder) save() {
	c := &testcase.Case{Comment: "A recorded session.", Target: r.Side, Revision: cmp.Or(r.revision, schema.Rev20251125),
		Steps: slices.Clone(r.steps)}
	for i, step := range c.Steps {
		if c.Steps[i].Method = strings.ToValidUTF8(r.secrets.Hide(step.Method), "?"); step.Form == testcase.JSON {
			c.Steps[i].Data = scrub(&r.secrets, step.Data)
		}
	}
	r.err = atomicfile.Write(r.Path, c.Text())
}
