package testcase

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

// A Key names an option. docs/cases.md says what each does.
type Key string

const (
	ID       Key = "id"
	Hold     Key = "hold"
	Batch    Key = "batch"
	Repeat   Key = "repeat"
	Forever  Key = "forever"
	Never    Key = "never"
	Delay    Key = "delay"
	Timeout  Key = "timeout"
	For      Key = "for"
	Error    Key = "error"
	Ask      Key = "ask"
	NoCaps   Key = "nocaps"
	Skip     Key = "skip"
	Resume   Key = "resume"
	Drop     Key = "drop"
	Nullify  Key = "null"
	Retype   Key = "retype"
	Twice    Key = "twice"
	Recase   Key = "recase"
	Set      Key = "set"
	Grow     Key = "grow"
	Size     Key = "size"
	Bare     Key = "bare"
	Encoding Key = "enc"
	Split    Key = "split"
	CutAt    Key = "cut"
	How      Key = "how"
	HTTPVerb Key = "verb"
	Status   Key = "status"
	Header   Key = "header"
	Extra    Key = "addheader"
	NoHeader Key = "noheader"
	Respell  Key = "respell"
	As       Key = "as"
	SSE      Key = "sse"
)

// An optionSpec drives the text form, the byte form and the random choice of one option.
type optionSpec struct {
	key   Key
	verbs []Verb
	// weight is the option's share of random choices against a server and a client; 0 bars it.
	weight [2]int
	// draw turns a byte into a value; nil makes the option a flag.
	draw  func(byte) string
	check func(string) error
}

var (
	framed   = []Verb{Send, Reply, Handshake}
	written  = []Verb{Send, Reply, Handshake, Raw}
	requests = []Verb{Send, Reply, Handshake, Raw, Listen, Cut}
)

// The order and weights are part of the byte form.
var optionSpecs = []optionSpec{
	{Hold, []Verb{Send, Call}, [2]int{14, 8}, nil, nil},
	{ID, []Verb{Send, Reply, Handshake, Cancel}, [2]int{9, 8}, menu(ids...), checkID},
	{Batch, []Verb{Send, Reply}, [2]int{6, 2}, nil, nil},
	{Repeat, []Verb{Send, Reply, Call, Raw, Listen}, [2]int{4, 3}, menu(repeats...), between(1, 10_000)},
	{Forever, []Verb{Reply, Raw}, [2]int{2, 7}, nil, nil},
	{Never, []Verb{Reply}, [2]int{14, 5}, nil, nil},
	{Delay, written, [2]int{2, 3}, menu(durations...), checkDuration},
	{Timeout, []Verb{Call}, [2]int{0, 3}, menu(durations...), checkDuration},
	{For, []Verb{Wait}, [2]int{1, 1}, menu(durations...), checkDuration},
	{Error, []Verb{Reply}, [2]int{8, 8}, menu(errorCodes...), between(-1<<31, 1<<31-1)},
	choice(Ask, []Verb{Reply}, [2]int{0, 5}, "sampling", "elicitation", "roots", "state"),
	{NoCaps, []Verb{Send, Handshake}, [2]int{3, 0}, nil, nil},
	choice(Skip, []Verb{Handshake}, [2]int{12, 0}, "listen", "initialized", "all"),
	choice(Resume, []Verb{Listen}, [2]int{20, 0}, "last", "first"),
	{Drop, framed, [2]int{4, 5}, drawPath, checkPath},
	{Nullify, framed, [2]int{3, 5}, drawPath, checkPath},
	{Retype, framed, [2]int{2, 2}, drawPath, checkPath},
	{Twice, framed, [2]int{1, 1}, drawPath, checkPath},
	{Recase, framed, [2]int{1, 1}, drawPath, checkPath},
	{Set, framed, [2]int{7, 7}, menu(assignments...), checkAssignment},
	{Grow, framed, [2]int{3, 2}, drawGrowth, func(s string) error { _, err := ParseGrowth(s); return err }},
	{Size, []Verb{Raw}, [2]int{4, 3}, menu("5000", "70000", "1100000", "5000000"), between(1, maxSize)},
	{Bare, []Verb{Raw}, [2]int{6, 10}, nil, nil},
	choice(Encoding, framed, [2]int{5, 3}, "spaces", "escapes", "reversed", "crlf", "leading", "trailing"),
	{Split, written, [2]int{2, 2}, drawOffset, between(0, maxSize)},
	{CutAt, written, [2]int{2, 7}, drawOffset, between(0, maxSize)},
	choice(How, []Verb{Send, Reply, Handshake, Raw, Cut}, [2]int{1, 1}, "close", "delete", "stream", "reset", "half", "lose", "stall"),
	{HTTPVerb, []Verb{Send, Raw, Listen}, [2]int{1, 0}, menu("GET", "DELETE", "PUT", "OPTIONS", "HEAD", "POST", "PATCH", "post"), checkToken},
	{Status, []Verb{Reply}, [2]int{0, 10}, menu(statuses...), between(200, 599)},
	{Header, requests, [2]int{7, 4}, menu(headers...), checkHeader},
	{Extra, requests, [2]int{1, 1}, menu(headers...), checkHeader},
	{NoHeader, requests, [2]int{3, 1}, menu(headerNames...), checkToken},
	choice(Respell, requests, [2]int{2, 1}, "names", "media", "chunked"),
	choice(As, []Verb{Reply}, [2]int{0, 4}, "sse", "json"),
	choice(SSE, []Verb{Send, Reply}, [2]int{0, 12}, slices.Concat(legalFramings, otherFramings)...),
}

// maxSize bounds one frame that a case can ask for.
const maxSize = 64 << 20

func choice(key Key, verbs []Verb, weight [2]int, values ...string) optionSpec {
	return optionSpec{key, verbs, weight, menu(values...), func(s string) error {
		if !slices.Contains(values, s) {
			return fmt.Errorf("want one of %s", strings.Join(values, ", "))
		}
		return nil
	}}
}

// sideIndex picks a column of the weights.
func sideIndex(target schema.Side) int {
	if target == schema.Server {
		return 0
	}
	return 1
}

func (spec *optionSpec) appliesTo(verb Verb, target schema.Side) bool {
	return spec.weight[sideIndex(target)] > 0 && slices.Contains(spec.verbs, verb)
}

// Reencodes reports whether the option only changes the spelling of legal
// traffic, so that the target must behave as it does without it.
func (o Option) Reencodes() bool {
	switch o.Key {
	case Encoding, Split, Respell:
		return true
	case As:
		return o.Value == "sse"
	case SSE:
		return slices.Contains(legalFramings, o.Value)
	}
	return false
}

// NeedsHTTP reports whether the option means nothing on stdio.
func (o Option) NeedsHTTP() bool {
	return slices.Contains([]Key{HTTPVerb, Status, Header, Extra, NoHeader, Respell, As, SSE}, o.Key)
}

// A Growth is the value of a grow option: SHAPE:SIZE:PATH.
type Growth struct {
	Shape string // "long" string, "deep" nesting or "wide" list
	Size  int
	Path  string
}

// ParseGrowth reads the value of a grow option.
func ParseGrowth(s string) (Growth, error) {
	parts := strings.SplitN(s, ":", 3)
	if len(parts) < 3 || !slices.Contains(shapes, parts[0]) {
		return Growth{}, errors.New("want long, deep or wide, a size and a path, as in long:70000:params/name")
	}
	size, _ := strconv.Atoi(parts[1])
	return Growth{parts[0], size, parts[2]}, errors.Join(between(1, maxSize/4)(parts[1]), checkPath(parts[2]))
}

// Weight estimates the cost of the grown value, in bytes of plain text.
func (g Growth) Weight() int {
	if g.Shape == "long" {
		return g.Size
	}
	return 20 * g.Size
}

func between(low, high int) func(string) error {
	return func(s string) error {
		if n, err := strconv.Atoi(s); err != nil || n < low || n > high {
			return fmt.Errorf("want a whole number from %d to %d", low, high)
		}
		return nil
	}
}

func checkDuration(s string) error {
	if d, err := time.ParseDuration(s); err != nil || d < 0 || d > time.Hour {
		return errors.New("want a time of at most 1h, such as 400ms")
	}
	return nil
}

func checkID(s string) error {
	if _, err := jsontree.Parse(s); err != nil && !slices.Contains(idWords, s) {
		return fmt.Errorf("want JSON, or one of %s", strings.Join(idWords, ", "))
	}
	return nil
}

func checkPath(s string) error {
	if s == "" || strings.Count(s, "/") >= jsontree.MaxDepth {
		return errors.New("want a path, such as params/name")
	}
	return nil
}

func checkAssignment(s string) error {
	path, value, _ := strings.Cut(s, "=")
	if _, err := jsontree.Parse(value); err != nil || checkPath(path) != nil {
		return errors.New(`want PATH=JSON, such as jsonrpc="1.0"`)
	}
	return nil
}

func checkToken(s string) error {
	const tokenChars = "-_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	if s == "" || strings.Trim(s, tokenChars) != "" {
		return errors.New("want letters, digits and dashes")
	}
	return nil
}

// checkHeader bars line ends and framing headers: they would smuggle in a request
// that the safety check has not seen.
func checkHeader(s string) error {
	name, value, ok := strings.Cut(s, ":")
	if !ok || checkToken(name) != nil || strings.ContainsAny(value, "\r\n") {
		return errors.New("want NAME:VALUE on one line")
	}
	if strings.EqualFold(name, "Content-Length") || strings.EqualFold(name, "Transfer-Encoding") {
		return errors.New("the peer frames bodies itself: use cut= or respell=chunked")
	}
	return nil
}
