package peer

import (
	"bufio"
	"fmt"
	"io"
	"maps"
	"math"
	"net/http"
	"slices"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
)

// alterHeaders applies a step's header options, and returns the names of the headers that changed.
func (s *session) alterHeaders(header http.Header, step testcase.Step) (altered []string) {
	for _, o := range step.Options {
		if o.Key != testcase.Header && o.Key != testcase.Extra && o.Key != testcase.NoHeader {
			continue
		}
		name, value, _ := strings.Cut(o.Value, ":")
		if name = http.CanonicalHeaderKey(name); name == "Mcp-Param" { // stands for whichever the call has
			for _, other := range slices.Sorted(maps.Keys(header)) {
				if strings.HasPrefix(other, "Mcp-Param-") {
					name = other
				}
			}
		}
		value = strings.NewReplacer("$session", s.ID, "$event", s.lastEventID()).Replace(strings.TrimSpace(value))
		before := header[name]
		switch o.Key {
		case testcase.Header:
			header[name] = []string{value}
		case testcase.Extra:
			header[name] = append(slices.Clone(before), value)
		default:
			delete(header, name)
		}
		if !slices.Equal(before, header[name]) && !slices.Contains(altered, name) {
			altered = append(altered, name)
		}
	}
	for _, name := range altered {
		s.p.run.AddTrait("header:" + strings.ToLower(name[:min(len(name), len("Mcp-Protocol-Version"))]))
	}
	return altered
}

func (s *session) lastEventID() string {
	for _, st := range slices.Backward(s.Streams) {
		if id := st.LastEventID(); id != "" {
			return id
		}
	}
	return ""
}

// head writes the first line and the headers of a request or response, in a step's spelling.
func head(first string, header http.Header, step testcase.Step) string {
	var b strings.Builder
	b.Grow(400)
	b.WriteString(first)
	for _, name := range slices.Sorted(maps.Keys(header)) {
		for _, value := range header[name] {
			spelled := name
			if step.Is(testcase.Respell, "names") {
				spelled = strings.ToLower(name)
			}
			if step.Is(testcase.Respell, "media") {
				value = respellMedia(name, value)
			}
			b.WriteString("\r\n")
			b.WriteString(spelled)
			b.WriteString(": ")
			b.WriteString(value)
		}
	}
	b.WriteString("\r\n\r\n")
	return b.String()
}

// showSpelling puts the headers that a step respells into the dialogue, as they go on the wire.
func (s *session) showSpelling(header http.Header, step testcase.Step) {
	if !step.Has(testcase.Respell) {
		return
	}
	shown := http.Header{}
	for _, name := range []string{"Accept", "Content-Type", "Transfer-Encoding"} {
		if values := header[name]; values != nil {
			shown[name] = values
		}
	}
	lines := strings.Split(strings.TrimSpace(head("", shown, step)), "\r\n")
	s.Say(self, "with the headers %s", strings.Join(lines, " | "))
}

func respellMedia(name, value string) string {
	switch {
	case name == "Content-Type":
		return value + "; charset=utf-8"
	case name == "Accept" && value == acceptBoth:
		return "text/event-stream;q=1.0,application/json;q=1.0"
	}
	return value
}

const (
	typeJSON   = "application/json"
	typeEvents = "text/event-stream"
	acceptBoth = typeJSON + ", " + typeEvents
	lastChunk  = "0\r\n\r\n"
)

// A headReader can bound what is read of a head, which net/http's parsers would read without end.
type headReader struct {
	*bufio.Reader
	limit *io.LimitedReader
}

const maxHead = 1 << 20

func newHeadReader(r io.Reader) *headReader {
	limit := &io.LimitedReader{R: r}
	return &headReader{bufio.NewReaderSize(limit, 2048), limit}
}

func (r *headReader) limitHead() (lift func()) {
	r.limit.N = maxHead
	return func() { r.limit.N = math.MaxInt64 }
}

func chunk(data string) string {
	if data == "" {
		return ""
	}
	return fmt.Sprintf("%x\r\n%s\r\n", len(data), data)
}

func asIs(data string) string { return data }
