package testcase

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"
)

// This file reads, checks and shrinks the values of options.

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
		return errors.New("mcpfuzz sets the length and the encoding of a body itself: use cut= or respell=chunked")
	}
	return nil
}

func checkGrowth(s string) error {
	_, err := ParseGrowth(s)
	return err
}

// injections are what the inject option can put into a JSON string, as written on the wire.
var injections = map[string]string{
	"byte": "\xff", "truncated": "\xe2\x82", "overlong": "\xc0\xaf", "surrogate": `\ud800`, "nul": `\u0000`, "control": `\u001b\r\n`,
}

var injectionNames = slices.Sorted(maps.Keys(injections))

// ParseInjection reads the value of an inject option, KIND:PATH. It returns the text to insert, which is empty for an unknown kind.
func ParseInjection(s string) (text, path string) {
	kind, path, _ := strings.Cut(s, ":")
	return injections[kind], path
}

func checkInjection(s string) error {
	if text, path := ParseInjection(s); text == "" || checkPath(path) != nil {
		return fmt.Errorf("want a kind (%s) and a path, as in byte:params/arguments", strings.Join(injectionNames, ", "))
	}
	return nil
}

func drawInjection(b byte) string {
	where := []string{"*/arguments", "*", "#1", "*/arguments", "#2", "#3"}
	return pick(b, injectionNames) + ":" + pick(b/byte(len(injectionNames)), where)
}

func smallerCounts(value string) []string {
	if n, _ := strconv.Atoi(value); n > 3 {
		return []string{"2", strconv.Itoa(n / 2)}
	}
	return nil
}

// shorterWaits stays well above what a fault needs, or it would show only now and then.
func shorterWaits(value string) []string {
	if d, _ := time.ParseDuration(value); d > 2*time.Second {
		return []string{"1s"}
	}
	return nil
}

// smallerGrowths takes big steps, since a size near the threshold would make a finding depend on the machine's speed.
func smallerGrowths(value string) []string {
	if g, _ := ParseGrowth(value); g.Size > 10 {
		return []string{g.Shape + ":" + strconv.Itoa(g.Size/10) + ":" + g.Path}
	}
	return nil
}
