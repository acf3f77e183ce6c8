package rules_test

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/target/trial"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/testutil/fixture"
	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"
)

const wordInput = `{"type":"object","properties":{"word":{"type":"string","maxLength":40}},"required":["word"]}`

// toolThat has a tool "try", which always gives this result.
func toolThat(result string) server {
	return server{Tools: []fixture.Tool{{Name: "try", Input: wordInput, Call: func(*fixture.Request) (string, error) { return result, nil }}}}
}

func toolError(text string) string {
	return strings.TrimSuffix(fixture.Text(text), "}") + `,"isError":true}`
}

func inSteps(steps ...string) scenario {
	return scenario{stdio, rev20251125, strings.Join(steps, "; ")}
}

func callOf(tool, arguments string) string {
	return `send tools/call {"name":"` + tool + `","arguments":` + arguments + "}"
}

func handlerPairs() []pair {
	try := callOf("try", `{"word":"a"}`)
	const nullError = "Cannot read properties of undefined (reading 'length')"
	image := func(data string) server {
		return toolThat(`{"content":[{"type":"image","mimeType":"image/png","data":"` + data + `"}]}`)
	}
	link := func(uri string) server {
		return toolThat(`{"content":[{"type":"resource_link","name":"a","uri":"` + uri + `"}]}`)
	}
	unreadable := server{Hooks: fixture.Hooks{Methods: fixture.Methods{"resources/read": func(*fixture.Request) (string, error) {
		return "", &fixture.Error{Code: -32002, Message: "not found"}
	}}}}
	return []pair{
		{"handler-exception", inSteps(try), toolThat(toolError(nullError)), toolThat(toolError("Cannot read the file: a is not a folder"))},
		{
			"handler-exception", inSteps(callOf("try", `{"word":"x.y is not a function"}`)),
			toolThat(toolError(nullError)), toolThat(toolError("No note is called x.y is not a function")),
		},
		{"invalid-arguments-accepted", inSteps(callOf("try", `{}`)), toolThat(fixture.Text("done")), toolThat(toolError("word is required"))},
		{"result-encoding", inSteps(try), image("data:image/png,YQ=="), image("YQ")},
		{"result-encoding", inSteps(try), link("notes/1"), link("notes:1")},
		{"listed-resource-readable", inSteps("send resources/list", "send resources/read"), unreadable, server{}},
		{"expectation", inSteps(try, "expect ok"), toolThat(toolError("no")), toolThat(fixture.Text("yes"))},
		{"expectation", inSteps(try, `expect has "${try arguments/word}b"`), toolThat(fixture.Text("b")), toolThat(fixture.Text("cab"))},
		{
			"expectation", inSteps(try, `expect lacks {"content":[{"text":{"tags":["x"]}}]}`),
			toolThat(fixture.Text(`{"id":1,"tags":["w","x"]}`)), toolThat(fixture.Text(`{"id":1,"tags":["w"]}`)),
		},
	}
}

func TestValidatorsMayPassOverSomeDefects(t *testing.T) {
	lenient := toolThat(fixture.Text("done"))
	lenient.Tools[0].Input = `{"type":"object","properties":{"n":{"type":"integer"}},"additionalProperties":false}`
	for arguments, warned := range map[string]bool{`{"n":"5"}`: false, `{"n":null}`: false, `{"other":1}`: false, `{"n":"five"}`: true, `{"n":[]}`: true} {
		if o := inSteps(callOf("try", arguments)).play(t, lenient); (o.find("invalid-arguments-accepted") != nil) != warned {
			t.Errorf("%s: want a warning: %t\n%v", arguments, warned, o)
		}
	}
}

func TestAnExceptionOnInvalidArgumentsIsAWarning(t *testing.T) {
	o := inSteps(callOf("try", `{}`)).play(t, toolThat(toolError("Error executing tool try: 'word'")))
	if o.find("handler-exception") == nil || o.fails() {
		t.Errorf("want a warning:\n%v", o)
	}
}

func withSchema(input string) server {
	s := toolThat(fixture.Text("done"))
	s.Tools[0].Input = input
	return s
}

// pagedResources lists five resources two at a time. Each cursor is off by slip.
func pagedResources(slip int) server {
	return server{Hooks: fixture.Hooks{Methods: fixture.Methods{"resources/list": func(r *fixture.Request) (string, error) {
		from, _ := strconv.Atoi(r.Params.Get("cursor").Str())
		return page("resources", from, 2, slip), nil
	}}}}
}

func pagedTool(slip int) server {
	const input = `{"type":"object","properties":{"limit":{"type":"integer"},"cursor":{"type":"string"}}}`
	return server{Tools: []fixture.Tool{{Name: "list_all", Input: input, Call: func(r *fixture.Request) (string, error) {
		from, _ := strconv.Atoi(r.Params.Get("arguments", "cursor").Str())
		limit, _ := strconv.Atoi(r.Params.Get("arguments", "limit").Source())
		return fixture.Text(page("items", from, max(limit, 2), slip)), nil
	}}}}
}

// offsetTool counts its offsets in rows, of which it shows every second one.
func offsetTool(slip int) server {
	const input, rows = `{"type":"object","properties":{"limit":{"type":"integer"},"offset":{"type":"integer"}}}`, 10
	return server{Tools: []fixture.Tool{{Name: "list_all", Input: input, Call: func(r *fixture.Request) (string, error) {
		row, _ := strconv.Atoi(r.Params.Get("arguments", "offset").Source())
		limit, _ := strconv.Atoi(r.Params.Get("arguments", "limit").Source())
		var items []string
		for ; row < rows && len(items) < max(limit, 2); row++ {
			if row%2 == 0 {
				items = append(items, strconv.Itoa(row))
			}
		}
		next := "null"
		if row < rows {
			next = strconv.Itoa(row + 2*slip)
		}
		return fixture.Text(`{"items":[` + strings.Join(items, ",") + `],"nextOffset":` + next + "}"), nil
	}}}}
}

func page(member string, from, size, slip int) string {
	const total = 5
	var items []string
	for i := max(from, 0); i < min(from+size, total); i++ {
		items = append(items, fmt.Sprintf(`{"name":"n","uri":"test:%d"}`, i))
	}
	next := ""
	if from+size < total {
		next = fmt.Sprintf(`,"nextCursor":"%d"`, from+size+slip)
	}
	return `{"` + member + `":[` + strings.Join(items, ",") + "]" + next + "}"
}

func catalogPairs() []pair {
	list, walk, walkTool := inSteps("send tools/list"), inSteps("send resources/list pages"), inSteps(`send tools/call pages {"name":"list_all"}`)
	member := func(schema string) server { return withSchema(`{"type":"object","properties":{"a":` + schema + "}}") }
	return []pair{
		{"tool-schema-valid", list, member(`{"type":"text"}`), member(`{"type":"number","minimum":0,"exclusiveMinimum":true}`)},
		{"tool-schema-valid", list, member(`{"$ref":"#/$defs/gone"}`), member(`{"$ref":"https://a.invalid/other"}`)},
		{"tool-schema-portable", list, member(`{"type":"array"}`), member(`{"type":"string","default":{"type":"array"}}`)},
		{"tool-schema-portable", list, withSchema(`{"type":"object","anyOf":[{}]}`), member(`{"anyOf":[{}]}`)},
		{"pages-consistent", walk, pagedResources(-1), pagedResources(0)},
		{"pages-consistent", walk, pagedResources(1), pagedResources(0)},
		{"pages-consistent", walkTool, pagedTool(-1), pagedTool(0)},
		{"pages-consistent", walkTool, pagedTool(1), pagedTool(0)},
		{"pages-consistent", walkTool, offsetTool(1), offsetTool(0)},
	}
}

// A store is a list of words behind the tools store_add and store_put, which are both marked idempotent, and peek and show.
type store struct {
	// racy has a write read the list, wait, and write it back. recent has show give only the last so many words.
	racy, peekRemoves, putAppends, counts bool
	recent                                int
}

func (s store) server() server {
	var mu sync.Mutex
	var words []string
	shown := 0
	locked := func(do func(word string) string) fixture.Handler {
		return func(r *fixture.Request) (string, error) {
			mu.Lock()
			defer mu.Unlock()
			return fixture.Text(do(r.Params.Get("arguments", "word").Str())), nil
		}
	}
	add := func(r *fixture.Request) (string, error) {
		mu.Lock()
		read := slices.Clip(words)
		mu.Unlock()
		_ = r.Sleep(time.Millisecond)
		return locked(func(word string) string {
			if !s.racy {
				read = words
			}
			words = append(read, word)
			return "added"
		})(r)
	}
	return server{Tools: []fixture.Tool{
		{Name: "store_add", Input: wordInput, Annotations: "{}", Call: add},
		{Name: "store_put", Input: wordInput, Annotations: `{"idempotentHint":true}`, Call: locked(func(word string) string {
			if s.putAppends || !slices.Contains(words, word) {
				words = append(words, word)
			}
			return "put"
		})},
		{Name: "peek", Call: locked(func(string) string {
			if s.peekRemoves && len(words) > 0 {
				words = words[1:]
			}
			return "seen"
		})},
		{Name: "show", Call: locked(func(string) string {
			shown++
			visible := slices.Clone(words[max(0, len(words)-cmp.Or(s.recent, len(words))):])
			if shown%2 == 0 {
				slices.Reverse(visible)
			}
			if s.counts {
				visible = []string{strconv.Itoa(len(words))}
			}
			return fmt.Sprintf("at 12:00:%02d %q", shown%60, visible)
		})},
	}}
}

func effectPairs() []pair {
	show, put, add := callOf("show", "{}"), callOf("store_put", `{"word":"once"}`), callOf("store_add", `{"word":"word${count}"}`)
	overlap := inSteps(show, show, strings.Replace(add, " {", " repeat=3 {", 1), show, add, show, add, show, add, show)
	return []pair{
		{"read-only-hint", inSteps(add, show, show, callOf("peek", "{}"), show, show), store{peekRemoves: true}.server(), store{}.server()},
		{"idempotent-hint", inSteps(put, show, show, put, show, show), store{putAppends: true}.server(), store{}.server()},
		{"lost-write", overlap, store{racy: true}.server(), store{recent: 4}.server()},
		{"lost-write", overlap, store{racy: true, counts: true}.server(), store{counts: true}.server()},
	}
}

func TestALiteralJobWritesOutReferences(t *testing.T) {
	b := newBench(t, toolThat(fixture.Text("made")), stdio)
	referring := callOf("try", `{"word":"${try result/content/0/text} ${try arguments/word}"}`)
	c, err := testcase.Parse("case", []byte("-- case --\nformat 3\ntarget server\nrevision 2025-11-25\n-- steps --\n"+
		callOf("try", `{"word":"given"}`)+"\n"+referring))
	if err != nil {
		t.Fatal(err)
	}
	for literal, want := range map[bool]string{false: referring, true: callOf("try", `{"word":"made given"}`)} {
		if got := b.play(t, trial.Job{Case: c, Literal: literal}).Case.Steps[1].String(); got != want {
			t.Errorf("literal %v: got %s, want %s", literal, got, want)
		}
	}
}

func TestAnInternalErrorToAnInvalidRequestIsNoFailureOfTheTool(t *testing.T) {
	internal := says(func(method, frame string) string {
		if method != "tools/call" {
			return frame
		}
		return `{"jsonrpc":"2.0","id":` + jsontree.MustParse(frame).Get("id").Source() + `,"error":{"code":-32603,"message":"no"}}`
	})
	b := newBench(t, internal, stdio)
	name := b.profile.Callable()[0].Name
	for arguments, want := range map[string]trial.Outcomes{"{}": {Failed: 1}, "7": {Rejected: 1}} {
		c := &testcase.Case{Target: b.profile.Side, Revision: rev20251125, Steps: []testcase.Step{
			{Verb: testcase.Send, Method: "tools/call", Form: testcase.JSON, Data: `{"name":"` + name + `","arguments":` + arguments + "}"},
		}}
		run, err := b.executor.Play(b.profile, trial.Job{Case: c, Quick: true})
		if err != nil {
			t.Fatal(err)
		}
		tally := trial.NewTally()
		tally.Count(run)
		if got := tally.Of(trial.Handler(trial.Tool + " " + name)); got.Failed != want.Failed || got.Rejected != want.Rejected {
			t.Errorf("with the arguments %s: got %+v", arguments, got)
		}
	}
}
