package peer

import (
	"slices"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

func envelope(id *jsontree.Value) *jsontree.Value {
	v := &jsontree.Value{Kind: jsontree.Object, Keys: make([]string, 0, 4), Items: make([]*jsontree.Value, 0, 4)}
	v.Add("jsonrpc", jsontree.NewString("2.0"))
	if id != nil {
		v.Add("id", id)
	}
	return v
}

// compose builds a request or notification, with what the revision adds to each.
func (s *session) compose(step testcase.Step, params *jsontree.Value) *jsontree.Value {
	var id *jsontree.Value
	if !strings.HasPrefix(step.Method, "notifications/") {
		id = s.newID()
	}
	v := envelope(s.chooseID(step.Get(testcase.ID), id))
	v.Add("method", jsontree.NewString(step.Method))
	s.askForTask(step, params)
	if params = s.addMeta(step, id, params); params != nil {
		v.Add("params", params)
	}
	return v
}

// request sends an ordinary request, and returns it or nil.
func (s *session) request(method string, params *jsontree.Value) *message {
	step := testcase.Step{Method: method}
	sent := s.write(frame{text: s.compose(step, params).String(), step: step})
	if len(sent) == 0 {
		return nil
	}
	sent[0].Plain = true
	return sent[0]
}

// notify sends an ordinary notification.
func (s *session) notify(method string, params *jsontree.Value) []*message {
	if m := s.request(method, params); m != nil {
		return []*message{m}
	}
	return nil
}

// manyAtOnce is how many messages in one burst a target may take for an overload, and close.
const manyAtOnce = 30

// send plays a send step.
func (s *session) send(i int, step testcase.Step) {
	s.link.prepare()
	step, ok := s.resolveParams(step)
	if !ok {
		return
	}
	if step.Has(testcase.Pages) && s.asClient() {
		if step.Options = []testcase.Option{{Key: testcase.Pages}}; s.p.commit(i, step) {
			s.flush()
			s.walk(step)
		}
		return
	}
	if step.HasReference() && s.history.Lacks(step.Data) != "" {
		s.awaitHandlers() // the call that it refers to may be a slow one
	}
	if step.HasReference() && s.p.Literal && !step.Has(testcase.Repeat) { // each repeat may stand for other values
		params := jsontree.MustParse(step.Data)
		s.resolveReferences(params, step.Method)
		step.Data = params.String()
	}
	frames := s.frames(&step)
	if !s.p.commit(i, step) {
		return
	}
	if len(frames) > manyAtOnce {
		s.Disrupt(transcript.Burst)
	}
	s.pause(step.Duration(testcase.Delay, 0))
	if s.batch = append(s.batch, frames...); !step.Has(testcase.Batch) {
		s.flush()
	}
	if step.Method == "notifications/initialized" && s.shaken && len(step.Options) == 0 {
		s.Once(&s.Ready)
	}
}

// frames builds each repeat of a step. It writes into the step the places that its edits chose.
func (s *session) frames(step *testcase.Step) []frame {
	return s.repeated(*step, func() frame { return s.finish(s.compose(*step, s.payload(*step)), step) })
}

// repeated builds a frame for each repeat of a step, but no more than a case has room for.
func (s *session) repeated(step testcase.Step, build func() frame) (frames []frame) {
	for n, size := step.Int(testcase.Repeat, 1), 0; len(frames) < n && size <= s.p.run.Room; {
		f := build()
		frames, size = append(frames, f), size+len(f.text)
	}
	return frames
}

// flush writes the frames that are waiting, as one array if a step asked for a batch.
func (s *session) flush() {
	frames := s.batch
	if s.batch = nil; len(frames) == 0 {
		return
	}
	last := frames[len(frames)-1]
	if frames[0].step.Has(testcase.Batch) {
		texts := make([]string, len(frames))
		for i, f := range frames {
			texts[i], last = f.text, last.with(f.flaws...)
			if last.to == nil {
				last.to = f.to
			}
			if f.step.Method == "initialize" || (f.step.Verb == testcase.Reply) != (last.step.Verb == testcase.Reply) {
				last = last.with(transcript.StrayBatch)
			}
		}
		last.text, last.more = "["+strings.Join(texts, ",")+"]", false
		frames = []frame{last}
	}
	var sent []*message
	for _, f := range frames {
		sent = append(sent, s.write(f)...)
	}
	if last.step.Has(testcase.Hold) || last.step.Verb == testcase.Reply {
		s.p.settle()
		return
	}
	s.awaitReaction(sent)
}

// unusedID is an id that neither side reaches by counting.
const unusedID = "987654"

// chooseID resolves the value of an id option; nil leaves the id out.
func (s *session) chooseID(choice string, natural *jsontree.Value) *jsontree.Value {
	var m *message
	switch choice {
	case "":
		return natural
	case "none":
		return nil
	case "quoted":
		return jsontree.NewString(natural.Source())
	case "pending":
		m = s.pending(self)
	case "theirs":
		m = s.latest(func(m *message) bool { return m.From == target && m.Kind == transcript.Request })
	case "last":
		m = s.latest(func(m *message) bool { return m.Kind == transcript.Response && m.Request != nil })
	default:
		return jsontree.MustParse(choice)
	}
	if m == nil {
		return natural
	}
	return m.ID
}

// payload returns the params or result of a resolved step, with its placeholders filled in.
func (s *session) payload(step testcase.Step) *jsontree.Value {
	if step.Form != testcase.JSON {
		return nil
	}
	v := jsontree.MustParse(step.Data)
	if strings.Contains(step.Data, `"$`) {
		s.expand(v, step.Method)
	}
	if strings.Contains(step.Data, "${") {
		s.resolveReferences(v, step.Method)
	}
	return v
}

func (s *session) expand(v *jsontree.Value, method string) {
	v.Walk(func(v *jsontree.Value) {
		if name := v.Str(); strings.HasPrefix(name, "$") {
			if text := s.placeholder(name, method); text != "" {
				*v = *jsontree.MustParse(text)
			}
		}
	})
}

// placeholder returns the JSON that a name stands for now, or "" if it is no placeholder.
func (s *session) placeholder(name, method string) string {
	if said := s.said[name]; said != "" {
		return said
	}
	first := func(values []string, otherwise string) string {
		return jsontree.Quote(append(slices.Clip(values), otherwise)[0])
	}
	switch name {
	case "$revision":
		return jsontree.Quote(string(s.Revision))
	case "$pending":
		if m := s.pending(self); m != nil {
			return m.ID.Text
		}
		return unusedID
	case "$theirs":
		return s.chooseID("theirs", jsontree.MustParse(unusedID)).Text
	case "$cursor":
		return jsontree.Quote(s.p.Profile.Cursors[method])
	case "$uri":
		return first(s.p.Profile.Resources, plainURI)
	case "$schema-url", "$elicitation-url":
		return s.ownURL(name)
	case "$tag":
		return jsontree.Quote(s.p.newTag())
	case "$token", "$task", "$state":
		return jsontree.Quote(testcase.NoSuch + name[1:])
	}
	return ""
}

// addMeta adds what a correct peer puts in _meta, wherever the step has not.
func (s *session) addMeta(step testcase.Step, id, params *jsontree.Value) *jsontree.Value {
	add := func(name, text string) {
		if params == nil {
			params = &jsontree.Value{Kind: jsontree.Object}
		}
		params.Default("_meta", "{}").Default(name, text)
	}
	if !s.asClient() {
		if listen := s.listening(); listen != nil && subscribed(step.Method) {
			add(transcript.MetaPrefix+"subscriptionId", listen.ID.Text)
		}
		return params
	}
	if step.Method == "tools/call" {
		add("progressToken", `"p`+id.Source()+`"`)
	}
	onlyInNewest := s.Method(self, step.Method) == nil && schema.For(schema.Rev20260728).Method(schema.Client, step.Method) != nil
	if (s.Modern() || onlyInNewest) && id != nil && step.Method != "initialize" {
		add(transcript.MetaPrefix+"protocolVersion", jsontree.Quote(string(max(s.Revision, schema.Rev20260728))))
		add(transcript.MetaPrefix+"clientCapabilities", s.capabilities(step))
		add(transcript.MetaPrefix+"clientInfo", identity)
	}
	return params
}

// subscribed reports whether a notification belongs on a stream that a client listens to.
func subscribed(method string) bool {
	return (&message{Method: method}).Filter() != ""
}

// listening returns the client's open subscriptions/listen request, or nil.
func (s *session) listening() *message {
	return s.latest(func(m *message) bool {
		return m.From == target && m.Method == "subscriptions/listen" && m.Kind == transcript.Request && m.Answer() == nil
	})
}
