// Package transcript records all that passes between the peer and a target, and
// classes each message. It draws no conclusions; packages ledger and rules do.
package transcript

import (
	"slices"
	"strings"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

// A Party is one end of the wire.
type Party uint8

const (
	Peer Party = iota
	Target
)

// A Moment is a point in a transcript. The zero Moment means "never".
type Moment struct {
	Seq int
	At  time.Duration
}

// Happened reports whether m is a real moment.
func (m Moment) Happened() bool { return m.Seq > 0 }

// Before reports whether m happened, and other later or never.
func (m Moment) Before(other Moment) bool {
	return m.Happened() && (!other.Happened() || m.Seq < other.Seq)
}

// A Wait is a span in which the peer waited for something in vain. The zero Wait means that it never had to.
type Wait struct{ Since, Until Moment }

// Happened reports whether the peer waited, and gave up.
func (w Wait) Happened() bool { return w.Until.Happened() }

// A Transcript is the record of one case.
type Transcript struct {
	Profile  *profile.Profile
	Sessions []*Session
	// Reconfigured says that the target has other settings than it had when the profile was learned.
	Reconfigured bool
	// Traits are the case's departures from correct behaviour, in coarse words.
	Traits  []string
	Crashes []Crash
	// UntidyExit is how a stdio server failed after the peer had closed its pipes, if it did.
	UntidyExit *Crash
	Leaks      []Leak
	// Growth is set if the case was repeated, to see what its process holds.
	Growth []Growth
	// Logged is what a process wrote to its standard error during the case, and LoggedStack the last traceback in it.
	Logged      string
	LoggedStack []finding.Frame
	// Spinning and Deadlocked are the stacks of a goroutine that computes, or waits for a lock, without end.
	Spinning, Deadlocked []finding.Frame
	// Waiting is the stack of the code that an overdue answer was waiting for, if that is known.
	Waiting []finding.Frame
	Clock
	// Flood is set when there was more traffic than the peer takes, and the case was cut short.
	Flood Moment
	// Bulky says that it was cut short for the size of its messages.
	Bulky bool
	// Upstream is what passed on the other side, if the target is a proxy and this is the side of its client.
	Upstream *Transcript
	// Discovery is set if the peer has looked for a server's protected resource metadata.
	Discovery       *Discovery
	SentCredentials SentCredentials

	Comparison
	Recorder
}

// A Clock says how the time in a transcript is to be read.
type Clock struct {
	// Virtual time passes only while the target is idle.
	Virtual bool
	// Hasty waits on the real clock are short, and can only make a suspect.
	Hasty bool
	// Patience is how long an answer may take if no handler has to run for it.
	Patience time.Duration
}

// A Comparison holds the further runs of a case that has re-encodings.
type Comparison struct {
	// References are runs without the re-encodings. Repeats come after those, and have them again.
	References, Repeats []*Transcript
	// Racy says that the steps overlap in time.
	Racy bool
}

// A Recorder is what a transcript needs while it is being written. No verdict rests on it.
type Recorder struct {
	// Room is how much memory the messages may take.
	Room int
	// Schema, if set, stands in for the built-in description of its revision.
	Schema *schema.Protocol
	// Routine marks what is recorded now as the peer's ordinary behaviour.
	Routine bool
	// Step is the index of the step being played, or -1.
	Step int
	// Watch sees each line of the dialogue as it happens, for a process that may die.
	Watch func(Turn)

	events []event
	start  time.Time
	// askedBulk is the part of bulk that the peer sent, or got as a first answer.
	bulk, askedBulk int
}

// A Crash is a panic, fatal error, data race or death of a process.
type Crash struct {
	// Kind is a class such as "nil-dereference"; Text is what was printed.
	Kind, Title, Text string
	Stack             []finding.Frame
	// Status says how a process ended, as a word for a key: "status:1" or "signal:segv".
	Status string
}

// A Leak is something of the target's that outlived the case.
type Leak struct {
	Kind  string // "goroutine", "body", "connection" or "process"
	Place string
	Count int
	Stack []finding.Frame
}

// New starts a transcript now.
func New(p *profile.Profile) *Transcript {
	return &Transcript{Profile: p, Recorder: Recorder{Step: -1, Room: MaxBulk, start: time.Now(), events: make([]event, 0, 32)}}
}

// Now returns the time since the case began.
func (t *Transcript) Now() time.Duration { return time.Since(t.start) }

// AddTrait notes departures.
func (t *Transcript) AddTrait(traits ...string) {
	for _, trait := range traits {
		if trait != "" && !slices.Contains(t.Traits, trait) {
			t.Traits = append(t.Traits, trait)
		}
	}
}

// Spellings returns the traits that respell what the peer sent.
func (t *Transcript) Spellings() (traits []string) {
	for _, trait := range t.Traits {
		if kind, _, _ := strings.Cut(trait, ":"); slices.Contains([]string{"enc", "sse", "respell", "split", "linger", "as"}, kind) {
			traits = append(traits, trait)
		}
	}
	return traits
}

// Main returns the session in which the steps were played, or nil.
func (t *Transcript) Main() *Session {
	if i := slices.IndexFunc(t.Sessions, func(s *Session) bool { return s.Role == Main }); i >= 0 {
		return t.Sessions[i]
	}
	return nil
}

// Sent counts the messages that the peer sent, in reference runs too.
func (t *Transcript) Sent() (n int) {
	for _, s := range t.Sessions {
		for _, m := range s.Messages[s.inherited:] {
			if m.From == Peer {
				n++
			}
		}
	}
	for _, reference := range slices.Concat(t.References, t.Repeats) {
		n += reference.Sent()
	}
	return n
}

// Protocol returns the description of a revision.
func (t *Transcript) Protocol(rev schema.Revision) *schema.Protocol {
	if t.Schema != nil && t.Schema.Revision() == rev {
		return t.Schema
	}
	return schema.For(rev)
}
