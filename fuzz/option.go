package fuzz

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/mcpfuzz/mcpfuzz/schema"
)

// An Option changes how a target is fuzzed.
type Option struct{ set func(*Target) error }

func (o Option) apply(t *Target) {
	if o.set != nil {
		t.err = errors.Join(t.err, o.set(t))
	}
}

func always(set func(*Target)) Option {
	return Option{func(t *Target) error { set(t); return nil }}
}

// Tools allows calls of tools that are not marked readOnlyHint. In a pattern,
// * stands for any text and ? for one character; "*" allows every tool.
func Tools(patterns ...string) Option {
	return always(func(t *Target) { t.settings.Profile.Allowed = append(t.settings.Profile.Allowed, patterns...) })
}

// RealTime runs the target on the real clock from the start. Without it, a target that does
// real I/O is still moved off the virtual clock, but only once mcpfuzz has noticed the I/O.
func RealTime() Option {
	return always(func(t *Target) { t.settings.Profile.RealClock = "the target asks for it" })
}

// Deadline sets how long a call may take on the real clock before it counts as never answered.
// The default is 15 seconds. The virtual clock needs none.
func Deadline(d time.Duration) Option {
	return Option{func(t *Target) error {
		if t.settings.Profile.Deadline = d; d <= 0 {
			return fmt.Errorf("fuzz.Deadline(%v): want a time above zero", d)
		}
		return nil
	}}
}

// Header adds a header, such as Authorization, to every request to an HTTP server.
// Its value appears in no case and no finding.
func Header(name, value string) Option {
	return Option{func(t *Target) error { return addHeader(t.code.Header, "Header", name, value) }}
}

// SecondHeader is [Header] for a second user, who sends none of the first's headers.
// With two users, mcpfuzz checks that neither can use what belongs to the other.
func SecondHeader(name, value string) Option {
	return Option{func(t *Target) error { return addHeader(t.code.SecondHeader, "SecondHeader", name, value) }}
}

func addHeader(header http.Header, option, name, value string) error {
	if name == "" || strings.ContainsAny(name, " :\r\n") || strings.ContainsAny(value, "\r\n") {
		return fmt.Errorf("fuzz.%s(%q, …): want a bare name, and a value of one line", option, name)
	}
	header.Add(name, value)
	return nil
}

// Path sets the path of the HTTP endpoint, in place of /mcp or /sse.
func Path(path string) Option {
	return always(func(t *Target) { t.code.Path = "/" + strings.TrimPrefix(path, "/") })
}

// Revisions limits fuzzing to some revisions. By default it covers all that the target speaks.
func Revisions(revisions ...schema.Revision) Option {
	return Option{func(t *Target) error {
		for _, rev := range revisions {
			if schema.For(rev) == nil {
				return fmt.Errorf("fuzz.Revisions: unknown revision %q: want one of %v", rev, schema.Revisions())
			}
		}
		t.settings.Profile.Revisions = revisions
		return nil
	}}
}

// Schema validates and generates messages with an official or draft schema.json,
// in place of the built-in description of the revision that it is closest to.
func Schema(path string) Option {
	return Option{func(t *Target) (err error) {
		t.code.Schema, err = schema.Load(path)
		return err
	}}
}

// Baseline names the file of accepted findings, in place of testdata/mcpfuzz/baseline.txt.
func Baseline(path string) Option { return always(func(t *Target) { t.settings.Baseline = path }) }

// Strict makes the faults of the SDK fail like any other finding.
func Strict() Option { return always(func(t *Target) { t.settings.Strict = true }) }
