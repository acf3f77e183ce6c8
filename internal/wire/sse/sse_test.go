package sse_test

import (
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"

	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/testutil/testkit"
	"github.com/mcpfuzz/mcpfuzz/internal/wire/sse"
)

func read(t rapid.TB, r io.Reader) (events []sse.Event) {
	t.Helper()
	if err := sse.Read(r, 1<<24, func(e sse.Event) { events = append(events, e) }); err != nil {
		t.Fatal(err)
	}
	return events
}

func messages(t rapid.TB, r io.Reader) (data []string) {
	t.Helper()
	for _, e := range read(t, r) {
		if e.IsMessage() {
			data = append(data, e.Data)
		}
	}
	return data
}

// legalForms are the framings that Frame itself applies.
var legalForms = []string{
	"crlf", "cr", "mixed", "bom", "comment", "nospace", "untyped", "retyped", "layout",
	"other-event", "no-data", "nul-id", "bad-retry", "unknown-field",
}

func TestLegalFramingsReadBackTheSame(t *testing.T) {
	text := rapid.StringOfN(rapid.SampledFrom([]rune("{}: \né𝄞\u2028\u0085\uFEFF")), 1, 12, -1)
	testkit.Check(t, func(t *rapid.T) {
		want, stream := rapid.SliceOfN(text, 1, 3).Draw(t, "messages"), ""
		for _, data := range want {
			forms := rapid.SliceOfN(rapid.SampledFrom(legalForms), 0, 5).Draw(t, "forms")
			stream += sse.Frame(sse.Event{Type: "message", Data: data}, forms, stream == "")
		}
		for cut := range len(stream) {
			got := messages(t, io.MultiReader(strings.NewReader(stream[:cut]), strings.NewReader(stream[cut:])))
			if !slices.Equal(got, want) {
				t.Fatalf("%q, cut at %d, reads as %q", stream, cut, got)
			}
		}
	})
}

func TestEachFormIsWhatCasesTakeItFor(t *testing.T) {
	e := sse.Event{Type: "message", Data: "{}"}
	for _, form := range append([]string{"unended", "mistyped", "capital"}, legalForms...) {
		stream := sse.Frame(e, []string{form}, true)
		if stream == sse.Frame(e, nil, true) {
			t.Errorf("%s changes nothing", form)
		}
		arrives := len(messages(t, strings.NewReader(stream))) == 1
		if legal := (testcase.Option{Key: testcase.SSE, Value: form}).Reencodes(); arrives != legal {
			t.Errorf("%s: counted as legal: %v, but the message arrives: %v", form, legal, arrives)
		}
	}
}

var streams = map[string][]sse.Event{
	"data:  a\n\n":                         {{Data: " a", HasData: true}},
	"data\n\n":                             {{HasData: true}},
	"data: a\r: b\r\ndata: c\n\r":          {{Data: "a\nc", HasData: true}},
	"data: a\n \ndata: b\n\n":              {{Data: "a\nb", HasData: true}},
	"event: x\n\ndata: a\n\n":              {{Data: "a", HasData: true}},
	"event: x\nevent: y\ndata: a\n\n":      {{Type: "y", Data: "a", HasData: true}},
	"id: 1\nid: 2\x00\nretry: 5\n\n":       {{ID: "1", HasID: true, Retry: "5"}},
	"id\n\n":                               {{HasID: true}},
	"retry: 5s\nretry: -1\nretry: 1.5\n\n": nil,
	"Data: a\ndata : a\n data: a\n\n":      nil,
	"\uFEFF\uFEFFdata: a\n\n":              nil,
	"id: 1\ndata: a\n":                     nil,
}

func TestRead(t *testing.T) {
	for stream, want := range streams {
		if got := read(t, strings.NewReader(stream)); !slices.Equal(got, want) {
			t.Errorf("%q reads as %+v, want %+v", stream, got, want)
		}
	}
}

func TestLastCRNeedsNoMoreInput(t *testing.T) {
	r, w := io.Pipe()
	go func() { _, _ = io.WriteString(w, "data: a\r\r") }()
	got := ""
	err := sse.Read(r, 100, func(e sse.Event) { got = e.Data; _ = w.Close() })
	if got != "a" || err != nil {
		t.Errorf("got %q, error %v", got, err)
	}
}

func TestLimit(t *testing.T) {
	for _, piece := range []string{"x", "data: x\n"} {
		err := sse.Read(strings.NewReader(strings.Repeat(piece, 5000)), 2000, func(sse.Event) {})
		if !errors.Is(err, sse.ErrTooLong) {
			t.Errorf("%q without end: got %v", piece, err)
		}
	}
}

func FuzzRead(f *testing.F) {
	for stream := range streams {
		f.Add(stream)
	}
	f.Fuzz(func(t *testing.T, stream string) {
		whole, bytewise := read(t, strings.NewReader(stream)), read(t, iotest.OneByteReader(strings.NewReader(stream)))
		if !slices.Equal(whole, bytewise) {
			t.Fatalf("read whole: %+v\nbyte by byte: %+v", whole, bytewise)
		}
	})
}
