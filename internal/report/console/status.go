package console

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"time"
)

const (
	liveInterval  = 100 * time.Millisecond
	plainInterval = 10 * time.Second
	// rateWindow evens out workers that report their cases in bursts.
	rateWindow = 10 * time.Second

	eraseLine = "\r\x1b[K"
)

// Progress is how far a run has come.
type Progress struct {
	Left time.Duration
	// Untimed says that the run ends with the fixed pass, of whose PassSize cases Checked are done.
	Untimed           bool
	Checked, PassSize int
	Cases             int64
	// Covered counts Unit, a plural such as "edges".
	Covered           int
	Unit              string
	Findings, Failing int
	// Succeeded counts those of the callable Tools of which a call has succeeded.
	Succeeded, Tools int
	// Unconfirmed counts the suspects that could fail the run, and Over says that only they keep it going.
	Unconfirmed int
	Over        bool
}

// A Status shows progress: in one line that is redrawn on a terminal, and in a
// plain line every ten seconds elsewhere. It writes only when it is called, so
// call Update about once a second. It is safe for concurrent use.
type Status struct {
	w     io.Writer
	color bool
	width func() int // 0 unless on a terminal; asked anew, since windows get resized

	mu      sync.Mutex
	samples []sample
	shownAt time.Time
	live    string // the line on the screen
	closed  bool
}

type sample struct {
	at    time.Time
	cases int64
}

// NewStatus returns a Status that writes to w. width is as terminal.Columns.
func NewStatus(w io.Writer, color bool, width func(io.Writer) int) *Status {
	s := &Status{w: w, color: color, width: func() int { return width(w) }}
	s.shownAt = time.Now()
	s.samples = []sample{{at: s.shownAt}}
	return s
}

// Update shows p, unless progress was shown too recently.
func (s *Status) Update(p Progress) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	if s.closed || s.live != "" && now.Sub(s.shownAt) < liveInterval {
		return
	}
	width := s.width()
	// In a log, the line that says why the run goes on is enough.
	if width == 0 && (p.Over || now.Sub(s.shownAt) < plainInterval) {
		return
	}
	s.shownAt = now
	line := describe(p, s.rate(sample{now, p.Cases}))
	if width == 0 {
		s.write(line + "\n")
		return
	}
	// A line that wraps cannot be erased.
	runes := []rune(line)
	style := Dim
	if p.Failing > 0 {
		style = Red
	}
	s.live = style.Paint(string(runes[:min(len(runes), width-1)]), s.color)
	s.write(eraseLine + s.live)
}

// Print calls print to write whole lines above the status line. It must not call back into s.
func (s *Status) Print(print func(w io.Writer, color bool)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.erase()
	print(s.w, s.color)
	s.write(s.live)
}

// Close erases the status line. Later updates are ignored; Print still works.
func (s *Status) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.erase()
	s.live, s.closed = "", true
}

func (s *Status) erase() {
	if s.live != "" {
		s.write(eraseLine)
	}
}

// write drops errors: a run is worth finishing even when nobody is watching.
func (s *Status) write(text string) { _, _ = io.WriteString(s.w, text) }

// rate records a sample, and returns the recent cases per second.
func (s *Status) rate(latest sample) float64 {
	for len(s.samples) > 1 && latest.at.Sub(s.samples[1].at) >= rateWindow {
		s.samples = s.samples[1:]
	}
	s.samples = append(s.samples, latest)
	seconds := latest.at.Sub(s.samples[0].at).Seconds()
	return float64(max(latest.cases-s.samples[0].cases, 0)) / max(seconds, liveInterval.Seconds())
}

// describe puts first what matters most, since a narrow terminal cuts the line.
func describe(p Progress, rate float64) string {
	findings := Count(p.Findings, "finding")
	if p.Findings > 0 {
		findings += fmt.Sprintf(" (%d failing)", p.Failing)
	}
	if p.Unconfirmed > 0 {
		findings += fmt.Sprintf(", %d to confirm", p.Unconfirmed)
	}
	perSecond := Number(int64(rate + 0.5))
	if rate < 10 {
		perSecond = fmt.Sprintf("%.1f", rate)
	}
	var parts []string
	switch {
	case p.Over:
		return "finishing: " + findings
	case p.Untimed:
		parts = []string{fmt.Sprintf("%s %s of %s", bar(p.Checked, p.PassSize), Number(p.Checked), Count(p.PassSize, "case")), findings}
	default:
		parts = []string{max(p.Left, 0).Round(time.Second).String() + " left", findings, Count(p.Cases, "case") + " (" + perSecond + "/s)"}
	}
	if p.Tools > 0 {
		parts = append(parts, fmt.Sprintf("%d of %s succeeded", p.Succeeded, Count(p.Tools, "tool")))
	}
	if !p.Untimed && p.Unit != "" {
		parts = append(parts, Number(p.Covered)+" "+CoverageUnit(p.Unit)+" reached")
	}
	return strings.Join(parts, ", ")
}

func bar(done, total int) string {
	const width = 24
	filled := width * done / max(total, 1)
	return "[" + strings.Repeat("=", filled) + strings.Repeat(" ", width-filled) + "]"
}
